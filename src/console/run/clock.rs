//! A run's time at work, which stands still through queues, outages and waits for a person.

use std::time::Duration;

use crate::run::{Record, Run, RunId};

/// How long the run had worked at each of its records.
#[derive(Default)]
pub struct WorkClock {
    replayed: Option<Run>,
    readings: Vec<Duration>,
}

impl WorkClock {
    /// Takes in those of the run's records that it has not seen yet.
    pub fn catch_up(&mut self, id: RunId, records: &[Record]) {
        for record in records.iter().skip(self.readings.len()) {
            match &mut self.replayed {
                Some(run) => drop(run.apply(record)),
                None => self.replayed = Run::fold(id, [record]),
            }
            let worked = self.replayed.as_ref().map(|run| run.spent.time);
            self.readings.push(worked.unwrap_or_default());
        }
    }

    /// At the record with this number.
    pub fn at(&self, record: usize) -> Duration {
        self.readings.get(record).copied().unwrap_or_default()
    }
}
