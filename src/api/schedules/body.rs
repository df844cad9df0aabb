//! A schedule as the API takes it and shows it.

use chrono::{DateTime, FixedOffset, Utc};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::{
    api::{Error, Result, destination::Topic},
    run::RunId,
    service::{ScheduleError, TimingError},
    store::{Job, Schedule, Timing},
};

/// One of `cron` and `at`.
#[derive(Deserialize, ToSchema)]
pub struct NewSchedule {
    /// Minute, hour, day of the month, month and day of the week.
    #[schema(example = "0 9 * * 1-5")]
    pub cron: Option<String>,
    /// One moment, in RFC 3339.
    #[schema(format = DateTime)]
    pub at: Option<String>,
    /// An IANA name. By default the gateway's.
    pub timezone: Option<String>,
    /// Without it, the assistant does the work.
    pub team_name: Option<String>,
    /// Posts `goal` itself, with no model call.
    pub remind: Option<bool>,
    pub goal: String,
    /// `CHANNEL:CHAT`, as `/id` shows it.
    pub deliver_to: String,
    pub topic: Option<Topic>,
}

/// What is left out stays as it is. `cron` replaces `at`, and `at` replaces `cron`.
#[derive(Deserialize, ToSchema)]
pub struct SchedulePatch {
    pub cron: Option<String>,
    #[schema(format = DateTime)]
    pub at: Option<String>,
    pub timezone: Option<String>,
    /// Null gives the work to the assistant.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<String>)]
    pub team_name: Option<Option<String>>,
    pub remind: Option<bool>,
    pub goal: Option<String>,
    /// Another chat has no topic, unless `topic` is given too.
    pub deliver_to: Option<String>,
    /// Null removes it.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Topic>)]
    pub topic: Option<Option<Topic>>,
    pub paused: Option<bool>,
}

/// Tells a null from a field that is left out.
fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}

impl SchedulePatch {
    /// The job that `old` becomes. A team takes a reminder's place, and a reminder a team's.
    pub fn job(&self, old: &Job) -> Result<Job, ScheduleError> {
        let team_name = match (&self.team_name, old) {
            (Some(given), _) => given.clone(),
            (None, Job::Team(name)) if self.remind != Some(true) => Some(name.clone()),
            (None, _) => None,
        };
        let stays_a_reminder = *old == Job::Reminder && team_name.is_none();
        Job::named(team_name, self.remind.unwrap_or(stays_a_reminder))
    }
}

/// `None` if neither field is given.
pub fn timing(cron: Option<String>, at: Option<String>) -> Result<Option<Timing>> {
    match (cron, at) {
        (None, None) => Ok(None),
        (Some(line), None) => Ok(Some(Timing::Cron(line))),
        (None, Some(text)) => match DateTime::parse_from_rfc3339(text.trim()) {
            Ok(moment) => Ok(Some(Timing::At(moment))),
            Err(_) => Err(Error::bad_value(
                &["body", "at"],
                "`at` is one moment in RFC 3339, such as 2030-01-31T09:00:00+08:00",
            )),
        },
        (Some(_), Some(_)) => Err(ScheduleError::from(TimingError::NotOneOfBoth).into()),
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Schedule)]
pub struct ScheduleView {
    #[schema(example = "s7")]
    id: String,
    cron: Option<String>,
    at: Option<DateTime<FixedOffset>>,
    timezone: String,
    team_name: Option<String>,
    remind: bool,
    goal: String,
    deliver_to: String,
    topic: Option<Topic>,
    paused: bool,
    /// Null while it is paused, and once `at` has come.
    next_at: Option<DateTime<Utc>>,
    /// Who has set it in a chat. Null for the operator.
    set_by: Option<String>,
    #[schema(value_type = Option<String>, example = "r42")]
    last_run: Option<RunId>,
    /// Three pause it.
    failures_in_a_row: u32,
    /// The cause of the latest failure, until a run succeeds.
    error: Option<String>,
    created_at: DateTime<Utc>,
}

impl From<Schedule> for ScheduleView {
    fn from(schedule: Schedule) -> Self {
        let topic = schedule
            .address
            .place
            .topic
            .clone()
            .map(|id| match id.parse() {
                Ok(number) if schedule.is_topic_a_number => Topic::Number(number),
                _ => Topic::Text(id),
            });
        let mut view = Self {
            id: schedule.id.to_string(),
            cron: None,
            at: None,
            next_at: schedule.due_at(),
            deliver_to: schedule.address.chat(),
            timezone: schedule.timezone,
            team_name: None,
            remind: schedule.job == Job::Reminder,
            goal: schedule.goal,
            topic,
            paused: schedule.paused,
            set_by: schedule.setter.map(|setter| setter.name),
            last_run: schedule.track.last_run,
            failures_in_a_row: schedule.track.failures_in_a_row,
            error: schedule.track.last_failure,
            created_at: schedule.created_at,
        };
        match schedule.timing {
            Timing::Cron(line) => view.cron = Some(line),
            Timing::At(moment) => view.at = Some(moment),
        }
        if let Job::Team(name) = schedule.job {
            view.team_name = Some(name);
        }
        view
    }
}
