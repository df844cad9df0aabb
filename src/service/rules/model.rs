//! Where a chat's `model` stands among the layers, and which models anyone may choose.

use super::{Rules, deciders::is_approver};
use crate::{
    config::{Config, ModelName},
    run::{Origin, RunModels},
    team::ModelChoice,
};

impl Rules {
    /// A session's layer as it comes out where this person asks.
    pub fn model_layer(&self, by: &Origin, own: Option<ModelChoice>) -> Option<ModelChoice> {
        let models = RunModels {
            run: own,
            members: Vec::new(),
        };
        with_chat_model(models, by, &self.settings.now()).run
    }

    /// The only models that this person may choose where they ask. `None` if they may choose any.
    pub fn models_on_offer(&self, by: &Origin) -> Option<Vec<ModelName>> {
        let rules = self.of(by);
        (!is_approver(by, &rules)).then_some(rules.models)
    }
}

/// Puts the chat's model under a run's own settings.
///
/// A model's name, an address and a key were chosen for one provider, so none of them moves to the chat's.
pub fn with_chat_model(mut models: RunModels, by: &Origin, config: &Config) -> RunModels {
    let Some(chat) = by.rules(config).model else {
        return models;
    };
    let default_provider = &config.model.provider;
    let run = models.run.get_or_insert_default();
    let has_key = run
        .api_key
        .as_ref()
        .is_some_and(|key| !key.expose().trim().is_empty());
    let is_tied_to_provider =
        is_given(&run.provider) || is_given(&run.model) || is_given(&run.api_base) || has_key;
    if !is_tied_to_provider {
        run.provider = Some(chat.provider.clone());
        for member in models.members.iter_mut().flatten() {
            if is_given(&member.model) && !is_given(&member.provider) {
                member.provider = Some(default_provider.clone());
            }
        }
    }
    let own_provider = run.provider.as_deref().map(str::trim);
    let provider = own_provider.filter(|name| !name.is_empty());
    if provider.unwrap_or(default_provider) == chat.provider && !is_given(&run.model) {
        run.model = chat.model;
    }
    models
}

fn is_given(value: &Option<String>) -> bool {
    value.as_ref().is_some_and(|value| !value.trim().is_empty())
}
