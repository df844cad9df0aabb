//! Storing a new run and setting it going. Whether it may start is decided before, by `service::Runs`.

use std::sync::Arc;

use super::{Engine, Watch};
use crate::{
    identity::RequestId,
    run::{RunId, Spec},
    store::{Created, Result, StoreError},
};

impl Engine {
    /// Returns once the run is stored. A second start with the same `request` gets the run of the first.
    pub async fn start(self: &Arc<Self>, spec: Spec, request: Option<RequestId>) -> Result<Watch> {
        // A task of its own, so that a run that is stored is also driven when the caller hangs up.
        let engine = self.clone();
        let starting = self.drivers.spawn(async move {
            let id = match engine.store.create_run(spec, request).await? {
                Created::New(run) => run.id,
                Created::Earlier(id) | Created::Elsewhere(id) => {
                    return engine.watch_stored(id).await;
                }
            };
            // Read anew, as an order may already have moved it on.
            let watch = engine
                .watch_stored(id)
                .await
                .inspect_err(|_| engine.resume_later(id))?;
            // The run is stored. If its next events cannot be, its driver keeps trying.
            let _ = engine.instruct(&watch, None).await;
            Ok(watch)
        });
        starting
            .await
            .map_err(|error| StoreError::Io(error.to_string()))?
    }

    /// Sets going a run that an earlier command has left. Only a server does that by itself.
    pub async fn go_on_with(self: &Arc<Self>, id: RunId) -> Result<()> {
        let nodes = self.store.cluster().map(|cluster| cluster.nodes());
        if !nodes.unwrap_or_default().iter().any(|node| node.serves) {
            self.resume(id).await?;
        }
        Ok(())
    }

    /// Whether as many runs already wait in this one's lane, or in all, as may.
    pub async fn is_queue_full(&self, spec: &Spec) -> Result<bool> {
        self.queue.is_full(&self.store, spec).await
    }

    /// Follows a run that is known to have been stored, so that its absence is damage.
    pub async fn watch_stored(&self, id: RunId) -> Result<Watch> {
        self.watch(id).await?.ok_or_else(|| StoreError::Damaged {
            key: id.to_string(),
            cause: "its events are missing".into(),
        })
    }
}
