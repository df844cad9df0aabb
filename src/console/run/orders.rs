//! What the operator can tell a run: stop, retry, continue and answer.

use axum::{Form, extract::Path};
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    console::{
        markdown::markdown,
        visit::{Answer, Problem, Visit, done},
    },
    run::{About, Order, Phase, Question, Response, Run},
};

pub fn controls(visit: &Visit, run: &Run) -> Markup {
    html! { form.actions method="post" action={ "/runs/" (run.id) } {
        @if run.has_ended() {
            select name="member" aria-label=(visit.t("Where to retry from", "从哪里重试")) {
                @if run.phase != Phase::Done {
                    option value="" { (visit.t("From where it ended", "从中断处")) }
                }
                @for agent in run.current().filter(|agent| !agent.said.is_empty() || agent.failure().is_some()) {
                    option value=(agent.name) {
                        (visit.t(format!("From {}", agent.name), format!("从 {} 起", agent.name)))
                    }
                }
            }
            button name="do" value="retry" { (visit.t("Retry", "重试")) }
        } @else {
            @if matches!(run.phase, Phase::Paused(_)) {
                button.primary name="do" value="continue" { (visit.t("Continue", "继续")) }
            }
            button.danger name="do" value="stop" { (visit.t("Stop", "停止")) }
        }
    } }
}

/// Why the run needs a person, if it does.
pub fn needs(visit: &Visit, run: &Run) -> Markup {
    html! {
        @if let (Phase::Paused(limit), true) = (run.phase, run.is_paused_at_a_cap()) {
            @let cap = limit.key();
            p.notice {
                (visit.t(
                    format!("The cap {cap} is reached. The run goes on by itself when that resets or is raised."),
                    format!("已达到上限 {cap}。重置或调高后会自动继续。"),
                ))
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
        @if let Some(error) = run.error() {
            p.notice.bad {
                (error) br; (visit.t(
                    "Mend the cause, then retry. Finished work is kept.",
                    "排除原因后重试即可，已完成的工作会保留。",
                ))
            }
        }
        @for (id, question) in run.open_questions() { (ask(visit, run, id, question)) }
    }
}

fn ask(visit: &Visit, run: &Run, id: usize, question: &Question) -> Markup {
    let agent = &run.agents[question.agent];
    let label = if question.is_approval() {
        visit.t("A comment, if you deny it", "驳回时的意见")
    } else {
        visit.t("Your answer", "你的回答")
    };
    html! { form.card.stack.question id={ "question-" (id) } method="post" action={ "/runs/" (run.id) } {
        input type="hidden" name="question" value=(id);
        h2 { (run.label(agent)) " " @match &question.about {
            About::Result => (visit.t("waits for approval of its result", "的结果等待批准")),
            About::Tool { name, .. } => { (visit.t("asks to use ", "请求使用 ")) (name) }
            About::Choice(_) => (visit.t("asks", "提问")),
        } }
        @match &question.about {
            About::Result => (markdown(agent.said.last().map_or("", |said| &said.reply.text))),
            About::Tool { .. } => pre { (question.text) },
            About::Choice(_) => (markdown(&question.text)),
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

pub async fn obey(visit: Visit, Path(id): Path<String>, Form(form): Form<OrderForm>) -> Answer {
    let id = id.parse().map_err(|_| visit.missing())?;
    let answer = |response| Order::Answer {
        question: form.question,
        response,
    };
    let text = form.text.trim().replace("\r\n", "\n");
    let order = match (form.verb.as_str(), form.option) {
        (_, Some(option)) => answer(Response::Choose(option)),
        ("stop", _) => Order::Stop,
        ("continue", _) => Order::Continue,
        ("retry", _) => Order::Retry {
            member: Some(form.member).filter(|member| !member.is_empty()),
        },
        ("approve", _) => answer(Response::Approve),
        ("deny", _) => answer(Response::Deny { comment: text }),
        ("answer", _) if !text.is_empty() => answer(Response::Text(text)),
        _ => {
            return Err(Problem::refused(
                visit.t("Write an answer first.", "请先写下回答。"),
            ));
        }
    };
    visit
        .services()
        .runs
        .order(id, &visit.origin(), order, None)
        .await?;
    done()
}
