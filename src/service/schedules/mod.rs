//! Schedules: work and reminders that come due by the clock.
//!
//! `edit` makes and changes them, `permission` says who may, and `keeper` serves their due times
//! through `start` and `outcome`.

mod calendar;
mod edit;
mod error;
mod host;
mod keeper;
mod outcome;
mod permission;
mod start;
#[cfg(test)]
mod tests;
mod words;

use std::sync::Arc;

pub use calendar::{Calendar, TimingError, moment_of, time_zone};
pub use edit::{ScheduleChange, ScheduleDraft};
pub use error::ScheduleError;
pub use host::{Report, ScheduleHost};
pub use outcome::FAILURES_TO_PAUSE;
use tokio::sync::{Mutex, MutexGuard, Notify};
pub use words::time_in_words;

use super::{Access, Chats, Rules, Runs};
use crate::{
    config::Settings,
    run::{Origin, ScheduleId},
    store::{Lock, Result, Schedule, Store},
};

/// The service for schedules. Nothing comes due unless [`Self::keep_time`] is at work.
#[derive(Clone)]
pub struct Schedules {
    settings: Settings,
    store: Store,
    access: Access,
    chats: Chats,
    rules: Rules,
    runs: Runs,
    /// Held from the read of a schedule to its write, so that a change and a start never cross.
    editing: Arc<Mutex<()>>,
    /// Wakes the keeper.
    changed: Arc<Notify>,
}

impl Schedules {
    pub(super) fn new(
        settings: Settings,
        store: Store,
        access: Access,
        chats: Chats,
        rules: Rules,
        runs: Runs,
    ) -> Self {
        Self {
            settings,
            store,
            access,
            chats,
            rules,
            runs,
            editing: Arc::default(),
            changed: Arc::default(),
        }
    }

    /// Keeps every other change and start out, on this node and the others.
    async fn begin_editing(&self) -> Result<(MutexGuard<'_, ()>, Option<Lock>)> {
        let here = self.editing.lock().await;
        Ok((here, self.store.lock("schedules").await?))
    }

    /// Those of the chat in which this person asks, or with no chat all. The oldest first.
    pub async fn list(&self, by: &Origin) -> Result<Vec<Schedule>> {
        self.store.schedules(by.room()).await
    }

    /// One of those that [`Self::list`] gives.
    pub async fn get(&self, by: &Origin, id: ScheduleId) -> Result<Schedule, ScheduleError> {
        let is_visible =
            |schedule: &Schedule| by.room().is_none_or(|room| *room == schedule.address.room);
        let stored = self.store.schedule(id).await?;
        stored
            .filter(is_visible)
            .ok_or_else(|| ScheduleError::NotFound(id.to_string()))
    }
}
