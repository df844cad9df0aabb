//! What the operator can tell a run: stop, retry, continue and answer.
//!
//! An order that spends money names the state in which the run was shown, and is refused in any other.

use axum::{Form, extract::Path};
use chrono::{DateTime, Utc};
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    chat,
    console::{
        markdown::markdown,
        text, typed,
        visit::{Answer, Problem, Visit, done},
    },
    run::{About, Limit, Order, Phase, Question, Response, Run, RunId, Summary},
};

/// A button's value: the order, and when the run last changed.
fn bound(verb: &str, changed_at: DateTime<Utc>) -> String {
    format!("{verb} {}", changed_at.timestamp_micros())
}

pub fn controls(visit: &Visit, run: &Run) -> Markup {
    let is_done = run.phase == Phase::Done;
    let sure = is_done.then_some(visit.t(
        "This run has finished. Redo it from there, and pay for that again?",
        "此次运行已经完成。要从所选位置重做并再次付费吗？",
    ));
    html! { form.actions method="post" action={ "/runs/" (run.id) } {
        @if run.has_ended() {
            select name="member" aria-label=(visit.t("Where to retry from", "从哪里重试")) {
                @if !is_done {
                    option value="" { (visit.t("From where it ended", "从中断处")) }
                } @else if run.current().any(|agent| agent.failure().is_some() && !agent.closed) {
                    option value="" { (visit.t("What has failed", "失败的成员")) }
                }
                @for agent in run.current().filter(|agent| !agent.said.is_empty() || agent.failure().is_some()) {
                    option value=(agent.name) {
                        (visit.t(format!("From {}", agent.name), format!("从 {} 起", agent.name)))
                    }
                }
            }
            button name="do" value=(bound("retry", run.updated_at)) data-confirm=[sure] { (visit.t("Retry", "重试")) }
        } @else {
            @if matches!(run.phase, Phase::Paused(_)) && !run.is_paused_at_a_cap() {
                button.primary name="do" value=(bound("continue", run.updated_at)) { (visit.t("Continue", "继续")) }
            }
            button.danger name="do" value="stop" { (visit.t("Stop", "停止")) }
        }
    } }
}

/// Goes on from what has failed.
pub fn retry_form(visit: &Visit, run: &Summary) -> Markup {
    html! { form.actions method="post" action={ "/runs/" (run.id) } {
        button name="do" value=(bound("retry", run.updated_at)) { (visit.t("Retry", "重试")) }
    } }
}

/// Why the run needs a person, if it does.
pub fn needs(visit: &Visit, run: &Run) -> Markup {
    let cap = match run.phase {
        Phase::Paused(limit) if run.is_paused_at_a_cap() => Some(limit.key()),
        _ => None,
    };
    let failures = run
        .halts
        .last()
        .filter(|_| matches!(run.phase, Phase::Done | Phase::Failed));
    let failures = failures.map_or(&[][..], |halt| &halt.failed);
    html! {
        @if let Some(cap) = cap {
            p.notice {
                (visit.t(
                    format!("The cap {cap} is reached. The run goes on by itself when that resets or is raised."),
                    format!("已达到上限 {cap}。重置或调高后会自动继续。"),
                ))
            }
        } @else if run.phase == Phase::Paused(Limit::UnreadFile) {
            .notice {
                (markdown(&chat::unread(&run.unread_files(), visit.language), visit.language))
                p { (visit.t("Continue runs it anyway.", "点击“继续”将照常运行。")) }
            }
        } @else if let Phase::Paused(limit) = run.phase {
            @let limit = run.describe_limit(limit);
            p.notice {
                (visit.t(
                    format!("It has met its limit, {limit}. Continue grants the same again."),
                    format!("已达到上限（{limit}）。点击“继续”可再获得同样的额度。"),
                ))
            }
        }
        @if !failures.is_empty() { .notice.bad {
            @for (agent, failure) in failures { p {
                @if let Some(agent) = agent { strong { (run.agents[*agent].name) } ": " }
                (chat::cause(failure.cause, visit.language)) " " span.muted { "(" (failure.detail) ")" }
            } }
            p { @if run.phase == Phase::Done {
                (visit.t("The answer was written without them.", "最终答案未包含这些成员的意见。"))
            } @else {
                (visit.t(
                    "Mend the cause, then retry. Finished work is kept.",
                    "排除原因后重试即可，已完成的工作会保留。",
                ))
            } }
        } }
        @for (id, question) in run.open_questions() { (ask(visit, run, id, question)) }
    }
}

fn ask(visit: &Visit, run: &Run, id: usize, question: &Question) -> Markup {
    let agent = &run.agents[question.agent];
    let language = visit.language;
    let label = if question.is_approval() {
        visit.t("A comment, if you like", "意见（可不填）")
    } else {
        visit.t("Your answer", "你的回答")
    };
    html! { form.card.stack.question id={ "question-" (id) } method="post" action={ "/runs/" (run.id) } data-edits {
        input type="hidden" name="question" value=(id);
        h2 { (run.label(agent)) " " @match &question.about {
            About::Result => (visit.t("waits for approval of its result", "的结果等待批准")),
            About::Tool { name, .. } => { (visit.t("asks to use ", "请求使用 ")) (name) }
            About::Choice(_) => (visit.t("asks", "提问")),
        } }
        @match &question.about {
            About::Result => (markdown(agent.said.last().map_or("", |said| &said.reply.text), language)),
            About::Tool { .. } => (text::arguments(&question.text, language)),
            About::Choice(_) => (markdown(&question.text, language)),
        }
        textarea name="text" rows="1" placeholder=(label) aria-label=(label) {}
        .actions {
            @for (index, option) in question.options.iter().enumerate() {
                button name="option" value=(index) { (option) }
            }
            @if question.is_approval() {
                button.primary name="do" value="approve" { (visit.t("Approve", "批准")) }
                button name="do" value="deny" { (visit.t("Deny", "驳回")) }
            } @else {
                button.primary name="do" value="answer" { (visit.t("Answer", "回答")) }
            }
        }
    } }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OrderForm {
    #[serde(rename = "do")]
    verb: String,
    member: String,
    question: Option<usize>,
    option: Option<usize>,
    text: String,
}

pub async fn obey(visit: Visit, Path(id): Path<RunId>, Form(form): Form<OrderForm>) -> Answer {
    let runs = &visit.services().runs;
    let run = runs.watch(id).await?.ok_or_else(|| visit.missing())?.run();
    for order in orders(&visit, &run, form)? {
        runs.order(id, &visit.origin(), order, None).await?;
    }
    done()
}

fn orders(visit: &Visit, run: &Run, form: OrderForm) -> Result<Vec<Order>, Problem> {
    match form.verb.as_str() {
        "stop" => Ok(vec![Order::Stop]),
        verb if verb == bound("continue", run.updated_at) => Ok(vec![Order::Continue]),
        verb if verb == bound("retry", run.updated_at) => {
            let member = Some(form.member).filter(|member| !member.is_empty());
            Ok(vec![Order::Retry { member }])
        }
        _ => {
            let mut open = run.open_questions();
            let (id, question) = open
                .find(|(id, _)| Some(*id) == form.question)
                .ok_or_else(|| visit.outdated())?;
            answer(visit, id, question, &form)
        }
    }
}

/// Words beside a chosen option go with it, and those beside an approval are a note to the run.
fn answer(
    visit: &Visit,
    id: usize,
    question: &Question,
    form: &OrderForm,
) -> Result<Vec<Order>, Problem> {
    let words = typed::lines(form.text.trim());
    let option = form.option.and_then(|index| question.options.get(index));
    let mut orders = Vec::new();
    let response = match (form.verb.as_str(), option) {
        (_, Some(option)) => Response::Text(format!("{option}\n\n{words}").trim_end().into()),
        ("approve", _) => {
            orders.extend((!words.is_empty()).then_some(Order::Steer { note: words }));
            Response::Approve
        }
        ("deny", _) => Response::Deny { comment: words },
        ("answer", _) if !words.is_empty() => Response::Text(words),
        _ => {
            return Err(Problem::refused(
                visit.t("Write an answer first.", "请先写下回答。"),
            ));
        }
    };
    orders.push(Order::Answer {
        question: Some(id),
        response,
    });
    Ok(orders)
}
