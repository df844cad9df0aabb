//! What an operator asks of the gateway as a whole: its health, its meters and a backup.

use std::{
    fs::File,
    io::Seek,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use super::doctor::{self, Check};
use crate::{
    config::{Config, Settings},
    engine::{Engine, Meters},
    finding::Finding,
    model::LiveModels,
    run::Cause,
    store::{Node, Result, Store},
    team::Team,
};

/// The toolbox takes up new settings just after they are in effect.
const TIME_TO_FOLLOW: Duration = Duration::from_millis(500);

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

    /// `None` with a store that one process holds.
    pub fn serving_nodes(&self) -> Option<Vec<Node>> {
        let nodes = self.store.cluster()?.nodes();
        Some(nodes.into_iter().filter(|node| node.serves).collect())
    }

    /// Says so if the default model's key was refused, and no call with it has succeeded since.
    pub fn model_trouble(&self) -> Option<String> {
        let models = self.models.now();
        let account = models.default_account()?;
        let state = models.accounts().states().borrow().get(&account)?.clone();
        let is_refused = matches!(state.refusal, Some((Cause::Auth, _))) && !state.answers;
        is_refused.then(|| format!("{} has refused the default model's key", account.provider))
    }

    /// The tools and providers that the team names, and that do not exist. It may have to start an MCP server.
    pub async fn unknown_in_team(&self, team: &Team) -> Vec<Finding> {
        doctor::unknown_in_team(team, &self.settings.now(), self.engine.toolbox()).await
    }

    /// Never returns. At first and after each change of the tools' settings, it warns in the log of
    /// the patterns of `[tools] approve` that match no tool.
    pub async fn watch_approvals(&self) {
        let mut changes = self.settings.changes();
        loop {
            let config = changes.borrow_and_update().clone();
            for Finding { problem, fix } in
                doctor::idle_approvals(&config, self.engine.toolbox()).await
            {
                tracing::warn!("{problem}; {fix}");
            }
            let differs = |later: &Arc<Config>| {
                later.tools.approve != config.tools.approve || later.mcp != config.mcp
            };
            // The sender lives as long as this service.
            drop(changes.wait_for(differs).await);
            tokio::time::sleep(TIME_TO_FOLLOW).await;
        }
    }

    /// The tools that a member can be given, as far as they are known without asking a server.
    pub fn tool_names(&self) -> Vec<String> {
        self.engine.toolbox().names_at_hand()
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
