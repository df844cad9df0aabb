//! All members answer at once, may then read each other, and one last call writes the synthesis.

use super::{Plan, Redo, end, end_with, first_given, member_seats};
use crate::{
    run::{Agent, Brief, Event, Run, Seat},
    team::Member,
};

const REVIEW: &str = "Below are the other members' answers. Say where they are right, where they are wrong and \
    what everyone missed. Then give your own answer again, complete and revised.";
const SYNTHESIS: &str = "Below are the members' views. Write the council's answer. Open with one clear \
    recommendation. Then say where they agree, and where they disagree and why.";

pub struct Council;

impl Plan for Council {
    fn advance(&self, run: &Run) -> Option<Vec<Event>> {
        if let Some(chair) = run.current().find(|agent| agent.seat == Seat::Synthesis) {
            return end_with(chair);
        }
        if let Some(index) = run
            .team()
            .agents
            .iter()
            .position(|member| run.agent_of(&member.id).is_none())
        {
            return Some(vec![open(run, index)]);
        }
        let (present, failed): (Vec<&Agent>, Vec<&Agent>) =
            run.current().partition(|a| a.failure().is_none());
        if let Some(review) = next_review(run, &present) {
            return Some(vec![review]);
        }
        if present.iter().any(|agent| agent.is_busy()) {
            return None;
        }
        Some(if present.is_empty() {
            end(None, true)
        } else {
            vec![synthesis(&present, &failed)]
        })
    }

    fn answers(&self, _run: &Run, agent: &Agent) -> bool {
        agent.seat == Seat::Synthesis
    }

    fn rules(&self, run: &Run, agent: &Agent) -> String {
        if self.answers(run, agent) {
            "Your reply is the council's answer to the user.".into()
        } else {
            "You sit on a council. Judge from your own perspective; the others bring theirs.".into()
        }
    }

    fn duty<'a>(&self, member: &'a Member) -> &'a str {
        first_given([member.perspective.as_ref(), Some(&member.task)])
    }

    fn redo(&self, run: &Run, from: Option<&Agent>) -> Redo {
        let members_change = from.is_some()
            || run
                .current()
                .any(|a| a.failure().is_some() && !self.answers(run, a));
        Redo::replacing(run.current().filter(|agent| match agent.seat {
            Seat::Synthesis => members_change,
            _ => from.is_some_and(|from| from.id == agent.id),
        }))
    }

    fn lineup(&self, run: &Run) -> Option<Vec<Seat>> {
        Some(member_seats(run).chain([Seat::Synthesis]).collect())
    }
}

fn open(run: &Run, index: usize) -> Event {
    let member = &run.team().agents[index];
    let perspective = member
        .perspective
        .iter()
        .filter(|text| !text.trim().is_empty());
    let task = perspective
        .map(|text| format!("Answer from this perspective: {text}\n\n"))
        .collect::<String>();
    let brief = Brief {
        task: (task + &member.task).trim_end().into(),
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

/// Once all have answered, has one more member read the others' first answers.
fn next_review(run: &Run, present: &[&Agent]) -> Option<Event> {
    let first: Vec<_> = present
        .iter()
        .map(|agent| agent.results().next())
        .collect::<Option<_>>()?;
    let due = |agent: &&&Agent| !agent.is_busy() && agent.results().count() == 1;
    let reviewer = present
        .iter()
        .find(due)
        .filter(|_| run.team().cross_review && present.len() > 1)?;
    let inputs = first
        .into_iter()
        .filter(|answer| answer.agent != reviewer.id)
        .collect();
    Some(Event::Briefed {
        agent: reviewer.id,
        brief: Brief {
            task: REVIEW.into(),
            inputs,
            ..Brief::default()
        }
        .into(),
    })
}

fn synthesis(present: &[&Agent], failed: &[&Agent]) -> Event {
    let mut task = SYNTHESIS.to_owned();
    if !failed.is_empty() {
        let names: Vec<_> = failed.iter().map(|agent| agent.name.as_str()).collect();
        task += &format!(
            " These members failed and are left out; say so: {}.",
            names.join(", ")
        );
    }
    let brief = Brief {
        task,
        inputs: present.iter().filter_map(|agent| agent.result()).collect(),
        ..Brief::default()
    };
    Event::Spawned {
        name: "synthesis".into(),
        seat: Seat::Synthesis,
        by: None,
        brief: brief.into(),
    }
}
