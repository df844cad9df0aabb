//! What a run has spent, and whether it may make another call.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{CurrentSettings, ModelFacts, Phase, Run, Usage};
use crate::team::RunLimits;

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

/// The limit at which a run has paused: one of its own four, a cap, or a file that it cannot read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Calls,
    Tokens,
    Minutes,
    Cost,
    DailyCost,
    MonthlyCost,
    ChatDailyCost,
    DailyTokens,
    /// Continuing goes on without the file.
    UnreadFile,
}

impl Limit {
    /// Whether it spans runs. Continuing does not lift it.
    pub fn is_cap(self) -> bool {
        !self.is_budget() && self != Self::UnreadFile
    }

    /// Whether it is one of a run's own four. Continuing grants it again.
    pub fn is_budget(self) -> bool {
        matches!(
            self,
            Self::Calls | Self::Tokens | Self::Minutes | Self::Cost
        )
    }

    /// The key that sets it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Tokens => "tokens",
            Self::Minutes => "minutes",
            Self::Cost => "cost",
            Self::DailyCost => "limits.daily_cost",
            Self::MonthlyCost => "limits.monthly_cost",
            Self::ChatDailyCost => "chats.CHAT.daily_cost",
            Self::DailyTokens => "limits.daily_tokens",
            Self::UnreadFile => "unread_file",
        }
    }
}

impl Spent {
    /// The first of the four limits that this much meets.
    pub fn limit_met(&self, limits: &RunLimits) -> Option<Limit> {
        let minutes = self.time.as_secs_f64() / 60.0;
        let cost = self.usage.charge();
        let checks = [
            (Limit::Calls, self.calls >= limits.calls),
            (Limit::Tokens, self.usage.tokens() >= limits.tokens),
            (Limit::Minutes, minutes >= limits.minutes),
            (Limit::Cost, limits.cost.is_some_and(|limit| cost >= limit)),
        ];
        checks
            .into_iter()
            .find_map(|(limit, met)| met.then_some(limit))
    }
}

impl Run {
    /// What counts against its limits: all that it has spent since they were last granted.
    pub fn spent_of_limits(&self) -> Spent {
        let usage = self.spent.usage;
        let granted = self.granted_at.usage;
        Spent {
            calls: self.spent.calls - self.granted_at.calls,
            time: self.spent.time - self.granted_at.time,
            usage: Usage {
                input_tokens: usage.input_tokens - granted.input_tokens,
                output_tokens: usage.output_tokens - granted.output_tokens,
                cost: Some(usage.charge() - granted.charge()),
                ..Usage::default()
            },
        }
    }

    /// What its calls in flight have reserved.
    pub fn reserved(&self) -> Usage {
        let mut usage = Usage::default();
        for (_, reserved) in self.calls_in_flight() {
            usage += reserved;
        }
        usage
    }

    /// The limit of its own that is spent, or reserved by calls in flight.
    pub(super) fn limit_met(&self) -> Option<Limit> {
        let mut committed = self.spent_of_limits();
        committed.usage += self.reserved();
        committed.limit_met(&self.spec.limits)
    }

    /// A provider bills the prompt of a call that is cut off, and never reports it.
    pub(super) fn prompts_in_flight(&self, settings: &dyn CurrentSettings) -> Usage {
        let mut usage = Usage::default();
        for (caller, reserved) in self.calls_in_flight() {
            if let Some(model) = settings.model_of(self, caller) {
                usage += model.estimate(reserved.input_tokens, 0);
            }
        }
        usage
    }

    /// The limit's key, with its value where that is the run's own, such as `calls = 100`.
    pub fn describe_limit(&self, limit: Limit) -> String {
        let limits = &self.spec.limits;
        let key = limit.key();
        let mut halts = self.halts.iter();
        let pause = halts.rfind(|halt| halt.phase == Phase::Paused(limit));
        match limit {
            _ if pause.is_some_and(|pause| pause.is_at_shared_limit) => format!("{key} (shared)"),
            Limit::Calls => format!("{key} = {}", limits.calls),
            Limit::Tokens => format!("{key} = {}", limits.tokens),
            Limit::Minutes => format!("{key} = {}", limits.minutes),
            Limit::Cost => format!("{key} = {}", limits.cost.unwrap_or_default()),
            _ => key.into(),
        }
    }
}

pub(super) fn reserve(input_tokens: u64, model: &ModelFacts) -> Usage {
    let output_tokens = model.max_tokens.unwrap_or(USUAL_REPLY_TOKENS);
    model.estimate(input_tokens, output_tokens.into())
}

impl ModelFacts {
    /// What a call of this size is expected to take.
    pub fn estimate(&self, input_tokens: u64, output_tokens: u64) -> Usage {
        let usage = Usage {
            input_tokens,
            output_tokens,
            cost: self
                .price
                .map(|price| price.of(input_tokens, output_tokens)),
            estimated: true,
            ..Usage::default()
        };
        if self.is_unpriced {
            usage.unpriced()
        } else {
            usage
        }
    }
}
