//! A member starts the moment its own dependencies have ended.

use std::collections::HashSet;

use super::{Plan, Redo, end, member_seats, start_member};
use crate::{
    run::{Agent, Event, Run, Seat, State},
    team::Member,
};

pub struct Graph;

impl Plan for Graph {
    fn advance(&self, run: &Run) -> Option<Vec<Event>> {
        let members = &run.team().agents;
        let mut unstarted = members
            .iter()
            .enumerate()
            .filter(|(_, member)| run.agent_of(&member.id).is_none());
        if let Some(event) = unstarted.find_map(|(index, member)| decide(run, index, member)) {
            return Some(vec![event]);
        }
        if run.current().any(Agent::is_busy) {
            return None;
        }
        let finished = members
            .iter()
            .filter_map(|member| run.agent_of(&member.id))
            .filter(|a| a.state == State::Idle);
        let consumed: HashSet<_> = finished
            .clone()
            .flat_map(|agent| &agent.brief.inputs)
            .collect();
        let answer = finished
            .filter_map(Agent::result)
            .filter(|result| !consumed.contains(result));
        Some(end(
            answer,
            run.current().any(|agent| agent.failure().is_some()),
        ))
    }

    fn answers(&self, run: &Run, agent: &Agent) -> bool {
        !run.team()
            .agents
            .iter()
            .any(|member| member.dependencies().any(|id| id == agent.name))
    }

    fn rules(&self, run: &Run, agent: &Agent) -> String {
        let rule = "You are one node of a workflow. Do your own part only.";
        match run.verdicts(agent)[..] {
            [] => rule.into(),
            ref values => {
                let lines: Vec<_> = values
                    .iter()
                    .map(|value| format!("VERDICT: {value}"))
                    .collect();
                let otherwise = if values.len() == 1 {
                    "\nIf that does not hold, end with: VERDICT: other"
                } else {
                    ""
                };
                format!(
                    "{rule} What happens next depends on your verdict. End your reply with exactly one of these \
                     lines, untranslated:\n{}{otherwise}",
                    lines.join("\n")
                )
            }
        }
    }

    fn redo(&self, run: &Run, from: Option<&Agent>) -> Redo {
        // An agent is started after all that it depends on, so one pass finds every descendant.
        let mut undone: HashSet<&str> = from.iter().map(|agent| agent.name.as_str()).collect();
        for agent in run.current() {
            let mut dependencies = run
                .member(agent.seat)
                .into_iter()
                .flat_map(Member::dependencies);
            if agent.state == State::Blocked || dependencies.any(|id| undone.contains(id)) {
                undone.insert(&agent.name);
            }
        }
        Redo::replacing(
            run.current()
                .filter(|agent| undone.contains(agent.name.as_str())),
        )
    }

    fn lineup(&self, run: &Run) -> Option<Vec<Seat>> {
        Some(member_seats(run).collect())
    }
}

/// `None` while a dependency has not ended.
fn decide(run: &Run, index: usize, member: &Member) -> Option<Event> {
    let ended = |id| run.agent_of(id).filter(|agent| !agent.is_busy());
    let dependencies: Vec<&Agent> = member.dependencies().map(ended).collect::<Option<_>>()?;
    if dependencies
        .iter()
        .any(|agent| matches!(agent.state, State::Failed(_) | State::Blocked))
    {
        return Some(Event::Blocked { member: index });
    }
    let inputs: Vec<_> = dependencies
        .iter()
        .filter_map(|agent| agent.result())
        .collect();
    let holds = member.condition.as_ref().is_none_or(|condition| {
        let tested = run.agent_of(&condition.node).and_then(Agent::result);
        tested.is_some_and(|output| condition.holds(&run.reply(output).text))
    });
    let all_skipped = inputs.is_empty() && !dependencies.is_empty();
    Some(if holds && !all_skipped {
        start_member(run, index, inputs)
    } else {
        Event::Skipped { member: index }
    })
}

impl Run {
    /// The values that other members test this agent's verdict for.
    pub fn verdicts(&self, agent: &Agent) -> Vec<&str> {
        let conditions = self
            .team()
            .agents
            .iter()
            .filter_map(|member| member.condition.as_ref());
        let mut values = Vec::new();
        for condition in
            conditions.filter(|condition| condition.is_verdict() && condition.node == agent.name)
        {
            if !values.contains(&condition.text.as_str()) {
                values.push(&condition.text);
            }
        }
        values
    }
}
