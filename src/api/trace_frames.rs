//! The large events of a run's stream, made once for all its watchers. One that reads nothing then holds no copy.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Result, run_view::RunView, stream::Frame};
use crate::{
    run::{Run, RunId},
    service::Services,
    weak_map::WeakMap,
};

/// Those of each run that is being watched.
#[derive(Clone, Default)]
pub struct WatchedTraces(Arc<Mutex<WeakMap<RunId, TraceFrames>>>);

#[derive(Default)]
pub struct TraceFrames {
    /// By the event's number. Mere bookkeeping has none.
    entries: tokio::sync::Mutex<Vec<Option<Frame>>>,
    /// With the run's event count, as a retried run ends again.
    end: Mutex<Option<(usize, Frame)>>,
}

impl WatchedTraces {
    pub(super) fn of(&self, run: RunId) -> Arc<TraceFrames> {
        self.0.lock().find_or_add(run, Arc::default)
    }
}

impl TraceFrames {
    /// The entries of `run` from the event `first` on.
    pub async fn entries(
        &self,
        run: &Run,
        first: usize,
        services: &Services,
    ) -> Result<Vec<Frame>> {
        let mut entries = self.entries.lock().await;
        let made = entries.len();
        if made < run.events {
            let records = services.runs.records(run.id, made).await?;
            // The store may be ahead of `run`, which can describe only what it has folded.
            for (number, record) in (made..run.events).zip(records) {
                let entry = run.entry(&record, true);
                entries.push(entry.map(|entry| Frame::numbered("trace", number, entry)));
            }
        }
        let wanted = entries.iter().take(run.events).skip(first);
        Ok(wanted.flatten().cloned().collect())
    }

    pub fn end(&self, run: &Run, services: &Services) -> Frame {
        let mut end = self.end.lock();
        end.take_if(|(events, _)| *events != run.events);
        let make = || Frame::named("end", RunView::of(run, &services.runs));
        let (_, frame) = end.get_or_insert_with(|| (run.events, make()));
        frame.clone()
    }
}
