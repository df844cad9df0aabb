//! What an operator asks of the gateway as a whole: its health, its meters and a backup.

use std::{
    fs::File,
    io::Seek,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::doctor::{self, Check};
use crate::{
    config::Settings,
    engine::{Engine, Meters},
    model::LiveModels,
    store::{Result, Store},
};

/// The service behind `/api/health`, `/metrics` and `/api/backup`.
#[derive(Clone)]
pub struct Operations {
    settings: Settings,
    store: Store,
    models: Arc<LiveModels>,
    engine: Arc<Engine>,
}

impl Operations {
    pub(super) fn new(
        settings: Settings,
        store: Store,
        models: Arc<LiveModels>,
        engine: Arc<Engine>,
    ) -> Self {
        Self {
            settings,
            store,
            models,
            engine,
        }
    }

    /// Why writes to the store fail, if they do.
    pub fn store_trouble(&self) -> Option<String> {
        self.store.trouble()
    }

    /// What the engine has done since the gateway started.
    pub fn meters(&self) -> &Meters {
        self.engine.meters()
    }

    /// How many attempts providers have refused as too many since the gateway started.
    pub fn provider_rate_limits(&self) -> u64 {
        self.models.now().rate_limits.load(Relaxed)
    }

    /// The doctor's checks of the file, the models and the tools, made with what this gateway uses.
    pub async fn examine(&self) -> Result<Vec<Check>> {
        let config = self.settings.now();
        let teams = self.store.teams().await?;
        let mut checks = vec![doctor::check_file(&config)];
        checks.extend(
            doctor::check_parts(&config, &self.models.now(), self.engine.toolbox(), &teams).await,
        );
        Ok(checks)
    }

    /// The whole store as JSON Lines, in a file that is read from its start and vanishes when it is closed.
    pub async fn backup(&self) -> Result<File> {
        // Writes wait for a backup, so it goes to a file and not at the pace of a client.
        let mut file = tempfile::tempfile_in(&self.settings.now().data_dir)?;
        self.store.backup(file.try_clone()?).await?;
        file.rewind()?;
        Ok(file)
    }
}
