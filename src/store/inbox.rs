//! Input that has been acknowledged and not yet acted on, and the ids of all recent input.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{error::Result, outbox::Notice};

/// Input that a channel has just delivered.
#[derive(Debug, Clone)]
pub struct NewInput {
    pub channel: String,
    /// With `channel` and `sent_at`, it tells a repeat from new input.
    pub id: String,
    pub sent_at: DateTime<Utc>,
    /// See [`StoredInput::incoming`].
    pub incoming: Value,
}

/// Input that waits in the inbox.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredInput {
    /// Counts up across all channels.
    pub number: u64,
    pub channel: String,
    /// The message or press. The store keeps it as it is, and only the chat reads it.
    pub incoming: Value,
}

#[async_trait]
pub trait InboxStore {
    /// Returns the input's number, or `None` for input that has been stored before.
    async fn store_input(&self, input: NewInput) -> Result<Option<u64>>;

    /// The input that is not finished, the oldest first.
    async fn inputs(&self) -> Result<Vec<StoredInput>>;

    /// Takes input out of the inbox and puts its replies into the outbox, so that a crash leaves
    /// one or the other. A chat that is owed `MAX_NOTICES_IN_A_CHAT` gets no more.
    async fn finish_inputs(&self, numbers: Vec<u64>, replies: Vec<Notice>) -> Result<()>;
}
