//! Conversations with the assistant, and which of them a chat is in.

use crate::{
    identity::{ConversationId, SessionId},
    store::{Receipt, Result, Session, SessionMessage, Store},
    team::ModelChoice,
};

/// The service for sessions. A conversation has one current session.
///
/// A `receipt` is stored in the same write as the change.
#[derive(Clone)]
pub struct Sessions {
    store: Store,
}

impl Sessions {
    pub(super) fn new(store: Store) -> Self {
        Self { store }
    }

    /// By its id.
    pub async fn get(&self, id: &SessionId) -> Result<Option<Session>> {
        self.store.session(id).await
    }

    /// The sessions of every conversation and of none, the latest updated first.
    pub async fn all(&self, offset: usize, limit: usize) -> Result<Vec<Session>> {
        self.store.sessions(offset, limit).await
    }

    /// The session that a conversation is in, which is created on first use.
    pub async fn current(&self, conversation: &ConversationId) -> Result<Session> {
        self.store.session_at(conversation).await
    }

    /// The ids of a conversation's sessions, the oldest first. Some may have been deleted.
    pub async fn ids_in(&self, conversation: &ConversationId) -> Result<Vec<SessionId>> {
        Ok(self.store.chat_sessions(conversation).await?.all)
    }

    /// A conversation's sessions, the oldest first, so that each keeps its number.
    pub async fn all_in(&self, conversation: &ConversationId) -> Result<Vec<Session>> {
        let mut sessions = Vec::new();
        for id in self.ids_in(conversation).await? {
            sessions.extend(self.get(&id).await?);
        }
        Ok(sessions)
    }

    /// Starts a session that belongs to no conversation.
    pub async fn create(&self, name: String) -> Result<Session> {
        self.store.create_session(name, None, None).await
    }

    /// Starts a session and makes it the conversation's current one.
    pub async fn start_in(
        &self,
        conversation: &ConversationId,
        name: String,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        self.store
            .create_session(name, Some(conversation.clone()), receipt)
            .await?;
        Ok(())
    }

    /// Makes one of the conversation's sessions its current one.
    pub async fn switch(
        &self,
        conversation: &ConversationId,
        id: SessionId,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        self.store.switch_session(conversation, id, receipt).await
    }

    /// Changes a session's name, model settings or persona. `None` if there is no such session.
    pub async fn update(
        &self,
        id: &SessionId,
        change: impl FnOnce(&mut Session) + Send + 'static,
    ) -> Result<Option<Session>> {
        self.store.update_session(id, change).await
    }

    /// Replaces or drops a session's own model settings.
    pub async fn set_model(
        &self,
        id: &SessionId,
        model: Option<ModelChoice>,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let change = |session: &mut Session| session.model = model;
        self.store
            .change_session(id, Box::new(change), receipt)
            .await?;
        Ok(())
    }

    /// Replaces or drops the tone of a session's persona, and keeps the rest of it.
    pub async fn set_tone(
        &self,
        id: &SessionId,
        tone: Option<String>,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let change = |session: &mut Session| {
            let persona = session.persona.get_or_insert_default();
            match tone {
                Some(tone) => persona.insert("tone".into(), tone.into()),
                None => persona.remove("tone"),
            };
        };
        self.store
            .change_session(id, Box::new(change), receipt)
            .await?;
        Ok(())
    }

    /// Deletes a session with its messages. Whether there was one.
    pub async fn delete(&self, id: &SessionId) -> Result<bool> {
        self.store.delete_session(id).await
    }

    /// Deletes one of a conversation's sessions. If it was the current one, the latest other takes its place.
    pub async fn delete_in(&self, conversation: &ConversationId, id: &SessionId) -> Result<()> {
        if self.current(conversation).await?.id == *id {
            for other in self.ids_in(conversation).await?.into_iter().rev() {
                if other != *id && self.get(&other).await?.is_some() {
                    self.switch(conversation, other, None).await?;
                    break;
                }
            }
        }
        self.delete(id).await?;
        Ok(())
    }

    /// The newest `limit` messages after skipping `offset` from the end, the oldest first.
    pub async fn messages(
        &self,
        id: &SessionId,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionMessage>> {
        self.store.messages(id, offset, limit).await
    }

    /// Whether there was such a message.
    pub async fn delete_message(&self, id: &SessionId, message: u64) -> Result<bool> {
        self.store.delete_message(id, message).await
    }

    /// Forgets every message, and their summary. Whether there was such a session.
    pub async fn clear(&self, id: &SessionId, receipt: Option<Receipt>) -> Result<bool> {
        self.store.clear_session(id, receipt).await
    }
}
