//! Sessions, their messages, the index by last update, and each conversation's list.

use async_trait::async_trait;
use chrono::Utc;

use super::{
    database::SledStore,
    keys,
    table::{END, Reader, Table, Tx},
};
use crate::{
    identity::{ConversationId, SessionId},
    run::{NewSummary, RunId},
    store::{
        error::{Result, unless_damaged},
        receipts::Receipt,
        sessions::{ChatSessions, Exchange, Session, SessionChange, SessionMessage, SessionStore},
    },
};

#[async_trait]
impl SessionStore for SledStore {
    async fn create_session(
        &self,
        name: String,
        conversation: Option<ConversationId>,
        receipt: Option<Receipt>,
    ) -> Result<Session> {
        self.write_for(receipt, move |tx| create(tx, name, conversation.as_ref()))
            .await
    }

    async fn session_at(&self, conversation: &ConversationId) -> Result<Session> {
        if let Some(session) = current(&self.table, conversation)? {
            return Ok(session);
        }
        let conversation = conversation.clone();
        self.write(move |tx| match current(tx, &conversation)? {
            Some(session) => Ok(session),
            None => create(tx, String::new(), Some(&conversation)),
        })
        .await
    }

    async fn chat_sessions(&self, conversation: &ConversationId) -> Result<ChatSessions> {
        Ok(self
            .table
            .get(&keys::conversation(conversation))?
            .unwrap_or_default())
    }

    async fn switch_session(
        &self,
        conversation: &ConversationId,
        id: SessionId,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let conversation = conversation.clone();
        self.write_for(receipt, move |tx| {
            forget_talk(tx, &conversation)?;
            tx.remove_under(&keys::remarks(&id))?;
            if let Some(mut session) = tx.get_readable::<Session>(&keys::session(&id))? {
                session.entered_at = Some(Utc::now());
                put(tx, &session);
            }
            let switch = |sessions: &mut ChatSessions| sessions.current = Some(id);
            tx.update(&keys::conversation(&conversation), switch)
        })
        .await
    }

    async fn session(&self, id: &SessionId) -> Result<Option<Session>> {
        self.table.get(&keys::session(id))
    }

    async fn sessions(&self, offset: usize, limit: usize) -> Result<Vec<Session>> {
        self.scan(move |db| {
            let ids: Vec<SessionId> = db.latest(keys::RECENT_SESSIONS, offset, limit)?;
            let mut sessions = Vec::new();
            for id in ids.iter().rev() {
                sessions.extend(db.get_readable::<Session>(&keys::session(id))?);
            }
            Ok(sessions)
        })
        .await
    }

    async fn change_session(
        &self,
        id: &SessionId,
        change: SessionChange,
        receipt: Option<Receipt>,
    ) -> Result<Option<Session>> {
        let id = id.clone();
        self.write_for(receipt, move |tx| update(tx, &id, change))
            .await
    }

    async fn delete_session(&self, id: &SessionId) -> Result<bool> {
        let id = id.clone();
        self.write(move |tx| {
            let Some(session) = tx.get::<Session>(&keys::session(&id))? else {
                return Ok(false);
            };
            tx.remove(&keys::session(&id));
            tx.remove(&keys::recent_session(&session));
            remove_contents(tx, &id)?;
            Ok(true)
        })
        .await
    }

    async fn messages(
        &self,
        session: &SessionId,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionMessage>> {
        let prefix = keys::messages(session);
        self.scan(move |db| db.latest(&prefix, offset, limit)).await
    }

    async fn messages_between(
        &self,
        session: &SessionId,
        after: u64,
        through: u64,
    ) -> Result<Vec<SessionMessage>> {
        #[cfg(test)]
        self.fail_if_asked()?;
        let session = session.clone();
        self.scan(move |db| messages_between(db, &session, after, through))
            .await
    }

    async fn clear_session(&self, id: &SessionId, receipt: Option<Receipt>) -> Result<bool> {
        let id = id.clone();
        self.write_for(receipt, move |tx| {
            remove_contents(tx, &id)?;
            let latest_run = RunId(tx.get(keys::RUN_COUNTER)?.unwrap_or_default());
            let cleared = update(tx, &id, |session| session.clear(latest_run))?;
            Ok(cleared.is_some())
        })
        .await
    }

    async fn delete_message(&self, session: &SessionId, id: u64) -> Result<bool> {
        self.remove(keys::message(session, id)).await
    }
}

fn current(table: &Table, conversation: &ConversationId) -> Result<Option<Session>> {
    let sessions: ChatSessions = table
        .get(&keys::conversation(conversation))?
        .unwrap_or_default();
    match sessions.current {
        Some(id) => table.get_readable(&keys::session(&id)),
        None => Ok(None),
    }
}

/// For a conversation that leaves its session.
fn forget_talk(tx: &mut Tx, conversation: &ConversationId) -> Result<()> {
    match current(tx, conversation)? {
        Some(session) => tx.remove_under(&keys::remarks(&session.id)),
        None => Ok(()),
    }
}

fn create(tx: &mut Tx, name: String, conversation: Option<&ConversationId>) -> Result<Session> {
    let session = Session::new(name);
    if let Some(conversation) = conversation {
        forget_talk(tx, conversation)?;
        tx.update(
            &keys::conversation(conversation),
            |sessions: &mut ChatSessions| {
                sessions.all.push(session.id.clone());
                sessions.current = Some(session.id.clone());
            },
        )?;
    }
    put(tx, &session);
    Ok(session)
}

fn update(
    tx: &mut Tx,
    id: &SessionId,
    change: impl FnOnce(&mut Session),
) -> Result<Option<Session>> {
    let Some(mut session) = tx.get::<Session>(&keys::session(id))? else {
        return Ok(None);
    };
    change_and_put(tx, &mut session, change);
    Ok(Some(session))
}

fn change_and_put(tx: &mut Tx, session: &mut Session, change: impl FnOnce(&mut Session)) {
    tx.remove(&keys::recent_session(session));
    session.updated_at = Utc::now();
    change(session);
    put(tx, session);
}

fn put(tx: &mut Tx, session: &Session) {
    tx.put(&keys::session(&session.id), session);
    tx.put(&keys::recent_session(session), &session.id);
}

fn remove_contents(tx: &mut Tx, id: &SessionId) -> Result<()> {
    tx.remove_under(&keys::messages(id))?;
    tx.remove_under(&keys::remarks(id))?;
    tx.remove_under(&keys::transcript(id))
}

fn messages_between(
    db: &Reader,
    session: &SessionId,
    after: u64,
    through: u64,
) -> Result<Vec<SessionMessage>> {
    let later =
        db.between::<SessionMessage>(&keys::messages(session), &keys::padded(after + 1), END);
    let mut messages = Vec::new();
    for entry in later.filter_map(unless_damaged) {
        let (_, message) = entry?;
        if message.id > through {
            break;
        }
        messages.push(message);
    }
    Ok(messages)
}

/// A session that is gone or damaged gets nothing, and does not keep the run from being stored.
pub fn add_exchange(tx: &mut Tx, mut exchange: Exchange) -> Result<()> {
    let Some(mut session) = tx.get_readable::<Session>(&keys::session(&exchange.session))? else {
        return Ok(());
    };
    if let Some(summary) = &exchange.summary
        && !is_up_to_date(tx, &session, summary)?
    {
        exchange.summary = None;
    }
    change_and_put(tx, &mut session, |session| exchange.apply_to(session));
    for &id in &exchange.withheld.messages {
        let key = keys::message(&session.id, id);
        if let Some(mut message) = tx.get_readable::<SessionMessage>(&key)? {
            message.withheld = true;
            tx.put(&key, &message);
        }
    }
    let (question_id, _) = Exchange::message_ids(exchange.run);
    if session.has_passed(question_id) {
        exchange.run = RunId(tx.count(keys::RUN_COUNTER)?);
    }
    for message in exchange.into_messages(session.updated_at) {
        tx.put(&keys::message(&session.id, message.id), &message);
    }
    Ok(())
}

/// An outdated summary would bring back a message that was deleted meanwhile, or hide one that came.
fn is_up_to_date(db: &Reader, session: &Session, summary: &NewSummary) -> Result<bool> {
    let covered = messages_between(db, &session.id, session.summarised_through, summary.through)?;
    Ok(covered.len() == summary.messages)
}
