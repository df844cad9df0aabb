//! The gateway's rules, one service for each subject.
//!
//! The chat, the API, the console and the assistant's tools all call these, and so cannot disagree on who may do
//! what. A service is a cheap handle: its clones share everything.

mod access;
mod alerts;
mod chats;
pub mod doctor;
mod evals;
mod hooks;
mod memories;
mod models;
mod operations;
mod rules;
mod runs;
mod schedules;
mod sessions;
mod settings;
mod talk;
mod teams;
#[cfg(test)]
pub mod tests;
mod usage;

use std::sync::Arc;

pub use access::{Access, Admit, Standing, TERMINAL_CHANNEL, WEB_CHANNEL};
pub use alerts::{Alert, Alerts};
pub use chats::{AddressError, Chats};
pub use evals::{EvalError, EvalPlan, Evals};
pub use hooks::{HookDelivery, HookError, Hooks};
pub use memories::{MAX_FACT_CHARS, Memories, MemoryError, Scope, Tell};
pub use models::ModelSettings;
pub use operations::Operations;
pub use rules::{Decider, NotAllowed, Recipient, Rules};
pub use runs::{Material, OrderError, Request, Runs, StartError, Upload, Work, Workflow};
pub use schedules::{
    Calendar, FAILURES_TO_PAUSE, Report, ScheduleChange, ScheduleDraft, ScheduleError,
    ScheduleHost, Schedules, TimingError, moment_of, time_in_words, time_zone,
};
pub use sessions::Sessions;
pub use settings::{Follower, SettingsError, SettingsService};
pub use talk::Talk;
pub use teams::Teams;
pub use usage::{Grouping, Spending, UsageRow};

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
    pub alerts: Alerts,
    pub chats: Chats,
    pub evals: Evals,
    pub hooks: Hooks,
    pub memories: Memories,
    pub models: ModelSettings,
    pub operations: Operations,
    pub rules: Rules,
    pub runs: Runs,
    pub schedules: Schedules,
    pub sessions: Sessions,
    pub settings: SettingsService,
    pub talk: Talk,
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
        let access = Access::new(settings.clone(), store.clone());
        let chats = Chats::new(settings.clone(), store.clone(), access.clone());
        let rules = Rules::new(settings.clone(), store.clone(), access.clone());
        let memories = Memories::new(store.clone(), rules.clone(), engine.clone());
        let model_settings = ModelSettings::new(settings.clone(), models.clone());
        let talk = Talk::new(settings.clone(), store.clone());
        let runs = Runs {
            settings: settings.clone(),
            store: store.clone(),
            engine: engine.clone(),
            chats: chats.clone(),
            memories: memories.clone(),
            models: model_settings.clone(),
            rules: rules.clone(),
            talk: talk.clone(),
        };
        Self {
            alerts: Alerts::new(store.clone(), chats.clone(), models.clone(), engine.clone()),
            evals: Evals {
                store: store.clone(),
                models: model_settings.clone(),
                runs: runs.clone(),
            },
            hooks: Hooks::new(chats.clone(), runs.clone()),
            operations: Operations::new(settings.clone(), store.clone(), models, engine),
            schedules: Schedules::new(
                settings.clone(),
                store.clone(),
                access.clone(),
                chats.clone(),
                rules.clone(),
                runs.clone(),
            ),
            settings: SettingsService::new(settings.clone(), store.clone()),
            sessions: Sessions::new(store.clone()),
            usage: Spending::new(settings.clone(), store.clone(), chats.clone()),
            teams: Teams::new(store),
            access,
            chats,
            memories,
            models: model_settings,
            rules,
            runs,
            talk,
            in_effect: settings,
        }
    }

    /// The settings in effect.
    pub fn config(&self) -> Arc<Config> {
        self.in_effect.now()
    }
}
