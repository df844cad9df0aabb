//! One run, while it goes on and afterwards.

pub mod calls;
mod clock;
pub mod orders;
mod timeline;

use axum::extract::{Path, Query};
use chrono::Utc;
use maud::{Markup, html};
use serde::Deserialize;

use self::{calls::Call, clock::WorkClock};
use super::{
    address::escaped,
    graph::Graph,
    layout::{Section, figure, icon, time},
    live::{FRAME, Live, Memo},
    markdown::markdown,
    teams::team_name,
    text,
    visit::{Answer, Problem, Visit, download},
    words,
};
use crate::{
    engine::{Progress, Watch},
    run::{Entry, EntryKind, Event, Record, Run, RunId, excerpt},
};

#[derive(Deserialize)]
pub struct Options {
    /// Only what fits beside the editor.
    #[serde(default)]
    brief: bool,
}

struct Page {
    watch: Watch,
    records: Vec<Record>,
    clock: WorkClock,
    brief: bool,
}

async fn watch(visit: &Visit, id: &str) -> Result<Watch, Problem> {
    let id: RunId = id.parse().map_err(|_| visit.missing())?;
    visit
        .services()
        .runs
        .watch(id)
        .await?
        .ok_or_else(|| visit.missing())
}

pub async fn page(
    visit: Visit,
    Path(id): Path<String>,
    Query(Options { brief }): Query<Options>,
) -> Answer {
    let watch = watch(&visit, &id).await?;
    visit
        .live(
            Section::Runs,
            &id,
            Page {
                watch,
                records: Vec::new(),
                clock: WorkClock::default(),
                brief,
            },
        )
        .await
}

/// One of the run's files, under the last part of its path.
pub async fn file(visit: Visit, Path((id, path)): Path<(String, String)>) -> Answer {
    let run = watch(&visit, &id).await?.run();
    let content = run.files.get(&path).ok_or_else(|| visit.missing())?;
    download(file_name(&path), content.to_string())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What its team is called on the other pages, even if it has been renamed since.
async fn present_name(visit: &Visit, run: &Run) -> Result<String, Problem> {
    let id = run
        .spec
        .model_source
        .as_ref()
        .and_then(|source| source.team.as_deref());
    let stored = visit.services().teams.get(id.unwrap_or_default()).await?;
    let team = stored.as_ref().map_or(run.team(), |stored| &stored.team);
    Ok(team_name(team, visit.language).into())
}

impl Live for Page {
    async fn next_frame(&mut self) {
        self.watch.changed_after(FRAME).await;
    }

    async fn draw(&mut self, visit: &Visit, memo: &mut Memo) -> Result<Markup, Problem> {
        let progress = self.watch.read(Progress::clone);
        let run = &*progress.run;
        self.records.extend(
            visit
                .services()
                .runs
                .records(run.id, self.records.len())
                .await?,
        );
        // The store may be ahead of `run`, which then does not know the agents of the last records.
        self.records.truncate(run.events);
        self.clock.catch_up(run.id, &self.records);
        let name = present_name(visit, run).await?;
        let calls = Call::all(&self.records, &self.clock);
        let controls = memo.part("controls".into(), run.events, || {
            orders::controls(visit, run)
        });
        let needs = memo.part("needs".into(), run.events, || orders::needs(visit, run));
        let graph = memo.part("graph".into(), run.events, || {
            Graph::of_run(run, &self.records).draw(visit.language)
        });
        let list = html! { .calls { @for call in &calls { (call.draw(visit, &progress, memo)) } } };
        let answer = memo.part("answer".into(), run.events, || outcome(visit, run));
        if self.brief {
            return Ok(html! { .stack {
                .actions {
                    (visit.status(run.status())) a href={ "/runs/" (run.id) }
                        target="_blank" { (visit.t("Open the trace", "查看运行详情")) } (controls)
                }
                (needs) (list) (answer)
            } });
        }
        let entries = || {
            self.records
                .iter()
                .filter_map(|record| run.entry(record, true))
        };
        Ok(html! { .page {
            header.heading {
                div {
                    a.back href="/runs" { (icon("back")) (visit.t("Runs", "运行")) }
                    h1 {
                        (name) " " span.muted { (run.id) }
                        " " (visit.status(run.status()))
                    }
                    p.hint {
                        (words::mode(run.team().mode, visit.language)) " · " (run.spec.origin.name)
                        " · " (time(run.created_at))
                    }
                }
                (controls)
            }
            (memo.part("task".into(), (), || html! { .goal { (text::verbatim(&run.spec.goal, visit.language)) } }))
            (needs)
            (figures(visit, run))
            .columns.even {
                section.card.stack { h2 { (visit.t("Team", "团队")) } (graph) }
                section.card.stack {
                    h2 { (visit.t("Timeline", "时间线")) } (timeline::draw(run, &calls, visit.language))
                }
            }
            (answer)
            section.card.stack { h2 { (visit.t("Model calls", "模型调用")) } (list) }
            (memo.part("letters".into(), run.events, || html! { section.card.stack {
                h2 { (visit.t("Who wrote to whom", "消息往来")) }
                (letters(visit, run, &self.records))
            } }))
            (memo.part("events".into(), run.events, || html! { details.card {
                summary { h2 { (visit.t("Every event", "全部事件")) } }
                ol.events { @for entry in entries() { (event(visit, run, &entry)) } }
            } }))
        } })
    }
}

fn figures(visit: &Visit, run: &Run) -> Markup {
    let usage = run.spent.usage;
    let worked = run.worked(Utc::now());
    let tokens = |count| {
        format!(
            "{}{}",
            if usage.estimated { "≈" } else { "" },
            words::number(count)
        )
    };
    html! { dl.card.figures {
        (figure(visit.t("Time at work", "用时"), &words::duration(worked, visit.language)))
        (figure(visit.t("Model calls", "模型调用"), &words::number(run.spent.calls)))
        (figure(visit.t("Tokens in", "输入 token"), &tokens(usage.input_tokens)))
        (figure(visit.t("Tokens out", "输出 token"), &tokens(usage.output_tokens)))
        (figure(visit.t("Cost", "费用"), &words::cost(usage.cost)))
    } }
}

/// The answer and the files.
fn outcome(visit: &Visit, run: &Run) -> Markup {
    let answer = run.answer_text();
    html! { @if answer.is_some() || !run.files.is_empty() { section.card.stack {
        @if let Some(answer) = answer {
            header { h2 { (visit.t("Answer", "答案")) } (text::copy_button(&answer, visit.language)) }
            (markdown(&answer, visit.language))
        }
        @if !run.files.is_empty() {
            h2 { (visit.t("Files", "文件")) }
            .chips { @for (path, content) in &run.files {
                a.button href={ "/runs/" (run.id) "/files/" (escaped(path)) } download=(file_name(path)) {
                    (icon("download")) (path) span.hint { (indicatif::HumanBytes(content.len() as u64)) }
                }
            } }
        }
    } } }
}

/// Tasks, mail, questions and answers, and each result that was handed to another agent.
fn letters(visit: &Visit, run: &Run, records: &[Record]) -> Markup {
    use EntryKind as K;
    let mut letters = Vec::new();
    for record in records {
        let Some(entry) = run.entry(record, true) else {
            continue;
        };
        let asker = run.spec.origin.name.clone();
        let everyone = team_name(run.team(), visit.language).to_owned();
        let inputs = match &record.event {
            Event::Spawned { brief, .. } | Event::Briefed { brief, .. } => &brief.inputs[..],
            _ => &[],
        };
        if !inputs.is_empty() && entry.from.is_none() {
            let authors: Vec<_> = inputs
                .iter()
                .map(|input| run.agents[input.agent].name.as_str())
                .collect();
            let text = visit
                .t("Their results, as input.", "其结果作为输入。")
                .into();
            letters.push(Entry {
                kind: K::Finished,
                from: Some(authors.join(", ")),
                text,
                ..entry
            });
            continue;
        }
        match entry.kind {
            K::Created | K::Steered => letters.push(Entry {
                to: Some(everyone),
                text: excerpt(&entry.text, 2000),
                ..entry
            }),
            K::Asked => letters.push(Entry {
                to: Some(asker),
                ..entry
            }),
            K::Spawned | K::Mailed | K::Answered | K::Approved | K::Denied
                if entry.from.is_some() =>
            {
                letters.push(entry)
            }
            _ => {}
        }
    }
    html! { ol.events { @for letter in &letters { (event(visit, run, letter)) } } }
}

fn event(visit: &Visit, run: &Run, entry: &Entry) -> Markup {
    let names = [&entry.from, &entry.to]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(" → ");
    let has_subject = !matches!(
        entry.kind,
        EntryKind::Created | EntryKind::Spawned | EntryKind::Finished
    );
    let line = html! {
        span.hint.amount { (words::duration((entry.at - run.created_at).to_std().unwrap_or_default(), visit.language)) }
        strong { (names) }
        span.tag {
            (words::entry(entry.kind, visit.language))
            @if let Some(about) = entry.about.as_ref().filter(|_| has_subject) { ": " (about) }
        }
        span.muted.opening { (excerpt(&entry.text, 120).replace("**", "")) }
    };
    html! { li {
        // A reply stands whole among the calls.
        @if entry.text.is_empty() || entry.kind == EntryKind::Replied { .line { (line) } }
        @else { details { summary.line { (line) } .told { (text::verbatim(&entry.text, visit.language)) } } }
    } }
}
