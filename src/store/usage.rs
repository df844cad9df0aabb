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
