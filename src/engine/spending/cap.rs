//! Which caps bind a call.

use chrono::{Datelike, Days, Months, NaiveDate};
use chrono_tz::Tz;

use crate::{
    config::Config,
    identity::ChatId,
    run::{Limit, Origin},
    store::{CapPeriod, Payer, UNITS_IN_A_DOLLAR, units},
};

/// One cap, in the day or the month that it covers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cap {
    pub limit: Limit,
    pub first_day: NaiveDate,
    /// The first day that it no longer covers.
    pub resets: NaiveDate,
    pub(super) payer: Payer,
    /// In the unit of its payer.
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
        let daily = |limit, payer, amount| Self {
            limit,
            first_day: today,
            resets: today + Days::new(1),
            payer,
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
                    payer: Payer::Gateway,
                    amount: units(dollars),
                });
            }
            if let Some(dollars) = limits.daily_cost {
                caps.push(daily(Limit::DailyCost, Payer::Gateway, units(dollars)));
            }
            if let Some(room) = origin.room()
                && let Some(dollars) = origin.rules(config).daily_cost
            {
                let payer = Payer::Chat(room.clone());
                caps.push(daily(Limit::ChatDailyCost, payer, units(dollars)));
            }
        }
        if !origin.owner {
            let payer = Payer::Person(origin.person.clone());
            caps.push(daily(Limit::DailyTokens, payer, limits.daily_tokens));
        }
        caps
    }

    /// As the store knows it.
    pub(super) fn period(&self) -> CapPeriod {
        CapPeriod {
            payer: self.payer.clone(),
            days: self.first_day..self.resets,
            amount: self.amount,
        }
    }

    /// Its amount, for a cap in money.
    pub fn dollars(&self) -> f64 {
        self.amount as f64 / UNITS_IN_A_DOLLAR
    }

    /// The chat that it binds, if it is a chat's.
    pub fn chat(&self) -> Option<&ChatId> {
        match &self.payer {
            Payer::Chat(chat) => Some(chat),
            Payer::Gateway | Payer::Person(_) => None,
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

/// Where the period of `monthly_cost` begins.
pub fn first_of_month(day: NaiveDate) -> NaiveDate {
    day - Days::new(day.day0().into())
}
