//! Members run in order, and each sees all earlier outputs.

use super::{Plan, Redo, end_with, member_seats, start_member};
use crate::run::{Agent, Event, Run, Seat};

pub struct Pipeline;

impl Plan for Pipeline {
    fn advance(&self, run: &Run) -> Option<Vec<Event>> {
        let started = run.current().count();
        match run.current().next_back() {
            Some(last) if last.is_busy() || last.failure().is_some() || self.answers(run, last) => {
                end_with(last)
            }
            _ => Some(vec![start_member(
                run,
                started,
                run.current().filter_map(Agent::result).collect(),
            )]),
        }
    }

    fn answers(&self, run: &Run, agent: &Agent) -> bool {
        agent.seat == Seat::Member(run.team().agents.len() - 1)
    }

    fn rules(&self, run: &Run, agent: &Agent) -> String {
        let is_last = self.answers(run, agent);
        let after = if is_last && run.team().answer.is_empty() {
            "Yours is the last stage, and your reply is the team's answer."
        } else if is_last {
            "Yours is the last stage."
        } else {
            "Later stages build on your reply, so do your own part only."
        };
        format!("You are one stage of a pipeline. {after}")
    }

    fn redo(&self, run: &Run, from: Option<&Agent>) -> Redo {
        Redo::replacing(
            run.current()
                .filter(|agent| from.is_some_and(|from| agent.id >= from.id)),
        )
    }

    fn lineup(&self, run: &Run) -> Option<Vec<Seat>> {
        Some(member_seats(run).collect())
    }
}
