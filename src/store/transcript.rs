//! What the web and terminal chats show. No platform keeps it for them, so each session does.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::error::Result;
use crate::identity::SessionId;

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

#[async_trait]
pub trait TranscriptStore {
    /// Gives the line its id and time, or returns the one that was added with this `nonce`.
    /// `None` if the session is gone.
    async fn add_line(&self, session: &SessionId, nonce: &str, line: Line) -> Result<Option<Line>>;

    /// Replaces the text, buttons and file. Whether there was such a line.
    async fn edit_line(&self, session: &SessionId, id: u64, new: Line) -> Result<bool>;

    /// Removes the line, if there is one.
    async fn remove_line(&self, session: &SessionId, id: u64) -> Result<()>;

    /// `None` if this session has no such line.
    async fn line(&self, session: &SessionId, id: u64) -> Result<Option<Line>>;

    /// An id above that of every line so far, and not above that of any later one.
    async fn next_line(&self) -> Result<u64>;

    /// The newest `limit` lines, the oldest first.
    async fn lines(&self, session: &SessionId, limit: usize) -> Result<Vec<Line>>;
}
