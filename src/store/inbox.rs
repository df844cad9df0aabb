//! Input that has been acknowledged and not yet acted on, and the ids of all recent input.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use teamgate_adapters::Incoming;

use super::{error::Result, outbox::Notice};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Counts up across all channels.
    pub number: u64,
    pub channel: String,
    pub incoming: Incoming,
}

#[async_trait]
pub trait InboxStore {
    /// `None` for input that has been stored before.
    async fn store_input(&self, channel: String, incoming: Incoming) -> Result<Option<Input>>;

    /// The input that is not finished, the oldest first.
    async fn inputs(&self) -> Result<Vec<Input>>;

    /// Takes input out of the inbox and puts its replies into the outbox, so that a crash leaves
    /// one or the other. A chat that is owed `MAX_NOTICES_IN_A_CHAT` gets no more.
    async fn finish_inputs(&self, numbers: Vec<u64>, replies: Vec<Notice>) -> Result<()>;
}
