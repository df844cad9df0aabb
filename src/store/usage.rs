//! Tokens and cost by day, person, team, chat and model. A call is counted in the same write as
//! the event that ends it.

use async_trait::async_trait;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::error::Result;
use crate::{
    identity::{ChatId, PersonId},
    run::{Run, Usage},
};

/// Money is counted in whole units, so that ten calls at 0.1 meet a cap of 1.
pub const UNITS_IN_A_DOLLAR: f64 = 1e9;

/// Whose spending is added up. A person's is in tokens, and the others' in money.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Payer {
    Gateway,
    Chat(ChatId),
    Person(PersonId),
}

/// What some calls count for under the caps.
#[derive(Debug, Clone, PartialEq)]
pub struct Charge {
    pub person: PersonId,
    pub chat: Option<ChatId>,
    pub money: u64,
    pub tokens: u64,
}

impl Charge {
    /// Its money is in units, of which [`UNITS_IN_A_DOLLAR`] make a dollar.
    pub fn of(person: &PersonId, chat: Option<&ChatId>, usage: &Usage) -> Self {
        Self {
            person: person.clone(),
            chat: chat.cloned(),
            money: units(usage.charge()),
            tokens: usage.tokens(),
        }
    }

    /// What it adds for each of its payers.
    pub fn by_payer(&self) -> Vec<(Payer, u64)> {
        let mut amounts = vec![
            (Payer::Gateway, self.money),
            (Payer::Person(self.person.clone()), self.tokens),
        ];
        amounts.extend(
            self.chat
                .clone()
                .map(|chat| (Payer::Chat(chat), self.money)),
        );
        amounts
    }
}

/// So many dollars, in the units in which money is counted.
pub fn units(dollars: f64) -> u64 {
    (dollars * UNITS_IN_A_DOLLAR).round() as u64
}

/// The calls that agree in day, person, team, chat and model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// In the `timezone` of that time. Version 0.1 counted by UTC.
    pub day: NaiveDate,
    pub person: PersonId,
    pub person_name: String,
    pub team: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<ChatId>,
    /// `provider/model`. Version 0.1 kept neither this nor the chat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub calls: u64,
    pub usage: Usage,
}

impl Tally {
    /// One call of the run.
    pub fn of_call(run: &Run, day: NaiveDate, model: &str, usage: Usage) -> Self {
        let origin = &run.spec.origin;
        Self {
            day,
            person: origin.person.clone(),
            person_name: origin.name.clone(),
            team: run.team().name.clone(),
            chat: origin.room().cloned(),
            model: Some(model.into()),
            calls: 1,
            usage,
        }
    }
}

#[async_trait]
pub trait UsageStore {
    /// One person's tallies of one day.
    async fn usage_of(&self, person: &PersonId, day: NaiveDate) -> Result<Vec<Tally>>;

    /// Everyone's tallies from `first` on, by day.
    async fn usage_since(&self, first: NaiveDate) -> Result<Vec<Tally>>;
}
