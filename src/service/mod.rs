//! The gateway's rules, one service for each subject.
//!
//! The chat, the API, the console and the assistant's tools all call these, and so cannot disagree on who may do
//! what. A service is a cheap handle: its clones share everything.

mod access;
pub mod doctor;
mod models;
mod operations;
mod runs;
mod sessions;
mod settings;
mod teams;
#[cfg(test)]
pub mod tests;
mod usage;

use std::sync::Arc;

pub use access::{Access, Admit, Standing, TERMINAL_CHANNEL, WEB_CHANNEL};
pub use models::ModelSettings;
pub use operations::Operations;
pub use runs::{OrderError, Request, Runs, StartError, Work, Workflow};
pub use sessions::Sessions;
pub use settings::{Follower, SettingsError, SettingsService};
pub use teams::Teams;
pub use usage::{AllowanceSpent, Spending};

use crate::{
    config::{Config, Settings},
    engine::Engine,
    model::LiveModels,
    store::Store,
};

/// Every service, for the parts that answer requests.
#[derive(Clone)]
pub struct Services {
    pub access: Access,
    pub models: ModelSettings,
    pub operations: Operations,
    pub runs: Runs,
    pub sessions: Sessions,
    pub settings: SettingsService,
    pub teams: Teams,
    pub usage: Spending,
    in_effect: Settings,
}

impl Services {
    /// `engine` must work on the same store and models.
    pub fn new(
        settings: Settings,
        store: Store,
        models: Arc<LiveModels>,
        engine: Arc<Engine>,
    ) -> Self {
        let usage = Spending::new(settings.clone(), store.clone());
        let model_settings = ModelSettings::new(settings.clone(), models.clone());
        Self {
            access: Access::new(settings.clone(), store.clone()),
            models: model_settings.clone(),
            operations: Operations::new(settings.clone(), store.clone(), models, engine.clone()),
            runs: Runs::new(
                settings.clone(),
                store.clone(),
                engine,
                usage.clone(),
                model_settings,
            ),
            settings: SettingsService::new(settings.clone(), store.clone()),
            sessions: Sessions::new(store.clone()),
            teams: Teams::new(store),
            usage,
            in_effect: settings,
        }
    }

    /// The settings in effect.
    pub fn config(&self) -> Arc<Config> {
        self.in_effect.now()
    }
}
