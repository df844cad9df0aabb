//! Conversations with the assistant, and which of them a chat is in.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    COUNTER_KEY, Reader, Result, Store, Tx,
    table::{padded, unless_damaged},
    transcript,
};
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
}

/// The sessions of one chat and topic, the oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ChatSessions {
    pub all: Vec<String>,
    pub current: Option<String>,
}

pub(super) fn session_key(id: &str) -> String {
    format!("session/{id}")
}

fn recent_key(session: &Session) -> String {
    format!(
        "recent/{:020}/{}",
        session.updated_at.timestamp_micros(),
        session.id
    )
}

fn messages_prefix(id: &str) -> String {
    format!("message/{id}/")
}

impl Store {
    /// With `place`, the session becomes that chat's current one.
    pub async fn create_session(&self, name: String, place: Option<String>) -> Result<Session> {
        self.write(move |tx| create(tx, name, place.as_deref()))
            .await
    }

    /// The chat's current session, which is created on first use.
    pub async fn session_at(&self, place: &str) -> Result<Session> {
        let current = |db: &Reader, place: &str| {
            let sessions: ChatSessions = db.get(&format!("place/{place}"))?.unwrap_or_default();
            sessions
                .current
                .map_or(Ok(None), |id| db.get_readable::<Session>(&session_key(&id)))
        };
        if let Some(session) = current(&self.db, place)? {
            return Ok(session);
        }
        let place = place.to_owned();
        self.write(move |tx| {
            current(tx, &place)?.map_or_else(|| create(tx, String::new(), Some(&place)), Ok)
        })
        .await
    }

    pub async fn chat_sessions(&self, place: &str) -> Result<ChatSessions> {
        Ok(self.db.get(&format!("place/{place}"))?.unwrap_or_default())
    }

    pub async fn switch_session(&self, place: &str, id: String) -> Result<()> {
        let key = format!("place/{place}");
        self.write(move |tx| {
            tx.update(&key, |sessions: &mut ChatSessions| {
                sessions.current = Some(id)
            })
        })
        .await
    }

    pub async fn session(&self, id: &str) -> Result<Option<Session>> {
        self.db.get(&session_key(id))
    }

    /// The latest updated first.
    pub async fn sessions(&self, offset: usize, limit: usize) -> Result<Vec<Session>> {
        self.scan(move |db| {
            let ids = db
                .readable::<String>("recent/")
                .rev()
                .skip(offset)
                .take(limit);
            ids.map(|id| db.get(&session_key(&id?)))
                .filter_map(unless_damaged)
                .filter_map(Result::transpose)
                .collect()
        })
        .await
    }

    /// `None` if there is no such session.
    pub async fn update_session(
        &self,
        id: &str,
        change: impl FnOnce(&mut Session) + Send + 'static,
    ) -> Result<Option<Session>> {
        let id = id.to_owned();
        self.write(move |tx| update(tx, &id, change)).await
    }

    /// Whether there was such a session.
    pub async fn delete_session(&self, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.write(move |tx| {
            let Some(session) = tx.get::<Session>(&session_key(&id))? else {
                return Ok(false);
            };
            tx.remove(&session_key(&id));
            tx.remove(&recent_key(&session));
            transcript::forget(tx, &id)?;
            tx.remove_under(&messages_prefix(&id)).map(|()| true)
        })
        .await
    }

    /// The newest `limit` messages after skipping `offset` from the end, the oldest first.
    pub async fn messages(
        &self,
        session: &str,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<SessionMessage>> {
        let newest = self
            .db
            .readable(&messages_prefix(session))
            .rev()
            .skip(offset)
            .take(limit);
        let mut messages = newest.collect::<Result<Vec<_>>>()?;
        messages.reverse();
        Ok(messages)
    }

    /// Forgets every message, and their summary. Whether there was such a session.
    pub async fn clear_session(&self, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.write(move |tx| {
            tx.remove_under(&messages_prefix(&id))?;
            transcript::forget(tx, &id)?;
            // A turn that is still being answered is stored later, and must not be recalled either.
            let (_, latest) =
                Exchange::message_ids(RunId(tx.get(COUNTER_KEY)?.unwrap_or_default()));
            let cleared = update(tx, &id, |session| {
                (
                    session.summary,
                    session.summary_updated_at,
                    session.summarised_through,
                ) = (None, None, latest);
            })?;
            Ok(cleared.is_some())
        })
        .await
    }

    /// Whether there was such a message.
    pub async fn delete_message(&self, session: &str, id: u64) -> Result<bool> {
        let key = messages_prefix(session) + &padded(id);
        self.write(move |tx| {
            tx.remove(&key);
            tx.has(&key)
        })
        .await
    }
}

fn create(tx: &mut Tx, name: String, place: Option<&str>) -> Result<Session> {
    let (id, now) = (uuid::Uuid::new_v4().to_string(), Utc::now());
    let session = Session {
        id,
        name,
        created_at: now,
        updated_at: now,
        ..Session::default()
    };
    if let Some(place) = place {
        tx.update(&format!("place/{place}"), |sessions: &mut ChatSessions| {
            sessions.all.push(session.id.clone());
            sessions.current = Some(session.id.clone());
        })?;
    }
    put(tx, &session);
    Ok(session)
}

fn update(tx: &mut Tx, id: &str, change: impl FnOnce(&mut Session)) -> Result<Option<Session>> {
    let Some(mut session) = tx.get::<Session>(&session_key(id))? else {
        return Ok(None);
    };
    tx.remove(&recent_key(&session));
    session.updated_at = Utc::now();
    change(&mut session);
    put(tx, &session);
    Ok(Some(session))
}

fn put(tx: &mut Tx, session: &Session) {
    tx.put(&session_key(&session.id), session);
    tx.put(&recent_key(session), &session.id);
}

pub(super) fn remember(tx: &mut Tx, exchange: Exchange) -> Result<()> {
    let prefix = messages_prefix(&exchange.session);
    // A summary of messages that have been cleared meanwhile would bring them back.
    let summary = match exchange.summary {
        Some((_, through)) if !tx.has(&(prefix.clone() + &padded(through)))? => None,
        summary => summary,
    };
    let updated = update(tx, &exchange.session, |session| {
        if session.name.is_empty() {
            session.name = excerpt(&exchange.asked, NAME_CHARS);
        }
        if let Some((summary, through)) = summary {
            (session.summary, session.summarised_through) = (Some(summary), through);
            session.summary_updated_at = Some(session.updated_at);
        }
    });
    let Some(session) = unless_damaged(updated).transpose()?.flatten() else {
        return Ok(());
    };
    let (question, answer) = Exchange::message_ids(exchange.run);
    for (id, text) in [(question, Some(exchange.asked)), (answer, exchange.answer)] {
        if let Some(text) = text {
            let message = SessionMessage {
                id,
                by_user: id == question,
                text,
                created_at: session.updated_at,
            };
            tx.put(&(prefix.clone() + &padded(id)), &message);
        }
    }
    Ok(())
}
