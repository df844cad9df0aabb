//! Tokens and cost by UTC day, person and team.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::{Result, Store, Tx, table::unless_damaged};
use crate::run::{Event, Record, Run, Usage};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub day: NaiveDate,
    pub person: String,
    pub person_name: String,
    pub team: String,
    pub calls: u64,
    pub usage: Usage,
}

impl Store {
    /// One person's tallies of one day.
    pub async fn usage_of(&self, person: &str, day: NaiveDate) -> Result<Vec<Tally>> {
        self.db
            .readable(&format!("usage/{day}/{person}/"))
            .collect()
    }

    /// Everyone's tallies from `first` on, by day.
    pub async fn usage_since(&self, first: NaiveDate) -> Result<Vec<Tally>> {
        self.scan(move |db| {
            let tallies = db
                .between("usage/", &first.to_string(), "~")
                .filter_map(unless_damaged);
            tallies.map(|entry| Ok(entry?.1)).collect()
        })
        .await
    }
}

pub(super) fn count(tx: &mut Tx, run: &Run, records: &[Record]) -> Result<()> {
    let (mut calls, mut used) = (0, Usage::default());
    for record in records {
        calls += u64::from(matches!(record.event, Event::Called { .. }));
        used += record.event.usage();
    }
    if calls == 0 && used == Usage::default() {
        return Ok(());
    }
    let (day, origin, team) = (
        run.updated_at.date_naive(),
        &run.spec.origin,
        &run.team().name,
    );
    let key = format!("usage/{day}/{}/{team}", origin.person);
    let mut tally: Tally = tx.get_readable(&key)?.unwrap_or_default();
    (tally.day, tally.team) = (day, team.clone());
    (tally.person, tally.person_name) = (origin.person.clone(), origin.name.clone());
    tally.calls += calls;
    tally.usage += used;
    tx.put(&key, &tally);
    Ok(())
}
