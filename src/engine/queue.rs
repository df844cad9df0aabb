//! How many runs work at once: in one chat, in one session and in all. The rest wait in order.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    config::Limits,
    identity::{ChatId, SessionId},
    run::{Kind, Spec},
};

const MAX_QUEUED_IN_A_LANE: usize = 20;
const MAX_QUEUED: usize = 10_000;

pub struct Queue {
    all: Arc<Semaphore>,
    lanes: Mutex<HashMap<Lane, Weak<Semaphore>>>,
    runs: usize,
    runs_per_chat: usize,
}

/// Whose runs wait for one another.
#[derive(PartialEq, Eq, Hash)]
enum Lane {
    Chat(ChatId),
    Session(SessionId),
}

/// The right to work, until it is dropped.
pub struct Slot {
    _permits: Vec<OwnedSemaphorePermit>,
}

impl Queue {
    pub fn new(limits: &Limits) -> Self {
        let (runs, runs_per_chat) = (limits.runs, limits.runs_per_chat);
        Self {
            all: gate(runs),
            lanes: Mutex::default(),
            runs,
            runs_per_chat,
        }
    }

    pub fn is_full(&self, spec: &Spec) -> bool {
        // Each run that holds or awaits a permit holds one reference, beside the one that is counted through.
        let waiting = |gate: &Arc<Semaphore>, width: usize| {
            (Arc::strong_count(gate) - 1).saturating_sub(width)
        };
        waiting(&self.all, self.runs) >= MAX_QUEUED
            || self
                .lane(spec)
                .is_some_and(|(lane, width)| waiting(&lane, width) >= MAX_QUEUED_IN_A_LANE)
    }

    /// Its place in the queue counts from the first poll.
    pub fn slot(&self, spec: &Spec) -> impl Future<Output = Slot> + use<> {
        // An assistant may wait for a team, so it must not hold a slot that the team needs.
        let all = (spec.kind != Kind::Assistant).then(|| self.all.clone());
        let lane = self.lane(spec).map(|(lane, _)| lane);
        tokio::task::unconstrained(async move {
            let mut permits = Vec::new();
            for gate in [lane, all].into_iter().flatten() {
                permits.extend(gate.acquire_owned().await);
            }
            Slot { _permits: permits }
        })
    }

    fn lane(&self, spec: &Spec) -> Option<(Arc<Semaphore>, usize)> {
        let (name, width) = match spec.kind {
            Kind::Assistant => (Lane::Session(spec.session.clone()?), 1),
            Kind::Team | Kind::FollowUp => {
                (Lane::Chat(spec.origin.room()?.clone()), self.runs_per_chat)
            }
        };
        let mut lanes = self.lanes.lock();
        if let Some(lane) = lanes.get(&name).and_then(Weak::upgrade) {
            return Some((lane, width));
        }
        if lanes.len() == lanes.capacity() {
            lanes.retain(|_, lane| lane.strong_count() > 0);
        }
        let lane = gate(width);
        lanes.insert(name, Arc::downgrade(&lane));
        Some((lane, width))
    }
}

fn gate(width: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(width.min(Semaphore::MAX_PERMITS)))
}
