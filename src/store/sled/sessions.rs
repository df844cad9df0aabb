//! Sessions, their messages, the index by last update, and each place's list.

use async_trait::async_trait;
use chrono::Utc;

use super::{
    database::SledStore,
    keys,
    table::{Table, Tx},
};
use crate::{
    run::RunId,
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
        place: Option<String>,
        receipt: Option<Receipt>,
    ) -> Result<Session> {
        self.write_for(receipt, move |tx| create(tx, name, place.as_deref()))
            .await
    }

    async fn session_at(&self, place: &str) -> Result<Session> {
        if let Some(session) = current(&self.table, place)? {
            return Ok(session);
        }
        let place = place.to_owned();
        self.write(move |tx| match current(tx, &place)? {
            Some(session) => Ok(session),
            None => create(tx, String::new(), Some(&place)),
        })
        .await
    }

    async fn chat_sessions(&self, place: &str) -> Result<ChatSessions> {
        Ok(self.table.get(&keys::place(place))?.unwrap_or_default())
    }

    async fn switch_session(
        &self,
        place: &str,
        id: String,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let key = keys::place(place);
        let switch = |sessions: &mut ChatSessions| sessions.current = Some(id);
        self.write_for(receipt, move |tx| tx.update(&key, switch))
            .await
    }

    async fn session(&self, id: &str) -> Result<Option<Session>> {
        self.table.get(&keys::session(id))
    }

    async fn sessions(&self, offset: usize, limit: usize) -> Result<Vec<Session>> {
        self.scan(move |db| {
            let ids: Vec<String> = db.latest(keys::RECENT_SESSIONS, offset, limit)?;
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
        id: &str,
        change: SessionChange,
        receipt: Option<Receipt>,
    ) -> Result<Option<Session>> {
        let id = id.to_owned();
        self.write_for(receipt, move |tx| update(tx, &id, change))
            .await
    }

    async fn delete_session(&self, id: &str) -> Result<bool> {
        let id = id.to_owned();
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
        session: &str,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionMessage>> {
        let prefix = keys::messages(session);
        self.scan(move |db| db.latest(&prefix, offset, limit)).await
    }

    async fn clear_session(&self, id: &str, receipt: Option<Receipt>) -> Result<bool> {
        let id = id.to_owned();
        self.write_for(receipt, move |tx| {
            remove_contents(tx, &id)?;
            let latest_run = RunId(tx.get(keys::RUN_COUNTER)?.unwrap_or_default());
            let cleared = update(tx, &id, |session| session.clear(latest_run))?;
            Ok(cleared.is_some())
        })
        .await
    }

    async fn delete_message(&self, session: &str, id: u64) -> Result<bool> {
        self.remove(keys::message(session, id)).await
    }
}

fn current(table: &Table, place: &str) -> Result<Option<Session>> {
    let sessions: ChatSessions = table.get(&keys::place(place))?.unwrap_or_default();
    match sessions.current {
        Some(id) => table.get_readable(&keys::session(&id)),
        None => Ok(None),
    }
}

fn create(tx: &mut Tx, name: String, place: Option<&str>) -> Result<Session> {
    let session = Session::new(name);
    if let Some(place) = place {
        tx.update(&keys::place(place), |sessions: &mut ChatSessions| {
            sessions.all.push(session.id.clone());
            sessions.current = Some(session.id.clone());
        })?;
    }
    put(tx, &session);
    Ok(session)
}

fn update(tx: &mut Tx, id: &str, change: impl FnOnce(&mut Session)) -> Result<Option<Session>> {
    let Some(mut session) = tx.get::<Session>(&keys::session(id))? else {
        return Ok(None);
    };
    tx.remove(&keys::recent_session(&session));
    session.updated_at = Utc::now();
    change(&mut session);
    put(tx, &session);
    Ok(Some(session))
}

fn put(tx: &mut Tx, session: &Session) {
    tx.put(&keys::session(&session.id), session);
    tx.put(&keys::recent_session(session), &session.id);
}

fn remove_contents(tx: &mut Tx, id: &str) -> Result<()> {
    tx.remove_under(&keys::messages(id))?;
    tx.remove_under(&keys::transcript(id))
}

/// A session that is gone or damaged gets nothing, and does not keep the run from being stored.
pub fn add_exchange(tx: &mut Tx, mut exchange: Exchange) -> Result<()> {
    // A summary of messages that have been cleared meanwhile would bring them back.
    if let Some((_, through)) = exchange.summary
        && !tx.has(&keys::message(&exchange.session, through))?
    {
        exchange.summary = None;
    }
    let updated = update(tx, &exchange.session, |session| exchange.apply_to(session));
    let Some(session) = unless_damaged(updated).unwrap_or(Ok(None))? else {
        return Ok(());
    };
    for message in exchange.into_messages(session.updated_at) {
        tx.put(&keys::message(&session.id, message.id), &message);
    }
    Ok(())
}
