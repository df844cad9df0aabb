//! What each request has changed. A receipt is stored in the same write as the change, so a
//! request that is acted on again after a kill finds either both or neither.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::error::Result;
use crate::{identity::RequestId, run::RunId};

/// Handed to a write, to say which request it is made for.
#[derive(Debug, Clone, PartialEq)]
pub struct Receipt {
    pub request: RequestId,
    /// What the sender is told of the change.
    pub reply: String,
}

/// What a request has done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It changed a session or who is admitted.
    Changed { reply: String },
    /// It gave this run an order. `append` notes that for each record that names a request.
    Ordered(RunId),
}

#[async_trait]
pub trait ReceiptStore {
    /// `None` if the request has changed nothing within `KEEP_RECEIPTS`.
    async fn effect_of(&self, request: &RequestId) -> Result<Option<Effect>>;
}
