//! Why a schedule was not saved, changed or started.

use super::calendar::TimingError;
use crate::{
    run::RunId,
    service::{AddressError, StartError},
    store::{MAX_SCHEDULES_IN_A_CHAT, StoreError},
};

/// Nothing has changed after any of these but `Store`.
#[derive(Debug, thiserror::Error)]
pub enum ScheduleError {
    /// Also for a schedule of another chat.
    #[error("Schedule '{0}' not found")]
    NotFound(String),
    #[error(transparent)]
    Timing(#[from] TimingError),
    #[error(transparent)]
    Address(#[from] AddressError),
    #[error("the goal is empty")]
    EmptyGoal,
    #[error("a schedule's goal has at most 64 KiB")]
    GoalTooLong,
    #[error("a reminder posts its words and runs no team; give `remind` or `team_name`")]
    ReminderWithTeam,
    #[error(
        "this chat holds {MAX_SCHEDULES_IN_A_CHAT} schedules, which is the most; delete one first"
    )]
    ChatIsFull,
    #[error("the person who set it is no longer admitted")]
    SetterNotAdmitted,
    #[error("repeating work is for owners and approvers; anyone may set a reminder")]
    RepeatingWork,
    #[error("in a group, only owners and approvers may repeat a reminder more than once an hour")]
    TooOften,
    #[error("only whoever set the schedule, an owner or an approver may change it")]
    NotYours,
    #[error("its run {0} has not ended")]
    StillRunning(RunId),
    #[error(transparent)]
    Start(StartError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<StartError> for ScheduleError {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Store(error) => Self::Store(error),
            refusal => Self::Start(refusal),
        }
    }
}
