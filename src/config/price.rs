//! What a model's tokens cost.

use serde::{Deserialize, Serialize};

/// In US dollars per million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// For input that is read from the cache. `None`: the price of `input`.
    pub cached_input: Option<f64>,
    /// For input that is written to the cache. `None`: the price of `input`.
    pub cache_write: Option<f64>,
}

impl Price {
    /// What a model of unknown price counts for under a limit in money: more than most cost.
    pub const ASSUMED: Self = Self {
        input: 15.0,
        output: 75.0,
        cached_input: None,
        cache_write: None,
    };
    /// What so many tokens cost, none of them cached.
    pub fn of(self, input_tokens: u64, output_tokens: u64) -> f64 {
        (self.input * input_tokens as f64 + self.output * output_tokens as f64) / 1e6
    }
}
