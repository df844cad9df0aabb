//! Keeps the runs that are watched here, and not driven here, up to date from the store.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::streaming::show_piece;
use crate::{
    engine::{Engine, Watch},
    run::{Kind, Run},
    store::{Cluster, Result},
};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A node that has just left may have changed a run.
const LOOK_ALONE_EVERY: Duration = Duration::from_millis(500);

impl Engine {
    /// Adds the events that other nodes have stored. A run that is driven here has them all.
    pub(in crate::engine) async fn refresh(&self, watch: &Watch) -> Result<()> {
        if watch.is_driven() {
            return Ok(());
        }
        let known = watch.run();
        let records = self.store.records(known.id, known.events).await?;
        if records.is_empty() {
            return Ok(());
        }
        let mut run = Run::clone(&known);
        // A turn's events only point at its history, which the store puts in when it reads the whole run.
        let is_folded = run.spec.kind != Kind::Assistant
            && records.iter().all(|record| run.apply(record).is_some());
        let latest = if is_folded {
            Some(run)
        } else {
            self.store.run(known.id).await?
        };
        if let Some(run) = latest {
            watch.catch_up(Arc::new(run), &records);
        }
        Ok(())
    }

    /// Never returns.
    pub(super) async fn follow_other_nodes(&self, cluster: &dyn Cluster) {
        loop {
            sleep(if cluster.has_peers() {
                LOOK_EVERY
            } else {
                LOOK_ALONE_EVERY
            })
            .await;
            if let Err(error) = self.follow_once(cluster).await {
                tracing::debug!("runs on other nodes are not followed: {error}");
            }
        }
    }

    async fn follow_once(&self, cluster: &dyn Cluster) -> Result<()> {
        let mut watches = self.live.undriven();
        if watches.is_empty() {
            return Ok(());
        }
        // Text first, so that the events that it belongs to are among those that are read next.
        let read_so_far = watches
            .iter_mut()
            .map(|(&id, watch)| (id, watch.read(|progress| progress.last_piece)));
        let pieces = cluster.text_after(read_so_far.collect()).await?;
        for (id, events) in cluster.follow(watches.keys().copied().collect()).await? {
            if let Some(watch) = watches.get(&id).filter(|watch| watch.run().events < events)
                && let Err(error) = self.refresh(watch).await
            {
                tracing::debug!(run = %id, "is not followed: {error}");
            }
        }
        for (number, piece) in pieces {
            if let Some(watch) = watches.get(&piece.run) {
                watch.update(|progress| {
                    progress.last_piece = number;
                    show_piece(progress, piece);
                });
            }
        }
        Ok(())
    }
}
