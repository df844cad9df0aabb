//! Runs' events, and the lists that are derived from them in the same write.

use std::sync::Arc;

use async_trait::async_trait;

use super::{error::Result, sessions::Exchange, usage::Tally};
use crate::{
    identity::{ChatId, RequestId},
    run::{Event, Record, Run, RunId, Spec, Status, Summary},
};

pub enum Created {
    New(Box<Run>),
    /// It is new, and another node is to drive it.
    Elsewhere(RunId),
    /// The same request has been made before.
    Earlier(RunId),
}

pub type RunFilter = Box<dyn for<'a> Fn(&'a Summary) -> bool + Send>;

#[async_trait]
pub trait RunStore {
    /// Stores a run's first event under the next id, unless `request` has already started a run.
    async fn create_run(&self, spec: Spec, request: Option<RequestId>) -> Result<Created>;

    /// The run that `request` has started.
    async fn run_for_request(&self, request: &RequestId) -> Result<Option<RunId>>;

    /// Appends the `records` that `run` has just folded. The same write counts `tallies`, marks
    /// the run as due in its chat, and adds `exchange` to its session.
    ///
    /// Fails with `Conflict` unless the stored run has exactly `expected_events` events, and no
    /// other node holds it. A repeat
    /// of the latest append succeeds and changes nothing, so it can be tried again after an outage.
    async fn append(
        &self,
        expected_events: usize,
        run: Arc<Run>,
        records: Arc<[Record]>,
        exchange: Option<Exchange>,
        tallies: Vec<Tally>,
    ) -> Result<()>;

    /// The fold of the run's events. Fails with `Damaged` if they do not fit together.
    async fn run(&self, id: RunId) -> Result<Option<Run>>;

    /// The run's records from number `from` on. `Created` is number 0.
    async fn records(&self, id: RunId, from: usize) -> Result<Vec<Record>>;

    /// The run as lists show it, without reading its events.
    async fn summary(&self, id: RunId) -> Result<Option<Summary>>;

    /// Teams' runs before `before` that pass `filter`, the newest first.
    async fn find_runs(
        &self,
        before: Option<RunId>,
        limit: usize,
        filter: RunFilter,
    ) -> Result<Vec<Summary>>;

    /// A chat's latest runs of every kind, the newest first.
    async fn runs_in(&self, room: &ChatId, limit: usize) -> Result<Vec<Summary>>;

    /// The runs that go on by themselves, the oldest first.
    async fn open_runs(&self) -> Result<Vec<RunId>>;

    /// The status of each run that has not ended.
    async fn unended_runs(&self) -> Result<Vec<Status>>;

    /// Each run that has not ended, the oldest first.
    async fn unended_summaries(&self) -> Result<Vec<Summary>>;

    /// Lists a run whose events cannot be read as failed. The events stay as they are.
    async fn abandon(&self, id: RunId, why: String) -> Result<()>;
}

/// Whether the run belongs in `open_runs`, once `appended` is stored.
pub fn is_open(run: &Run, appended: &[Record]) -> bool {
    // After a shutdown, work is due even where another agent waits for a person.
    let suspended = appended
        .last()
        .is_some_and(|record| record.event == Event::Interrupted { crashed: false });
    run.status().is_moving() || run.in_flight() || suspended || run.is_paused_at_a_cap()
}
