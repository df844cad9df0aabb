//! How much one run may spend.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The limits in effect for one run.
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
        Self {
            calls: 100,
            tokens: 1_000_000,
            minutes: 30.0,
            cost: None,
            handoffs: 10,
            rounds: 3,
            agents: 20,
        }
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
    /// The first key whose value makes no sense, and the rule that it breaks.
    pub fn flaw(&self) -> Option<(&'static str, String)> {
        // The upper bounds keep sums of counts, and times, far from overflow.
        let values = [
            ("calls", self.calls.map(|n| n as f64), 1e15),
            ("tokens", self.tokens.map(|n| n as f64), 1e15),
            ("minutes", self.minutes, 1e9),
            ("cost", self.cost, 1e15),
            ("rounds", self.rounds.map(f64::from), 1e9),
            ("agents", self.agents.map(f64::from), 1e9),
        ];
        values
            .into_iter()
            .find_map(|(key, value, most)| match value? {
                value if value > most => Some((key, format!("must be at most {most}"))),
                value if value > 0.0 => None,
                _ => Some((key, "must be above 0".into())),
            })
    }

    /// These limits, with `base` for those that are not set.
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
