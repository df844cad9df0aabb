//! Setting stored runs going again. Only damage fails a run: an outage of the store is waited out.

use std::sync::Arc;

use super::Engine;
use crate::{
    run::{Run, RunId},
    store::{Result, StoreError, past_outages},
};

impl Engine {
    /// Goes on with every run that was under way, in their order. A damaged one fails alone. One
    /// that cannot be read just now holds up no other, and goes on as soon as it can be.
    pub async fn recover(self: &Arc<Self>) -> Result<()> {
        self.wake_runs_as_caps_lift();
        if let Some(cluster) = self.store.cluster() {
            return self
                .past_outages(|| self.take_up_held_runs(&*cluster))
                .await
                .map(drop);
        }
        for id in self.past_outages(|| self.store.open_runs()).await? {
            if let Err(error) = self.resume(id).await {
                tracing::error!(run = %id, "waits to be recovered: {error}");
                self.resume_later(id);
            }
        }
        Ok(())
    }

    /// Keeps trying to set a stored run going. If the gateway closes first, the next start does it.
    pub(super) fn resume_later(self: &Arc<Self>, id: RunId) {
        let engine = self.clone();
        self.drivers.spawn(async move {
            if let Err(error) = engine.past_outages(|| engine.resume(id)).await {
                tracing::error!(run = %id, "is left for the next start: {error}");
            }
        });
    }

    /// Repeats `attempt` while it meets an outage. Gives up only if the gateway closes.
    pub(super) async fn past_outages<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let outcome = self
            .closing
            .run_until_cancelled(past_outages(attempt))
            .await;
        outcome.unwrap_or_else(|| Err(StoreError::Io("the gateway is closing".into())))
    }

    /// Starts the run's driver, and gives the run after its first step. A damaged one is listed as failed.
    pub(super) async fn resume(self: &Arc<Self>, id: RunId) -> Result<Option<Arc<Run>>> {
        match self.watch_stored(id).await {
            Ok(watch) => {
                // If the run's next events cannot be stored, its driver logs that and keeps trying.
                let stepped = self.instruct(&watch, None).await;
                Ok(stepped.ok().map(|()| watch.run()))
            }
            Err(damage @ StoreError::Damaged { .. }) => {
                tracing::error!(run = %id, "cannot be recovered: {damage}");
                self.store.abandon(id, damage.to_string()).await?;
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}
