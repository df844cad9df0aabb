//! Gives each run that this node holds a driver: those that it is handed, and those of a node that is gone.

use std::sync::Arc;

use tokio::sync::watch;

use crate::{
    engine::Engine,
    run::RunId,
    store::{Cluster, Result, Topic, next_look},
};

impl Engine {
    /// Never returns. `watched` hears which of the runs someone follows on another node.
    pub(super) async fn drive_held_runs(
        self: &Arc<Self>,
        cluster: &dyn Cluster,
        watched: watch::Sender<Vec<RunId>>,
    ) {
        let mut wakes = cluster.wakes(Topic::Runs);
        loop {
            // The heartbeat logs an outage.
            if let Ok(watched_runs) = self.take_up_held_runs(cluster).await {
                watched.send_replace(watched_runs);
            }
            next_look(&mut wakes).await;
        }
    }

    /// In their order. Returns those that are watched from another node.
    pub(in crate::engine) async fn take_up_held_runs(
        self: &Arc<Self>,
        cluster: &dyn Cluster,
    ) -> Result<Vec<RunId>> {
        let held = cluster.claim_runs().await?;
        for run in &held {
            let is_driven = self
                .live
                .find(run.id)
                .is_some_and(|watch| watch.is_driven());
            if !is_driven
                && !self.capped.contains(run.id)
                && let Err(error) = self.take_up(cluster, run.id).await
            {
                tracing::error!(run = %run.id, "waits to be taken up: {error}");
            }
        }
        Ok(held
            .iter()
            .filter(|run| run.is_watched)
            .map(|run| run.id)
            .collect())
    }

    /// A run that a shutdown has left open may have nothing to do, and then no append closes it.
    async fn take_up(self: &Arc<Self>, cluster: &dyn Cluster, id: RunId) -> Result<()> {
        let Some(run) = self.resume(id).await? else {
            return Ok(());
        };
        if run.status().is_moving() || run.in_flight() || run.is_paused_at_a_cap() {
            return Ok(());
        }
        cluster.release_run(id, run.events).await
    }
}
