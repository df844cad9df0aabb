//! What schedules need from the chat, which lies above them.

use chrono::{DateTime, Utc};

use super::error::ScheduleError;
use crate::{
    run::{Address, Failure, Origin, RunId},
    store::Schedule,
    team::Team,
};

/// Words what a schedule has to say, and has it posted.
pub trait ScheduleHost: Send + Sync {
    /// Markdown, in the schedule's language.
    fn word(&self, schedule: &Schedule, report: Report) -> String;

    /// Has the chat's outbox look at what the store says is due. It returns at once.
    fn deliver(&self, address: &Address);

    /// The team of one that answers when a schedule names no team.
    fn assistant(&self, origin: &Origin) -> Team;
}

/// What a chat hears from a schedule itself, beside the posts of its runs.
#[derive(Debug)]
pub enum Report {
    Reminder,
    /// This time is too long ago to be served.
    Missed(DateTime<Utc>),
    /// Due times are skipped until this run has ended.
    HeldUp(RunId),
    /// A start was refused. The schedule says whether that has paused it.
    Refused(ScheduleError),
    /// This run was one failure too many.
    Paused(RunId, Option<Failure>),
}
