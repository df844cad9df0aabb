//! What a provider reports of an attempt's tokens, and what they cost.

use crate::{config::Price, run::Usage};

#[derive(Default)]
pub struct Tokens {
    /// All of it, cached or not.
    pub input: Option<u64>,
    /// The part of the input that was read from the cache.
    pub cached: u64,
    /// The part of the input that was written to the cache.
    pub cache_write: u64,
    pub output: Option<u64>,
}

impl Tokens {
    /// Completes `usage`, whose totals are reported or estimated, with the cache's share and the cost.
    pub fn bill(&self, usage: Usage, price: Option<Price>) -> Usage {
        let cached = self.cached.min(usage.input_tokens);
        let written = self.cache_write.min(usage.input_tokens - cached);
        let plain = usage.input_tokens - cached - written;
        let cost = price.map(|price| {
            let reading = price.cached_input.unwrap_or(price.input) * cached as f64;
            let writing = price.cache_write.unwrap_or(price.input) * written as f64;
            price.of(plain, usage.output_tokens) + (reading + writing) / 1e6
        });
        Usage {
            cached_tokens: cached,
            cost,
            ..usage
        }
    }
}
