//! One live instance of a member: a transcript, a mailbox and something that it waits for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Delay, Failure, Mail, MailKind, Purpose, Reply, Usage, Wait};
use crate::team::comparable;

/// An index into its run's agents.
pub type AgentId = usize;

/// The role that an agent fills: a member, or one of the built-in roles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seat {
    Member(usize),
    Lead,
    Synthesis,
    General,
}

/// The work that an agent is given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    pub task: String,
    /// Outputs are named, not copied, so a long pipeline stores each once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Source>,
    /// What travelled with a hand-off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// Its first reply is a plan, and it waits for that to be approved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plan_first: bool,
    /// Its result goes to the user in place of its lead's reply.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_answer: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<u32>,
}

/// One reply of one agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub agent: AgentId,
    pub reply: usize,
}

/// One tool call of one reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolRef {
    pub agent: AgentId,
    pub reply: usize,
    pub call: usize,
}

/// A message from before this run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    pub id: u64,
    pub by_user: bool,
    /// Empty for one that is left out.
    pub text: Arc<str>,
}

/// One entry of an agent's transcript.
#[derive(Debug, Clone, PartialEq)]
pub enum Turn {
    Earlier(Earlier),
    Goal,
    Brief(Arc<Brief>),
    Note(Arc<str>),
    Mail(Mail),
    /// The day has changed since the agent began.
    NewDay(Arc<str>),
    /// An index into [`Agent::said`].
    Reply(usize),
}

impl Turn {
    /// What the agent was asked stays word for word when the turns around it are summarised.
    pub fn is_pinned(&self) -> bool {
        matches!(
            self,
            Self::Goal | Self::Brief(_) | Self::Note(_) | Self::NewDay(_)
        )
    }
}

/// A reply, and what became of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Said {
    pub reply: Arc<Reply>,
    /// One for each of the reply's calls.
    pub tools: Vec<ToolState>,
    /// The number of the event that brought it.
    pub event: usize,
    /// The questions that it led to.
    pub questions: Vec<usize>,
    pub is_result: bool,
    /// Whoever watches the run gets to read it.
    pub shown: bool,
}

/// How far one tool call has come. `interrupted`: a restart cut off an earlier try.
#[derive(Debug, Clone, PartialEq)]
pub enum ToolState {
    Due { approved: bool, interrupted: bool },
    Running { approved: bool, interrupted: bool },
    AwaitsAnswer,
    Waiting(Wait),
    Done(Arc<str>),
}

/// What an agent is doing.
#[derive(Debug, Clone, PartialEq)]
pub enum State {
    Working,
    /// It gave a plain reply, which does not yet stand as a result.
    Replied {
        approved: bool,
    },
    UnderReview,
    Idle,
    Failed(Failure),
    Skipped,
    Blocked,
}

/// A model call in flight.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Call {
    pub purpose: Purpose,
    pub reserved: Usage,
}

/// One member at work in one run.
#[derive(Debug, Clone, PartialEq)]
pub struct Agent {
    pub id: AgentId,
    /// Unique among the run's current agents.
    pub name: String,
    /// The name in the form in which names are compared.
    pub comparable_name: Arc<str>,
    pub seat: Seat,
    pub by: Option<AgentId>,
    pub brief: Arc<Brief>,
    pub state: State,
    pub summary: Option<Arc<str>>,
    pub transcript: Vec<Turn>,
    pub said: Vec<Said>,
    pub unread: Vec<Mail>,
    pub notes_read: usize,
    /// How much mail the whole run had seen when its last call began.
    pub mail_seen: usize,
    pub call: Option<Call>,
    /// What its call in flight waits for.
    pub delay: Option<Delay>,
    /// The date of its first call. It never changes, so that the prompt's opening stays cached.
    pub first_date: Option<Arc<str>>,
    /// The context that a refusal has shown its model to have.
    pub context_tokens: Option<u64>,
    /// A filter has refused its prompt, and it has gone on without the chat's recent messages.
    pub has_lost_the_talk: bool,
    /// Its model has refused a picture.
    pub is_blind: bool,
    /// How often its prompt was too long since its last turn.
    pub refits: u32,
    /// Replies that count against `max_turns`.
    pub turns: u32,
    /// It has sent mail since it woke.
    pub wrote: bool,
    pub planning: bool,
    /// It closes once it has given this many replies.
    pub last_reply: Option<usize>,
    pub closed: bool,
    /// A retry put another agent in its place.
    pub replaced: bool,
}

impl Agent {
    pub(super) fn new(
        id: AgentId,
        name: String,
        seat: Seat,
        by: Option<AgentId>,
        brief: Arc<Brief>,
    ) -> Self {
        Self {
            id,
            comparable_name: comparable(&name).into(),
            name,
            seat,
            by,
            state: State::Working,
            summary: None,
            transcript: vec![Turn::Goal, Turn::Brief(brief.clone())],
            said: Vec::new(),
            unread: Vec::new(),
            notes_read: 0,
            mail_seen: 0,
            call: None,
            delay: None,
            first_date: None,
            context_tokens: None,
            has_lost_the_talk: false,
            is_blind: false,
            refits: 0,
            turns: 0,
            wrote: false,
            planning: brief.plan_first,
            last_reply: None,
            closed: false,
            replaced: false,
            brief,
        }
    }

    /// Its replies that stand as results, oldest first.
    pub fn results(&self) -> impl DoubleEndedIterator<Item = Source> {
        let results = self
            .said
            .iter()
            .enumerate()
            .filter(|(_, said)| said.is_result);
        results.map(|(reply, _)| Source {
            agent: self.id,
            reply,
        })
    }

    /// Its latest result.
    pub fn result(&self) -> Option<Source> {
        self.results().next_back()
    }

    /// Why it failed, unless a retry has revived it.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.state {
            State::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// The tool calls of its last reply that have no result yet.
    pub fn open_tools(&self) -> impl Iterator<Item = (ToolRef, &ToolState)> {
        let states = self
            .said
            .last()
            .into_iter()
            .flat_map(|said| said.tools.iter().enumerate());
        states
            .filter(|(_, state)| !matches!(state, ToolState::Done(_)))
            .map(|(call, state)| {
                (
                    ToolRef {
                        agent: self.id,
                        reply: self.said.len() - 1,
                        call,
                    },
                    state,
                )
            })
    }

    /// Whether one of its open tool calls waits for this.
    pub fn waits_for(&self, wait: Wait) -> bool {
        self.open_tools()
            .any(|(_, state)| *state == ToolState::Waiting(wait))
    }

    /// It is at work, or about to be.
    pub fn is_busy(&self) -> bool {
        match self.state {
            _ if self.closed || self.replaced => false,
            State::Working | State::Replied { .. } | State::UnderReview => true,
            State::Idle => self.unread.iter().any(|mail| self.wakes_on(mail)),
            State::Failed(_) | State::Skipped | State::Blocked => false,
        }
    }

    /// Its next step is a model call, which may be in flight.
    pub fn is_thinking(&self) -> bool {
        self.is_busy()
            && matches!(self.state, State::Working | State::Idle)
            && self.open_tools().next().is_none()
    }

    /// Mail sent now would be read.
    pub fn is_reachable(&self) -> bool {
        !self.closed && !self.replaced && self.last_reply.is_none() && self.failure().is_none()
    }

    /// A model call or a tool of its own has begun and not ended.
    pub fn in_flight(&self) -> bool {
        self.call.is_some()
            || self
                .open_tools()
                .any(|(_, state)| matches!(state, ToolState::Running { .. }))
    }

    /// The date that it was last told.
    pub fn date(&self) -> Option<&str> {
        let latest = self.transcript.iter().rev().find_map(|turn| match turn {
            Turn::NewDay(date) => Some(&**date),
            _ => None,
        });
        latest.or(self.first_date.as_deref())
    }

    fn wakes_on(&self, mail: &Mail) -> bool {
        !self.planning
            || matches!(
                mail.kind,
                MailKind::PlanRejected | MailKind::ShutdownRequest
            )
    }
}
