//! The runs of one chat that have not ended, and stopping those of one of its topics.

use super::{OrderError, Runs};
use crate::{
    identity::ChatId,
    run::{Order, Origin, Summary},
    store::Result,
};

impl Runs {
    /// Of every kind, the oldest first.
    pub async fn unended_in(&self, room: &ChatId) -> Result<Vec<Summary>> {
        let mut runs = self.store.unended_summaries().await?;
        runs.retain(|run| run.room.as_ref() == Some(room));
        // A summary that version 0.1 stored lacks the topic.
        for run in runs.iter_mut().filter(|run| run.topic.is_none()) {
            if let Ok(Some(watch)) = self.watch(run.id).await {
                *run = watch.run().summary();
            }
        }
        Ok(runs)
    }

    /// The newest goes first, so that none starts in the place that an older one gives up.
    /// One that has ended meanwhile is left as it is.
    pub async fn stop_all_in(&self, room: &ChatId, topic: &str, by: &Origin) -> Result<()> {
        for run in self.unended_in(room).await?.iter().rev() {
            if run.is_in_topic(topic)
                && let Err(OrderError::Store(error)) =
                    self.order(run.id, by, Order::Stop, None).await
            {
                return Err(error);
            }
        }
        Ok(())
    }
}
