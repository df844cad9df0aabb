//! What only the web chat does: each of its sessions has runs of its own.

use std::cmp::Reverse;

use super::context::CommandContext;
use crate::{
    run::{Address, Summary},
    service::WEB_CHANNEL,
    store::Result,
};

impl CommandContext<'_> {
    /// The address, if the request was made in a session of the web chat. Its topic names the session.
    fn web_session(&self) -> Option<(&Address, &str)> {
        let address = self.origin.address.as_ref()?;
        let session = address.place.topic.as_deref()?;
        (address.channel == WEB_CHANNEL).then_some((address, session))
    }

    /// The runs that a command may mean without naming one, the newest first.
    pub(super) async fn recent_runs(&self) -> Result<Vec<Summary>> {
        let runs = &self.services.runs;
        let mut recent = runs.recent(self.origin.room()).await?;
        if let Some((address, session)) = self.web_session() {
            // Other sessions' runs may have pushed a waiting one out of the latest.
            recent.retain(|run| run.status.has_ended());
            recent.extend(runs.unended_in(&address.room).await?);
            recent.sort_by_key(|run| Reverse(run.id));
            recent.retain(|run| run.is_in_topic(session));
        }
        Ok(recent)
    }

    /// A cleared session no longer shows its runs' cards and questions, so nobody could answer them.
    pub(super) async fn stop_runs_of_web_session(&self) -> Result<()> {
        match self.web_session() {
            Some((address, session)) => {
                self.services
                    .runs
                    .stop_all_in(&address.room, session, &self.origin)
                    .await
            }
            None => Ok(()),
        }
    }
}
