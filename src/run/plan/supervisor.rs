//! A lead starts workers as it sees fit, and its plain reply is the answer.

use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::json;

use super::{
    Plan, Redo,
    crew::{self, LEAD, Teammates},
    end_with,
};
use crate::{
    run::{
        Agent, Brief, Event, Run, Seat, ToolSpec, Wait, tool,
        tools::{Outcome, Use},
    },
    team::{Member, fold},
};

pub const SPAWN: &str = "spawn_agent";

pub struct Supervisor;

impl Plan for Supervisor {
    fn advance(&self, run: &Run) -> Option<Vec<Event>> {
        match run.agents.first() {
            Some(lead) => end_with(lead),
            None => Some(vec![crew::start_lead(
                run,
                run.seat_name(crew::lead_seat(run)),
            )]),
        }
    }

    fn answers(&self, _run: &Run, agent: &Agent) -> bool {
        agent.id == LEAD
    }

    fn leads(&self, _run: &Run, agent: &Agent) -> bool {
        agent.id == LEAD
    }

    fn rules(&self, run: &Run, agent: &Agent) -> String {
        if agent.id != LEAD {
            return "You work for a supervisor, who reads your reply. Do just the task that you were given."
                .into();
        }
        format!(
            "You supervise workers. `{SPAWN}` starts a fresh one and returns its result. A worker sees only the goal \
             and the task that you write, so put into the task all that it needs. Calls made in one turn run in \
             parallel. Your reply without a tool call is the answer that the user gets, and ends the run.\n\n\
             Your workers:{}",
            workers(run, agent).roster()
        )
    }

    fn tools(&self, run: &Run, agent: &Agent) -> Vec<ToolSpec> {
        let ids = workers(run, agent).ids();
        if agent.id != LEAD || ids.is_empty() {
            return Vec::new();
        }
        let parameters = json!({
            "task": {"type": "string", "description": "What to do, with everything needed to do it"},
            "blueprint_id": {"type": "string", "enum": ids, "description": "The kind of worker"},
            "tags": {"type": "array", "items": {"type": "string"}, "description": "Chooses a worker when blueprint_id is left out"},
        });
        vec![tool(
            SPAWN,
            "Starts a worker on a task and returns its result.",
            &["task"],
            parameters,
        )]
    }

    fn use_tool(&self, using: Use) -> Option<Outcome> {
        (using.agent.id == LEAD && using.call.name == SPAWN).then(|| spawn(using))
    }

    fn redo(&self, _run: &Run, agent: Option<&Agent>) -> Redo {
        crew::ask_lead_to_redo(agent)
    }
}

fn workers<'a>(run: &'a Run, lead: &Agent) -> Teammates<'a> {
    Teammates::of(run, lead, lead.seat)
}

fn spawn(using: Use) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        task: String,
        blueprint_id: Option<String>,
        #[serde(default)]
        tags: Vec<String>,
    }
    let Arguments {
        task,
        blueprint_id,
        tags,
    } = using.arguments()?;
    let run = using.run;
    let workers = workers(using.run, using.agent);
    let chosen = match &blueprint_id {
        Some(id) => workers.find(id),
        None => best_match(run, &workers, &tags),
    };
    let seat = Seat::Member(
        chosen.ok_or_else(|| crew::not_among(&blueprint_id.unwrap_or_default(), &workers.ids()))?,
    );
    crew::check_room(run, 1)?;
    let name = crew::free_name(run, run.seat_name(seat));
    let brief = Brief {
        task,
        ..Brief::default()
    }
    .into();
    Ok(vec![
        Event::Spawned {
            name,
            seat,
            by: Some(LEAD),
            brief,
        },
        Event::ToolWaits {
            tool: using.tool,
            on: Wait::Result(run.agents.len()),
        },
    ])
}

/// The worker that shares most tags, then the least busy.
fn best_match(run: &Run, workers: &Teammates, tags: &[String]) -> Option<usize> {
    let wanted: Vec<_> = tags.iter().map(|tag| fold(tag)).collect();
    let rank = |(index, member): &&(usize, &Member)| {
        let shared = member
            .tags
            .iter()
            .filter(|tag| wanted.contains(&fold(tag)))
            .count();
        let busy = run
            .current()
            .filter(|agent| agent.seat == Seat::Member(*index) && agent.is_busy())
            .count();
        (Reverse(shared), busy)
    };
    workers.0.iter().min_by_key(rank).map(|(index, _)| *index)
}
