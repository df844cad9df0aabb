//! `send_message`: who may write to whom, and how often.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::{teammates, workers};
use crate::{
    run::{
        Agent, AgentId, Brief, Event, Mail, MailKind, Party, Run, Seat, ToolSpec, Turn, Wait,
        plan::crew::{self, LEAD},
        tool,
        tools::{Outcome, Use},
    },
    team::{MAIN, comparable, wildcard_matches},
};

pub const SEND: &str = "send_message";

pub fn spec() -> ToolSpec {
    let types = [
        "message",
        "broadcast",
        "shutdown_request",
        "shutdown_response",
        "plan_approval_response",
    ];
    let parameters = json!({
        "type": {"type": "string", "enum": types},
        "recipient": {"type": "string", "description": "A teammate's name, or `main`"},
        "content": {"type": "string", "description": "All that the recipient needs: it sees nothing else of your work"},
        "summary": {"type": "string", "description": "The content in a few words"},
        "topic": {"type": "string", "description": "Sends a broadcast to this topic's subscribers only"},
        "kind": {"type": "string", "enum": ["handoff", "result", "help", "status"]},
        "request_id": {"type": "string", "description": "The request that this responds to"},
        "approve": {"type": "boolean"},
    });
    tool(
        SEND,
        "Writes to one teammate or to all. It never waits: any reply comes later, as mail.",
        &["type"],
        parameters,
    )
}

#[derive(Deserialize)]
struct Arguments {
    #[serde(rename = "type", default)]
    purpose: Type,
    recipient: Option<String>,
    content: Option<Arc<str>>,
    summary: Option<Arc<str>>,
    topic: Option<String>,
    kind: Option<Label>,
    request_id: Option<String>,
    approve: Option<bool>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "snake_case")]
enum Type {
    #[default]
    Message,
    Broadcast,
    ShutdownRequest,
    ShutdownResponse,
    PlanApprovalResponse,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "snake_case")]
enum Label {
    Handoff,
    Result,
    Help,
    Status,
}

#[derive(Clone, Copy)]
enum Recipient<'a> {
    Live(&'a Agent),
    /// A member that the mail starts.
    Unstarted(usize),
}

impl Arguments {
    fn text(&self) -> Option<Arc<str>> {
        [&self.content, &self.summary]
            .into_iter()
            .flatten()
            .find(|text| !text.trim().is_empty())
            .cloned()
    }
}

pub fn plan_id(planner: &Agent) -> String {
    format!("plan-{}", planner.id)
}

pub fn send(using: Use) -> Outcome {
    let arguments: Arguments = using.arguments()?;
    match arguments.purpose {
        Type::Message => write(using, &arguments, vec![resolve(using, arguments.recipient.as_deref())?]),
        Type::Broadcast => write(using, &arguments, audience(using, arguments.topic.as_deref())?),
        Type::ShutdownResponse if using.agent.id != LEAD => {
            let text = arguments.text().unwrap_or_else(|| "Shutting down.".into());
            let mail = Mail::new(Party::Agent(using.agent.id), LEAD, MailKind::ShutdownResponse, text);
            Ok(vec![Event::Mailed(mail), using.returns("Sent to main.")])
        }
        Type::ShutdownRequest if using.agent.id == LEAD => request_shutdown(using, &arguments),
        Type::PlanApprovalResponse if using.agent.id == LEAD => rule_on_plan(using, &arguments),
        _ => {
            Err("only main requests a shutdown or approves a plan, and only a member responds to a shutdown."
                .into())
        }
    }
}

fn resolve<'a>(using: Use<'a>, name: Option<&str>) -> Result<Recipient<'a>, String> {
    let Use {
        run, agent: sender, ..
    } = using;
    let name = name.unwrap_or_default();
    let wanted = comparable(name);
    let others = || {
        run.current()
            .filter(|agent| agent.id != sender.id && may_write(run, sender, agent))
    };
    let named = |agent: &&Agent| comparable(&agent.name) == wanted;
    let of_member = |agent: &&Agent| comparable(run.seat_name(agent.seat)) == wanted;
    let live = || others().filter(|agent| agent.is_reachable());
    if let Some(agent) = live().find(named).or_else(|| live().rfind(of_member)) {
        return Ok(Recipient::Live(agent));
    }
    let mut valid: Vec<&str> = live().map(|agent| agent.name.as_str()).collect();
    let unstarted = unstarted(using);
    valid.extend(
        unstarted
            .iter()
            .map(|&index| run.seat_name(Seat::Member(index))),
    );
    let member = unstarted
        .into_iter()
        .find(|&index| comparable(run.seat_name(Seat::Member(index))) == wanted);
    member.map(Recipient::Unstarted).ok_or_else(|| {
        if others().any(|agent| named(&agent) || of_member(&agent)) {
            format!(
                "it has shut down or failed, so {}",
                crew::not_among(name, &valid)
            )
        } else {
            crew::not_among(name, &valid)
        }
    })
}

fn may_write(run: &Run, sender: &Agent, recipient: &Agent) -> bool {
    recipient.id == LEAD || crew::may_reach(run, sender, recipient.seat)
}

/// The members that this sender's mail would start. During a shutdown there are none.
fn unstarted(using: Use) -> Vec<usize> {
    let run = using.run;
    let closing = run.agents[LEAD].waits_for(Wait::Shutdown);
    let members = teammates(run, using.agent).0.into_iter();
    members
        .filter(|(_, member)| !closing && run.agent_of(&member.id).is_none())
        .map(|(index, _)| index)
        .collect()
}

fn audience<'a>(using: Use<'a>, topic: Option<&str>) -> Result<Vec<Recipient<'a>>, String> {
    let Use {
        run, agent: sender, ..
    } = using;
    let listens = |seat| {
        let patterns = run
            .member(seat)
            .map_or(&[][..], |member| &member.subscribes);
        topic.is_none_or(|topic| {
            patterns
                .iter()
                .any(|pattern| wildcard_matches(&comparable(pattern), &comparable(topic)))
        })
    };
    let others = run
        .current()
        .filter(|agent| agent.id != sender.id && may_write(run, sender, agent));
    let live = others
        .filter(|agent| agent.is_reachable() && listens(agent.seat))
        .map(Recipient::Live);
    let woken = unstarted(using)
        .into_iter()
        .filter(|&index| topic.is_some() && listens(Seat::Member(index)));
    let audience: Vec<_> = live.chain(woken.map(Recipient::Unstarted)).collect();
    if audience.is_empty() {
        let topics: Vec<_> = run
            .team()
            .agents
            .iter()
            .flat_map(|member| member.subscribes.clone())
            .collect();
        return Err(format!(
            "nobody that you can reach is listening. Subscribed topics: [{}].",
            topics.join(", ")
        ));
    }
    Ok(audience)
}

fn write(using: Use, arguments: &Arguments, recipients: Vec<Recipient>) -> Outcome {
    let Use {
        run, agent: sender, ..
    } = using;
    let text = arguments.text().ok_or("a message needs `content`.")?;
    let kind = match arguments.kind {
        None => MailKind::Message,
        Some(Label::Handoff) => MailKind::Handoff,
        Some(Label::Result) => MailKind::Result,
        Some(Label::Help) => MailKind::Help,
        Some(Label::Status) => MailKind::Status,
    };
    crew::check_room(
        run,
        recipients
            .iter()
            .filter(|to| matches!(to, Recipient::Unstarted(_)))
            .count(),
    )?;

    let mut events = Vec::new();
    let mut reached = Vec::new();
    let mut refused = Vec::new();
    let mut new_ids = run.agents.len()..;
    for recipient in recipients {
        let (to, name): (AgentId, String) = match recipient {
            Recipient::Live(agent) if rounds_are_used_up(run, sender, agent) => {
                events.extend(tell_main_of_loop(run, sender, agent));
                refused.push(agent.name.clone());
                continue;
            }
            Recipient::Live(agent) => (agent.id, agent.name.clone()),
            Recipient::Unstarted(index) => {
                let member = &run.team().agents[index];
                let name = crew::free_name(run, &member.id);
                let brief = Brief {
                    task: member.task.clone(),
                    ..Brief::default()
                }
                .into();
                events.push(Event::Spawned {
                    name: name.clone(),
                    seat: Seat::Member(index),
                    by: Some(sender.id),
                    brief,
                });
                (new_ids.next().unwrap_or_default(), name)
            }
        };
        let mail = Mail::new(Party::Agent(sender.id), to, kind, text.clone());
        events.push(Event::Mailed(Mail {
            topic: arguments.topic.clone(),
            ..mail
        }));
        reached.push(name);
    }

    let sent = (!reached.is_empty()).then(|| format!("Sent to {}.", reached.join(", ")));
    let limit = run.spec.limits.rounds;
    let unsent = (!refused.is_empty()).then(|| {
        format!(
            "Refused: you have met the limit of {limit} messages to {}. main has been told and decides.",
            refused.join(", ")
        )
    });
    events.push(using.returns(sent.into_iter().chain(unsent).collect::<Vec<_>>().join(" ")));
    Ok(events)
}

fn rounds_are_used_up(run: &Run, sender: &Agent, recipient: &Agent) -> bool {
    let rounds = run
        .rounds
        .get(&(sender.id, recipient.id))
        .copied()
        .unwrap_or(0);
    sender.id != LEAD && recipient.id != LEAD && rounds >= run.spec.limits.rounds
}

/// Said once: an agent that keeps trying must not use up main's turns.
fn tell_main_of_loop(run: &Run, sender: &Agent, recipient: &Agent) -> Option<Event> {
    let text = format!(
        "{} has written to {} {} times, which is the limit, and its next message was refused. \
         Decide how the work goes on, or ask the user.",
        sender.name, recipient.name, run.spec.limits.rounds
    );
    let notice = Mail::notice(LEAD, text);
    let main = &run.agents[LEAD];
    let told =
        main.unread.contains(&notice) || main.transcript.contains(&Turn::Mail(notice.clone()));
    (!told).then_some(Event::Mailed(notice))
}

fn request_shutdown(using: Use, arguments: &Arguments) -> Outcome {
    let Recipient::Live(agent) = resolve(using, arguments.recipient.as_deref())? else {
        return Ok(vec![
            using.returns("It has not started, so there is nothing to shut down."),
        ]);
    };
    if !agent.is_busy() {
        let done = using.returns(format!("{} has shut down.", agent.name));
        return Ok(vec![
            Event::Dismissed { agent: agent.id },
            Event::Closed { agent: agent.id },
            done,
        ]);
    }
    let reason = arguments.text().unwrap_or_default();
    let text =
        format!("This is your last turn before you shut down. Report what you have. {reason}");
    let mail = Mail::new(
        Party::Agent(LEAD),
        agent.id,
        MailKind::ShutdownRequest,
        text.trim_end(),
    );
    Ok(vec![
        Event::Mailed(mail),
        using.returns(format!("{} shuts down after one last turn.", agent.name)),
    ])
}

fn rule_on_plan(using: Use, arguments: &Arguments) -> Outcome {
    let planners = || {
        workers(using.run)
            .filter(|agent| agent.planning && agent.is_reachable() && !agent.is_busy())
    };
    let recipient = arguments.recipient.as_deref().map(comparable);
    let is_meant = |agent: &&Agent| match (&recipient, &arguments.request_id) {
        (Some(name), _) if name != MAIN => *name == comparable(&agent.name),
        (_, Some(id)) => comparable(id) == plan_id(agent),
        _ => planners().count() == 1,
    };
    let planner = planners().find(is_meant).ok_or_else(|| {
        let names: Vec<_> = planners().map(|agent| agent.name.as_str()).collect();
        format!(
            "no such plan is waiting. Waiting for approval: [{}].",
            names.join(", ")
        )
    })?;
    let (kind, ruling) = if arguments.approve.ok_or("say `approve`: true or false.")? {
        (
            MailKind::PlanApproved,
            "Your plan is approved. Carry it out now.",
        )
    } else {
        (
            MailKind::PlanRejected,
            "Your plan is rejected. Reply with a new one.",
        )
    };
    let text = format!("{ruling} {}", arguments.text().unwrap_or_default());
    let mail = Mail::new(Party::Agent(LEAD), planner.id, kind, text.trim_end());
    Ok(vec![
        Event::Mailed(mail),
        using.returns(format!("Sent to {}.", planner.name)),
    ])
}
