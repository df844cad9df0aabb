//! Work and reminders that come due by the clock.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, FixedOffset, Utc};
use serde::{Deserialize, Serialize};

use super::{error::Result, outbox::Notice, receipts::Receipt};
use crate::{
    config::Language,
    identity::{ChatId, RequestId},
    run::{Address, RunId, ScheduleId},
};

/// The most schedules that one chat holds, paused ones included.
pub const MAX_SCHEDULES_IN_A_CHAT: usize = 50;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub id: ScheduleId,
    pub timing: Timing,
    /// An IANA name. The cron line is read in it, and times are shown in it.
    pub timezone: String,
    pub job: Job,
    /// The task, or a reminder's words.
    pub goal: String,
    /// Where it posts. `request` is the message that asked for it.
    pub address: Address,
    /// The API was given the topic as a number, and gives it back as one.
    pub is_topic_a_number: bool,
    /// `None` for the operator.
    pub setter: Option<Setter>,
    pub language: Language,
    pub created_at: DateTime<Utc>,
    pub paused: bool,
    /// The earliest time that has not been served. `None` once there is none.
    pub next_at: Option<DateTime<Utc>>,
    pub track: Track,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    /// Five fields.
    Cron(String),
    At(DateTime<FixedOffset>),
}

impl Schedule {
    /// When it next wants serving. `None` while it is paused.
    pub fn due_at(&self) -> Option<DateTime<Utc>> {
        self.next_at.filter(|_| !self.paused)
    }
}

impl Timing {
    /// Whether it has more than one due time.
    pub fn repeats(&self) -> bool {
        matches!(self, Self::Cron(_))
    }
}

/// What is done with the goal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// By a name or an alias, which is looked up at each start.
    Team(String),
    Assistant,
    /// The goal itself is posted.
    Reminder,
}

/// The person in a chat who has set a schedule. Its runs are theirs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setter {
    /// The platform's.
    pub id: String,
    pub name: String,
}

/// What a schedule's runs have come to so far.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Track {
    /// The key of the latest start. It is stored before the run, so no kill can lose sight of that.
    pub last_start: Option<RequestId>,
    /// The run of that start, once it is known.
    pub last_run: Option<RunId>,
    /// The outcome of that start has yet to be taken in.
    pub is_open: bool,
    /// The chat has heard that this run holds up the next.
    pub has_told_of_delay: bool,
    pub failures_in_a_row: u32,
    /// For the operator. It may quote a provider, so it never goes to a chat.
    pub last_failure: Option<String>,
    pub previous_answer: Option<Arc<str>>,
}

/// What became of a write of a schedule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Saved {
    As(ScheduleId),
    /// The chat holds [`MAX_SCHEDULES_IN_A_CHAT`] others. Nothing was written.
    ChatIsFull,
}

/// `notices` and `receipt` are stored in the same write as the change.
#[async_trait]
pub trait ScheduleStore {
    /// Stores it under the next id, whichever it has.
    async fn add_schedule(&self, schedule: Schedule, receipt: Option<Receipt>) -> Result<Saved>;

    /// Replaces the schedule of the same id. For one that has been removed, nothing is written.
    async fn replace_schedule(
        &self,
        schedule: Schedule,
        notices: Vec<Notice>,
        receipt: Option<Receipt>,
    ) -> Result<Saved>;

    /// Whether there was such a schedule. If not, nothing is written.
    async fn remove_schedule(
        &self,
        id: ScheduleId,
        notices: Vec<Notice>,
        receipt: Option<Receipt>,
    ) -> Result<bool>;

    /// `None` if there is no such schedule.
    async fn schedule(&self, id: ScheduleId) -> Result<Option<Schedule>>;

    /// One chat's, or with `None` those of all chats. The oldest first.
    async fn schedules(&self, room: Option<&ChatId>) -> Result<Vec<Schedule>>;
}
