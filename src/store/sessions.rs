//! Conversations with the assistant, and which of them a chat is in.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{error::Result, receipts::Receipt};
use crate::{
    run::{RunId, excerpt},
    team::ModelChoice,
};

const NAME_CHARS: usize = 40;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// When empty, its first message names it.
    pub name: String,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub summary: Option<Arc<str>>,
    pub summary_updated_at: Option<DateTime<Utc>>,
    /// The last message that `summary` stands for.
    pub summarised_through: u64,
    pub model: Option<ModelChoice>,
    pub persona: Option<Map<String, Value>>,
}

impl Session {
    pub(super) fn new(name: String) -> Self {
        let now = Utc::now();
        Self {
            id: uuid::Uuid::new_v4().to_string(),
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
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionMessage {
    pub id: u64,
    pub by_user: bool,
    pub text: Arc<str>,
    pub created_at: DateTime<Utc>,
}

/// What a run adds to its session.
#[derive(Debug, Clone, PartialEq)]
pub struct Exchange {
    pub session: String,
    pub run: RunId,
    pub asked: Arc<str>,
    pub answer: Option<Arc<str>>,
    /// A new summary, and the last message that it stands for.
    pub summary: Option<(Arc<str>, u64)>,
}

impl Exchange {
    /// The ids of the question and the answer. They follow from the run, so they are known before it ends.
    pub fn message_ids(run: RunId) -> (u64, u64) {
        (run.0 * 2, run.0 * 2 + 1)
    }

    /// Names a session that has no name, and gives it the new summary.
    pub(super) fn apply_to(&self, session: &mut Session) {
        if session.name.is_empty() {
            session.name = excerpt(&self.asked, NAME_CHARS);
        }
        if let Some((summary, through)) = &self.summary {
            session.summary = Some(summary.clone());
            session.summarised_through = *through;
            session.summary_updated_at = Some(session.updated_at);
        }
    }

    /// The question, and the answer if there is one.
    pub(super) fn into_messages(self, created_at: DateTime<Utc>) -> Vec<SessionMessage> {
        let (question_id, answer_id) = Self::message_ids(self.run);
        let mut messages = vec![SessionMessage {
            id: question_id,
            by_user: true,
            text: self.asked,
            created_at,
        }];
        if let Some(text) = self.answer {
            messages.push(SessionMessage {
                id: answer_id,
                by_user: false,
                text,
                created_at,
            });
        }
        messages
    }
}

/// The sessions of one chat and topic, the oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ChatSessions {
    pub all: Vec<String>,
    pub current: Option<String>,
}

pub type SessionChange = Box<dyn for<'a> FnOnce(&'a mut Session) + Send>;

/// A `place` is a chat, or a topic in one.
#[async_trait]
pub trait SessionStore {
    /// With `place`, the session becomes that place's current one.
    async fn create_session(
        &self,
        name: String,
        place: Option<String>,
        receipt: Option<Receipt>,
    ) -> Result<Session>;

    /// The place's current session. If it has none that can be read, one is created.
    async fn session_at(&self, place: &str) -> Result<Session>;

    /// It may name sessions that have been deleted.
    async fn chat_sessions(&self, place: &str) -> Result<ChatSessions>;

    /// Makes the session the place's current one.
    async fn switch_session(&self, place: &str, id: String, receipt: Option<Receipt>)
    -> Result<()>;

    /// `None` if there is no such session.
    async fn session(&self, id: &str) -> Result<Option<Session>>;

    /// The latest updated first.
    async fn sessions(&self, offset: usize, limit: usize) -> Result<Vec<Session>>;

    /// Sets `updated_at` and makes the change in one step. `None` if there is no such session.
    async fn change_session(
        &self,
        id: &str,
        change: SessionChange,
        receipt: Option<Receipt>,
    ) -> Result<Option<Session>>;

    /// Removes it with its messages and its transcript. Whether there was such a session.
    async fn delete_session(&self, id: &str) -> Result<bool>;

    /// The newest `limit` messages after skipping `offset` from the end, the oldest first.
    async fn messages(
        &self,
        session: &str,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionMessage>>;

    /// Removes its messages, their summary and its transcript. Whether there was such a session.
    async fn clear_session(&self, id: &str, receipt: Option<Receipt>) -> Result<bool>;

    /// Whether there was such a message.
    async fn delete_message(&self, session: &str, id: u64) -> Result<bool>;
}
