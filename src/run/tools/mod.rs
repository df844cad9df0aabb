//! The tools that act on the run itself, and the way of every tool call from a reply to its one result.

mod ask;
mod workspace;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Agent, CurrentSettings, Event, Question, Run, ToolCall, ToolRef, ToolSpec, ToolState, Wait,
    read_arguments, typed_arguments,
};
use crate::team::wildcard_matches;

const MAX_CALLS_IN_A_TURN: usize = 64;

/// A tool call that is due.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub run: &'a Run,
    pub agent: &'a Agent,
    pub tool: ToolRef,
    pub call: &'a ToolCall,
}

/// The events that carry a call out, none meaning "not yet"; or what the model did wrong.
pub type Outcome = Result<Vec<Event>, String>;

impl Use<'_> {
    pub fn returns(&self, result: impl Into<String>) -> Event {
        Event::ToolReturned {
            tool: self.tool,
            result: result.into().into(),
        }
    }

    /// The call's arguments, read by the schema that the agent was shown.
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, String> {
        let specs = offered(self.run, self.agent);
        let spec = specs.into_iter().find(|spec| spec.name == self.call.name);
        let schema = spec.map(|spec| spec.parameters).unwrap_or_default();
        match read_arguments(&self.call.arguments, &schema).and_then(typed_arguments) {
            Ok(arguments) => Ok(arguments),
            Err(problem) if schema.is_null() => Err(format!("{problem}.")),
            Err(problem) => Err(format!("{problem}. It takes: {schema}")),
        }
    }
}

impl Run {
    /// A plan and a last turn have to be plain replies.
    pub fn may_use_tools(&self, agent: &Agent) -> bool {
        !agent.planning && self.turns_left(agent) > 1
    }
}

/// The names of all the tools that act on a run itself.
pub fn own_tool_names() -> impl Iterator<Item = &'static str> {
    grantable_tool_names().chain(super::plan::TOOL_NAMES)
}

/// Those of them that a member gets by naming them in its `tools`.
pub fn grantable_tool_names() -> impl Iterator<Item = &'static str> {
    workspace::NAMES.into_iter().chain([ask::NAME])
}

/// A tool whose arguments are an object with these `properties`.
pub fn tool(
    name: &str,
    description: impl Into<String>,
    required: &[&str],
    properties: Value,
) -> ToolSpec {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters,
    }
}

/// The result of a call to a tool that the agent has neither here nor among `outside`.
pub fn unknown_tool(run: &Run, tool: ToolRef, outside: Vec<ToolSpec>) -> String {
    let all = offered(run, &run.agents[tool.agent])
        .into_iter()
        .chain(outside);
    let names: Vec<_> = all.map(|spec| spec.name).collect();
    let valid = if names.is_empty() {
        "none, so reply in plain text".into()
    } else {
        names.join(", ")
    };
    format!(
        "Error: you have no tool named {}. Your tools: {valid}.",
        run.tool_call(tool).name
    )
}

pub(super) fn offered(run: &Run, agent: &Agent) -> Vec<ToolSpec> {
    let mut tools = run.plan().tools(run, agent);
    tools.extend(may_ask(run, agent).then(ask::spec));
    tools.extend(
        workspace::NAMES
            .into_iter()
            .filter(|name| is_granted(run, agent, name))
            .map(workspace::spec),
    );
    tools
}

fn is_granted(run: &Run, agent: &Agent, name: &str) -> bool {
    run.member(agent.seat).is_some_and(|member| {
        member
            .tools
            .iter()
            .any(|pattern| wildcard_matches(pattern, name))
    })
}

fn may_ask(run: &Run, agent: &Agent) -> bool {
    run.plan().leads(run, agent) || is_granted(run, agent, ask::NAME)
}

/// The next step of a call that has no result yet.
pub(super) fn advance(
    run: &Run,
    tool: ToolRef,
    state: &ToolState,
    settings: &dyn CurrentSettings,
) -> Option<Vec<Event>> {
    let using = Use {
        run,
        agent: &run.agents[tool.agent],
        tool,
        call: run.tool_call(tool),
    };
    match *state {
        ToolState::Due { approved, .. } => match carry_out(using) {
            None => Some(vec![Event::ToolStarted(tool)]),
            Some(Err(mistake)) => Some(vec![using.returns(format!("Error: {mistake}"))]),
            Some(Ok(events)) if events.is_empty() => None,
            Some(Ok(_)) if !approved && needs_approval(using, settings) => {
                let ToolCall {
                    name, arguments, ..
                } = using.call;
                // A member's result that a tool passes on stays the requester's to approve.
                let for_requester = !settings.needs_approval(name);
                let question = Question::on_tool(tool, name, &**arguments, for_requester);
                Some(vec![Event::Asked(question)])
            }
            Some(Ok(events)) => Some(events),
        },
        ToolState::Waiting(on) => end_wait(using, on),
        ToolState::Running { .. } | ToolState::AwaitsAnswer | ToolState::Done(_) => None,
    }
}

/// `None` for a tool that lives outside the run.
fn carry_out(using: Use) -> Option<Outcome> {
    let Use {
        run, agent, call, ..
    } = using;
    if using.tool.call >= MAX_CALLS_IN_A_TURN {
        return Some(Err(format!(
            "one turn may call at most {MAX_CALLS_IN_A_TURN} tools."
        )));
    }
    if agent.planning {
        return Some(Err(
            "reply with your plan first. You can use tools once it is approved.".into(),
        ));
    }
    match call.name.as_str() {
        ask::NAME if may_ask(run, agent) => Some(ask::carry_out(using)),
        name if workspace::NAMES.contains(&name) && is_granted(run, agent, name) => {
            Some(workspace::carry_out(using))
        }
        _ => run.plan().use_tool(using),
    }
}

fn needs_approval(using: Use, settings: &dyn CurrentSettings) -> bool {
    let reviewed = using.run.is_reviewed(using.agent);
    settings.needs_approval(&using.call.name)
        || reviewed && using.run.plan().passes_on_by_tool(using)
}

fn end_wait(using: Use, on: Wait) -> Option<Vec<Event>> {
    let run = using.run;
    match on {
        Wait::Result(id) => match (run.agents[id].result(), run.agents[id].failure()) {
            (Some(result), _) => Some(vec![using.returns(&*run.reply(result).for_teammate())]),
            (_, Some(_)) => {
                let report = format!("Error: {}", failure_report(&run.agents[id]));
                Some(vec![using.returns(report), Event::Closed { agent: id }])
            }
            _ => run.agents[id]
                .closed
                .then(|| vec![using.returns("Error: it was shut down before it had a result.")]),
        },
        Wait::Shutdown => {
            let all_closed = run
                .current()
                .all(|agent| agent.closed || agent.id == using.agent.id);
            all_closed.then(|| vec![using.returns("Everyone has shut down.")])
        }
    }
}

/// What a lead is told of a failed worker. The provider's words stay out, as the lead may repeat them in a chat.
pub(super) fn failure_report(worker: &Agent) -> String {
    let cause = worker
        .failure()
        .map(|failure| format!(" ({})", failure.cause))
        .unwrap_or_default();
    format!(
        "{} failed{cause} and has no result. Give the work to someone else, or go on without it.",
        worker.name
    )
}
