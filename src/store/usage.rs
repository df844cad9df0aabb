//! Tokens and cost by UTC day, person and team. They are counted when a run's events are appended.

use async_trait::async_trait;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::error::Result;
use crate::{
    identity::PersonId,
    run::{Event, Record, Run, Usage},
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub day: NaiveDate,
    pub person: PersonId,
    pub person_name: String,
    pub team: String,
    pub calls: u64,
    pub usage: Usage,
}

impl Tally {
    /// What these records of the run have spent. `None` if it is nothing.
    pub(super) fn of_records(run: &Run, records: &[Record]) -> Option<Self> {
        let mut tally = Self {
            day: run.updated_at.date_naive(),
            person: run.spec.origin.person.clone(),
            person_name: run.spec.origin.name.clone(),
            team: run.team().name.clone(),
            calls: 0,
            usage: Usage::default(),
        };
        for record in records {
            if matches!(record.event, Event::Called { .. }) {
                tally.calls += 1;
            }
            tally.usage += record.event.usage();
        }
        let has_spent = tally.calls > 0 || tally.usage != Usage::default();
        has_spent.then_some(tally)
    }
}

#[async_trait]
pub trait UsageStore {
    /// One person's tallies of one day, one for each team.
    async fn usage_of(&self, person: &PersonId, day: NaiveDate) -> Result<Vec<Tally>>;

    /// Everyone's tallies from `first` on, by day.
    async fn usage_since(&self, first: NaiveDate) -> Result<Vec<Tally>>;
}
