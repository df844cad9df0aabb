//! What a person can tell a run.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Agent, AgentId, Answer, CurrentSettings, Event, Phase, Question, Run, plan};
use crate::team::{comparable, role_in_chinese};

/// No member's name or role is longer.
const LONGEST_NAME_CHARS: usize = 200;

/// A person's word to a run, from any channel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Stop,
    Continue,
    /// Goes on from what failed, or redoes the member and what follows it.
    Retry {
        member: Option<String>,
    },
    /// Redoes the member and what follows it, with a note for every later call.
    Redo {
        member: String,
        note: String,
    },
    /// Adds to the goal, and begins the first step again.
    Amend {
        words: String,
    },
    Steer {
        note: String,
    },
    /// Without an id, answers the oldest open question.
    Answer {
        question: Option<usize>,
        response: Response,
    },
}

/// What a person says to an open question.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Response {
    Approve,
    Deny {
        comment: String,
    },
    Text(String),
    /// An index into the question's options.
    Choose(usize),
}

impl Response {
    /// Whether it would turn down a request for approval.
    pub fn is_denial(&self) -> bool {
        match self {
            Self::Deny { .. } => true,
            Self::Text(text) => !is_plain_yes(text),
            Self::Approve | Self::Choose(_) => false,
        }
    }
}

/// Why an order does not fit the run as it stands. A refused order changes nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("the run has ended")]
    Ended,
    #[error("the run has not ended; stop it first")]
    NotEnded,
    #[error("the run is not paused")]
    NotPaused,
    #[error("nothing failed; name the member to redo")]
    NothingFailed,
    #[error("no such member has worked in this run; these have: {}", .0.join(", "))]
    NoSuchMember(Vec<String>),
    #[error("no such question is open")]
    NoQuestion,
    #[error("the question has been answered")]
    AlreadyAnswered,
}

/// The events that carry out the order of the person named `by`.
pub fn obey(
    run: &Run,
    by: &str,
    order: Order,
    settings: &dyn CurrentSettings,
) -> Result<Vec<Event>, Refusal> {
    let by = by.to_owned();
    let event = match order {
        Order::Retry { member } => return retry(run, by, member.as_deref()),
        Order::Redo { member, note } => return redo(run, by, &member, &note),
        Order::Amend { words } => return amend(run, by, &words, settings),
        Order::Answer { question, response } => answer(run, by, question, response)?,
        _ if run.has_ended() => return Err(Refusal::Ended),
        Order::Stop => Event::Stopped {
            by,
            usage: run.prompts_in_flight(settings),
        },
        Order::Steer { note } => Event::Steered {
            by,
            note: note.into(),
        },
        Order::Continue if matches!(run.phase, Phase::Paused(_)) => Event::Continued { by },
        Order::Continue => return Err(Refusal::NotPaused),
    };
    Ok(vec![event])
}

fn retry(run: &Run, by: String, member: Option<&str>) -> Result<Vec<Event>, Refusal> {
    if !run.has_ended() {
        return Err(Refusal::NotEnded);
    }
    let named = member.map(|name| agent_named(run, name)).transpose()?;
    let plan::Redo { replaced, then } = run.plan().redo(run, named);
    let revived = to_revive(run, &replaced);
    if run.phase == Phase::Done && member.is_none() && revived.is_empty() {
        return Err(Refusal::NothingFailed);
    }
    let mut events = vec![Event::Retried {
        by,
        revived,
        replaced,
    }];
    events.extend(then);
    Ok(events)
}

fn redo(run: &Run, by: String, member: &str, note: &str) -> Result<Vec<Event>, Refusal> {
    let mut events = retry(run, by.clone(), Some(member))?;
    events.push(Event::Steered {
        by,
        note: note.into(),
    });
    Ok(events)
}

/// A call that is cut off reads the whole goal when it is made again. What has been said without it is redone.
fn amend(
    run: &Run,
    by: String,
    words: &str,
    settings: &dyn CurrentSettings,
) -> Result<Vec<Event>, Refusal> {
    if run.phase == Phase::Stopped {
        return Err(Refusal::Ended);
    }
    let mut events = vec![Event::Amended {
        words: words.into(),
        usage: run.prompts_in_flight(settings),
    }];
    let outdated: Vec<_> = run
        .current()
        .filter(|agent| agent.by.is_none())
        .filter(|agent| !agent.said.is_empty() || agent.failure().is_some())
        .collect();
    if outdated.is_empty() && !run.has_ended() {
        return Ok(events);
    }
    let mut replaced = BTreeSet::new();
    let mut then = None;
    for agent in outdated {
        let redo = run.plan().redo(run, Some(agent));
        replaced.extend(redo.replaced);
        then = then.or(redo.then);
    }
    let replaced = Vec::from_iter(replaced);
    events.push(Event::Retried {
        by,
        revived: to_revive(run, &replaced),
        replaced,
    });
    events.extend(then);
    Ok(events)
}

/// A failed worker that is closed was reported to its lead, who has gone on without it.
fn to_revive(run: &Run, replaced: &[AgentId]) -> Vec<AgentId> {
    let failed = run
        .current()
        .filter(|agent| agent.failure().is_some() && !agent.closed);
    failed
        .map(|agent| agent.id)
        .filter(|id| !replaced.contains(id))
        .collect()
}

/// The latest agent with this name, else of the member with this id, else with this role.
fn agent_named<'a>(run: &'a Run, name: &str) -> Result<&'a Agent, Refusal> {
    let wanted = comparable(name);
    let has_name = |agent: &&Agent| comparable(&agent.name) == wanted;
    let has_id = |agent: &&Agent| comparable(run.seat_name(agent.seat)) == wanted;
    let has_role = |agent: &&Agent| {
        run.member(agent.seat).is_some_and(|member| {
            comparable(&member.role) == wanted || role_in_chinese(&member.role) == Some(&wanted)
        })
    };
    let found = run
        .current()
        .rfind(has_name)
        .or_else(|| run.current().rfind(has_id))
        .or_else(|| run.current().rfind(has_role));
    found.ok_or_else(|| {
        let names = run.current().map(|agent| agent.name.clone());
        Refusal::NoSuchMember(names.collect())
    })
}

impl Order {
    /// Whether it makes a run that has ended go on.
    pub fn is_retry(&self) -> bool {
        matches!(self, Self::Retry { .. } | Self::Redo { .. })
    }
}

impl Run {
    /// The retry that `MEMBER NOTE` means. A role may have spaces, so the longest name that fits is taken.
    pub fn retry_meant(&self, words: &str) -> Order {
        let is_gap = |c: char| c.is_whitespace() || ":：,，".contains(c);
        let opening = &words[..words.floor_char_boundary(LONGEST_NAME_CHARS)];
        let ends = opening.rmatch_indices(is_gap).map(|(end, _)| end);
        for end in [words.len()].into_iter().chain(ends) {
            let (member, note) = words.split_at(end);
            if agent_named(self, member).is_err() {
                continue;
            }
            let member = member.to_owned();
            return match note.trim_start_matches(is_gap) {
                "" => Order::Retry {
                    member: Some(member),
                },
                note => Order::Redo {
                    member,
                    note: note.into(),
                },
            };
        }
        Order::Retry {
            member: Some(words.into()),
        }
    }

    /// The open questions that a response may be meant for, the oldest first. There is at least one.
    pub fn questions_meant(
        &self,
        named: Option<usize>,
        response: &Response,
    ) -> Result<Vec<usize>, Refusal> {
        let named_question = named.and_then(|id| self.questions.get(id));
        if named_question.is_some_and(|(_, answer)| answer.is_some()) {
            return Err(Refusal::AlreadyAnswered);
        }
        let is_ruling = matches!(response, Response::Approve | Response::Deny { .. });
        let (fitting, others): (Vec<_>, Vec<_>) = self
            .open_questions()
            .filter(|(id, _)| named.is_none_or(|named| named == *id))
            .partition(|(_, question)| question.is_approval() == is_ruling);
        let meant = if fitting.is_empty() { others } else { fitting };
        if !meant.is_empty() {
            Ok(meant.into_iter().map(|(id, _)| id).collect())
        } else if self.has_ended() {
            Err(Refusal::Ended)
        } else {
            Err(Refusal::NoQuestion)
        }
    }
}

fn answer(run: &Run, by: String, id: Option<usize>, response: Response) -> Result<Event, Refusal> {
    let question = run.questions_meant(id, &response)?[0];
    Ok(Event::Answered {
        question,
        by,
        answer: interpret(&run.questions[question].0, response)?,
    })
}

fn interpret(question: &Question, response: Response) -> Result<Answer, Refusal> {
    let (approved, text) = match response {
        Response::Choose(index) => (
            true,
            question
                .options
                .get(index)
                .ok_or(Refusal::NoQuestion)?
                .clone(),
        ),
        Response::Approve if question.is_approval() => (true, String::new()),
        Response::Approve => (true, "Yes.".into()),
        Response::Deny { comment } if question.is_approval() => (false, comment),
        Response::Deny { comment } => (false, format!("No. {comment}").trim_end().into()),
        // Anything but a plain yes is a comment: nothing runs on a guess.
        Response::Text(text) if question.is_approval() => (is_plain_yes(&text), text),
        Response::Text(text) => (true, numbered_option(question, &text).unwrap_or(text)),
    };
    Ok(Answer {
        approved,
        text: text.into(),
    })
}

/// The option of which `text` is the number, counted from 1. An option that reads so itself goes first.
fn numbered_option(question: &Question, text: &str) -> Option<String> {
    let typed = comparable(text);
    let typed = typed.trim_end_matches(['.', '。']);
    if question.options.iter().any(|option| option == typed) {
        return None;
    }
    let index = typed.parse::<usize>().ok()?.checked_sub(1)?;
    question.options.get(index).cloned()
}

fn is_plain_yes(text: &str) -> bool {
    const YES: &[&str] = &[
        "yes", "y", "ok", "okay", "approve", "approved", "confirm", "lgtm", "👍", "同意", "批准",
        "通过", "确认", "可以", "好", "好的", "是",
    ];
    YES.contains(&comparable(text).trim_end_matches(['.', '!', '。']))
}
