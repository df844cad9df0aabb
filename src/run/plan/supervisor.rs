//! A lead starts workers as it sees fit. The answer is its plain reply, or the result of a worker that it has chosen.

use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::json;

use super::{
    Plan, Redo,
    crew::{self, LEAD, Teammates},
    end, end_with,
};
use crate::{
    run::{
        Agent, Brief, Event, Phase, Run, Seat, ToolSpec, Wait, tool,
        tools::{Outcome, Use},
    },
    team::{Member, comparable},
};

pub const SPAWN: &str = "spawn_agent";

pub struct Supervisor;

impl Plan for Supervisor {
    fn advance(&self, run: &Run) -> Option<Vec<Event>> {
        match run.agents.first() {
            Some(lead) => end_with_chosen_worker(run, lead).or_else(|| end_with(lead)),
            None => Some(vec![crew::start_lead(
                run,
                run.seat_name(crew::lead_seat(run)),
            )]),
        }
    }

    fn answers(&self, _run: &Run, agent: &Agent) -> bool {
        agent.id == LEAD || agent.brief.is_answer
    }

    fn leads(&self, _run: &Run, agent: &Agent) -> bool {
        agent.id == LEAD
    }

    fn rules(&self, run: &Run, agent: &Agent) -> String {
        if agent.brief.is_answer {
            return "Your reply goes to the user as the team's answer, so make it complete.".into();
        }
        if agent.id != LEAD {
            return "You work for a supervisor, who reads your reply. Do just the task that you were given."
                .into();
        }
        format!(
            "You supervise workers. `{SPAWN}` starts a fresh one and returns its result. A worker sees only the goal, \
             the task that you write and the results that you name in `inputs`. Calls made in one turn run in \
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
            "inputs": crew::inputs_schema(),
            "is_answer": {"type": "boolean", "description": "true gives its result to the user as the answer, and ends the run"},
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

/// Once all calls of the lead's turn have returned, ends the run with the results that it made the answer.
fn end_with_chosen_worker(run: &Run, lead: &Agent) -> Option<Vec<Event>> {
    if !lead.is_thinking() || lead.call.is_some() {
        return None;
    }
    // After a retry, the lead decides anew.
    let endings = run
        .halts
        .iter()
        .filter(|halt| !matches!(halt.phase, Phase::Paused(_)));
    let since = endings
        .map(|halt| halt.event)
        .chain([lead.said.last()?.event])
        .max()?;
    let chosen = run.current().filter(|worker| worker.brief.is_answer);
    let answer: Vec<_> = chosen
        .filter_map(Agent::result)
        .filter(|result| run.agents[result.agent].said[result.reply].event > since)
        .collect();
    if answer.is_empty() {
        return None;
    }
    let finished = Event::Finished {
        agent: LEAD,
        shown: false,
    };
    Some([vec![finished], end(answer, false)].concat())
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
        #[serde(default)]
        inputs: Vec<String>,
        #[serde(default)]
        is_answer: bool,
    }
    let Arguments {
        task,
        blueprint_id,
        tags,
        inputs,
        is_answer,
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
    let Some(inputs) = crew::inputs(using, &inputs)? else {
        return Ok(Vec::new());
    };
    let name = crew::free_name(run, run.seat_name(seat));
    let brief = Brief {
        task,
        inputs,
        // A person who approves the lead's answer must not be passed by.
        is_answer: is_answer && !run.is_reviewed(using.agent),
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
    let wanted: Vec<_> = tags.iter().map(|tag| comparable(tag)).collect();
    let rank = |(index, member): &&(usize, &Member)| {
        let shared = member
            .tags
            .iter()
            .filter(|tag| wanted.contains(&comparable(tag)))
            .count();
        let busy = run
            .current()
            .filter(|agent| agent.seat == Seat::Member(*index) && agent.is_busy())
            .count();
        (Reverse(shared), busy)
    };
    workers.0.iter().min_by_key(rank).map(|(index, _)| *index)
}
