//! The model settings of teams and sessions: what they come to, and how they may be changed.

use std::sync::Arc;

use crate::{
    config::Config,
    model::{Layers, Models},
    run::Failure,
    team::ModelChoice,
};

/// The service for a team's or a session's own layer of model settings. `None` stands for having none.
#[derive(Clone)]
pub struct ModelSettings {
    config: Arc<Config>,
    models: Arc<Models>,
}

impl ModelSettings {
    pub(super) fn new(config: Arc<Config>, models: Arc<Models>) -> Self {
        Self { config, models }
    }

    /// The values after inheritance. The address and the key are only ever the layer's own.
    pub fn in_effect(&self, layer: Option<&ModelChoice>) -> ModelChoice {
        self.models.in_effect(layer)
    }

    /// `provider/model`, after inheritance.
    pub fn name_in_effect(&self, layer: Option<&ModelChoice>) -> String {
        let choice = self.in_effect(layer);
        let provider = choice.provider.unwrap_or_default();
        match choice.model {
            Some(model) => format!("{provider}/{model}"),
            None => provider,
        }
    }

    /// Says what a call would lack, without making one.
    pub fn check_usable(&self, layer: Option<&ModelChoice>) -> Result<(), Failure> {
        self.models.usable(Layers {
            run: layer,
            member: None,
        })
    }

    /// Whether no model is set up for those who name none.
    pub fn is_dry_run(&self) -> bool {
        self.models.is_dry_run(Layers::default())
    }

    /// The providers that have an address, and a key if they need one.
    pub fn ready_providers(&self) -> Vec<String> {
        self.models.providers()
    }

    /// Whether a provider has exactly this id, ready or not.
    pub fn is_provider(&self, id: &str) -> bool {
        self.config.providers.contains_key(id)
    }
}
