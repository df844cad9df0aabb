//! What a platform offers the gateway, and what the gateway offers back.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use crate::{Attachment, Incoming, Limits, Outgoing, Place, SendError};

/// One bot on one platform. Every call makes one attempt, bounded in time: pacing and retries are the caller's.
#[async_trait]
pub trait Channel: Send + Sync {
    /// What the chat at `place` can take. It makes no request.
    fn limits(&self, place: &Place) -> Limits;

    /// Hands what people write to `host`, reconnecting by itself, until the future is dropped.
    async fn listen(&self, host: Arc<dyn Host>);

    /// Returns the id of the new message, which is empty where the platform gives none.
    async fn send(&self, place: &Place, message: &Outgoing) -> Result<String, SendError>;

    /// Replaces the text, buttons and file. An edit that changes nothing succeeds. Asked only where
    /// [`Limits::edits`] is set.
    async fn edit(&self, _place: &Place, _id: &str, _message: &Outgoing) -> Result<(), SendError> {
        Err(SendError::Refused("this platform has no edits".into()))
    }

    /// Deleting a message that is already gone succeeds. Asked only where [`Limits::deletes`] is set.
    async fn delete(&self, _place: &Place, _id: &str) -> Result<(), SendError> {
        Err(SendError::Refused("this platform deletes nothing".into()))
    }

    /// The id of the message, if a send of it at or after `since` has arrived. Asked only under
    /// [`crate::Repeats::InHistory`].
    async fn find_sent(
        &self,
        _place: &Place,
        _message: &Outgoing,
        _since: DateTime<Utc>,
    ) -> Result<Option<String>, SendError> {
        Err(SendError::Refused("this platform has no history".into()))
    }

    /// Opens, or finds, the thread under a message. Asked only where [`Limits::threads`] is set.
    async fn open_thread(
        &self,
        _place: &Place,
        _id: &str,
        _title: &str,
    ) -> Result<Place, SendError> {
        Err(SendError::Refused("this platform has no threads".into()))
    }

    /// Opens the bot's private chat with a person, and gives its id. `None` where that is the person's own id.
    async fn open_private_chat(&self, _person: &str) -> Result<Option<String>, SendError> {
        Ok(None)
    }

    /// The bytes of a file that someone sent, refused once they pass `max_bytes`.
    async fn download(&self, _file: &Attachment, _max_bytes: u64) -> Result<Vec<u8>, SendError> {
        Err(SendError::Refused("this platform has no files".into()))
    }

    /// Checks the credentials and the bot's settings, without taking any message or disturbing a
    /// connection of the same bot. `Ok` holds the warnings.
    async fn check(&self) -> Result<Vec<Finding>, Finding> {
        Ok(Vec::new())
    }
}

/// The gateway, as a listening channel sees it.
#[async_trait]
pub trait Host: Send + Sync {
    /// Stores the input. A channel acknowledges it only after `Ok`. The same id may be offered again.
    async fn accept(&self, incoming: Incoming) -> Result<Acceptance, NotStored>;

    /// Whether the bot should follow this person's invitation to `place`: either is admitted, or the
    /// bot has no owner yet.
    async fn welcomes(&self, place: &Place, sender: &str) -> Result<bool, NotStored>;

    /// Tells the gateway how the connection stands.
    fn report(&self, status: Status);

    /// The commands for the platform's menu.
    fn menu(&self) -> Vec<MenuEntry>;

    /// The team names that complete `typed` for this sender.
    async fn complete(&self, place: &Place, sender: &str, typed: &str) -> Vec<String>;

    /// The note that was last saved under `key`. `None` if there is none, or it cannot be read.
    async fn note(&self, key: &str) -> Option<String>;

    /// Keeps a small value for this channel across restarts.
    async fn save_note(&self, key: &str, value: String) -> Result<(), NotStored>;
}

/// What the gateway did with an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Acceptance {
    /// From someone who is admitted.
    Taken,
    /// The platform must show no sign of it: it is from a stranger, holds a pairing code, came too fast or is
    /// not meant for the bot. It may still be stored and answered.
    Ignored,
}

/// The input or note is not stored, so it must be offered again.
#[derive(Debug, thiserror::Error)]
#[error("the store cannot be written")]
pub struct NotStored;

/// How the connection to a platform stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    /// Signed in under this name, with these warnings.
    Connected {
        bot_name: String,
        warnings: Vec<Finding>,
    },
    /// A poll or heartbeat was completed. Reported at least once a minute while all is well.
    Alive,
    Down(Finding),
}

/// Something wrong, and what the operator can do about it. Holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Finding {
    pub problem: String,
    pub fix: String,
}

impl Finding {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            fix: fix.into(),
        }
    }
}

/// A command, without its slash, and its description in both languages.
#[derive(Debug, Clone)]
pub struct MenuEntry {
    pub command: &'static str,
    pub english: String,
    pub chinese: String,
}
