//! `teamgate serve`, and the signals that end it.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail};

use crate::{
    config::Config,
    gateway::{self, Found, Gateway, Role},
    store::Store,
};

const LOOK_FOR_ROOM: Duration = Duration::from_secs(2);

pub async fn serve(config: Arc<Config>) -> Result<()> {
    let mut signals = Signals::new()?;
    let store = tokio::select! {
        store = hold_store(&config) => store?,
        () = signals.next() => return Ok(()),
    };
    let mut gateway = tokio::select! {
        gateway = Gateway::start(config, store, Role::Server) => gateway?,
        () = signals.next() => return Ok(()),
    };
    let room = room_again(gateway.store().clone());
    let restart = tokio::select! {
        () = signals.next() => Ok(false),
        () = room => Ok(true),
        error = gateway.failure() => Err(error),
    };
    tracing::info!("closing");
    gateway.close().await;
    if restart? { start_anew() } else { Ok(()) }
}

/// Returns once a write has failed and the disk takes writes again.
async fn room_again(store: Store) {
    while !store.needs_restart().await {
        tokio::time::sleep(LOOK_FOR_ROOM).await;
    }
    tracing::warn!("a write to the store failed and the disk has room, so the gateway starts anew");
}

/// Goes on as after a crash, under the same process id.
fn start_anew() -> Result<()> {
    #[cfg(unix)]
    {
        use std::{env, os::unix::process::CommandExt, process::Command};
        let error = Command::new(env::current_exe()?).args(env::args_os().skip(1)).exec();
        tracing::error!("the gateway cannot start itself: {error}");
    }
    bail!("a write to the store failed; start teamgate again")
}

/// Waits for a command that holds the store, but not for another server.
async fn hold_store(config: &Config) -> Result<Store> {
    let mut waited_for = None;
    loop {
        let note = match gateway::find(&config.data_dir).await? {
            Found::Store(store) => return Ok(store),
            Found::Held(note, _) => note,
        };
        if note.serving {
            bail!(
                "another teamgate is already running (process {}, http://{}) and holds the lock on the store in \
                 {}; stop it, or choose another data_dir",
                note.process,
                note.address,
                config.data_dir.display()
            );
        } else if waited_for.replace(note.process) != Some(note.process) {
            tracing::warn!(
                "a teamgate command (process {}) holds the store; waiting for it to end",
                note.process
            );
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// Ctrl-C and SIGTERM. From when this is made, neither ends the process by itself.
#[cfg(unix)]
pub struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    pub fn new() -> Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        // Once it is handled, a limit on file size fails the write, as a full disk does, and not the process.
        const SIGXFSZ: i32 = 25;
        drop(signal(SignalKind::from_raw(SIGXFSZ))?);
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
pub struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub fn new() -> Result<Self> {
        Ok(Self(tokio::signal::windows::ctrl_c()?))
    }

    pub async fn next(&mut self) {
        self.0.recv().await;
    }
}
