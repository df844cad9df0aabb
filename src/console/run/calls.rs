//! Each model call: what was asked, what came back and what it cost.

use std::time::Duration;

use axum::extract::Path;
use maud::{Markup, html};

use super::clock::WorkClock;
use crate::{
    chat,
    console::{
        live::Memo,
        markdown::markdown,
        text,
        visit::{Answer, Visit, patch},
        words,
    },
    engine::Progress,
    run::{AgentId, Event, Message, Record, Reply, Run, StepStatus},
};

pub struct Call<'a> {
    /// The place of its `Called` among the run's records.
    number: usize,
    pub agent: AgentId,
    /// On the run's [`WorkClock`].
    pub began: Duration,
    pub took: Option<Duration>,
    /// Its reply, its failure or what cut it off. `None` while it is in flight.
    pub end: Option<&'a Record>,
}

impl<'a> Call<'a> {
    pub fn all(records: &'a [Record], clock: &WorkClock) -> Vec<Self> {
        let mut calls: Vec<Self> = Vec::new();
        for (number, record) in records.iter().enumerate() {
            let whose = match record.event {
                Event::Called { agent, .. } => {
                    calls.push(Self {
                        number,
                        agent,
                        began: clock.at(number),
                        took: None,
                        end: None,
                    });
                    continue;
                }
                Event::Replied { agent, .. } | Event::Failed { agent, .. } => Some(agent),
                Event::Interrupted { .. } | Event::Stopped { .. } | Event::Ended { .. } => None,
                _ => continue,
            };
            let open = calls.iter_mut().filter(|call| call.end.is_none());
            for call in open.filter(|call| whose.is_none_or(|agent| agent == call.agent)) {
                call.end = Some(record);
                call.took = Some(clock.at(number).saturating_sub(call.began));
            }
        }
        calls
    }

    pub fn status(&self) -> StepStatus {
        match self.end.map(|record| &record.event) {
            None => StepStatus::Running,
            Some(Event::Replied { .. }) => StepStatus::Done,
            Some(Event::Failed { .. }) => StepStatus::Failed,
            Some(_) => StepStatus::Stopped,
        }
    }

    pub fn draw(&self, visit: &Visit, progress: &Progress, memo: &mut Memo) -> Markup {
        let run = &progress.run;
        let event = self.end.map(|record| &record.event);
        let draft = progress
            .drafts
            .get(&self.agent)
            .filter(|_| self.end.is_none())
            .map(|draft| draft.text.as_str());
        let delay = run.agents[self.agent]
            .delay
            .as_ref()
            .filter(|_| self.end.is_none());
        let wait = delay.map(|delay| chat::delay(delay, visit.language));
        memo.part(format!("call-{}", self.number), (self.end.is_some(), draft, &wait), || html! {
            details.call open[self.end.is_none()] {
                summary.line {
                    strong { (run.label(&run.agents[self.agent])) }
                    span.badge data-state=(self.status()) {
                        (words::step(self.status(), visit.language))
                    }
                    span.hint.opening { @if let Some(Event::Replied { reply, .. }) = event { (reply.model) } }
                    span.hint.amount {
                        @if let Some(Event::Replied { usage, .. } | Event::Failed { usage, .. }) = event {
                            (words::number(usage.input_tokens)) " → " (words::number(usage.output_tokens))
                            (visit.t(" tokens · ", " token · "))
                            @if usage.cost.is_some() {
                                (visit.t("cost ", "费用 ")) (words::cost(usage.cost)) " · "
                            }
                        }
                        @if let Some(took) = self.took { (words::duration(took, visit.language)) }
                    }
                }
                .stack {
                    details data-load={ "/runs/" (run.id) "/prompts/" (self.number) } {
                        summary { (visit.t("Prompt", "提示词")) }
                        div id={ "prompt-" (self.number) } data-own {
                            p.muted { (visit.t("Loading…", "正在加载…")) }
                        }
                    }
                    @match event {
                        Some(Event::Replied { reply, .. }) => {
                            @if !reply.text.is_empty() {
                                details.raw {
                                    summary { (visit.t("Raw reply", "原始回复")) }
                                    (text::code(&reply.text, visit.language))
                                }
                            }
                            (markdown(&reply.text, visit.language))
                            (tool_calls(visit, reply))
                        }
                        Some(Event::Failed { failure, .. }) => p.notice.bad {
                            (chat::cause(failure.cause, visit.language)) ": " (failure.detail)
                        },
                        Some(_) => p.muted {
                            (visit.t("It was cut off before it had replied.", "尚未回复就被中断了。"))
                        },
                        None => {
                            @if let Some(wait) = &wait { p.notice { (wait) } }
                            .writing { (markdown(draft.unwrap_or_default(), visit.language)) }
                        },
                    }
                }
            }
        })
    }
}

fn tool_calls(visit: &Visit, reply: &Reply) -> Markup {
    html! { @for call in &reply.calls {
        p { span.tag { (call.name) } }
        (text::arguments(&call.arguments, visit.language))
    } }
}

/// Prompts are not stored. The run as it stood at the call gives the same one again.
pub async fn prompt_of(visit: Visit, Path((id, number)): Path<(String, usize)>) -> Answer {
    let id = id.parse().map_err(|_| visit.missing())?;
    let records = visit.services().runs.records(id, 0).await?;
    let Some(Event::Called { agent, .. }) = records.get(number).map(|record| &record.event) else {
        return Err(visit.missing());
    };
    let run = Run::fold(id, &records[..=number]).ok_or_else(|| visit.missing())?;
    let prompt = visit.services().runs.prompt(&run, *agent).await;
    let turn =
        |who: &str, said: &str| html! { p.hint { (who) } (text::code(said, visit.language)) };
    patch(html! { .prompt id={ "prompt-" (number) } data-own {
        (turn(visit.t("System", "系统"), &prompt.system))
        @for message in &prompt.messages { @match message {
            Message::User(text) => (turn(visit.t("User", "用户"), text)),
            Message::Picture(picture) => (turn(visit.t("Picture", "图片"), &picture.name)),
            Message::Assistant(reply) => {
                (turn(visit.t("Assistant", "模型"), &reply.text)) (tool_calls(&visit, reply))
            }
            Message::ToolResult(text) => (turn(visit.t("Tool result", "工具结果"), text)),
        } }
        @for tool in &prompt.tools {
            (turn(&format!("{} {}", visit.t("Tool", "工具"), tool.name), &tool.description))
        }
    } })
}
