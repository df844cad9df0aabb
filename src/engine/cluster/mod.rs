//! What the engine does when other nodes share its store: it drives the runs that its node holds,
//! passes orders to the node that holds theirs, and follows the runs that are driven elsewhere.

mod following;
mod holding;
mod orders;
mod streaming;

use std::sync::Arc;

use tokio::sync::watch;

use super::Engine;

impl Engine {
    /// Does this node's share until the gateway closes. Nothing happens with a store of one process.
    pub fn join_other_nodes(self: &Arc<Self>) {
        let Some(cluster) = self.store.cluster() else {
            return;
        };
        let engine = self.clone();
        let sharing = async move {
            let (report_watched, watched) = watch::channel(Vec::new());
            tokio::join!(
                engine.drive_held_runs(&*cluster, report_watched),
                engine.take_passed_orders(&cluster),
                engine.share_text(&*cluster, watched),
                engine.follow_other_nodes(&*cluster),
            );
        };
        self.drivers
            .spawn(self.closing.clone().run_until_cancelled_owned(sharing));
    }
}
