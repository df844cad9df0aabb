//! What the modes that organise themselves share: a lead, teammates to choose from, and starting them.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Redo;
use crate::{
    run::{
        Agent, AgentId, Brief, Event, Mail, MailKind, Party, Run, Seat, Source, ToolState, Wait,
        excerpt, tools::Use,
    },
    team::{Member, comparable},
};

/// The lead is the first agent of its run.
pub const LEAD: AgentId = 0;

pub fn lead_seat(run: &Run) -> Seat {
    run.team().lead_position().map_or(Seat::Lead, Seat::Member)
}

pub fn start_lead(run: &Run, name: &str) -> Event {
    let seat = lead_seat(run);
    let task = run
        .member(seat)
        .map(|member| member.task.clone())
        .unwrap_or_default();
    Event::Spawned {
        name: name.into(),
        seat,
        by: None,
        brief: Brief {
            task,
            ..Brief::default()
        }
        .into(),
    }
}

/// Whether `can_dispatch_to` lets the agent reach that seat.
pub fn may_reach(run: &Run, agent: &Agent, target: Seat) -> bool {
    let allowed = run
        .member(agent.seat)
        .and_then(|member| member.can_dispatch_to.as_ref());
    allowed.is_none_or(|ids| ids.iter().any(|id| id == run.seat_name(target)))
}

/// The members that an agent may give work to, with their places in the team.
pub struct Teammates<'a>(pub Vec<(usize, &'a Member)>);

impl<'a> Teammates<'a> {
    pub fn of(run: &'a Run, agent: &Agent, except: Seat) -> Self {
        let members = run.team().agents.iter().enumerate();
        let open = |seat| seat != except && may_reach(run, agent, seat);
        Self(
            members
                .filter(|(index, _)| open(Seat::Member(*index)))
                .collect(),
        )
    }

    pub fn ids(&self) -> Vec<&'a str> {
        self.0
            .iter()
            .map(|(_, member)| member.id.as_str())
            .collect()
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let name = comparable(name);
        self.0
            .iter()
            .find(|(_, member)| comparable(&member.id) == name)
            .map(|(index, _)| *index)
    }

    /// One line for each: enough to choose by, and nothing of a `system_prompt`.
    pub fn roster(&self) -> String {
        let line = |(_, member): &(usize, &Member)| {
            let list = |label, items: &[String]| {
                (!items.is_empty()).then(|| format!("{label}: {}", items.join(", ")))
            };
            let facts = [
                Some(excerpt(&member.role, 80)),
                Some(excerpt(&member.task, 200)),
                list("tags", &member.tags),
                list("subscribes to", &member.subscribes),
            ];
            let facts: Vec<_> = facts
                .into_iter()
                .flatten()
                .filter(|fact| !fact.is_empty())
                .collect();
            format!("\n- `{}` {}", member.id, facts.join("; "))
        };
        if self.0.is_empty() {
            "\n- none".into()
        } else {
            self.0.iter().map(line).collect()
        }
    }
}

pub fn not_among(name: &str, valid: &[&str]) -> String {
    let valid = if valid.is_empty() {
        "nobody".into()
    } else {
        valid.join(", ")
    };
    format!(
        "you cannot reach \"{}\". You can reach: {valid}.",
        excerpt(name, 60)
    )
}

/// The schema of the argument by which a lead passes results on.
pub fn inputs_schema() -> Value {
    json!({
        "type": "array",
        "items": {"type": "string"},
        "description": "Whose results it is given whole, so that you need not retype them: a member's id for all of \
            that kind, or one agent's name. A member's second agent is named ID-2",
    })
}

/// The results that a call names. `None` while one of them is still being worked on.
pub fn inputs(using: Use, names: &[String]) -> Result<Option<Vec<Source>>, String> {
    let Use {
        run, agent, tool, ..
    } = using;
    let mut open_tools = agent.open_tools();
    let may_start_more = open_tools
        .any(|(other, state)| other.call < tool.call && !matches!(state, ToolState::Waiting(_)));
    if !names.is_empty() && may_start_more {
        return Ok(None);
    }
    let workers = run.current().filter(|worker| worker.id != LEAD);
    let mut results = Vec::new();
    let mut seen = HashSet::new();
    for name in names {
        let wanted = comparable(name);
        let named = workers.clone().filter(|worker| {
            *worker.comparable_name == wanted || comparable(run.seat_name(worker.seat)) == wanted
        });
        if named
            .clone()
            .any(|worker| agent.waits_for(Wait::Result(worker.id)))
        {
            return Ok(None);
        }
        let found: Vec<_> = named.filter_map(Agent::result).collect();
        if found.is_empty() {
            let finished: Vec<_> = workers
                .filter(|worker| worker.result().is_some())
                .map(|worker| worker.name.as_str())
                .collect();
            return Err(format!(
                "\"{}\" in `inputs` has no result. These have one: [{}].",
                excerpt(name, 60),
                finished.join(", ")
            ));
        }
        results.extend(found.into_iter().filter(|&result| seen.insert(result)));
    }
    Ok(Some(results))
}

/// Refuses unless `limits.agents` has room for this many more.
pub fn check_room(run: &Run, more: usize) -> Result<(), String> {
    let limit = run.spec.limits.agents as usize;
    if run.agents.len() - 1 + more <= limit {
        Ok(())
    } else {
        Err(format!(
            "this run has met its limit of {limit} agents. Go on with those that it has."
        ))
    }
}

/// `wanted`, with a number where another agent has that name.
pub fn free_name(run: &Run, wanted: &str) -> String {
    let stem = comparable(wanted);
    let endings = run
        .current()
        .filter_map(|agent| agent.comparable_name.strip_prefix(&stem));
    if !endings.clone().any(str::is_empty) {
        return wanted.into();
    }
    let numbers = endings.filter_map(|ending| ending.strip_prefix('-')?.parse().ok());
    let mut taken: Vec<usize> = numbers.collect();
    taken.sort_unstable();
    let mut free = 2;
    for number in taken {
        free += usize::from(number == free);
    }
    format!("{wanted}-{free}")
}

/// A lead decides what follows what, so a retry of one agent is a request to the lead.
pub fn ask_lead_to_redo(agent: Option<&Agent>) -> Redo {
    let request = agent.map(|agent| match agent.id {
        LEAD => "Think the goal through once more and give a new answer.".to_owned(),
        _ => format!(
            "Have the work of {} done again, then what builds on it, and give a new answer.",
            agent.name
        ),
    });
    let then =
        request.map(|text| Event::Mailed(Mail::new(Party::User, LEAD, MailKind::Message, text)));
    Redo {
        replaced: Vec::new(),
        then,
    }
}
