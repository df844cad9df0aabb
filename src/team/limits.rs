//! How much one run may spend.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RunLimits {
    pub calls: u64,
    pub tokens: u64,
    pub minutes: f64,
    pub cost: Option<f64>,
    pub handoffs: u32,
    pub rounds: u32,
    pub agents: u32,
}

impl Default for RunLimits {
    fn default() -> Self {
        Self { calls: 100, tokens: 1_000_000, minutes: 30.0, cost: None, handoffs: 10, rounds: 3, agents: 20 }
    }
}

/// The limits that a team sets for itself. The configuration gives the rest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TeamLimits {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minutes: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handoffs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agents: Option<u32>,
}

impl TeamLimits {
    pub fn over(&self, base: RunLimits) -> RunLimits {
        RunLimits {
            calls: self.calls.unwrap_or(base.calls),
            tokens: self.tokens.unwrap_or(base.tokens),
            minutes: self.minutes.unwrap_or(base.minutes),
            cost: self.cost.or(base.cost),
            handoffs: self.handoffs.unwrap_or(base.handoffs),
            rounds: self.rounds.unwrap_or(base.rounds),
            agents: self.agents.unwrap_or(base.agents),
        }
    }
}
