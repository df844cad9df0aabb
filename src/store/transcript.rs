//! What the web and terminal chats show. No platform keeps it for them, so it is kept with each session.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Result, Store, Tx, sessions::session_key, table::padded};

const COUNTER_KEY: &str = "meta/lines";

/// One message on the screen.
#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    /// Counts up across all sessions.
    pub id: u64,
    pub at: DateTime<Utc>,
    pub by_user: bool,
    /// Markdown.
    pub text: String,
    /// The label and data of each.
    pub buttons: Vec<(String, String)>,
    /// Its name and content.
    pub file: Option<(String, Arc<str>)>,
    pub reply_to: Option<u64>,
}

fn lines_prefix(session: &str) -> String {
    format!("transcript/{session}/line/")
}

fn line_key(session: &str, id: u64) -> String {
    lines_prefix(session) + &padded(id)
}

impl Store {
    /// Gives the line its id and time, or returns the one added with this `nonce`. `None` if the session is gone.
    pub async fn add_line(&self, session: &str, nonce: &str, line: Line) -> Result<Option<Line>> {
        let (session, nonce_key) = (
            session.to_owned(),
            format!("transcript/{session}/nonce/{nonce}"),
        );
        self.write(move |tx| {
            if !tx.has(&session_key(&session))? {
                return Ok(None);
            }
            if let Some(id) = tx.get(&nonce_key)?
                && let Some(earlier) = tx.get(&line_key(&session, id))?
            {
                return Ok(Some(earlier));
            }
            let line = Line {
                id: tx.count(COUNTER_KEY)?,
                at: Utc::now(),
                ..line
            };
            tx.put(&nonce_key, &line.id);
            tx.put(&line_key(&session, line.id), &line);
            Ok(Some(line))
        })
        .await
    }

    /// Replaces the text, buttons and file. Whether there was such a line.
    pub async fn edit_line(&self, session: &str, id: u64, new: Line) -> Result<bool> {
        let key = line_key(session, id);
        self.write(move |tx| {
            let Some(old) = tx.get::<Line>(&key)? else {
                return Ok(false);
            };
            tx.put(
                &key,
                &Line {
                    text: new.text,
                    buttons: new.buttons,
                    file: new.file,
                    ..old
                },
            );
            Ok(true)
        })
        .await
    }

    pub async fn remove_line(&self, session: &str, id: u64) -> Result<()> {
        let key = line_key(session, id);
        self.write(move |tx| {
            tx.remove(&key);
            Ok(())
        })
        .await
    }

    pub async fn line(&self, session: &str, id: u64) -> Result<Option<Line>> {
        self.db.get(&line_key(session, id))
    }

    /// The id that the next line will get.
    pub async fn next_line(&self) -> Result<u64> {
        Ok(self.db.get::<u64>(COUNTER_KEY)?.unwrap_or_default() + 1)
    }

    /// The newest `limit` lines, the oldest first.
    pub async fn lines(&self, session: &str, limit: usize) -> Result<Vec<Line>> {
        let mut lines = self
            .db
            .readable(&lines_prefix(session))
            .rev()
            .take(limit)
            .collect::<Result<Vec<_>>>()?;
        lines.reverse();
        Ok(lines)
    }
}

pub(super) fn forget(tx: &mut Tx, session: &str) -> Result<()> {
    tx.remove_under(&format!("transcript/{session}/"))
}
