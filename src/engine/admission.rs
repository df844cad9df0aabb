//! Where one run stands with the queue.

use std::task::Poll;

use futures_util::{FutureExt, future::BoxFuture, poll};

use super::queue::{Queue, Slot};
use crate::run::Spec;

/// Dropping or replacing it gives up the run's place or slot.
pub enum Admission {
    /// It has no work to do.
    Outside,
    Waiting(BoxFuture<'static, Slot>),
    Working {
        _slot: Slot,
    },
}

impl Admission {
    pub fn is_working(&self) -> bool {
        matches!(self, Self::Working { .. })
    }

    /// Joins the queue unless it has, and takes a slot if one is free. It never waits.
    pub async fn apply(&mut self, queue: &Queue, spec: &Spec) {
        if let Self::Outside = self {
            *self = Self::Waiting(queue.slot(spec).boxed());
        }
        if let Self::Waiting(place) = self
            && let Poll::Ready(slot) = poll!(place)
        {
            *self = Self::Working { _slot: slot };
        }
    }

    /// Returns when a run that waits gets its slot, and else never. Cancelling it keeps the place.
    pub async fn granted(&mut self) {
        match self {
            Self::Waiting(place) => *self = Self::Working { _slot: place.await },
            _ => std::future::pending().await,
        }
    }
}
