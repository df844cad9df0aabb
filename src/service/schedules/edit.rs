//! Making, changing and deleting a schedule.

use chrono::{DateTime, TimeDelta, Utc};

use super::{
    Schedules,
    calendar::{Calendar, TimingError, time_zone},
    error::ScheduleError,
    permission::setter_of,
};
use crate::{
    identity::RequestId,
    run::{Address, Origin, ScheduleId},
    store::{Job, MAX_SCHEDULES_IN_A_CHAT, Receipt, Result, Saved, Schedule, Timing, Track},
};

const MAX_SCHEDULED_GOAL_BYTES: usize = 64 << 10;
/// A client that means "now" names a moment that has passed by the time it arrives.
const JUST_NOW: TimeDelta = TimeDelta::seconds(3);

/// A schedule as it is asked for.
pub struct ScheduleDraft {
    pub timing: Timing,
    /// By default the gateway's.
    pub timezone: Option<String>,
    pub job: Job,
    pub goal: String,
    pub address: Address,
    pub is_topic_a_number: bool,
    /// `at` may not be earlier than this.
    pub asked_at: DateTime<Utc>,
}

/// What is `None` stays as it is.
#[derive(Default)]
pub struct ScheduleChange {
    pub timing: Option<Timing>,
    pub timezone: Option<String>,
    pub job: Option<Job>,
    pub goal: Option<String>,
    pub address: Option<Address>,
    pub is_topic_a_number: Option<bool>,
    pub paused: Option<bool>,
}

impl Job {
    /// What the fields `team_name` and `remind` ask for.
    pub fn named(team_name: Option<String>, remind: bool) -> Result<Self, ScheduleError> {
        match team_name.filter(|name| !name.trim().is_empty()) {
            Some(_) if remind => Err(ScheduleError::ReminderWithTeam),
            Some(name) => Ok(Self::Team(name)),
            None if remind => Ok(Self::Reminder),
            None => Ok(Self::Assistant),
        }
    }
}

impl Schedules {
    /// What [`Self::create`] would save, without an id. It changes nothing.
    pub async fn preview(
        &self,
        by: &Origin,
        draft: ScheduleDraft,
    ) -> Result<Schedule, ScheduleError> {
        let zone = match &draft.timezone {
            Some(name) => time_zone(name)?,
            None => self.settings.now().timezone,
        };
        let mut schedule = Schedule {
            id: ScheduleId::default(),
            timing: draft.timing,
            timezone: zone.name().into(),
            job: draft.job,
            goal: draft.goal,
            address: draft.address,
            is_topic_a_number: draft.is_topic_a_number,
            setter: setter_of(by),
            language: by.language,
            created_at: Utc::now(),
            paused: false,
            next_at: None,
            track: Track::default(),
        };
        schedule.next_at = Some(first_time(&schedule, draft.asked_at)?);
        self.check(&schedule).await?;
        let neighbours = self.store.schedules(Some(&schedule.address.room)).await?;
        if neighbours.len() >= MAX_SCHEDULES_IN_A_CHAT {
            return Err(ScheduleError::ChatIsFull);
        }
        Ok(schedule)
    }

    /// Saves a schedule whose runs will be this person's.
    pub async fn create(
        &self,
        by: &Origin,
        draft: ScheduleDraft,
        receipt: Option<Receipt>,
    ) -> Result<Schedule, ScheduleError> {
        let schedule = self.preview(by, draft).await?;
        let saved = self.store.add_schedule(schedule.clone(), receipt).await?;
        let id = self.take_up(saved)?;
        Ok(Schedule { id, ..schedule })
    }

    /// Whether a schedule has been saved with this request's receipt.
    pub async fn was_created_for(&self, request: &RequestId) -> Result<bool> {
        Ok(self.store.effect_of(request).await?.is_some())
    }

    /// A repeating schedule that is resumed does not make up for the times that it was paused.
    pub async fn update(
        &self,
        by: &Origin,
        id: ScheduleId,
        change: ScheduleChange,
        receipt: Option<Receipt>,
    ) -> Result<Schedule, ScheduleError> {
        let _editing = self.begin_editing().await?;
        let old = self.get(by, id).await?;
        self.check_may_change(by, &old)?;
        let new = change.applied_to(&old)?;
        // Pausing must work on a schedule that could no longer be saved.
        let only_paused = Schedule {
            paused: true,
            ..old
        };
        if new != only_paused {
            self.check(&new).await?;
        }
        let saving = self
            .store
            .replace_schedule(new.clone(), Vec::new(), receipt);
        self.take_up(saving.await?)?;
        Ok(new)
    }

    /// A run that it has started goes on.
    pub async fn delete(
        &self,
        by: &Origin,
        id: ScheduleId,
        receipt: Option<Receipt>,
    ) -> Result<(), ScheduleError> {
        let _editing = self.begin_editing().await?;
        self.check_may_change(by, &self.get(by, id).await?)?;
        self.store.remove_schedule(id, Vec::new(), receipt).await?;
        Ok(())
    }

    async fn check(&self, schedule: &Schedule) -> Result<(), ScheduleError> {
        if schedule.goal.trim().is_empty() {
            return Err(ScheduleError::EmptyGoal);
        }
        if schedule.goal.len() > MAX_SCHEDULED_GOAL_BYTES {
            return Err(ScheduleError::GoalTooLong);
        }
        let origin = self.authorise(schedule).await?;
        Ok(self.check_job(&schedule.job, &origin).await?)
    }

    /// Tells the keeper of a schedule that has been saved.
    fn take_up(&self, saved: Saved) -> Result<ScheduleId, ScheduleError> {
        let Saved::As(id) = saved else {
            return Err(ScheduleError::ChatIsFull);
        };
        self.changed.notify_one();
        Ok(id)
    }
}

impl ScheduleChange {
    fn applied_to(self, old: &Schedule) -> Result<Schedule, TimingError> {
        let kept = old.clone();
        let mut new = Schedule {
            timing: self.timing.unwrap_or(kept.timing),
            job: self.job.unwrap_or(kept.job),
            goal: self.goal.unwrap_or(kept.goal),
            address: self.address.unwrap_or(kept.address),
            is_topic_a_number: self.is_topic_a_number.unwrap_or(kept.is_topic_a_number),
            paused: self.paused.unwrap_or(kept.paused),
            ..kept
        };
        if let Some(name) = self.timezone {
            new.timezone = time_zone(&name)?.name().into();
        }
        let is_resumed = old.paused && !new.paused;
        if is_resumed {
            new.track.failures_in_a_row = 0;
        }
        let starts_over = new.timing.repeats() && (is_resumed || new.timezone != old.timezone);
        if starts_over || new.timing != old.timing {
            new.next_at = Some(first_time(&new, Utc::now())?);
        }
        // What one chat was told is not for another.
        if new.address.room != old.address.room {
            new.track.previous_answer = None;
        }
        Ok(new)
    }
}

fn first_time(schedule: &Schedule, asked_at: DateTime<Utc>) -> Result<DateTime<Utc>, TimingError> {
    let calendar = Calendar::of(schedule)?;
    if schedule.timing.repeats() {
        return calendar.next_after(Utc::now()).ok_or(TimingError::Never);
    }
    calendar.next_after(asked_at - JUST_NOW).ok_or_else(|| {
        let now = Utc::now().with_timezone(&calendar.zone());
        TimingError::Past {
            now: now.format("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        }
    })
}
