//! How many runs work at once: in one chat, in one session and in all. The rest wait in order.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    config::Limits,
    identity::{ChatId, SessionId},
    places::{Place, Places},
    run::{Kind, Run, Spec},
    store::{Result, Store},
    weak_map::WeakMap,
};

const MAX_QUEUED_IN_A_LANE: usize = 20;
const MAX_QUEUED: usize = 10_000;

/// While all nodes together have no room.
pub const ASK_OTHER_NODES_EVERY: Duration = Duration::from_millis(200);

pub struct Queue {
    /// When all nodes together were last found to have no room.
    full_at: Mutex<Option<Instant>>,
    all: Arc<Places>,
    lanes: Mutex<Lanes>,
}

struct Lanes {
    /// A lane lives for as long as a run is in it.
    open: WeakMap<Lane, Places>,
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
    _places: Vec<Place>,
}

impl Queue {
    pub fn new(limits: &Limits) -> Self {
        Self {
            full_at: Mutex::default(),
            all: Places::new(limits.runs),
            lanes: Mutex::new(Lanes {
                open: WeakMap::default(),
                runs_per_chat: limits.runs_per_chat,
            }),
        }
    }

    /// They hold for the runs that already wait, too.
    pub fn set_limits(&self, limits: &Limits) {
        self.all.set_limit(limits.runs);
        let mut lanes = self.lanes.lock();
        lanes.runs_per_chat = limits.runs_per_chat;
        for (lane, places) in lanes.open.held() {
            if let Lane::Chat(_) = lane {
                places.set_limit(limits.runs_per_chat);
            }
        }
    }

    /// Whether as many runs already wait in this one's lane, or in all, as may.
    pub async fn is_full(&self, store: &Store, spec: &Spec) -> Result<bool> {
        if self.is_full_here(spec) {
            return Ok(true);
        }
        match store.cluster().filter(|cluster| cluster.has_peers()) {
            Some(cluster) => Ok(cluster.queued_before(spec).await? >= MAX_QUEUED_IN_A_LANE),
            None => Ok(false),
        }
    }

    /// For a run that has its slot here: counts it among those at work on all nodes, if there is room.
    pub async fn has_room_on_all_nodes(&self, store: &Store, run: &Run) -> bool {
        let cluster = store.cluster().filter(|cluster| cluster.has_peers());
        let Some(cluster) = cluster.filter(|_| run.spec.kind != Kind::Assistant) else {
            return true;
        };
        if self
            .full_at
            .lock()
            .is_some_and(|time| time.elapsed() < ASK_OTHER_NODES_EVERY)
        {
            return false;
        }
        // In an outage the run could not store its start either.
        let has_room = cluster
            .take_place(run.id, self.all.limit())
            .await
            .unwrap_or(false);
        if !has_room {
            *self.full_at.lock() = Some(Instant::now());
        }
        has_room
    }

    fn is_full_here(&self, spec: &Spec) -> bool {
        // Each run that holds or awaits a place holds one reference, beside the one that is counted through.
        let waiting =
            |places: &Arc<Places>| (Arc::strong_count(places) - 1).saturating_sub(places.limit());
        waiting(&self.all) >= MAX_QUEUED
            || self
                .lane(spec)
                .is_some_and(|lane| waiting(&lane) >= MAX_QUEUED_IN_A_LANE)
    }

    /// Its place in the queue counts from the first poll.
    pub fn slot(&self, spec: &Spec) -> impl Future<Output = Slot> + use<> {
        // An assistant may wait for a team, so it must not hold a slot that the team needs.
        let all = (spec.kind != Kind::Assistant).then(|| self.all.clone());
        let lane = self.lane(spec);
        tokio::task::unconstrained(async move {
            let mut taken = Vec::new();
            for places in [lane, all].into_iter().flatten() {
                taken.push(places.take().await);
            }
            Slot { _places: taken }
        })
    }

    fn lane(&self, spec: &Spec) -> Option<Arc<Places>> {
        let name = match spec.kind {
            Kind::Assistant => Lane::Session(spec.session.clone()?),
            Kind::Team | Kind::FollowUp => Lane::Chat(spec.origin.room()?.clone()),
        };
        let mut lanes = self.lanes.lock();
        let limit = match name {
            Lane::Session(_) => 1,
            Lane::Chat(_) => lanes.runs_per_chat,
        };
        Some(lanes.open.find_or_add(name, || Places::new(limit)))
    }
}
