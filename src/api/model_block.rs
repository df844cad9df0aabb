//! CountBot's block of model settings, which teams and sessions share.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Error, Result};
use crate::{secret::Secret, service::ModelSettings, team::ModelChoice};

/// Replaces a team's or a session's settings. A value that is absent, null, `""` or 0 is inherited.
#[derive(Deserialize, ToSchema)]
pub struct ModelChange {
    provider: Option<String>,
    model: Option<String>,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    api_base: Option<String>,
    /// The mask that was read keeps the stored key, unless the provider or the address changes.
    api_key: Option<String>,
    /// Stored and returned, but not used.
    max_iterations: Option<u32>,
    /// Stored and returned, but not used.
    thinking_enabled: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct ModelDefaults {
    provider: String,
    model: String,
    api_mode: &'static str,
    /// 0: none is sent.
    temperature: f64,
    /// 0: none is sent.
    max_tokens: u32,
    max_iterations: u64,
    thinking_enabled: bool,
}

#[derive(Serialize, ToSchema)]
pub struct ModelInEffect {
    #[serde(flatten)]
    values: ModelDefaults,
    /// Masked.
    api_key: String,
    api_base: String,
}

impl ModelChange {
    /// The bounds that CountBot sets for a session, and not for a team.
    pub fn check_bounds(&self) -> Result<()> {
        let bounds = [
            ("temperature", self.temperature, 0.0..=2.0),
            (
                "max_tokens",
                self.max_tokens.map(f64::from),
                0.0..=2_000_000.0,
            ),
            (
                "max_iterations",
                self.max_iterations.map(f64::from),
                1.0..=150.0,
            ),
        ];
        match bounds
            .into_iter()
            .find(|(_, value, range)| value.is_some_and(|value| !range.contains(&value)))
        {
            Some((key, _, range)) => {
                let message = format!("`{key}` must be from {} to {}", range.start(), range.end());
                Err(Error::bad_value(&["body", key], message))
            }
            None => Ok(()),
        }
    }

    pub fn replacing(
        self,
        old: Option<&ModelChoice>,
        models: &ModelSettings,
    ) -> Result<ModelChoice> {
        let given =
            |text: Option<String>| Some(text?.trim().to_owned()).filter(|text| !text.is_empty());
        let unused = [
            ("max_iterations", self.max_iterations.map(Value::from)),
            ("thinking_enabled", self.thinking_enabled.map(Value::from)),
        ];
        let new = ModelChoice {
            provider: given(self.provider),
            model: given(self.model),
            temperature: self.temperature.filter(|&temperature| temperature != 0.0),
            max_tokens: self.max_tokens.filter(|&tokens| tokens != 0),
            api_base: given(self.api_base),
            api_key: given(self.api_key).map(Secret::new),
            key_bound_to: None,
            unused: Map::from_iter(
                unused
                    .into_iter()
                    .filter_map(|(key, value)| Some((key.into(), value?))),
            ),
        };
        models.replace(old, new).map_err(|_| {
Error::bad_value(
&["body", "api_key"],
"this mask stands for no key that is stored for this provider and `api_base`; send the key itself",
)
})
    }
}

impl ModelInEffect {
    pub fn of(layer: Option<&ModelChoice>, models: &ModelSettings) -> Self {
        let choice = models.in_effect(layer);
        let values = ModelDefaults {
            provider: choice.provider.unwrap_or_default(),
            model: choice.model.unwrap_or_default(),
            api_mode: "chat_completions",
            temperature: choice.temperature.unwrap_or_default(),
            max_tokens: choice.max_tokens.unwrap_or_default(),
            max_iterations: choice
                .unused
                .get("max_iterations")
                .and_then(Value::as_u64)
                .unwrap_or(25),
            thinking_enabled: choice
                .unused
                .get("thinking_enabled")
                .and_then(Value::as_bool)
                .unwrap_or(true),
        };
        let api_key = choice.api_key.map(|key| key.masked()).unwrap_or_default();
        Self {
            values,
            api_key,
            api_base: choice.api_base.unwrap_or_default(),
        }
    }
}

impl ModelDefaults {
    pub fn of(models: &ModelSettings) -> Self {
        ModelInEffect::of(None, models).values
    }
}
