//! Conversations with the assistant, and which of them a chat is in.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{error::Result, receipts::Receipt};
use crate::{
    identity::{ConversationId, SessionId},
    run::{NewSummary, RunId, Source, Withheld, excerpt},
    team::ModelChoice,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    /// When empty, its first message names it.
    pub name: String,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub summary: Option<Arc<str>>,
    pub summary_updated_at: Option<DateTime<Utc>>,
    /// The last message that `summary` stands for.
    pub summarised_through: u64,
    /// The last message that stays out of the history, because it was asked for before a clearing.
    #[serde(default)]
    pub cleared_through: u64,
    /// When its chat last switched to it. Nothing said there before is recent talk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entered_at: Option<DateTime<Utc>>,
    pub model: Option<ModelChoice>,
    pub persona: Option<Map<String, Value>>,
}

impl Session {
    /// In characters, of a name that is given in a chat or the console.
    pub const LONGEST_NAME: usize = 60;
    /// Of one that is taken from its first message.
    pub const LONGEST_MADE_UP_NAME: usize = 40;

    pub(super) fn new(name: String) -> Self {
        let now = Utc::now();
        Self {
            id: SessionId::random(),
            name,
            created_at: now,
            updated_at: now,
            ..Self::default()
        }
    }

    /// Drops the summary, and hides the messages of all runs up to `latest_run`. A turn that is
    /// still being answered is stored later, and must stay out of the history too.
    pub(super) fn clear(&mut self, latest_run: RunId) {
        let (_, latest_message) = Exchange::message_ids(latest_run);
        self.summary = None;
        self.summary_updated_at = None;
        self.summarised_through = latest_message;
        self.cleared_through = latest_message;
    }

    /// Whether the run was asked for before the session's last clearing.
    pub fn has_cleared(&self, run: RunId) -> bool {
        let (question, _) = Exchange::message_ids(run);
        question <= self.cleared_through
    }

    /// Whether a message that arrives with this id would be taken for summarised, though it is not.
    pub(super) fn has_passed(&self, message: u64) -> bool {
        self.summary_updated_at.is_some()
            && self.cleared_through < message
            && message <= self.summarised_through
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionMessage {
    pub id: u64,
    pub by_user: bool,
    /// With `answer_of`, what is stored here is the note to show once that run has expired.
    pub text: Arc<str>,
    pub created_at: DateTime<Utc>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer_of: Option<TeamAnswer>,
    /// A content filter objected, so no model is sent it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
}

/// Where a team's answer stands in its run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TeamAnswer {
    pub run: RunId,
    pub sources: Vec<Source>,
}

/// What a run adds to its session.
///
/// Its summary is taken only if the session holds just the messages that it was made of. Its
/// messages have the ids of [`Exchange::message_ids`], unless the session's summary has passed
/// those: then they take the ids of a new run's number, and so come last.
#[derive(Debug, Clone, PartialEq)]
pub struct Exchange {
    pub session: SessionId,
    pub run: RunId,
    pub asked: Option<Arc<str>>,
    pub answer: Option<Arc<str>>,
    /// See [`SessionMessage::text`].
    pub answer_of: Option<TeamAnswer>,
    pub summary: Option<NewSummary>,
    /// What later turns are not to be sent.
    pub withheld: Withheld,
}

impl Exchange {
    /// One that adds nothing.
    pub fn empty(session: SessionId, run: RunId) -> Self {
        Self {
            session,
            run,
            asked: None,
            answer: None,
            answer_of: None,
            summary: None,
            withheld: Withheld::default(),
        }
    }

    /// The ids of the question and the answer. They follow from the run, so they are known before it ends.
    pub fn message_ids(run: RunId) -> (u64, u64) {
        (run.0 * 2, run.0 * 2 + 1)
    }

    /// Names a session that has no name, and gives it the new summary.
    pub(super) fn apply_to(&self, session: &mut Session) {
        if session.name.is_empty()
            && let Some(asked) = &self.asked
        {
            session.name = excerpt(asked, Session::LONGEST_MADE_UP_NAME);
        }
        if self.withheld.summary {
            session.summary = None;
        }
        if let Some(summary) = &self.summary {
            session.summary = Some(summary.text.clone());
            session.summarised_through = summary.through;
            session.summary_updated_at = Some(session.updated_at);
        }
    }

    /// The question and the answer, where there is one.
    pub(super) fn into_messages(self, created_at: DateTime<Utc>) -> Vec<SessionMessage> {
        let (question_id, answer_id) = Self::message_ids(self.run);
        let question = self.asked.map(|text| SessionMessage {
            id: question_id,
            by_user: true,
            text,
            created_at,
            answer_of: None,
            withheld: false,
        });
        let answer = self.answer.map(|text| SessionMessage {
            id: answer_id,
            by_user: false,
            text,
            created_at,
            answer_of: self.answer_of,
            withheld: false,
        });
        question.into_iter().chain(answer).collect()
    }
}

/// The sessions of one chat and topic, the oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ChatSessions {
    pub all: Vec<SessionId>,
    pub current: Option<SessionId>,
}

pub type SessionChange = Box<dyn for<'a> FnOnce(&'a mut Session) + Send>;

/// A conversation has a list of sessions, and is in one of them.
#[async_trait]
pub trait SessionStore {
    /// With `conversation`, the session becomes that conversation's current one.
    async fn create_session(
        &self,
        name: String,
        conversation: Option<ConversationId>,
        receipt: Option<Receipt>,
    ) -> Result<Session>;

    /// The conversation's current session. If it has none that can be read, one is created.
    async fn session_at(&self, conversation: &ConversationId) -> Result<Session>;

    /// It may name sessions that have been deleted.
    async fn chat_sessions(&self, conversation: &ConversationId) -> Result<ChatSessions>;

    /// Makes the session the conversation's current one.
    async fn switch_session(
        &self,
        conversation: &ConversationId,
        id: SessionId,
        receipt: Option<Receipt>,
    ) -> Result<()>;

    /// `None` if there is no such session.
    async fn session(&self, id: &SessionId) -> Result<Option<Session>>;

    /// The latest updated first.
    async fn sessions(&self, offset: usize, limit: usize) -> Result<Vec<Session>>;

    /// Sets `updated_at` and makes the change in one step. `None` if there is no such session.
    async fn change_session(
        &self,
        id: &SessionId,
        change: SessionChange,
        receipt: Option<Receipt>,
    ) -> Result<Option<Session>>;

    /// Removes it with its messages and its transcript. Whether there was such a session.
    async fn delete_session(&self, id: &SessionId) -> Result<bool>;

    /// The newest `limit` messages after skipping `offset` from the end, the oldest first.
    async fn messages(
        &self,
        session: &SessionId,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionMessage>>;

    /// The messages with ids above `after` and up to `through`, the oldest first.
    async fn messages_between(
        &self,
        session: &SessionId,
        after: u64,
        through: u64,
    ) -> Result<Vec<SessionMessage>>;

    /// Removes its messages, their summary and its transcript. Whether there was such a session.
    async fn clear_session(&self, id: &SessionId, receipt: Option<Receipt>) -> Result<bool>;

    /// Whether there was such a message.
    async fn delete_message(&self, session: &SessionId, id: u64) -> Result<bool>;
}
