//! Which caps bind a call, and what the call counts for under each.

use chrono::{Datelike, Days, Months, NaiveDate};
use chrono_tz::Tz;

use crate::{
    config::Config,
    identity::{ChatId, PersonId},
    run::{Limit, Origin, Usage},
};

/// Money is counted in whole units, so that ten calls at 0.1 meet a cap of 1.
const UNITS_IN_A_DOLLAR: f64 = 1e9;

/// Whose spending is added up. A person's is in tokens, and the others' in money.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Gateway,
    Chat(ChatId),
    Person(PersonId),
}

/// One cap, in the day or the month that it covers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cap {
    pub limit: Limit,
    pub first_day: NaiveDate,
    /// The first day that it no longer covers.
    pub resets: NaiveDate,
    pub(super) scope: Scope,
    /// In the unit of its scope.
    pub(super) amount: u64,
}

/// A cap in money of which the owners should hear.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CapAlert {
    pub cap: Cap,
    /// If not, 80% of it is spent.
    pub is_reached: bool,
}

/// Why no more may be spent for now.
#[derive(Debug, Clone, thiserror::Error)]
#[error(
    "the cap `{}` is reached; it resets at the start of {resets} ({timezone}), or an owner can raise it",
    limit.key()
)]
pub struct CapReached {
    pub limit: Limit,
    pub resets: NaiveDate,
    pub timezone: Tz,
}

impl Cap {
    /// The caps on what `origin` asks for, the longest-lasting first. Those in money bind only
    /// work that `may_cost` something.
    pub(super) fn all_on(
        origin: &Origin,
        may_cost: bool,
        config: &Config,
        today: NaiveDate,
    ) -> Vec<Self> {
        let daily = |limit, scope, amount| Self {
            limit,
            first_day: today,
            resets: today + Days::new(1),
            scope,
            amount,
        };
        let limits = &config.limits;
        let mut caps = Vec::new();
        if may_cost {
            if let Some(dollars) = limits.monthly_cost {
                let first_day = first_of_month(today);
                caps.push(Self {
                    limit: Limit::MonthlyCost,
                    first_day,
                    resets: first_day + Months::new(1),
                    scope: Scope::Gateway,
                    amount: units(dollars),
                });
            }
            if let Some(dollars) = limits.daily_cost {
                caps.push(daily(Limit::DailyCost, Scope::Gateway, units(dollars)));
            }
            if let Some(room) = origin.room()
                && let Some(dollars) = origin.rules(config).daily_cost
            {
                let scope = Scope::Chat(room.clone());
                caps.push(daily(Limit::ChatDailyCost, scope, units(dollars)));
            }
        }
        if !origin.owner {
            let scope = Scope::Person(origin.person.clone());
            caps.push(daily(Limit::DailyTokens, scope, limits.daily_tokens));
        }
        caps
    }

    /// Its amount, for a cap in money.
    pub fn dollars(&self) -> f64 {
        self.amount as f64 / UNITS_IN_A_DOLLAR
    }

    /// The chat that it binds, if it is a chat's.
    pub fn chat(&self) -> Option<&ChatId> {
        match &self.scope {
            Scope::Chat(chat) => Some(chat),
            Scope::Gateway | Scope::Person(_) => None,
        }
    }

    /// What the owners should hear once this much of it is spent.
    pub(super) fn alert(&self, spent: u64) -> Option<CapAlert> {
        let is_near = spent >= self.amount - self.amount / 5;
        (is_near && self.limit != Limit::DailyTokens).then(|| CapAlert {
            cap: self.clone(),
            is_reached: spent >= self.amount,
        })
    }
}

/// What `usage` adds to each scope that pays for it.
pub fn charges(person: &PersonId, chat: Option<&ChatId>, usage: &Usage) -> Vec<(Scope, u64)> {
    let money = units(usage.charge());
    let mut charges = vec![
        (Scope::Gateway, money),
        (Scope::Person(person.clone()), usage.tokens()),
    ];
    charges.extend(chat.map(|chat| (Scope::Chat(chat.clone()), money)));
    charges
}

/// Where the period of `monthly_cost` begins.
pub fn first_of_month(day: NaiveDate) -> NaiveDate {
    day - Days::new(day.day0().into())
}

fn units(dollars: f64) -> u64 {
    (dollars * UNITS_IN_A_DOLLAR).round() as u64
}
