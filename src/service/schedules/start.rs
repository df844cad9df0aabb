//! Starting a schedule's run, at a due time or by hand.

use std::time::Duration;

use tokio::time::timeout;

use super::{
    Schedules,
    error::ScheduleError,
    host::{Report, ScheduleHost},
};
use crate::{
    engine::Watch,
    identity::RequestId,
    run::{Origin, ScheduleId},
    service::{Request, Work, Workflow},
    store::{Job, Schedule},
};

const TIME_TO_HEAR: Duration = Duration::from_secs(2);

impl Schedules {
    /// Does the schedule's work once, even if it is paused, and leaves its times as they are.
    /// `None` for a reminder, which has no run. A second call with `key` gets the run of the first.
    pub async fn run_now(
        &self,
        by: &Origin,
        id: ScheduleId,
        key: Option<RequestId>,
        host: &dyn ScheduleHost,
    ) -> Result<Option<Watch>, ScheduleError> {
        let _editing = self.begin_editing().await?;
        let mut schedule = self.get(by, id).await?;
        self.check_may_change(by, &schedule)?;
        if let Some(key) = &key
            && let Some(earlier) = self.runs.started_by(key).await?
        {
            return Ok(self.runs.watch(earlier).await?);
        }
        let mut unended = self.take_in_outcome(&mut schedule, host).await?;
        // A list shows a run's end as soon as it is written, a moment before its watchers hear of it.
        if let Some(watch) = &mut unended
            && let Some(listed) = self.store.summary(watch.run().id).await?
            && listed.status.has_ended()
            && timeout(TIME_TO_HEAR, watch.at_rest()).await.is_ok()
        {
            unended = self.take_in_outcome(&mut schedule, host).await?;
        }
        if let Some(unended) = unended {
            return Err(ScheduleError::StillRunning(unended.run().id));
        }
        let key = key
            .unwrap_or_else(|| RequestId::of_schedule(id).step(&uuid::Uuid::new_v4().to_string()));
        let run = self.start(&mut schedule, key, host).await?;
        self.changed.notify_one();
        let report = run.is_none().then_some(Report::Reminder);
        self.save(&schedule, report, host).await?;
        Ok(run)
    }

    /// Checks access, rules and caps, and starts the run. `None` for a reminder that may be posted.
    /// The caller saves the schedule afterwards.
    pub(super) async fn start(
        &self,
        schedule: &mut Schedule,
        key: RequestId,
        host: &dyn ScheduleHost,
    ) -> Result<Option<Watch>, ScheduleError> {
        let origin = self.authorise(schedule).await?;
        let goal = schedule.goal.clone();
        let assistant = host.assistant(&origin);
        let work = match &schedule.job {
            Job::Reminder => {
                schedule.track.count_success();
                return Ok(None);
            }
            Job::Team(name) => Work::Workflow(Workflow {
                goal,
                team_name: Some(name.clone()),
                ..Workflow::default()
            }),
            Job::Assistant => Work::Turn {
                assistant: &assistant,
                message: goal,
            },
        };
        schedule.track.open(key.clone());
        self.save(schedule, None, host).await?;
        let request = Request {
            origin,
            session: None,
            key: Some(key),
        };
        let watch = self.runs.start(work, request).await?;
        schedule.track.last_run = Some(watch.run().id);
        tracing::info!(schedule = %schedule.id, run = %watch.run().id, "started");
        Ok(Some(watch))
    }
}
