//! What `/schedules` answers, and what a schedule tells its chat.

use chrono::{DateTime, Utc};
use teamgate_adapters::markdown::escape;

use super::{declare::texts, failure, start_error};
use crate::{
    config::Language,
    run::excerpt,
    service::{FAILURES_TO_PAUSE, Report, ScheduleError, time_in_words, time_zone},
    store::{Job, Result, Schedule, Timing},
};

const LISTED_GOAL_CHARS: usize = 80;
const MISSED_GOAL_CHARS: usize = 300;

texts! {
    no_schedules() "This chat has no schedule. Ask me for one, such as “remind me tomorrow at 9 to call the bank”." "本聊天还没有定时任务。可以直接告诉我，例如“明天九点提醒我打电话”。"
    schedules(list) "{list}\n\n`/schedules pause ID`, `/schedules resume ID` and `/schedules delete ID` change one." "{list}\n\n发送 `/schedules pause 编号` 暂停，`/schedules resume 编号` 恢复，`/schedules delete 编号` 删除。"
    how_to_change_a_schedule() "Send `/schedules` for the list, or add `pause`, `resume` or `delete` and an id such as s7." "发送 `/schedules` 查看列表，或在后面加上 `pause`、`resume` 或 `delete` 和编号（如 s7）。"
    schedule_once() "once" "仅一次"
    schedule_next(time) "next: {time}" "下次：{time}"
    schedule_is_paused() "⏸ paused" "⏸ 已暂停"
    schedule_has_failed(times) "⏸ paused after {times} failures" "⏸ 连续失败 {times} 次，已暂停"
    schedule_is_running() "running" "运行中"
    schedule_reminds() "reminder" "提醒"
    schedule_of_assistant() "assistant" "助手"
    schedule_paused(id) "⏸ The schedule {id} is paused." "⏸ 定时任务 {id} 已暂停。"
    schedule_resumed(id) "▶ The schedule {id} goes on." "▶ 定时任务 {id} 已恢复。"
    schedule_deleted(id) "The schedule {id} is deleted." "定时任务 {id} 已删除。"
    no_such_schedule(id) "There is no schedule {id} in this chat." "本聊天没有 {id} 这个定时任务。"
    schedule_not_yours() "Only the person who set it, an owner or an approver may change it." "只有设置者、所有者或审批人可以更改。"
    setter_not_admitted() "The person who set it is no longer admitted." "设置者已不再有使用许可。"
    schedule_chat_not_admitted() "This chat is not admitted. An owner admits it with /allow." "本聊天未获许可，所有者可发送 /allow 允许。"
    repeating_work_is_for_approvers() "The person who set it is no owner or approver, so they may not repeat it like this." "设置者不是所有者或审批人，不能这样重复执行。"
    schedule_unusable() "It cannot be used as it is. Delete it, and set it again." "该定时任务已无法使用，请删除后重新设置。"
    schedule_missed(id, time, goal) "⏰ The schedule {id} was missed on {time}, which is over an hour ago: {goal}" "⏰ 定时任务 {id} 错过了 {time}，已超过一小时，不再补做：{goal}"
    schedule_held_up(id, run) "⏰ The schedule {id} skips its times until {run} has ended. Answer that run, or `/stop {run}`." "⏰ {run} 还没有结束，定时任务 {id} 在此之前不会再执行。请回复该运行，或发送 `/stop {run}`。"
    schedule_refused(id, why) "❌ The schedule {id} did not start. {why}" "❌ 定时任务 {id} 未能开始。{why}"
    schedule_last_failure(run, cause) "The last was {run}: {cause}." "最近一次是 {run}：{cause}。"
    schedule_gave_up(id, times) "⏸ The schedule {id} is paused, as it has failed {times} times in a row. `/schedules resume {id}` lets it go on." "⏸ 定时任务 {id} 连续失败 {times} 次，已暂停。发送 `/schedules resume {id}` 可恢复。"
}

/// The reply to `/schedules`.
pub fn list(schedules: &[Schedule], language: Language) -> String {
    if schedules.is_empty() {
        return language.no_schedules();
    }
    let lines: Vec<_> = schedules
        .iter()
        .map(|schedule| line(schedule, language))
        .collect();
    language.schedules(lines.join("\n"))
}

fn line(schedule: &Schedule, language: Language) -> String {
    let timing = match &schedule.timing {
        Timing::Cron(line) => escape(&excerpt(line, 60)),
        Timing::At(_) => language.schedule_once(),
    };
    let failures = schedule.track.failures_in_a_row;
    let state = match schedule.due_at() {
        Some(due) => language.schedule_next(time(schedule, due, language)),
        None if !schedule.paused => language.schedule_is_running(),
        None if failures >= FAILURES_TO_PAUSE => language.schedule_has_failed(failures),
        None => language.schedule_is_paused(),
    };
    let job = match &schedule.job {
        Job::Team(name) => escape(&excerpt(name, 40)),
        Job::Assistant => language.schedule_of_assistant(),
        Job::Reminder => language.schedule_reminds(),
    };
    let goal = escape(&excerpt(&schedule.goal, LISTED_GOAL_CHARS));
    format!("- **{}** {job}: {goal} · {timing} · {state}", schedule.id)
}

fn time(schedule: &Schedule, moment: DateTime<Utc>, language: Language) -> String {
    let zone = time_zone(&schedule.timezone).unwrap_or_default();
    escape(&format!(
        "{} ({zone})",
        time_in_words(moment, zone, language)
    ))
}

/// What a schedule posts by itself.
pub fn report(schedule: &Schedule, report: Report) -> String {
    let language = schedule.language;
    let id = schedule.id;
    let gave_up = language.schedule_gave_up(id, schedule.track.failures_in_a_row);
    match report {
        Report::Reminder => format!("⏰ {}", escape(schedule.goal.trim())),
        Report::Missed(due) => {
            let goal = escape(&excerpt(&schedule.goal, MISSED_GOAL_CHARS));
            language.schedule_missed(id, time(schedule, due, language), goal)
        }
        Report::HeldUp(run) => language.schedule_held_up(id, run),
        Report::Refused(error) => {
            let why = refusal(error, language).unwrap_or_else(|_| language.internal_error());
            let refused = language.schedule_refused(id, why);
            if schedule.paused {
                format!("{refused}\n\n{gave_up}")
            } else {
                refused
            }
        }
        Report::Paused(_, None) => gave_up,
        Report::Paused(run, Some(cause)) => {
            let last = language.schedule_last_failure(run, failure(&cause, language));
            format!("{gave_up} {last}")
        }
    }
}

/// A store's error is not the chat's to hear.
pub fn refusal(error: ScheduleError, language: Language) -> Result<String> {
    Ok(match error {
        ScheduleError::Store(error) => return Err(error),
        ScheduleError::Start(error) => start_error(error, language)?,
        ScheduleError::NotFound(id) => language.no_such_schedule(escape(&id)),
        ScheduleError::NotYours => language.schedule_not_yours(),
        ScheduleError::SetterNotAdmitted => language.setter_not_admitted(),
        ScheduleError::Address(_) => language.schedule_chat_not_admitted(),
        ScheduleError::RepeatingWork | ScheduleError::TooOften => {
            language.repeating_work_is_for_approvers()
        }
        ScheduleError::StillRunning(run) => language.not_ended(run),
        ScheduleError::Timing(_)
        | ScheduleError::EmptyGoal
        | ScheduleError::GoalTooLong
        | ScheduleError::ReminderWithTeam
        | ScheduleError::ChatIsFull => language.schedule_unusable(),
    })
}
