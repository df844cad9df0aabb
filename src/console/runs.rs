//! The list of runs.

use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;
use url::form_urlencoded;

use super::{
    layout::{Section, empty, heading, time},
    live::{Live, Memo},
    visit::{Answer, Problem, Visit},
    words,
};
use crate::{
    run::{RunId, Status, Summary, excerpt},
    team::fold,
};

const PAGE: usize = 25;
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
    text: String,
    team: String,
    status: String,
    before: Option<RunId>,
}

pub async fn list(visit: Visit, Query(filter): Query<Filter>) -> Answer {
    let title = visit.t("Runs", "运行");
    // A filter may read every run, which is too much to repeat.
    if filter == Filter::default() {
        visit.live(Section::Runs, title, filter).await
    } else {
        visit.page(
            Section::Runs,
            title,
            filter.clone().draw(&visit, &mut Memo::default()).await?,
        )
    }
}

impl Live for Filter {
    async fn draw(&mut self, visit: &Visit, _: &mut Memo) -> Result<Markup, Problem> {
        let filter = self.clone();
        let text = fold(&self.text);
        let passes = move |run: &Summary| {
            (filter.team.is_empty() || filter.team == run.team_name)
                && (filter.status.is_empty() || filter.status == run.status.to_string())
                && (text == run.id.to_string()
                    || [&run.goal, &run.person_name]
                        .iter()
                        .any(|it| fold(it).contains(&text)))
        };
        let runs = visit
            .services()
            .runs
            .list(self.before, PAGE + 1, passes)
            .await?;
        let teams = visit.services().teams.all().await?;
        let about = visit.t(
            "Every team's work, from any chat or the API.",
            "来自各个对话和 API 的全部团队运行。",
        );
        let search = visit.t("Search by task, person or id", "按任务、发起人或编号搜索");
        Ok(html! { .page {
            (heading(visit.t("Runs", "运行"), about, html! {}))
            form.filters action="/runs" {
                input type="search" name="text" value=(self.text) placeholder=(search) aria-label=(search);
                select name="team" aria-label=(visit.t("Team", "团队")) {
                    option value="" { (visit.t("All teams", "全部团队")) }
                    @for name in teams.iter().map(|stored| &stored.team.name) {
                        option value=(name) selected[*name == self.team] { (name) }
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
            }
            @if !runs.is_empty() {
                ol.card.rows { @for run in runs.iter().take(PAGE) { (row(visit, run)) } }
            } @else if *self == Self::default() {
                (empty("runs", visit.t("No runs yet", "还没有运行记录"),
                    visit.t(
                        "Give a team a task, and watch it here.",
                        "给团队一个任务，就能在这里看到它的运行过程。",
                    ),
                    html! { a.button.primary href="/" { (visit.t("Go to the chat", "前往对话")) } }))
            } @else {
                (empty("runs", visit.t("No run matches", "没有符合条件的运行"),
                    visit.t("Try a wider filter.", "请放宽筛选条件。"),
                    html! { a.button href="/runs" { (visit.t("Show all", "显示全部")) } }))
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
    fn link(&self, before: Option<RunId>) -> String {
        let before = before.map(|id| id.to_string()).unwrap_or_default();
        let fields = [
            ("text", &self.text),
            ("team", &self.team),
            ("status", &self.status),
            ("before", &before),
        ];
        let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
        format!(
            "/runs?{}",
            form_urlencoded::Serializer::new(String::new())
                .extend_pairs(given)
                .finish()
        )
    }
}

fn row(visit: &Visit, run: &Summary) -> Markup {
    html! { li id=(run.id) { a.run href={ "/runs/" (run.id) } {
        div {
            strong { (excerpt(&run.goal, 140)) }
            span.hint { (run.id) " · " (run.team_name) " · " (run.person_name) " · " (time(run.created_at)) }
        }
        span.dots aria-hidden="true" {
            @for (name, _, status) in run.steps.iter().take(12) {
                i data-state=(status) title=(name) {}
            }
        }
        span.hint.amount {
            (words::number(run.usage.tokens())) " tokens"
            @if run.usage.cost.is_some() { " · " (words::cost(run.usage.cost)) }
        }
        (visit.status(run.status))
    } } }
}
