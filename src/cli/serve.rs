//! `teamgate serve`, and the signals that end it.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail};

use crate::{
    config::Config,
    gateway::{self, Found, Gateway, Role},
    store::Store,
};

pub async fn serve(config: Arc<Config>) -> Result<()> {
    let mut signals = Signals::new()?;
    let store = tokio::select! {
        store = hold_store(&config) => store?,
        () = signals.next() => return Ok(()),
    };
    let mut gateway = Gateway::start(config, store, Role::Server).await?;
    let outcome = tokio::select! {
        () = signals.next() => Ok(()),
        error = gateway.failure() => Err(error),
    };
    tracing::info!("closing");
    gateway.close().await;
    outcome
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
