//! Members run at the same time and write to each other. The lead is called `main`.

mod mail;
mod roster;

pub use mail::SEND;
pub use roster::{CREATE, DELETE, START};

use super::{
    Plan, Redo,
    crew::{self, LEAD, Teammates},
    end,
};
use crate::{
    run::{
        Agent, Event, Mail, MailKind, Party, Run, Seat, Source, ToolSpec, Wait,
        tools::{Outcome, Use, failure_report},
    },
    team::MAIN,
};

pub struct Mesh;

impl Plan for Mesh {
    fn advance(&self, run: &Run) -> Option<Vec<Event>> {
        let Some(main) = run.agents.first() else {
            return Some(vec![crew::start_lead(run, MAIN)]);
        };
        if main.failure().is_some() {
            return Some(end(None, true));
        }
        if let Some(failed) = run
            .current()
            .find(|agent| agent.failure().is_some() && !agent.closed)
        {
            let report = Mail::notice(LEAD, failure_report(failed));
            return Some(vec![
                Event::Closed { agent: failed.id },
                Event::Mailed(report),
            ]);
        }
        // It could read no more mail, and a sender should learn that.
        let is_spent =
            |agent: &&Agent| !agent.closed && !agent.is_busy() && run.turns_left(agent) == 0;
        if let Some(spent) = workers(run).find(is_spent) {
            return Some(vec![Event::Closed { agent: spent.id }]);
        }
        let all_quiet = !run.current().any(Agent::is_busy);
        all_quiet.then(|| vec![Event::Mailed(Mail::notice(LEAD, call_to_conclude(run)))])
    }

    /// A reply that main began before the latest mail was sent does not know how the work ended.
    fn answers(&self, run: &Run, agent: &Agent) -> bool {
        let up_to_date = agent.mail_seen == run.mail_sent && !workers(run).any(Agent::is_busy);
        agent.id == LEAD && (up_to_date || run.turns_left(agent) == 0)
    }

    fn leads(&self, _run: &Run, agent: &Agent) -> bool {
        agent.id == LEAD
    }

    fn rules(&self, run: &Run, agent: &Agent) -> String {
        let roster = teammates(run, agent).roster();
        if agent.id == LEAD {
            return format!(
                "You are `main`, the lead of a team whose members work at the same time and write to each other. \
                 `task` starts a member, and `send_message` writes to one. Mail reaches you at your next turn. \
                 To wait for it, reply with one short line and no tool call; never poll. Once nobody is working, \
                 your reply without a tool call is the answer that the user gets, so make it complete. \
                 The user reads nothing else that you or the members write.\n\nYour members:{roster}"
            );
        }
        let plan = if agent.planning {
            " Do no work yet: reply with your plan, which goes to `main` for approval."
        } else {
            ""
        };
        format!(
            "You are `{}` in a team led by `main`. Only a call to `send_message` reaches a teammate: saying that \
             you sent something sends nothing. You may write to each teammate {} times, and to `main` at any time. \
             When you have nothing more to do, reply without a tool call; new mail wakes you. If you sent no mail, \
             that reply goes to `main` as your result.{plan}\n\nYour teammates:{roster}",
            agent.name, run.spec.limits.rounds
        )
    }

    fn tools(&self, run: &Run, agent: &Agent) -> Vec<ToolSpec> {
        let mut tools = if agent.id == LEAD {
            roster::specs(run, agent)
        } else {
            Vec::new()
        };
        tools.push(mail::spec());
        tools
    }

    fn use_tool(&self, using: Use) -> Option<Outcome> {
        match using.call.name.as_str() {
            mail::SEND => Some(mail::send(using)),
            _ if using.agent.id == LEAD => roster::use_tool(using),
            _ => None,
        }
    }

    fn deliver(&self, run: &Run, agent: &Agent) -> Option<Event> {
        if !self.passes_on(run, agent) || is_awaited(run, agent) {
            return None;
        }
        let reply = Source {
            agent: agent.id,
            reply: agent.said.len() - 1,
        };
        if agent.id == LEAD {
            return end(Some(reply), false).pop();
        }
        let text = run.reply(reply).for_teammate();
        let (kind, text) = if agent.planning {
            (
                MailKind::Plan,
                format!("{text}\n\n{}", how_to_approve(agent)).into(),
            )
        } else {
            (MailKind::Result, text)
        };
        Some(Event::Mailed(Mail::new(
            Party::Agent(agent.id),
            LEAD,
            kind,
            text,
        )))
    }

    fn passes_on(&self, run: &Run, agent: &Agent) -> bool {
        match agent.id {
            LEAD => self.answers(run, agent),
            _ => !agent.wrote || is_awaited(run, agent) || run.turns_left(agent) == 0,
        }
    }

    fn passes_on_by_tool(&self, using: Use) -> bool {
        using.agent.id != LEAD && using.call.name == mail::SEND
    }

    fn redo(&self, _run: &Run, agent: Option<&Agent>) -> Redo {
        crew::ask_lead_to_redo(agent)
    }
}

fn workers(run: &Run) -> impl DoubleEndedIterator<Item = &Agent> {
    run.current().filter(|agent| agent.id != LEAD)
}

fn teammates<'a>(run: &'a Run, agent: &Agent) -> Teammates<'a> {
    let mut members = Teammates::of(run, agent, crew::lead_seat(run));
    members
        .0
        .retain(|(index, _)| agent.seat != Seat::Member(*index));
    members
}

/// A `task` call is waiting to return this agent's result.
fn is_awaited(run: &Run, agent: &Agent) -> bool {
    run.agents[LEAD].waits_for(Wait::Result(agent.id))
}

fn how_to_approve(planner: &Agent) -> String {
    format!(
        "({0} waits for send_message with type \"plan_approval_response\", recipient \"{0}\", \
         request_id \"{1}\" and approve true or false.)",
        planner.name,
        mail::plan_id(planner)
    )
}

fn call_to_conclude(run: &Run) -> String {
    let waiting = workers(run).filter(|agent| agent.planning && agent.is_reachable());
    let plans: String = waiting
        .map(|planner| format!("\n{}", how_to_approve(planner)))
        .collect();
    format!(
        "Nobody is working and no mail is unread. Give the user your final answer now, or start more work.{plans}"
    )
}
