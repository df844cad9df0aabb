//! What a schedule keeps of its runs, and what it tells its chat.

use std::sync::Arc;

use super::{
    Schedules,
    error::ScheduleError,
    host::{Report, ScheduleHost},
};
use crate::{
    engine::Watch,
    identity::RequestId,
    run::{Kind, Run, RunId, Status, is_nothing_to_report, shorten},
    store::{Job, Notice, Result, Schedule, StoreError, Track},
};

/// So many failures in a row pause a schedule.
pub const FAILURES_TO_PAUSE: u32 = 3;
/// The most of an answer that the next run is given.
const PREVIOUS_ANSWER_TOKENS: u64 = 8000;

impl Track {
    pub(super) fn open(&mut self, key: RequestId) {
        self.last_start = Some(key);
        self.last_run = None;
        self.is_open = true;
        self.has_told_of_delay = false;
    }

    pub(super) fn count_success(&mut self) {
        self.failures_in_a_row = 0;
        self.last_failure = None;
    }
}

impl Schedules {
    /// Counts the latest start once all its runs have ended. Until then, returns one that has not.
    pub(super) async fn take_in_outcome(
        &self,
        schedule: &mut Schedule,
        host: &dyn ScheduleHost,
    ) -> Result<Option<Watch>> {
        let watches = self.runs_of_last_start(schedule).await?;
        if let Some(unended) = watches.iter().find(|watch| !watch.run().has_ended()) {
            return Ok(Some(unended.clone()));
        }
        let runs: Vec<_> = watches.iter().map(Watch::run).collect();
        let before = schedule.track.clone();
        schedule.track.is_open = false;
        let mut report = None;
        // An assistant's turn is done even if the last team that it started has failed.
        let failed_last = runs.last().filter(|run| run.status() == Status::Failed);
        match failed_last.or(runs.first()) {
            // Also after it was counted as a failure, as a person may have retried it since.
            Some(run) if run.status() == Status::Done => {
                schedule.track.count_success();
                let answer = answer_in_its_chat(schedule, &runs);
                schedule.track.previous_answer = answer.or(before.previous_answer.clone());
            }
            Some(run) if run.status() == Status::Failed && before.is_open => {
                let was_paused = schedule.paused;
                count_failure(schedule, run.error().unwrap_or_default());
                let cause = run.halts.last().and_then(|halt| halt.failed.first());
                if schedule.paused && !was_paused {
                    let failure = cause.map(|(_, failure)| failure.clone());
                    report = Some(Report::Paused(run.id, failure));
                }
            }
            _ => {}
        }
        if schedule.track != before {
            self.save(schedule, report, host).await?;
        }
        Ok(None)
    }

    /// Stores the schedule and the report in one write. One that has nothing left to do is removed.
    /// A chat that is no longer admitted hears nothing.
    pub(super) async fn save(
        &self,
        schedule: &Schedule,
        report: Option<Report>,
        host: &dyn ScheduleHost,
    ) -> Result<()> {
        let mut notices = Vec::new();
        if let Some(report) = report
            && self.may_post(schedule).await?
        {
            notices.push(notice(schedule, report, host));
        }
        let has_news = !notices.is_empty();
        if schedule.next_at.is_none() && !schedule.track.is_open {
            self.store
                .remove_schedule(schedule.id, notices, None)
                .await?;
        } else {
            self.store
                .replace_schedule(schedule.clone(), notices, None)
                .await?;
        }
        if has_news {
            host.deliver(&schedule.address);
        }
        Ok(())
    }

    /// The run that was started, then the teams that it has started if it is the assistant's.
    async fn runs_of_last_start(&self, schedule: &Schedule) -> Result<Vec<Watch>> {
        let id = match (schedule.track.last_run, &schedule.track.last_start) {
            (None, Some(key)) => self.runs.started_by(key).await?,
            (known, _) => known,
        };
        let Some(first) = self.readable_run(id).await? else {
            return Ok(Vec::new());
        };
        let turn = first.run();
        let mut watches = vec![first];
        if turn.spec.kind != Kind::Assistant {
            return Ok(watches);
        }
        for later in self
            .runs
            .recent(turn.spec.origin.room())
            .await?
            .iter()
            .rev()
        {
            let may_be_its = later.id > turn.id
                && later.kind == Kind::Team
                && later.person == turn.spec.origin.person;
            if may_be_its
                && let Some(team) = self.readable_run(Some(later.id)).await?
                && team.run().spec.parent == Some(turn.id)
            {
                watches.push(team);
            }
        }
        Ok(watches)
    }

    /// A damaged run must not hold up its schedule for good.
    async fn readable_run(&self, id: Option<RunId>) -> Result<Option<Watch>> {
        let Some(id) = id else { return Ok(None) };
        match self.runs.watch(id).await {
            Err(error @ StoreError::Damaged { .. }) => {
                tracing::error!("{error}");
                Ok(None)
            }
            watch => watch,
        }
    }
}

/// A start that is refused is a failure too.
pub(super) fn count_refusal(schedule: &mut Schedule, refusal: ScheduleError) -> Report {
    tracing::warn!(schedule = %schedule.id, "not started: {refusal}");
    schedule.track.last_start = None;
    schedule.track.last_run = None;
    schedule.track.is_open = false;
    count_failure(schedule, refusal.to_string());
    Report::Refused(refusal)
}

fn count_failure(schedule: &mut Schedule, why: String) {
    schedule.track.failures_in_a_row += 1;
    schedule.track.last_failure = Some(why);
    if schedule.track.failures_in_a_row >= FAILURES_TO_PAUSE {
        schedule.paused = true;
    }
}

/// `None` if these runs have posted no answer where the schedule now posts.
fn answer_in_its_chat(schedule: &Schedule, runs: &[Arc<Run>]) -> Option<Arc<str>> {
    let mut parts = Vec::new();
    for run in runs {
        if run.spec.origin.room() == Some(&schedule.address.room) {
            parts.extend(run.answer.iter().map(|&source| &*run.reply(source).text));
        }
    }
    parts.retain(|text| !text.trim().is_empty() && !is_nothing_to_report(text));
    let whole = parts.join("\n\n");
    (!whole.is_empty()).then(|| shorten(&whole, PREVIOUS_ANSWER_TOKENS).into())
}

fn notice(schedule: &Schedule, report: Report, host: &dyn ScheduleHost) -> Notice {
    let about = match report {
        Report::HeldUp(run) | Report::Paused(run, _) => Some(run),
        _ => None,
    };
    let mut address = schedule.address.clone();
    // As a reply, a reminder calls on the person who asked for it.
    address.request.take_if(|_| schedule.job != Job::Reminder);
    Notice {
        address,
        text: host.word(schedule, report).into(),
        file: None,
        about,
        is_refusal: false,
    }
}
