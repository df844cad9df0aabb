//! One agent holds the task, and either answers or hands it on.

use serde::Deserialize;
use serde_json::json;

use super::{
    Plan, Redo,
    crew::{self, Teammates},
    end_with, start_member,
};
use crate::{
    run::{
        Agent, Brief, Event, Run, Seat, ToolSpec, Turn,
        prompt::narrate,
        tool,
        tools::{Outcome, Use},
    },
    team::{MAIN, Show, comparable},
};

pub const HANDOFF: &str = "handoff_to_agent";
const FILTERS: &str = "result_only (your last reply; the default), full (the whole transcript), \
    remove_tools (the transcript without tool calls) or last:N (the last N turns)";

pub struct Swarm;

impl Plan for Swarm {
    fn advance(&self, run: &Run) -> Option<Vec<Event>> {
        match run.current().next_back() {
            Some(holder) => end_with(holder),
            None => Some(vec![start_member(run, first_holder(run), Vec::new())]),
        }
    }

    fn answers(&self, _run: &Run, _agent: &Agent) -> bool {
        true
    }

    fn leads(&self, _run: &Run, _agent: &Agent) -> bool {
        true
    }

    fn rules(&self, run: &Run, agent: &Agent) -> String {
        let rule = "You hold the task. Your reply without a tool call is the answer that the user gets, and ends the run.";
        if self.tools(run, agent).is_empty() {
            format!("{rule} It cannot be handed on, so answer as well as you can.")
        } else {
            format!(
                "{rule} If a teammate is better placed, call `{HANDOFF}` instead.\n\nYour teammates:{}",
                teammates(run, agent).roster()
            )
        }
    }

    fn tools(&self, run: &Run, agent: &Agent) -> Vec<ToolSpec> {
        let ids = teammates(run, agent).ids();
        if ids.is_empty() || handoffs_are_used_up(run) {
            return Vec::new();
        }
        let parameters = json!({
            "target_blueprint_id": {"type": "string", "enum": ids},
            "task": {"type": "string", "description": "What the teammate should do"},
            "context_filter": {"type": "string", "description": format!("What travels with the goal and the task: {FILTERS}")},
        });
        let description =
            "Gives the task to a teammate for good. Your own part ends with this call.";
        vec![tool(
            HANDOFF,
            description,
            &["target_blueprint_id", "task"],
            parameters,
        )]
    }

    fn use_tool(&self, using: Use) -> Option<Outcome> {
        (using.call.name == HANDOFF).then(|| hand_off(using))
    }

    fn passes_on_by_tool(&self, using: Use) -> bool {
        using.call.name == HANDOFF
    }

    fn redo(&self, run: &Run, from: Option<&Agent>) -> Redo {
        let Some(from) = from else {
            return Redo::default();
        };
        let again = Event::Spawned {
            name: from.name.clone(),
            seat: from.seat,
            by: from.by,
            brief: from.brief.clone(),
        };
        Redo {
            then: Some(again),
            ..Redo::replacing(run.current().filter(|agent| agent.id >= from.id))
        }
    }
}

fn first_holder(run: &Run) -> usize {
    run.team().lead_position().unwrap_or(0)
}

fn teammates<'a>(run: &'a Run, agent: &Agent) -> Teammates<'a> {
    Teammates::of(run, agent, agent.seat)
}

fn handoffs_are_used_up(run: &Run) -> bool {
    run.current().count() > run.spec.limits.handoffs as usize
}

fn hand_off(using: Use) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        target_blueprint_id: String,
        task: String,
        context_filter: Option<String>,
    }
    let Use {
        run, agent, tool, ..
    } = using;
    // The turn's other calls end first, so that their results can travel along.
    if agent
        .open_tools()
        .any(|(other, _)| other.call < tool.call || run.tool_call(other).name != HANDOFF)
    {
        return Ok(Vec::new());
    }
    if !agent.is_busy() {
        return Err(
            "you have already handed the task on. Only the first hand-off of a turn counts.".into(),
        );
    }
    if handoffs_are_used_up(run) {
        return Err(format!(
            "this run has met its limit of {} hand-offs. Answer the user yourself.",
            run.spec.limits.handoffs
        ));
    }
    let Arguments {
        target_blueprint_id: target,
        task,
        context_filter,
    } = using.arguments()?;
    let teammates = teammates(run, agent);
    let main = Some(first_holder(run))
        .filter(|&lead| comparable(&target) == MAIN && agent.seat != Seat::Member(lead));
    let seat = Seat::Member(
        teammates
            .find(&target)
            .or(main)
            .ok_or_else(|| crew::not_among(&target, &teammates.ids()))?,
    );
    let context = context(
        run,
        agent,
        context_filter.as_deref().unwrap_or("result_only"),
    )?;
    let brief = Brief {
        task,
        context: Some(context).filter(|text| !text.is_empty()),
        ..Brief::default()
    }
    .into();
    let spoke = !agent.said[tool.reply].reply.text.trim().is_empty();
    let name = crew::free_name(run, run.seat_name(seat));
    Ok(vec![
        using.returns(format!("{name} now holds the task.")),
        Event::Finished {
            agent: agent.id,
            shown: run.team().shows() == Show::Steps && spoke,
        },
        Event::Spawned {
            name,
            seat,
            by: Some(agent.id),
            brief,
        },
    ])
}

fn context(run: &Run, agent: &Agent, filter: &str) -> Result<String, String> {
    let turns: Vec<Turn> = agent
        .transcript
        .iter()
        .filter(|turn| **turn != Turn::Goal)
        .cloned()
        .collect();
    let summary = agent
        .summary
        .iter()
        .map(|summary| format!("{summary}\n\n"))
        .collect::<String>();
    let filter = comparable(filter);
    match (
        filter.as_str(),
        filter
            .strip_prefix("last:")
            .map(|count| count.trim().parse::<usize>()),
    ) {
        ("full", _) => Ok(summary + &narrate(run, agent, &turns, true)),
        ("remove_tools", _) => Ok(summary + &narrate(run, agent, &turns, false)),
        ("result_only", _) => {
            let last = agent
                .said
                .iter()
                .rfind(|said| !said.reply.text.trim().is_empty());
            Ok(last
                .map(|said| said.reply.text.to_string())
                .unwrap_or_default())
        }
        (_, Some(Ok(count))) => Ok(narrate(
            run,
            agent,
            &turns[turns.len().saturating_sub(count)..],
            true,
        )),
        _ => Err(format!("context_filter is one of: {FILTERS}.")),
    }
}
