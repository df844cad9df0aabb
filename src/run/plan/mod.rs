//! The six modes. A mode only says who starts when, which team tools they hold and what the answer is.

mod council;
mod crew;
mod graph;
mod mesh;
mod pipeline;
mod supervisor;
mod swarm;

use super::{
    Agent, AgentId, Brief, Event, Kind, Run, Seat, Source, ToolSpec,
    tools::{Outcome, Use},
};
use crate::team::{Member, Mode};

/// The tools that the modes give their agents.
pub(super) const TOOL_NAMES: [&str; 6] = [
    supervisor::SPAWN,
    swarm::HANDOFF,
    mesh::SEND,
    mesh::CREATE,
    mesh::START,
    mesh::DELETE,
];

pub(super) trait Plan {
    /// Starts whoever is due, or ends the run.
    fn advance(&self, run: &Run) -> Option<Vec<Event>>;

    /// Whether the agent's next result is the answer, or a part of it.
    fn answers(&self, run: &Run, agent: &Agent) -> bool;

    /// What the agent's system message says about the team.
    fn rules(&self, run: &Run, agent: &Agent) -> String;

    /// What describes a member that has no `system_prompt`.
    fn duty<'a>(&self, member: &'a Member) -> &'a str {
        first_given([Some(&member.task), member.perspective.as_ref()])
    }

    /// What a retry undoes: from the given agent on, or else just what a failure held up.
    fn redo(&self, run: &Run, agent: Option<&Agent>) -> Redo;

    /// Every seat in order, where that is known beforehand.
    fn lineup(&self, _run: &Run) -> Option<Vec<Seat>> {
        None
    }

    /// Whether the agent speaks for the team, and so may ask the user.
    fn leads(&self, _run: &Run, _agent: &Agent) -> bool {
        false
    }

    fn tools(&self, _run: &Run, _agent: &Agent) -> Vec<ToolSpec> {
        Vec::new()
    }

    /// `None` for a tool that this mode does not give the agent.
    fn use_tool(&self, _using: Use) -> Option<Outcome> {
        None
    }

    /// Sends the agent's plain reply on its way, where no later step fetches it.
    fn deliver(&self, _run: &Run, _agent: &Agent) -> Option<Event> {
        None
    }

    /// Whether work goes on from the agent's plain reply, so that its `approval` applies.
    fn passes_on(&self, _run: &Run, _agent: &Agent) -> bool {
        true
    }

    /// The same for a tool call.
    fn passes_on_by_tool(&self, _using: Use) -> bool {
        false
    }
}

#[derive(Default)]
pub(super) struct Redo {
    pub replaced: Vec<AgentId>,
    pub then: Option<Event>,
}

impl Redo {
    fn replacing<'a>(agents: impl Iterator<Item = &'a Agent>) -> Self {
        Self {
            replaced: agents.map(|agent| agent.id).collect(),
            then: None,
        }
    }
}

impl Run {
    pub(super) fn plan(&self) -> &'static dyn Plan {
        match self.team().mode {
            Mode::Pipeline => &pipeline::Pipeline,
            Mode::Graph => &graph::Graph,
            Mode::Council => &council::Council,
            Mode::Supervisor => &supervisor::Supervisor,
            Mode::Swarm => &swarm::Swarm,
            Mode::Mesh => &mesh::Mesh,
        }
    }
}

/// [`Plan::advance`], with the team's own `answer` in place of the mode's.
pub(super) fn advance(run: &Run) -> Option<Vec<Event>> {
    let mut events = run.plan().advance(run)?;
    if let Some(Event::Ended {
        answer,
        failed: false,
        ..
    }) = events.last_mut()
    {
        let named = named_answer(run);
        if !named.is_empty() {
            *answer = named;
        }
    }
    Some(events)
}

/// Empty also if none of the named members has a result.
fn named_answer(run: &Run) -> Vec<Source> {
    let team = run.team();
    let seats = team
        .answer
        .iter()
        .filter_map(|id| team.position(id))
        .map(Seat::Member);
    let agents = seats.flat_map(|seat| run.current().filter(move |agent| agent.seat == seat));
    let results = agents.filter_map(Agent::result);
    results
        .filter(|&result| !run.reply(result).text.trim().is_empty())
        .collect()
}

fn first_given(texts: [Option<&String>; 2]) -> &str {
    texts
        .into_iter()
        .flatten()
        .find(|text| !text.trim().is_empty())
        .map_or("", String::as_str)
}

fn member_seats(run: &Run) -> impl Iterator<Item = Seat> + use<> {
    (0..run.team().agents.len()).map(Seat::Member)
}

/// Starts a member on its own task.
fn start_member(run: &Run, index: usize, inputs: Vec<Source>) -> Event {
    let member = &run.team().agents[index];
    let task = if run.spec.kind == Kind::Team {
        member.task.clone()
    } else {
        String::new()
    };
    let brief = Brief {
        task,
        inputs,
        ..Brief::default()
    }
    .into();
    Event::Spawned {
        name: member.id.clone(),
        seat: Seat::Member(index),
        by: None,
        brief,
    }
}

fn end(answer: impl IntoIterator<Item = Source>, failed: bool) -> Vec<Event> {
    vec![Event::Ended {
        answer: answer.into_iter().collect(),
        failed,
        failure: None,
    }]
}

/// Ends the run once this agent has a result or has failed.
fn end_with(agent: &Agent) -> Option<Vec<Event>> {
    match agent.failure() {
        Some(_) => Some(end(None, true)),
        None => (!agent.is_busy()).then(|| end(agent.result(), false)),
    }
}
