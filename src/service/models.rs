//! The model settings of teams and sessions: what they come to, and how they may be changed.

use std::sync::Arc;

use crate::{
    config::{Config, Settings},
    model::{
        KeyNotKept, Layers, LiveModels, Models,
        survey::{Listing, NoSuchProvider, Verdict},
    },
    run::Failure,
    team::ModelChoice,
};

/// The service for a team's or a session's own layer of model settings. `None` stands for having none.
#[derive(Clone)]
pub struct ModelSettings {
    settings: Settings,
    models: Arc<LiveModels>,
}

impl ModelSettings {
    pub(super) fn new(settings: Settings, models: Arc<LiveModels>) -> Self {
        Self { settings, models }
    }

    /// The values after inheritance. The address and the key are only ever the layer's own.
    pub fn in_effect(&self, layer: Option<&ModelChoice>) -> ModelChoice {
        self.models.now().in_effect(layer)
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

    /// `new`, ready to be stored in place of `old`, with its key bound to its provider and address.
    /// The old key's mask stands for that key, and is refused where the edit would take it elsewhere.
    pub fn replace(
        &self,
        old: Option<&ModelChoice>,
        new: ModelChoice,
    ) -> Result<ModelChoice, KeyNotKept> {
        self.models.now().key_rule.replace(old, new)
    }

    /// The layer with this provider. A model, an address and a key that were another's are dropped.
    pub fn with_provider(&self, layer: ModelChoice, provider: String) -> ModelChoice {
        self.models.now().key_rule.with_provider(layer, provider)
    }

    /// Whether the layer has a key that is not sent, because its calls go elsewhere by now.
    pub fn withholds_key(&self, layer: &ModelChoice) -> bool {
        layer.api_key.is_some() && !self.models.now().key_rule.may_send_key(layer)
    }

    /// Says what a call would lack, without making one.
    pub fn check_usable(&self, layer: Option<&ModelChoice>) -> Result<(), Failure> {
        self.models.now().usable(Layers {
            run: layer,
            member: None,
        })
    }

    /// Whether no model is set up for those who name none.
    pub fn is_dry_run(&self) -> bool {
        self.models.now().is_dry_run(Layers::default())
    }

    /// The providers that have an address, and a key if they need one.
    pub fn ready_providers(&self) -> Vec<String> {
        self.models.now().providers()
    }

    /// The models that can be named, of one provider or of all.
    pub async fn list(&self, provider: Option<&str>) -> Result<Listing, NoSuchProvider> {
        self.models.now().list(provider).await
    }

    /// Makes one tiny call by `config`, which need not be in effect. Without `model` it is to the provider's default,
    /// or else to the first that it lists. `None` if there is no model to call.
    pub async fn try_out(config: &Config, provider: &str, model: Option<&str>) -> Option<Verdict> {
        let models = Models::new(config);
        let model = match model.or(config
            .providers
            .get(provider)?
            .default_models
            .first()
            .map(String::as_str))
        {
            Some(model) => model.into(),
            None => {
                models
                    .list(Some(provider))
                    .await
                    .ok()?
                    .models
                    .into_iter()
                    .next()?
                    .model
            }
        };
        let layer = ModelChoice {
            provider: Some(provider.into()),
            model: Some(model),
            ..ModelChoice::default()
        };
        let layers = Layers {
            run: Some(&layer),
            member: None,
        };
        Some(models.try_out(layers).await)
    }

    /// Whether a provider has exactly this id, ready or not.
    pub fn is_provider(&self, id: &str) -> bool {
        self.settings.now().providers.contains_key(id)
    }
}
