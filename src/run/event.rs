//! All that can happen to a run. This is a stored format: a new field needs a default.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{
    AgentId, Attachment, Brief, Delay, Earlier, Failure, History, HistoryExtent, Limit, Reading,
    ReadingStep, Reply, RunModels, Seat, Source, Spec, ToolRef, Usage, Withholding,
};
use crate::identity::RequestId;

/// An event as it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: DateTime<Utc>,
    pub event: Event,
    /// The request that caused it, which is obeyed once however often it is delivered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<RequestId>,
}

/// `Called`, `ToolStarted` and `ReadingStarted` are the actions: the engine stores them, then does what they say.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Created(Arc<Spec>),
    Queued,
    Started,
    /// The session that an assistant's turn goes on with. Its texts stay in the session, from where
    /// the store fills them in.
    HistoryRead {
        extent: HistoryExtent,
        #[serde(skip)]
        history: History,
    },
    /// The same with a copy of the texts, as format 1 stored it.
    Recalled {
        summary: Option<Arc<str>>,
        messages: Vec<Earlier>,
    },
    /// A filter refused the agent's prompt. It goes on without this part of its history.
    Withheld {
        agent: AgentId,
        scope: Withholding,
    },
    /// A filter refused the agent's prompt. The run goes on without the chat's recent messages.
    TalkWithheld {
        agent: AgentId,
    },
    /// More files, which came with an answer, a note or a forward.
    Attached(Vec<Attachment>),
    /// `file` is an index into the run's attachments.
    ReadingStarted {
        file: usize,
        step: ReadingStep,
        reserved: Usage,
    },
    Read {
        file: usize,
        reading: Reading,
        usage: Usage,
    },
    /// The agent's model refused a picture. It goes on with descriptions.
    Blinded {
        agent: AgentId,
    },
    /// More of the request has arrived. It joins the goal, and what was in flight is void.
    Amended {
        words: Arc<str>,
        /// Of the calls that it cut off.
        usage: Usage,
    },
    /// The new agent's id is the number of agents before it.
    Spawned {
        name: String,
        seat: Seat,
        by: Option<AgentId>,
        brief: Arc<Brief>,
    },
    /// More work for an agent that had finished.
    Briefed {
        agent: AgentId,
        brief: Arc<Brief>,
    },
    Skipped {
        member: usize,
    },
    Blocked {
        member: usize,
    },
    /// A turn reads all the mail and notes that stand before this event.
    Called {
        agent: AgentId,
        purpose: Purpose,
        reserved: Usage,
        /// Today, in words, where the agent does not know it yet.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        date: Option<Arc<str>>,
    },
    /// The call in flight waits, or with `None` no longer does.
    Delayed {
        agent: AgentId,
        delay: Option<Delay>,
    },
    /// The agent's prompt was too long. It goes on, within this context.
    Refitted {
        agent: AgentId,
        context_tokens: u64,
    },
    Replied {
        agent: AgentId,
        reply: Arc<Reply>,
        usage: Usage,
    },
    Failed {
        agent: AgentId,
        failure: Failure,
        usage: Usage,
    },
    /// The last reply stands as a result, and the agent is idle.
    Finished {
        agent: AgentId,
        shown: bool,
    },
    ToolStarted(ToolRef),
    ToolWaits {
        tool: ToolRef,
        on: Wait,
    },
    ToolReturned {
        tool: ToolRef,
        result: Arc<str>,
    },
    FileWritten {
        agent: AgentId,
        path: String,
        content: Arc<str>,
    },
    RosterOpened {
        name: String,
    },
    RosterClosed,
    Mailed(Mail),
    /// The agent makes no call after the one in flight.
    Dismissed {
        agent: AgentId,
    },
    Closed {
        agent: AgentId,
    },
    /// The question's id is the number of questions before it.
    Asked(Question),
    Answered {
        question: usize,
        by: String,
        answer: Answer,
    },
    Steered {
        by: String,
        note: Arc<str>,
    },
    Paused(Limit),
    Continued {
        by: String,
    },
    /// The gateway went down, and what was in flight is void.
    Interrupted {
        crashed: bool,
    },
    Retried {
        by: String,
        revived: Vec<AgentId>,
        replaced: Vec<AgentId>,
    },
    /// A retry found other model settings than the run had.
    ModelsChanged(Arc<RunModels>),
    Stopped {
        by: String,
        /// Of the calls that it cut off.
        #[serde(default)]
        usage: Usage,
    },
    /// `failure` is the run's own; an agent's stands in its `Failed`.
    Ended {
        answer: Vec<Source>,
        failed: bool,
        failure: Option<Failure>,
    },
}

impl Event {
    /// What it adds to the bill.
    pub fn usage(&self) -> Usage {
        match self {
            Self::Replied { usage, .. }
            | Self::Failed { usage, .. }
            | Self::Read { usage, .. }
            | Self::Amended { usage, .. }
            | Self::Stopped { usage, .. } => *usage,
            _ => Usage::default(),
        }
    }

    /// The model call that it begins, with what that reserves.
    pub fn call_begun(&self) -> Option<(Caller, Usage)> {
        match *self {
            Self::Called {
                agent, reserved, ..
            } => Some((Caller::Agent(agent), reserved)),
            Self::ReadingStarted {
                file,
                step,
                reserved,
            } if step.is_call() => Some((Caller::Reader { file, step }, reserved)),
            _ => None,
        }
    }
}

/// Whose model call it is. Each has one in flight at most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Caller {
    Agent(AgentId),
    /// It transcribes or describes one of the run's attachments.
    Reader {
        file: usize,
        step: ReadingStep,
    },
}

/// What a model call is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Turn,
    /// Condenses this many turns at the start of the transcript.
    Summary(usize),
}

/// What a tool call waits for before it returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    Result(AgentId),
    /// Until every other agent has closed.
    Shutdown,
}

/// A message to an agent, which reads it at its next turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mail {
    pub from: Party,
    pub to: AgentId,
    pub kind: MailKind,
    pub topic: Option<String>,
    pub text: Arc<str>,
}

impl Mail {
    /// A mail with no topic.
    pub fn new(from: Party, to: AgentId, kind: MailKind, text: impl Into<Arc<str>>) -> Self {
        Self {
            from,
            to,
            kind,
            topic: None,
            text: text.into(),
        }
    }

    /// A mail from the gateway itself.
    pub fn notice(to: AgentId, text: impl Into<Arc<str>>) -> Self {
        Self::new(Party::Gateway, to, MailKind::Status, text)
    }
}

/// Who wrote a mail.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    Agent(AgentId),
    User,
    Gateway,
}

/// What a mail is for. Its recipient is told the word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MailKind {
    Message,
    Handoff,
    Result,
    Help,
    Status,
    ShutdownRequest,
    ShutdownResponse,
    Plan,
    PlanApproved,
    PlanRejected,
}

/// What an agent waits for a person to decide.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub agent: AgentId,
    pub about: About,
    /// The question, or what exactly the tool would do.
    pub text: Arc<str>,
    pub options: Vec<String>,
}

impl Question {
    /// It wants a yes or a no, not an answer in words.
    pub fn is_approval(&self) -> bool {
        !matches!(self.about, About::Choice(_))
    }

    /// It is a tool call that only an owner or an approver may approve.
    pub fn is_for_approvers(&self) -> bool {
        matches!(
            self.about,
            About::Tool {
                for_requester: false,
                ..
            }
        )
    }

    /// Asks whether the tool called `name` may do what `text` says.
    pub fn on_tool(
        tool: ToolRef,
        name: impl Into<String>,
        text: impl Into<Arc<str>>,
        for_requester: bool,
    ) -> Self {
        let about = About::Tool {
            tool,
            name: name.into(),
            for_requester,
        };
        Self {
            agent: tool.agent,
            about,
            text: text.into(),
            options: Vec::new(),
        }
    }
}

/// What a question's answer decides.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum About {
    /// Whether the agent's last reply may stand.
    Result,
    /// Whether a tool may run.
    Tool {
        tool: ToolRef,
        name: String,
        /// The requester confirms what they have asked for, and no approver is needed.
        #[serde(default)]
        for_requester: bool,
    },
    /// The agent's own question, through `ask_user`.
    Choice(ToolRef),
}

/// A person's decision, with their comment or their words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub approved: bool,
    pub text: Arc<str>,
}
