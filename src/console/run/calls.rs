//! Each model call: what was asked, what came back and what it cost.

use axum::extract::Path;
use chrono::{DateTime, Utc};
use maud::{Markup, html};

use crate::{
    chat,
    console::{
        live::Memo,
        markdown::markdown,
        visit::{Answer, Visit, patch},
        words,
    },
    engine::Progress,
    run::{AgentId, Event, Message, Record, Reply, Run, StepStatus, prompt},
};

pub struct Call<'a> {
    /// The place of its `Called` among the run's records.
    number: usize,
    pub agent: AgentId,
    pub began: DateTime<Utc>,
    /// Its reply, its failure or what cut it off. `None` while it is in flight.
    pub end: Option<&'a Record>,
}

impl<'a> Call<'a> {
    pub fn all(records: &'a [Record]) -> Vec<Self> {
        let mut calls: Vec<Self> = Vec::new();
        for (number, record) in records.iter().enumerate() {
            let whose = match record.event {
                Event::Called { agent, .. } => {
                    calls.push(Self {
                        number,
                        agent,
                        began: record.at,
                        end: None,
                    });
                    continue;
                }
                Event::Replied { agent, .. } | Event::Failed { agent, .. } => Some(agent),
                Event::Interrupted { .. } | Event::Stopped { .. } | Event::Ended { .. } => None,
                _ => continue,
            };
            let open = calls.iter_mut().filter(|call| call.end.is_none());
            open.filter(|call| whose.is_none_or(|agent| agent == call.agent))
                .for_each(|call| call.end = Some(record));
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
                            (words::number(usage.input_tokens)) " → " (words::number(usage.output_tokens)) " tokens · "
                            @if usage.cost.is_some() {
                                (visit.t("cost ", "费用 ")) (words::cost(usage.cost)) " · "
                            }
                        }
                        @if let Some(end) = self.end { (words::duration(end.at - self.began)) }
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
                        Some(Event::Replied { reply, .. }) => { (markdown(&reply.text)) (tool_calls(reply)) }
                        Some(Event::Failed { failure, .. }) => p.notice.bad {
                            (chat::cause(failure.cause, visit.language)) ": " (failure.detail)
                        },
                        Some(_) => p.muted {
                            (visit.t("It was cut off before it had replied.", "尚未回复就被中断了。"))
                        },
                        None => {
                            @if let Some(wait) = &wait { p.notice { (wait) } }
                            .writing { (markdown(draft.unwrap_or_default())) }
                        },
                    }
                }
            }
        })
    }
}

fn tool_calls(reply: &Reply) -> Markup {
    html! { @for call in &reply.calls { pre { (call.name) "(" (call.arguments) ")" } } }
}

/// Prompts are not stored. The run as it stood at the call gives the same one again.
pub async fn prompt_of(visit: Visit, Path((id, number)): Path<(String, usize)>) -> Answer {
    let id = id.parse().map_err(|_| visit.missing())?;
    let records = visit.services().runs.records(id, 0).await?;
    let Some(Event::Called { agent, .. }) = records.get(number).map(|record| &record.event) else {
        return Err(visit.missing());
    };
    let run = Run::fold(id, &records[..=number]).ok_or_else(|| visit.missing())?;
    let agent = &run.agents[*agent];
    let prompt = prompt(
        &run,
        agent,
        &visit.services().runs.model_facts(&run, agent.seat),
    );
    let turn = |who: &str, text: &str| html! { p.hint { (who) } pre { (text) } };
    let own_tools = run
        .member(agent.seat)
        .filter(|_| run.may_use_tools(agent))
        .into_iter()
        .flat_map(|member| &member.tools);
    let tools: std::collections::BTreeSet<_> = prompt
        .tools
        .iter()
        .map(|tool| &tool.name)
        .chain(own_tools)
        .collect();
    patch(html! { .prompt id={ "prompt-" (number) } data-own {
        (turn(visit.t("System", "系统"), &prompt.system))
        @for message in &prompt.messages { @match message {
            Message::User(text) => (turn(visit.t("User", "用户"), text)),
            Message::Picture(picture) => (turn(visit.t("Picture", "图片"), &picture.name)),
            Message::Assistant(reply) => {
                (turn(visit.t("Assistant", "模型"), &reply.text)) (tool_calls(reply))
            }
            Message::ToolResult(text) => (turn(visit.t("Tool result", "工具结果"), text)),
        } }
        @if !tools.is_empty() {
            p.hint { (visit.t("Tools", "工具")) }
            .chips { @for tool in tools { span.chip { (tool) } } }
        }
    } })
}
