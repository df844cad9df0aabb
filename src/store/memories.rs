//! The facts that chats keep. They stay until they are forgotten.
//!
//! `chat` is `None` for the facts that hold everywhere, which are numbered and counted like a chat's.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{error::Result, outbox::Notice, receipts::Receipt};
use crate::identity::{ChatId, PersonId};

/// The most facts that one chat holds.
pub const MAX_MEMORIES: usize = 5000;

/// One fact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// Unique across chats.
    pub id: String,
    pub chat: Option<ChatId>,
    /// Counts up from 1 in its chat, and is never given twice.
    pub number: u64,
    pub text: String,
    pub by: PersonId,
    pub created_at: DateTime<Utc>,
}

/// A fact that is not stored yet.
#[derive(Debug, Clone)]
pub struct NewMemory {
    pub chat: Option<ChatId>,
    pub text: String,
    pub by: PersonId,
}

/// How a chat's memory stands. Every change gives it a value that it never had.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryState {
    pub count: usize,
    pub last_number: u64,
}

/// What is stored in the same write as a change to a memory, so that neither can be there without the other.
#[derive(Debug, Clone, Default)]
pub struct Telling {
    pub receipt: Option<Receipt>,
    pub notice: Option<Notice>,
}

#[async_trait]
pub trait MemoryStore {
    /// It is cheap enough to ask for each run.
    async fn memory_state(&self, chat: Option<&ChatId>) -> Result<MemoryState>;

    /// The chat's facts with a number above `after`, the oldest first.
    async fn memories(&self, chat: Option<&ChatId>, after: u64) -> Result<Vec<Memory>>;

    /// The facts of all chats, with those of one chat together and the oldest first.
    async fn all_memories(&self) -> Result<Vec<Memory>>;

    /// By its id.
    async fn memory(&self, id: &str) -> Result<Option<Memory>>;

    /// By its number in its chat.
    async fn memory_numbered(&self, chat: Option<&ChatId>, number: u64) -> Result<Option<Memory>>;

    /// `None`, with nothing written, if the chat holds `MAX_MEMORIES`.
    async fn add_memory(&self, new: NewMemory, telling: Telling) -> Result<Option<Memory>>;

    /// Whether it was still there. If not, nothing is written.
    async fn remove_memory(&self, memory: &Memory, telling: Telling) -> Result<bool>;
}
