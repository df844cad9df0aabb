//! Sessions, their messages, and each conversation's list. A change locks its session's row first.

use async_trait::async_trait;
use chrono::Utc;

use super::{
    column::{Json, args},
    connection::{Connection, Transaction},
    database::PostgresStore,
    talk,
};
use crate::{
    identity::{ConversationId, SessionId},
    run::RunId,
    store::{
        cluster::Topic,
        error::Result,
        receipts::Receipt,
        sessions::{ChatSessions, Exchange, Session, SessionChange, SessionMessage, SessionStore},
    },
};

const SESSION: &str = "SELECT body FROM sessions WHERE id = $1";
const SESSION_TO_CHANGE: &str = "SELECT body FROM sessions WHERE id = $1 FOR UPDATE";

#[async_trait]
impl SessionStore for PostgresStore {
    async fn create_session(
        &self,
        name: String,
        conversation: Option<ConversationId>,
        receipt: Option<Receipt>,
    ) -> Result<Session> {
        let tx = self.write_for(receipt).await?;
        let session = Session::new(name);
        put_session(&tx, &session).await?;
        if let Some(conversation) = &conversation {
            let mut sessions = leave_current(&tx, conversation).await?;
            sessions.all.push(session.id.clone());
            sessions.current = Some(session.id.clone());
            put_conversation(&tx, conversation, &sessions).await?;
        }
        tx.commit().await?;
        Ok(session)
    }

    async fn session_at(&self, conversation: &ConversationId) -> Result<Session> {
        if let Some(session) = current(&self.read().await?, conversation).await? {
            return Ok(session);
        }
        let tx = self.write().await?;
        lock(&tx, conversation).await?;
        if let Some(session) = current(&tx, conversation).await? {
            return Ok(session);
        }
        let session = Session::new(String::new());
        let mut sessions = sessions_of(&tx, conversation).await?;
        sessions.all.push(session.id.clone());
        sessions.current = Some(session.id.clone());
        put_session(&tx, &session).await?;
        put_conversation(&tx, conversation, &sessions).await?;
        tx.commit().await?;
        Ok(session)
    }

    async fn chat_sessions(&self, conversation: &ConversationId) -> Result<ChatSessions> {
        sessions_of(&self.read().await?, conversation).await
    }

    async fn switch_session(
        &self,
        conversation: &ConversationId,
        id: SessionId,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let tx = self.write_for(receipt).await?;
        let mut sessions = leave_current(&tx, conversation).await?;
        talk::forget(&tx, &id).await?;
        if let Some(mut session) = tx
            .get_readable::<Session>(SESSION_TO_CHANGE, args![id])
            .await?
        {
            session.entered_at = Some(Utc::now());
            put_session(&tx, &session).await?;
        }
        sessions.current = Some(id);
        put_conversation(&tx, conversation, &sessions).await?;
        tx.commit().await
    }

    async fn session(&self, id: &SessionId) -> Result<Option<Session>> {
        self.read().await?.get(SESSION, args![id]).await
    }

    async fn sessions(&self, offset: usize, limit: usize) -> Result<Vec<Session>> {
        let sql = "SELECT body FROM sessions ORDER BY updated_at DESC, id DESC OFFSET $1 LIMIT $2";
        self.read().await?.list(sql, args![offset, limit]).await
    }

    async fn change_session(
        &self,
        id: &SessionId,
        change: SessionChange,
        receipt: Option<Receipt>,
    ) -> Result<Option<Session>> {
        let tx = self.write_for(receipt).await?;
        let changed = update(&tx, id, change).await?;
        tx.commit().await?;
        Ok(changed)
    }

    async fn delete_session(&self, id: &SessionId) -> Result<bool> {
        let tx = self.write().await?;
        let existed = tx
            .execute("DELETE FROM sessions WHERE id = $1", args![id])
            .await?
            == 1;
        remove_contents(&tx, id).await?;
        tx.commit().await?;
        self.presence.wake(Topic::Transcripts);
        Ok(existed)
    }

    async fn messages(
        &self,
        session: &SessionId,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionMessage>> {
        let sql =
            "SELECT body FROM messages WHERE session = $1 ORDER BY id DESC OFFSET $2 LIMIT $3";
        let mut messages = self
            .read()
            .await?
            .list(sql, args![session, offset, limit])
            .await?;
        messages.reverse();
        Ok(messages)
    }

    async fn messages_between(
        &self,
        session: &SessionId,
        after: u64,
        through: u64,
    ) -> Result<Vec<SessionMessage>> {
        #[cfg(test)]
        self.fail_if_asked()?;
        messages_between(&self.read().await?, session, after, through).await
    }

    async fn clear_session(&self, id: &SessionId, receipt: Option<Receipt>) -> Result<bool> {
        let tx = self.write_for(receipt).await?;
        let latest_run = RunId(tx.last_of("run_ids").await?);
        let cleared = update(&tx, id, |session| session.clear(latest_run)).await?;
        remove_contents(&tx, id).await?;
        tx.commit().await?;
        self.presence.wake(Topic::Transcripts);
        Ok(cleared.is_some())
    }

    async fn delete_message(&self, session: &SessionId, id: u64) -> Result<bool> {
        self.change(
            "DELETE FROM messages WHERE session = $1 AND id = $2",
            args![session, id],
        )
        .await
    }
}

async fn lock(tx: &Transaction, conversation: &ConversationId) -> Result<()> {
    tx.lock(&format!("conversation/{}", conversation.key()))
        .await
}

async fn sessions_of(db: &Connection, conversation: &ConversationId) -> Result<ChatSessions> {
    let stored = db
        .get(
            "SELECT body FROM conversations WHERE id = $1",
            args![conversation],
        )
        .await?;
    Ok(stored.unwrap_or_default())
}

async fn current(db: &Connection, conversation: &ConversationId) -> Result<Option<Session>> {
    match sessions_of(db, conversation).await?.current {
        Some(id) => db.get_readable(SESSION, args![id]).await,
        None => Ok(None),
    }
}

/// Locks the conversation, and forgets the talk of the session that it is in. Gives its list.
async fn leave_current(tx: &Transaction, conversation: &ConversationId) -> Result<ChatSessions> {
    lock(tx, conversation).await?;
    let sessions = sessions_of(tx, conversation).await?;
    if let Some(left) = &sessions.current {
        talk::forget(tx, left).await?;
    }
    Ok(sessions)
}

async fn update(
    tx: &Transaction,
    id: &SessionId,
    change: impl FnOnce(&mut Session),
) -> Result<Option<Session>> {
    let Some(mut session) = tx.get::<Session>(SESSION_TO_CHANGE, args![id]).await? else {
        return Ok(None);
    };
    session.updated_at = Utc::now();
    change(&mut session);
    put_session(tx, &session).await?;
    Ok(Some(session))
}

pub async fn put_session(tx: &Transaction, session: &Session) -> Result<()> {
    let sql = "INSERT INTO sessions VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET updated_at = $2, body = $3";
    tx.execute(sql, args![session.id, session.updated_at, Json(session)])
        .await?;
    Ok(())
}

pub async fn put_conversation(
    tx: &Transaction,
    id: &ConversationId,
    sessions: &ChatSessions,
) -> Result<()> {
    let sql = "INSERT INTO conversations VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = $2";
    tx.execute(sql, args![id, Json(sessions)]).await?;
    Ok(())
}

pub async fn put_message(
    tx: &Transaction,
    session: &SessionId,
    message: &SessionMessage,
) -> Result<()> {
    let sql = "INSERT INTO messages VALUES ($1, $2, $3) ON CONFLICT (session, id) DO UPDATE SET body = $3";
    tx.execute(sql, args![session, message.id, Json(message)])
        .await?;
    Ok(())
}

async fn remove_contents(tx: &Transaction, id: &SessionId) -> Result<()> {
    tx.execute("DELETE FROM messages WHERE session = $1", args![id])
        .await?;
    tx.execute("DELETE FROM lines WHERE session = $1", args![id])
        .await?;
    talk::forget(tx, id).await
}

async fn messages_between(
    db: &Connection,
    session: &SessionId,
    after: u64,
    through: u64,
) -> Result<Vec<SessionMessage>> {
    let sql = "SELECT body FROM messages WHERE session = $1 AND id > $2 AND id <= $3 ORDER BY id";
    db.list(sql, args![session, after, through]).await
}

/// A session that is gone or damaged gets nothing, and does not keep the run from being stored.
pub async fn add_exchange(tx: &Transaction, mut exchange: Exchange) -> Result<()> {
    let Some(mut session) = tx
        .get_readable::<Session>(SESSION_TO_CHANGE, args![exchange.session])
        .await?
    else {
        return Ok(());
    };
    if let Some(summary) = &exchange.summary {
        let covered =
            messages_between(tx, &session.id, session.summarised_through, summary.through).await?;
        // An outdated summary would bring back a message that was deleted meanwhile, or hide one that came.
        if covered.len() != summary.messages {
            exchange.summary = None;
        }
    }
    session.updated_at = Utc::now();
    exchange.apply_to(&mut session);
    put_session(tx, &session).await?;
    for &id in &exchange.withheld.messages {
        for mut message in messages_between(tx, &session.id, id.saturating_sub(1), id).await? {
            message.withheld = true;
            put_message(tx, &session.id, &message).await?;
        }
    }
    let (question_id, _) = Exchange::message_ids(exchange.run);
    if session.has_passed(question_id) {
        exchange.run = RunId(tx.next_of("run_ids").await?);
    }
    for message in exchange.into_messages(session.updated_at) {
        put_message(tx, &session.id, &message).await?;
    }
    Ok(())
}
