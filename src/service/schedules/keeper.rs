//! Watches the clock, and serves each due time once.
//!
//! A time is served before `next_at` moves past it, and its run is started under a key made of the
//! time. So a kill between the two finds that run again, and starts no other.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::time::sleep;

use super::{
    Schedules,
    calendar::Calendar,
    error::ScheduleError,
    host::{Report, ScheduleHost},
    outcome::count_refusal,
};
use crate::{
    engine::Watch,
    identity::RequestId,
    run::{RunId, ScheduleId},
    service::StartError,
    store::{Result, Schedule, Topic},
};

/// A time that is this old is missed.
const TOO_LATE: TimeDelta = TimeDelta::hours(1);
/// A timer does not see the machine sleep or its clock being set, so the clock is read this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
/// Many changes at once cost one look at the schedules.
const SHORTEST_SLEEP: Duration = Duration::from_millis(100);
const AFTER_AN_OUTAGE: TimeDelta = TimeDelta::seconds(2);

/// What the keeper waits for.
#[derive(Default)]
pub(super) struct Agenda {
    times: Vec<DateTime<Utc>>,
    runs: Vec<Watch>,
}

impl Schedules {
    /// Never returns. Dropping it loses no more than a kill does.
    pub async fn keep_time(&self, host: &dyn ScheduleHost, clock: impl Fn() -> DateTime<Utc>) {
        let mut other_nodes = self
            .store
            .cluster()
            .map(|cluster| cluster.wakes(Topic::Schedules));
        loop {
            let mut agenda = self.attend_all(host, clock()).await;
            sleep(SHORTEST_SLEEP).await;
            let wait = agenda.times.iter().min().map_or(LONGEST_SLEEP, |&time| {
                let left = (time - clock()).to_std().unwrap_or_default();
                left.min(LONGEST_SLEEP)
            });
            let mut runs: FuturesUnordered<_> =
                agenda.runs.iter_mut().map(Watch::at_rest).collect();
            tokio::select! {
                () = sleep(wait) => {}
                () = self.changed.notified() => {}
                Some(()) = async { other_nodes.as_mut()?.changed().await.ok() } => {}
                Some(_) = runs.next() => {}
            }
        }
    }

    /// Does all that is due at `now`. One schedule's trouble holds up no other.
    pub(super) async fn attend_all(&self, host: &dyn ScheduleHost, now: DateTime<Utc>) -> Agenda {
        let mut agenda = Agenda::default();
        let schedules = self.store.schedules(None).await.unwrap_or_else(|error| {
            tracing::error!("the schedules cannot be read: {error}");
            agenda.times.push(now + AFTER_AN_OUTAGE);
            Vec::new()
        });
        for schedule in schedules {
            if !schedule.track.is_open && schedule.due_at().is_none_or(|due| due > now) {
                agenda.times.extend(schedule.due_at());
            } else if let Err(error) = self.attend(schedule.id, host, now, &mut agenda).await {
                tracing::error!(schedule = %schedule.id, "waits: {error}");
                agenda.times.push(now + AFTER_AN_OUTAGE);
            }
        }
        agenda
    }

    async fn attend(
        &self,
        id: ScheduleId,
        host: &dyn ScheduleHost,
        now: DateTime<Utc>,
        agenda: &mut Agenda,
    ) -> Result<()> {
        let _editing = self.begin_editing().await?;
        let Some(mut schedule) = self.store.schedule(id).await? else {
            return Ok(());
        };
        let mut unended = self.take_in_outcome(&mut schedule, host).await?;
        if let Some(first) = schedule.due_at().filter(|&due| due <= now) {
            let holder = unended.as_ref().map(|watch| watch.run().id);
            let started = self.serve(&mut schedule, first, holder, host, now).await?;
            unended = started.or(unended);
        }
        agenda
            .times
            .extend(schedule.due_at().filter(|&due| due > now));
        // A run that waits for a person is not kept in memory. It is looked at after each sleep.
        agenda
            .runs
            .extend(unended.filter(|watch| watch.run().status().is_moving()));
        Ok(())
    }

    /// Serves the latest of the times from `first` to `now`, or leaves it due while something is in
    /// its way. `holder` is the schedule's run that has not ended. Returns the run that it starts.
    async fn serve(
        &self,
        schedule: &mut Schedule,
        first: DateTime<Utc>,
        holder: Option<RunId>,
        host: &dyn ScheduleHost,
        now: DateTime<Utc>,
    ) -> Result<Option<Watch>> {
        let calendar = match Calendar::of(schedule) {
            Ok(calendar) => calendar,
            Err(error) => {
                schedule.paused = true;
                let report = count_refusal(schedule, error.into());
                self.save(schedule, Some(report), host).await?;
                return Ok(None);
            }
        };
        let due = calendar.latest(first, now);
        let key = RequestId::of_schedule(schedule.id).step(&due.timestamp_millis().to_string());
        let mut started = None;
        let report = if self.runs.started_by(&key).await?.is_some() {
            None
        } else if let Some(run) = holder {
            if now - first < TOO_LATE {
                return Ok(None);
            }
            let has_told = std::mem::replace(&mut schedule.track.has_told_of_delay, true);
            (!has_told).then_some(Report::HeldUp(run))
        } else if now - due >= TOO_LATE {
            Some(Report::Missed(due))
        } else {
            match self.start(schedule, key, host).await {
                Ok(None) => Some(Report::Reminder),
                Ok(run) => {
                    started = run;
                    None
                }
                Err(ScheduleError::Store(error)) => return Err(error),
                Err(ScheduleError::Start(StartError::QueueFull)) => return Ok(None),
                Err(refusal) => Some(count_refusal(schedule, refusal)),
            }
        };
        schedule.next_at = calendar.next_after(due);
        self.save(schedule, report, host).await?;
        Ok(started)
    }
}
