//! Whose calls cost money, and under which name they are counted.

use super::{Layers, Models, choice::Choice};
use crate::config::DRY_RUN;

/// Their models cost nothing, unless they are given a price.
const FREE_PROVIDERS: [&str; 5] = ["ollama", "lm_studio", "vllm", "llama_cpp", DRY_RUN];

/// Whether the provider charges even for a model whose price is not known.
pub fn charges(provider: &str) -> bool {
    !FREE_PROVIDERS.contains(&provider)
}

impl Choice<'_> {
    /// It has no price, and is not free either.
    pub(super) fn is_unpriced(&self) -> bool {
        self.price().is_none() && charges(self.provider)
    }

    fn may_cost(&self) -> bool {
        match self.price() {
            Some(price) => price.input > 0.0 || price.output > 0.0,
            None => charges(self.provider),
        }
    }
}

impl Models {
    /// Whether a call can cost anything, through the chosen model or through a fallback.
    pub fn may_cost(&self, layers: Layers) -> bool {
        let chosen = self.choose(layers);
        let mut fallbacks = chosen.fallbacks(&self.default, &self.providers);
        chosen.provider != DRY_RUN && (chosen.may_cost() || fallbacks.any(|it| it.may_cost()))
    }

    /// The chosen model, as `provider/model`.
    pub fn name(&self, layers: Layers) -> String {
        let choice = self.choose(layers);
        match choice.model {
            Some(model) => format!("{}/{model}", choice.provider),
            None => choice.provider.into(),
        }
    }
}
