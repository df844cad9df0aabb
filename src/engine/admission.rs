//! Where one run stands with the queue.

use std::{mem, task::Poll};

use futures_util::{FutureExt, future::BoxFuture, poll};
use tokio::time::sleep;

use super::{
    Engine,
    queue::{ASK_OTHER_NODES_EVERY, Slot},
};
use crate::run::Run;

/// Dropping or replacing it gives up the run's place or slot.
pub enum Admission {
    /// It has no work to do.
    Outside,
    Waiting(BoxFuture<'static, Slot>),
    /// This node has room, and the gateway as a whole may not.
    Unconfirmed(Slot),
    Working {
        _slot: Slot,
    },
}

impl Admission {
    pub fn is_working(&self) -> bool {
        matches!(self, Self::Working { .. })
    }

    /// Joins the queue unless it has, and takes a slot if one is free. It never waits for one.
    pub async fn apply(&mut self, engine: &Engine, run: &Run) {
        if let Self::Outside = self {
            *self = Self::Waiting(engine.queue.slot(&run.spec).boxed());
        }
        if let Self::Waiting(place) = self
            && let Poll::Ready(slot) = poll!(place)
        {
            *self = Self::Unconfirmed(slot);
        }
        if let Self::Unconfirmed(_) = self
            && engine.queue.has_room_on_all_nodes(&engine.store, run).await
            && let Self::Unconfirmed(slot) = mem::replace(self, Self::Outside)
        {
            *self = Self::Working { _slot: slot };
        }
    }

    /// Returns when a run that waits should apply again, and else never. Cancelling it keeps the place.
    pub async fn may_be_granted(&mut self) {
        match self {
            Self::Waiting(place) => *self = Self::Unconfirmed(place.await),
            Self::Unconfirmed(_) => sleep(ASK_OTHER_NODES_EVERY).await,
            Self::Outside | Self::Working { .. } => std::future::pending().await,
        }
    }
}
