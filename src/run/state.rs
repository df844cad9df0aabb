//! A run as its events leave it, and what can be read off that.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Address, Agent, AgentId, Answer, Attachment, Caller, Failure, History, Kind, Limit, Question,
    Reply, RunId, Seat, Source, Spec, Spent, ToolCall, ToolRef, ToolState, UnreadFile, Usage,
    Withheld,
};
use crate::{
    identity::RequestId,
    team::{MAIN, Member, Show, Team},
};

const DEFAULT_MAX_TURNS: u32 = 25;

/// The fold of one run's events. Only [`Run::apply`] changes it.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub spec: Arc<Spec>,
    pub phase: Phase,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    /// How many events have been folded.
    pub events: usize,
    pub agents: Vec<Agent>,
    /// The files that came with the request or after it, as far as they have been read.
    pub attachments: Vec<Attachment>,
    pub questions: Vec<(Question, Option<Answer>)>,
    pub notes: Vec<Arc<str>>,
    pub files: BTreeMap<String, Arc<str>>,
    pub answer: Vec<Source>,
    pub failure: Option<Failure>,
    /// Every time that it paused or ended, in order.
    pub halts: Vec<Halt>,
    pub spent: Spent,
    /// What was spent when the limits were last granted.
    pub(super) granted_at: Spent,
    /// When a person last granted the limits again.
    pub continued_at: Option<DateTime<Utc>>,
    /// What an assistant's turn has read of its session.
    pub(super) history: Option<History>,
    pub(super) withheld: Withheld,
    pub(super) is_talk_withheld: bool,
    /// The last earlier message that a summary has taken in.
    pub(super) summarised_through: Option<u64>,
    /// The latest agent of each member, by the member's id.
    pub(super) seated: BTreeMap<String, AgentId>,
    pub(super) roster: Option<String>,
    pub(super) mail_sent: usize,
    /// How often one agent has written to another.
    pub(super) rounds: BTreeMap<(AgentId, AgentId), u32>,
    /// Crashes since the last finished call.
    pub(super) crashes: u32,
    pub(super) obeyed: BTreeSet<RequestId>,
    /// The providers that have replied to it.
    pub providers_heard: BTreeSet<String>,
}

/// Where the events have left a run. People see the finer [`Status`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Queued,
    Running,
    Paused(Limit),
    Done,
    Failed,
    Stopped,
}

/// How things stood at a pause or an end. A chat goes on showing it after the run has moved on.
#[derive(Debug, Clone, PartialEq)]
pub struct Halt {
    pub phase: Phase,
    /// The number of the event that brought it.
    pub event: usize,
    /// It is a pause at the budget that a turn shares with its teams.
    pub is_at_shared_limit: bool,
    pub failed: Vec<(Option<AgentId>, Failure)>,
    /// The attachments that held it up.
    pub unread: Vec<UnreadFile>,
    /// The files that are new or changed since the halt before.
    pub files: Vec<(String, Arc<str>)>,
}

/// A run's state as people and programs read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Waiting,
    Paused,
    Done,
    Failed,
    Stopped,
}

impl Status {
    /// Only a retry makes it go on.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Stopped)
    }

    /// It goes on by itself, with no person's help.
    pub fn is_moving(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

impl Run {
    /// The team as it was when the run began.
    pub fn team(&self) -> &Team {
        &self.spec.team
    }

    /// `Waiting` only once nothing is left to do without the person.
    pub fn status(&self) -> Status {
        match self.phase {
            Phase::Queued => Status::Queued,
            Phase::Running if !self.in_flight() && self.open_questions().next().is_some() => {
                Status::Waiting
            }
            Phase::Running => Status::Running,
            Phase::Paused(_) => Status::Paused,
            Phase::Done => Status::Done,
            Phase::Failed => Status::Failed,
            Phase::Stopped => Status::Stopped,
        }
    }

    /// Only a retry makes it go on.
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Done | Phase::Failed | Phase::Stopped)
    }

    /// It goes on by itself when the cap lifts.
    pub fn is_paused_at_a_cap(&self) -> bool {
        matches!(self.phase, Phase::Paused(limit) if limit.is_cap())
    }

    /// Some model call, tool or step of reading has begun and not ended.
    pub fn in_flight(&self) -> bool {
        self.agents.iter().any(Agent::in_flight) || self.is_reading()
    }

    /// The model calls that have begun and not ended, each with what it has reserved.
    pub fn calls_in_flight(&self) -> impl Iterator<Item = (Caller, Usage)> {
        let agents = self.agents.iter();
        let of_agents =
            agents.filter_map(|agent| Some((Caller::Agent(agent.id), agent.call?.reserved)));
        let files = self.attachments.iter().enumerate();
        let of_readers = files.filter_map(|(file, attachment)| {
            let (step, reserved) = attachment.in_flight?;
            step.is_call()
                .then_some((Caller::Reader { file, step }, reserved))
        });
        of_agents.chain(of_readers)
    }

    /// Whether one of its events was caused by this request.
    pub fn has_obeyed(&self, request: &RequestId) -> bool {
        self.obeyed.contains(request)
    }

    /// The agents that no retry has replaced.
    pub fn current(&self) -> impl DoubleEndedIterator<Item = &Agent> + Clone {
        self.agents.iter().filter(|agent| !agent.replaced)
    }

    /// The latest agent of the member with this id, unless a retry has replaced it.
    pub fn agent_of(&self, member: &str) -> Option<&Agent> {
        self.seated
            .get(member)
            .map(|&id| &self.agents[id])
            .filter(|agent| !agent.replaced)
    }

    /// `None` for a built-in role.
    pub fn member(&self, seat: Seat) -> Option<&Member> {
        match seat {
            Seat::Member(index) => self.team().agents.get(index),
            _ => None,
        }
    }

    /// The member's id, or the name of a built-in role.
    pub fn seat_name(&self, seat: Seat) -> &str {
        match seat {
            Seat::Member(index) => &self.team().agents[index].id,
            Seat::Lead => MAIN,
            Seat::Synthesis => "synthesis",
            Seat::General => "general",
        }
    }

    /// The agent's name with its role, where that says more.
    pub fn label(&self, agent: &Agent) -> String {
        self.seat_label(agent.seat, &agent.name)
    }

    /// [`Run::label`] for a seat that may have no agent yet.
    pub fn seat_label(&self, seat: Seat, name: &str) -> String {
        match self.member(seat).map(|member| member.role.trim()) {
            Some(role) if role.eq_ignore_ascii_case(name) => role.into(),
            Some(role) if !role.is_empty() => format!("{role} ({name})"),
            _ => name.into(),
        }
    }

    /// `source` must come from this run.
    pub fn reply(&self, source: Source) -> &Reply {
        &self.agents[source.agent].said[source.reply].reply
    }

    /// `tool` must come from this run.
    pub fn tool_call(&self, tool: ToolRef) -> &ToolCall {
        &self.agents[tool.agent].said[tool.reply].reply.calls[tool.call]
    }

    /// `tool` must come from this run.
    pub fn tool_state(&self, tool: ToolRef) -> &ToolState {
        &self.agents[tool.agent].said[tool.reply].tools[tool.call]
    }

    /// The questions that can still be answered, oldest first, with their ids.
    pub fn open_questions(&self) -> impl Iterator<Item = (usize, &Question)> {
        let unanswered = self
            .questions
            .iter()
            .enumerate()
            .filter(|(_, (_, answer))| answer.is_none());
        unanswered
            .map(|(id, (question, _))| (id, question))
            .filter(|(_, question)| !self.has_ended() && !self.agents[question.agent].replaced)
    }

    /// The owners' private chats that show its requests for approval. None until it has made one.
    pub fn owners_asked(&self) -> &[Address] {
        let mut questions = self.questions.iter();
        match &self.spec.terms.owners_copy {
            Some(copy) if questions.any(|(question, _)| question.is_for_approvers()) => &copy.chats,
            _ => &[],
        }
    }

    pub(super) fn turns_left(&self, agent: &Agent) -> u32 {
        let allowed = self
            .member(agent.seat)
            .and_then(|member| member.max_turns)
            .unwrap_or(DEFAULT_MAX_TURNS);
        // A lead may ask for fewer turns than the operator allowed, never for more.
        agent
            .brief
            .max_turns
            .map_or(allowed, |asked| asked.min(allowed))
            .saturating_sub(agent.turns)
    }

    /// A person approves this agent's results.
    pub fn is_reviewed(&self, agent: &Agent) -> bool {
        self.member(agent.seat)
            .is_some_and(|member| member.approval)
    }

    /// Whoever watches the run reads this agent's next result.
    pub fn shows(&self, agent: &Agent) -> bool {
        self.team().shows() == Show::Steps || self.answers(agent)
    }

    /// This agent's next result is the answer, or a part of it.
    pub fn answers(&self, agent: &Agent) -> bool {
        let named = &self.team().answer;
        if named.is_empty() {
            return self.plan().answers(self, agent);
        }
        self.member(agent.seat)
            .is_some_and(|member| named.contains(&member.id))
    }

    /// The time spent at work, which leaves out queues, people and outages.
    pub fn worked(&self, now: DateTime<Utc>) -> Duration {
        let since = (now - self.updated_at).to_std().unwrap_or_default();
        let is_at_work = |agent: &Agent| match self.spec.kind {
            _ if agent.delay.is_some() => false,
            // The team that an assistant waits for counts its own minutes.
            Kind::Assistant => agent.call.is_some(),
            Kind::Team | Kind::FollowUp => agent.in_flight(),
        };
        let at_work = self.agents.iter().any(is_at_work) || self.is_reading();
        self.spent.time + if at_work { since } else { Duration::ZERO }
    }
}
