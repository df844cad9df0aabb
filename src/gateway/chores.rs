//! What a serving gateway does by the clock. Of several nodes, one does it.

use std::time::Duration;

use chrono::{TimeDelta, Utc};

use crate::{chat::Chat, service::Services, store::Store};

const SWEEP_EVERY: Duration = Duration::from_hours(1);
const LEASE: &str = "clock";

/// Never returns. Serves the schedules and removes old data.
pub async fn do_chores(services: &Services, chat: &Chat, store: &Store) {
    if let Some(cluster) = store.cluster() {
        cluster.wait_for_lease(LEASE).await;
    }
    let sweeping = async {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            sweep(store, services.config().keep_days).await;
        }
    };
    tokio::join!(services.schedules.keep_time(chat, Utc::now), sweeping);
}

/// Removes what has expired. A failure is logged, as the next sweep makes up for it.
pub async fn sweep(store: &Store, keep_days: u32) {
    let sweeping = async {
        let now = Utc::now();
        if let Some(cutoff) = now.checked_sub_signed(TimeDelta::days(keep_days.into()))
            && keep_days > 0
            && let removed @ 1.. = store.expire_runs(cutoff).await?
        {
            tracing::info!(removed, "runs older than keep_days are gone");
        }
        store.expire_traces(now).await
    };
    if let Err(error) = sweeping.await {
        tracing::warn!("old data could not be removed: {error}");
    }
}
