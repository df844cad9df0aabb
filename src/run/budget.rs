//! What a run has spent, and whether it may make another call.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ModelFacts, Run, Surroundings, Usage};

/// What a reply is assumed to cost until it has ended, where no `max_tokens` says.
const USUAL_REPLY_TOKENS: u32 = 1024;

/// What a run has used of its limits.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spent {
    /// Calls that were begun, so also those that a crash cut off.
    pub calls: u64,
    pub usage: Usage,
    pub time: Duration,
}

/// The limit at which a run has paused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Calls,
    Tokens,
    Minutes,
    Cost,
}

impl Run {
    /// The limit that is spent, or reserved by calls in flight.
    pub(super) fn limit_met(&self) -> Option<Limit> {
        let limits = &self.spec.limits;
        let granted = &self.granted_at;
        let mut usage = self.spent.usage;
        for call in self.agents.iter().filter_map(|agent| agent.call) {
            usage += call.reserved;
        }
        let cost = usage.cost.unwrap_or(0.0) - granted.usage.cost.unwrap_or(0.0);
        let minutes = (self.spent.time - granted.time).as_secs_f64() / 60.0;
        let checks = [
            (
                Limit::Calls,
                self.spent.calls - granted.calls >= limits.calls,
            ),
            (
                Limit::Tokens,
                usage.tokens() - granted.usage.tokens() >= limits.tokens,
            ),
            (Limit::Minutes, minutes >= limits.minutes),
            (Limit::Cost, limits.cost.is_some_and(|limit| cost >= limit)),
        ];
        checks
            .into_iter()
            .find_map(|(limit, met)| met.then_some(limit))
    }

    /// A provider bills the prompt of a call that is cut off, and never reports it.
    pub(super) fn prompts_in_flight(&self, around: &dyn Surroundings) -> Usage {
        let mut usage = Usage::default();
        for agent in &self.agents {
            if let Some(call) = agent.call {
                usage += estimate(
                    call.reserved.input_tokens,
                    0,
                    &around.model(self, agent.seat),
                );
            }
        }
        usage
    }

    /// The limit's key and its value, such as `calls = 100`.
    pub fn describe_limit(&self, limit: Limit) -> String {
        let limits = &self.spec.limits;
        match limit {
            Limit::Calls => format!("calls = {}", limits.calls),
            Limit::Tokens => format!("tokens = {}", limits.tokens),
            Limit::Minutes => format!("minutes = {}", limits.minutes),
            Limit::Cost => format!("cost = {}", limits.cost.unwrap_or_default()),
        }
    }
}

pub(super) fn reserve(input_tokens: u64, model: &ModelFacts) -> Usage {
    estimate(
        input_tokens,
        model.max_tokens.unwrap_or(USUAL_REPLY_TOKENS).into(),
        model,
    )
}

fn estimate(input_tokens: u64, output_tokens: u64, model: &ModelFacts) -> Usage {
    let cost = model
        .price
        .map(|price| price.of(input_tokens, output_tokens));
    Usage {
        input_tokens,
        output_tokens,
        cached_tokens: 0,
        cost,
        estimated: true,
    }
}
