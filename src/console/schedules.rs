//! Schedules and webhooks: work that starts without anybody asking.

use axum::{Form, extract::Path};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    layout::{Section, heading, time},
    live::{Live, Memo, fingerprint},
    teams::team_name,
    text,
    visit::{Answer, Problem, Visit, done},
};
use crate::{
    config::Hook,
    identity::{PersonId, RequestId},
    run::{ScheduleId, Summary, excerpt},
    service::{Calendar, ScheduleChange, time_in_words},
    store::{Job, Schedule, Timing},
};

const NEXT_TIMES: usize = 3;
const GOAL_CHARS: usize = 200;
/// A webhook's last run is looked for among this many.
const RECENT_RUNS: usize = 200;

struct Page;

pub async fn page(visit: Visit) -> Answer {
    let title = visit.t("Schedules", "定时任务");
    visit.live(Section::Schedules, title, Page).await
}

impl Live for Page {
    async fn draw(&mut self, visit: &Visit, _: &mut Memo) -> Result<Markup, Problem> {
        let services = visit.services();
        let mut schedules = Vec::new();
        for schedule in services.schedules.list(&visit.origin()).await? {
            schedules.push(row(visit, &schedule).await?);
        }
        let config = services.config();
        let recent = services.runs.list(None, RECENT_RUNS, |_| true).await?;
        let mut hooks = Vec::new();
        for (name, hook) in &config.hooks {
            let last = recent.iter().find(|run| run.person == PersonId::hook(name));
            hooks.push(hook_row(visit, name, hook, last).await?);
        }
        let about = visit.t(
            "Work that starts by the clock, or by a webhook.",
            "按时间或由 Webhook 触发的任务。",
        );
        Ok(html! { .page {
            (heading(visit.t("Schedules", "定时任务"), about, html! {}))
            section.card.stack #schedules {
                h2 { (visit.t("By the clock", "按时间")) }
                @if schedules.is_empty() { p.hint { (visit.t(
                    "None yet. Tell a bot in its chat: “every weekday at 9, have @research sum up the news”.",
                    "暂无。可以在聊天里对机器人说：“每个工作日 9 点让 @research 总结新闻”。",
                )) } }
                ol.rows { @for schedule in schedules { (schedule) } }
            }
            section.card.stack #hooks {
                h2 { (visit.t("Webhooks", "Webhook")) }
                @if hooks.is_empty() { p.hint { (visit.t(
                    "None yet. A [hooks.NAME] table in the settings adds one.",
                    "暂无。在设置中加入 [hooks.名称] 即可添加。",
                )) } }
                ol.rows { @for hook in hooks { (hook) } }
            }
        } })
    }
}

/// `@` and the name that the team has on other pages.
async fn mention(visit: &Visit, name: &str) -> Result<String, Problem> {
    Ok(match visit.services().teams.named(name).await? {
        Some(stored) => format!("@{}", team_name(&stored.team, visit.language)),
        None => format!("@{name} {}", visit.t("(not found)", "（未找到）")),
    })
}

fn last_run(visit: &Visit, run: Option<&Summary>) -> Markup {
    html! { @if let Some(run) = run { span.hint {
        (visit.t("Last: ", "上次：")) a href={ "/runs/" (run.id) } { (run.id) } " " (visit.status(run.status))
        " " (time(run.created_at))
    } } }
}

/// In the schedule's own time zone.
fn next_times(visit: &Visit, schedule: &Schedule) -> Vec<String> {
    let (Some(first), Ok(calendar)) = (schedule.due_at(), Calendar::of(schedule)) else {
        return Vec::new();
    };
    let times = calendar.times_from(first).take(NEXT_TIMES);
    times
        .map(|time| time_in_words(time, calendar.zone(), visit.language))
        .collect()
}

async fn row(visit: &Visit, schedule: &Schedule) -> Result<Markup, Problem> {
    let services = visit.services();
    let track = &schedule.track;
    let who = match &schedule.job {
        Job::Team(name) => mention(visit, name).await?,
        Job::Assistant => visit.t("Assistant", "助手").into(),
        Job::Reminder => visit.t("Reminder", "提醒").into(),
    };
    let room = &schedule.address.room;
    let chat = services
        .chats
        .title(room)
        .await?
        .unwrap_or_else(|| room.to_string());
    let last = match track.last_run {
        Some(id) => services.runs.visible_to(&visit.origin(), id).await?,
        None => None,
    };
    let next = next_times(visit, schedule);
    let goal = excerpt(&schedule.goal, GOAL_CHARS);
    let sure = visit.t(
        format!("Delete the schedule “{goal}”?"),
        format!("删除定时任务“{goal}”？"),
    );
    Ok(html! { li.stack.schedule id={ "schedule-" (schedule.id) } {
        form.entry method="post" action={ "/schedules/" (schedule.id) } {
            div {
                span {
                    span.tag { (who) } " " strong { (goal) }
                    @if schedule.paused { " " span.badge data-state="paused" { (visit.t("Paused", "已暂停")) } }
                }
                span.hint {
                    @if let Timing::Cron(line) = &schedule.timing { code { (line) } " · " }
                    (schedule.timezone) " · " (chat)
                    @if let Some(setter) = &schedule.setter { " · " (setter.name) }
                }
                @if !next.is_empty() { span.hint.next { (visit.t("Next: ", "接下来：")) (next.join(" · ")) } }
                (last_run(visit, last.as_ref()))
            }
            .actions {
                button name="do" value=(run_now(schedule)) { (visit.t("Run now", "立即运行")) }
                @if schedule.paused {
                    button name="do" value="resume" { (visit.t("Resume", "恢复")) }
                } @else {
                    button name="do" value="pause" { (visit.t("Pause", "暂停")) }
                }
                button.quiet.danger name="do" value="delete" data-confirm=(sure) { (visit.t("Delete", "删除")) }
            }
        }
        @if let Some(why) = track.last_failure.as_ref().filter(|_| track.failures_in_a_row > 0) {
            p.notice.bad { (visit.worded(why)) }
        }
        @if let Some(answer) = &track.previous_answer { details {
            summary.hint { (visit.t("The last result", "上次的结果")) }
            (text::verbatim(answer, visit.language))
        } }
    } })
}

async fn hook_row(
    visit: &Visit,
    name: &str,
    hook: &Hook,
    last: Option<&Summary>,
) -> Result<Markup, Problem> {
    Ok(html! { li.entry id={ "hook-" (name) } { div {
        span { span.tag { (mention(visit, &hook.team).await?) } " " code { "POST /hooks/" (name) } }
        @if let Some(task) = &hook.task { span { (excerpt(task, GOAL_CHARS)) } }
        @if let Some(address) = &hook.deliver_to { span.hint { (visit.t("Posts to ", "发送到 ")) (address) } }
        (last_run(visit, last))
    } } })
}

/// The button's value names the last start, so that one showing of it starts one run.
fn run_now(schedule: &Schedule) -> String {
    let last = schedule.track.last_start.as_ref().map(RequestId::key);
    format!("run {:x}", fingerprint(last))
}

#[derive(Deserialize)]
pub struct Order {
    #[serde(rename = "do")]
    verb: String,
}

pub async fn obey(visit: Visit, Path(id): Path<String>, Form(order): Form<Order>) -> Answer {
    let schedules = &visit.services().schedules;
    let by = visit.origin();
    let id: ScheduleId = id.parse().map_err(|_| visit.missing())?;
    let schedule = schedules.get(&by, id).await.map_err(Problem::refused)?;
    let outcome = match order.verb.as_str() {
        "delete" => schedules.delete(&by, id, None).await,
        "pause" | "resume" => {
            let change = ScheduleChange {
                paused: Some(order.verb == "pause"),
                ..ScheduleChange::default()
            };
            schedules.update(&by, id, change, None).await.map(drop)
        }
        verb if verb == run_now(&schedule) => schedules
            .run_now(&by, id, None, &*visit.console.api.chat)
            .await
            .map(drop),
        _ => return Err(visit.outdated()),
    };
    outcome.map_err(Problem::refused)?;
    done()
}
