//! One tally for each day, person and team.

use async_trait::async_trait;
use chrono::NaiveDate;

use super::{
    database::SledStore,
    keys,
    table::{END, Tx},
};
use crate::{
    identity::PersonId,
    run::{Record, Run},
    store::{
        error::{Result, unless_damaged},
        usage::{Tally, UsageStore},
    },
};

#[async_trait]
impl UsageStore for SledStore {
    async fn usage_of(&self, person: &PersonId, day: NaiveDate) -> Result<Vec<Tally>> {
        let prefix = keys::tallies(day, person);
        self.scan(move |db| db.readable(&prefix).collect()).await
    }

    async fn usage_since(&self, first: NaiveDate) -> Result<Vec<Tally>> {
        self.scan(move |db| {
            let mut tallies = Vec::new();
            let entries = db.between(keys::USAGE, &first.to_string(), END);
            for entry in entries.filter_map(unless_damaged) {
                let (_, tally) = entry?;
                tallies.push(tally);
            }
            Ok(tallies)
        })
        .await
    }
}

/// Adds what the records have spent to their tally.
pub fn count(tx: &mut Tx, run: &Run, records: &[Record]) -> Result<()> {
    let Some(mut tally) = Tally::of_records(run, records) else {
        return Ok(());
    };
    let key = keys::tally(tally.day, &tally.person, &tally.team);
    if let Some(earlier) = tx.get_readable::<Tally>(&key)? {
        tally.calls += earlier.calls;
        tally.usage += earlier.usage;
    }
    tx.put(&key, &tally);
    Ok(())
}
