//! `teamgate serve`.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};

use super::signals::{Hangups, Signals};
use crate::{
    config::ConfigFile,
    gateway::{self, Found, Gateway, Role},
    secret::Secret,
    service::SettingsService,
    store::{Store, StoreError},
};

const PATIENCE_WITH_A_DATABASE: Duration = Duration::from_secs(5);
const LOOK_FOR_ROOM: Duration = Duration::from_secs(2);

pub async fn serve(file: ConfigFile) -> Result<()> {
    let mut signals = Signals::new()?;
    let hangups = Hangups::new()?;
    let store = tokio::select! {
        store = hold_store(&file) => store?,
        () = signals.next() => return Ok(()),
    };
    let mut gateway = tokio::select! {
        gateway = Gateway::start(&file, store, Role::Server) => gateway?,
        () = signals.next() => return Ok(()),
    };
    let must_restart = need_to_restart(gateway.store().clone());
    let reloading = reload_at_each(hangups, gateway.settings.clone());
    let restart = tokio::select! {
        () = signals.next() => Ok(false),
        () = must_restart => Ok(true),
        never = reloading => match never {},
        error = gateway.failure() => Err(error),
    };
    tracing::info!("closing");
    gateway.close().await;
    if restart? { start_anew() } else { Ok(()) }
}

async fn reload_at_each(mut hangups: Hangups, settings: SettingsService) -> Infallible {
    loop {
        hangups.next().await;
        // The log has the outcome.
        settings.reload().await.ok();
    }
}

/// Returns once this node has been taken for gone, or a write has failed and the disk takes writes again.
async fn need_to_restart(store: Store) {
    if let Some(cluster) = store.cluster() {
        cluster.replaced().cancelled().await;
        tracing::warn!("the other nodes have taken over this one's work, so it starts anew");
        return;
    }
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
        let error = Command::new(env::current_exe()?)
            .args(env::args_os().skip(1))
            .exec();
        tracing::error!("the gateway cannot start itself: {error}");
    }
    bail!("the store can no longer be written; start teamgate again")
}

/// Waits a little for a database that is starting, as it often does together with its nodes.
async fn connect(url: &Secret) -> Result<Store> {
    let deadline = Instant::now() + PATIENCE_WITH_A_DATABASE;
    loop {
        match Store::connect(url).await {
            Err(StoreError::Io(_)) if Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
            connected => return Ok(connected?),
        }
    }
}

/// Waits for a command that holds the store, but not for another server.
async fn hold_store(file: &ConfigFile) -> Result<Store> {
    if let Some(url) = &file.database {
        return connect(url).await;
    }
    let mut waited_for = None;
    loop {
        let note = match gateway::find_to_start(file).await? {
            Found::Store(store) => return Ok(store),
            Found::Held(note, _) => note,
        };
        if note.serving {
            bail!(
                "another teamgate is already running (process {}, http://{}) and holds the lock on the store in \
                 {}; stop it, or choose another data_dir",
                note.process,
                note.address,
                file.data_dir.display()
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
