//! What a run's driver is handed, and what it answers.

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::{
    identity::RequestId,
    run::{Attachment, Order, Refusal, RunModels},
    store::StoreError,
};

/// Hears once what an instruction led to is stored.
pub(super) type Done = oneshot::Sender<Result<(), NotObeyed>>;

pub(super) struct Instruction {
    /// `None` only sets the driver going.
    pub order: Option<SignedOrder>,
    pub done: Done,
}

/// An order, with who gave it.
#[derive(Clone, Serialize, Deserialize)]
pub struct SignedOrder {
    /// The person's name, as the run shows it.
    pub by: String,
    pub order: Order,
    /// The files that came with it, which join the run's if it is obeyed.
    pub attachments: Vec<Attachment>,
    /// A second order with this key changes nothing.
    pub request: Option<RequestId>,
    /// The model settings to go on with if the order is obeyed, where they have changed.
    pub models: Option<RunModels>,
}

/// Why a driver did not take an order.
#[derive(Debug)]
pub enum NotObeyed {
    Refused(Refusal),
    /// Too many orders wait, or the gateway is closing.
    Busy,
    Store(StoreError),
}
