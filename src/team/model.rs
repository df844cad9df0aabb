//! The layers that choose a model. In each, an absent or empty value means "inherit".

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::secret::Secret;

/// A member's own choice, laid over the run's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MemberModel {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u32>,
}

/// A team's or a session's choice, laid over `[model]`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelChoice {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub api_base: Option<String>,
    pub api_key: Option<Secret>,
    /// Where calls went when `api_key` was saved. `None` for a key that 0.1 stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_bound_to: Option<Destination>,
    /// CountBot's other keys, such as `thinking_enabled`, which are stored and returned but not used.
    pub unused: serde_json::Map<String, serde_json::Value>,
}

/// Where a layer's calls go.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Destination {
    pub provider: String,
    /// `None` while the provider has none.
    pub address: Option<String>,
}

/// Where the settings send the calls of a layer that names no provider or no address.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ProviderAddresses {
    pub default_provider: String,
    pub by_provider: BTreeMap<String, String>,
}
