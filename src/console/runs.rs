//! The list of runs.

use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    address::with_query,
    layout::{Section, empty, heading, time},
    live::{Live, Memo},
    teams::{team_name, team_of},
    visit::{Answer, Problem, Visit},
    words,
};
use crate::{
    run::{RunId, Status, StepStatus, Summary, excerpt},
    store::StoredTeam,
    team::comparable,
};

const PAGE: usize = 25;
const GOAL_CHARS: usize = 140;
const SHOWN_STEPS: usize = 12;
const STATUSES: [Status; 7] = [
    Status::Running,
    Status::Waiting,
    Status::Paused,
    Status::Queued,
    Status::Done,
    Status::Failed,
    Status::Stopped,
];

/// An empty field lets every run pass.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// Words, each of which must stand somewhere in a run's task, person, team or id.
    text: String,
    /// A stored team's id.
    team: String,
    status: String,
    before: Option<RunId>,
}

pub async fn list(visit: Visit, Query(mut filter): Query<Filter>) -> Answer {
    let title = visit.t("Runs", "运行");
    // A filter may read every run, which is too much to repeat.
    if filter == Filter::default() {
        visit.live(Section::Runs, title, filter).await
    } else {
        let content = filter.draw(&visit, &mut Memo::default()).await?;
        visit.page(Section::Runs, title, content)
    }
}

impl Live for Filter {
    async fn draw(&mut self, visit: &Visit, _: &mut Memo) -> Result<Markup, Problem> {
        let teams = visit.services().teams.all().await?;
        let filter = self.clone();
        let known = teams.clone();
        let passes = move |run: &Summary| filter.passes(run, &known);
        let runs = visit
            .services()
            .runs
            .list(self.before, PAGE + 1, passes)
            .await?;
        let about = visit.t(
            "Every team's work, from any chat or the API.",
            "来自各个对话和 API 的全部团队运行。",
        );
        Ok(html! { .page {
            (heading(visit.t("Runs", "运行"), about, html! {}))
            (self.form(visit, &teams))
            @if runs.is_empty() {
                (self.nothing(visit))
            } @else {
                ol.card.rows { @for run in runs.iter().take(PAGE) { (row(visit, run, &teams)) } }
            }
            .actions {
                @if self.before.is_some() { a.button href=(self.link(None)) { (visit.t("Newest", "最新")) } }
                @if runs.len() > PAGE {
                    a.button href=(self.link(Some(runs[PAGE - 1].id))) { (visit.t("Older", "更早")) }
                }
            }
        } })
    }
}

impl Filter {
    fn passes(&self, run: &Summary, teams: &[StoredTeam]) -> bool {
        let team = team_of(run, teams);
        let is_of_team = self.team.is_empty() || team.is_some_and(|stored| stored.id == self.team);
        let has_status = self.status.is_empty() || self.status == run.status.to_string();
        if !is_of_team || !has_status {
            return false;
        }
        let mut texts = vec![run.goal.as_str(), &run.person_name, &run.team_name];
        texts.extend(team.iter().flat_map(|stored| stored.team.names()));
        let searched = comparable(&texts.join(" "));
        let is_found = |word: &str| word == run.id.to_string() || searched.contains(word);
        comparable(&self.text).split_whitespace().all(is_found)
    }

    fn form(&self, visit: &Visit, teams: &[StoredTeam]) -> Markup {
        let search = visit.t(
            "Search by task, person, team or id",
            "按任务、发起人、团队或编号搜索",
        );
        html! { form.filters action="/runs" autocomplete="off" {
            input type="search" name="text" value=(self.text) placeholder=(search) aria-label=(search);
            select name="team" aria-label=(visit.t("Team", "团队")) {
                option value="" { (visit.t("All teams", "全部团队")) }
                @for StoredTeam { id, team, .. } in teams {
                    option value=(id) selected[*id == self.team] { (team_name(team, visit.language)) }
                }
            }
            select name="status" aria-label=(visit.t("Status", "状态")) {
                option value="" { (visit.t("Any status", "全部状态")) }
                @for status in STATUSES {
                    option value=(status) selected[status.to_string() == self.status] {
                        (words::status(status, visit.language))
                    }
                }
            }
            button { (visit.t("Filter", "筛选")) }
        } }
    }

    fn nothing(&self, visit: &Visit) -> Markup {
        if *self == Self::default() {
            let advice = visit.t(
                "Give a team a task, and watch it here.",
                "给团队一个任务，就能在这里看到它的运行过程。",
            );
            let chat =
                html! { a.button.primary href="/" { (visit.t("Go to the chat", "前往对话")) } };
            return empty(
                "runs",
                visit.t("No runs yet", "还没有运行记录"),
                advice,
                chat,
            );
        }
        let advice = visit.t("Try a wider filter.", "请放宽筛选条件。");
        let all = html! { a.button href="/runs" { (visit.t("Show all", "显示全部")) } };
        empty(
            "runs",
            visit.t("No run matches", "没有符合条件的运行"),
            advice,
            all,
        )
    }

    fn link(&self, before: Option<RunId>) -> String {
        let before = before.map(|id| id.to_string()).unwrap_or_default();
        let fields = [
            ("text", self.text.as_str()),
            ("team", &self.team),
            ("status", &self.status),
            ("before", &before),
        ];
        with_query("/runs", &fields)
    }
}

fn row(visit: &Visit, run: &Summary, teams: &[StoredTeam]) -> Markup {
    let team = team_of(run, teams).map(|stored| team_name(&stored.team, visit.language));
    let failed = run
        .steps
        .iter()
        .filter(|(_, _, status)| *status == StepStatus::Failed)
        .count();
    html! { li id=(run.id) { a.run href={ "/runs/" (run.id) } {
        div {
            strong { (excerpt(&run.goal, GOAL_CHARS)) }
            span.hint {
                (run.id) " · " (team.unwrap_or(&run.team_name)) " · " (run.person_name) " · " (time(run.created_at))
                @if failed > 0 && run.status == Status::Done {
                    " · " span.error { (visit.t(format!("{failed} failed"), format!("{failed} 位成员失败"))) }
                }
            }
        }
        span.dots aria-hidden="true" {
            @for (name, _, status) in run.steps.iter().take(SHOWN_STEPS) { i data-state=(status) title=(name) {} }
        }
        span.hint.amount {
            (words::number(run.usage.tokens())) " " (visit.t("tokens", "token"))
            @if run.usage.cost.is_some() { " · " (words::cost(run.usage.cost)) }
        }
        (visit.status(run.status))
    } } }
}
