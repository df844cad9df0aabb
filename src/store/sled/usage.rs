//! One tally for each day, person, team, chat and model.

use std::collections::BTreeMap;

use async_trait::async_trait;
use chrono::NaiveDate;

use super::{
    database::SledStore,
    keys,
    table::{END, Tx},
};
use crate::{
    identity::PersonId,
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

/// Adds each tally to the stored one of its kind.
pub fn count(tx: &mut Tx, tallies: Vec<Tally>) -> Result<()> {
    // A write does not see its own changes, so those to one key are added up here.
    let mut sums = BTreeMap::new();
    for mut tally in tallies {
        let key = keys::tally(&tally);
        let earlier = match sums.remove(&key) {
            Some(earlier) => Some(earlier),
            None => tx.get_readable::<Tally>(&key)?,
        };
        if let Some(earlier) = earlier {
            tally.calls += earlier.calls;
            tally.usage += earlier.usage;
        }
        sums.insert(key, tally);
    }
    for (key, tally) in sums {
        tx.put(&key, &tally);
    }
    Ok(())
}
