//! A run in memory. There is one for each run that is driven or watched, and none for any other.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, watch},
    time::sleep,
};

use super::instruction::Instruction;
use crate::{
    run::{AgentId, Event, Purpose, Record, Run, RunId},
    store::StoreError,
    weak_map::WeakMap,
};

const WAITING_ORDERS: usize = 64;

/// Only stored events are in `run`. Streamed text is no event, so a slow watcher just skips ahead.
#[derive(Debug, Clone)]
pub struct Progress {
    pub run: Arc<Run>,
    pub drafts: BTreeMap<AgentId, StreamedText>,
    /// A driver is at work on it.
    pub driven: bool,
    /// The number of the last piece of text that has come from the node that drives it.
    pub(super) last_piece: u64,
}

/// The text so far of an agent's call in flight.
#[derive(Debug, Clone, Default)]
pub struct StreamedText {
    /// Changes whenever the text starts over. While it stays the same, the text only grows.
    pub attempt: (u64, u32),
    pub text: String,
}

type Runs = Mutex<HashMap<RunId, Weak<Live>>>;

#[derive(Default)]
pub struct Registry {
    runs: Arc<Runs>,
    /// A lock for each run that is being read from the store.
    loading: Mutex<WeakMap<RunId, tokio::sync::Mutex<()>>>,
}

struct Live {
    id: RunId,
    progress: watch::Sender<Progress>,
    /// Rings for what a watcher should not wait for: a call's first text, and the run's coming to rest.
    milestones: watch::Sender<()>,
    /// `Some` while a driver is at work.
    orders: Mutex<Option<mpsc::Sender<Instruction>>>,
    runs: Arc<Runs>,
}

#[derive(Clone)]
pub struct Watch {
    live: Arc<Live>,
    progress: watch::Receiver<Progress>,
    milestones: watch::Receiver<()>,
}

impl Registry {
    pub async fn watch(
        &self,
        id: RunId,
        load: impl Future<Output = Result<Option<Run>, StoreError>>,
    ) -> Result<Option<Watch>, StoreError> {
        if let Some(watch) = self.find(id) {
            return Ok(Some(watch));
        }
        // While this is held no driver can start for the run, so what is loaded is current.
        let _loading = self.lock_for_loading(id).lock_owned().await;
        if let Some(watch) = self.find(id) {
            return Ok(Some(watch));
        }
        Ok(load.await?.map(|run| {
            let progress = watch::Sender::new(Progress {
                run: Arc::new(run),
                drafts: BTreeMap::new(),
                driven: false,
                last_piece: 0,
            });
            let live = Arc::new(Live {
                id,
                progress,
                milestones: watch::Sender::default(),
                orders: Mutex::default(),
                runs: self.runs.clone(),
            });
            self.runs.lock().insert(id, Arc::downgrade(&live));
            Watch::of(live)
        }))
    }

    fn lock_for_loading(&self, id: RunId) -> Arc<tokio::sync::Mutex<()>> {
        self.loading.lock().find_or_add(id, Arc::default)
    }

    /// The runs that are watched while no driver is at work on them here.
    pub fn undriven(&self) -> HashMap<RunId, Watch> {
        // Dropping the last reference to a run takes the lock, so none is dropped under it.
        let all: Vec<_> = self
            .runs
            .lock()
            .values()
            .filter_map(Weak::upgrade)
            .collect();
        let watches = all.into_iter().map(|live| (live.id, Watch::of(live)));
        watches.filter(|(_, watch)| !watch.is_driven()).collect()
    }

    /// `None` for a run that is not in memory.
    pub fn find(&self, id: RunId) -> Option<Watch> {
        let live = self.runs.lock().get(&id).and_then(Weak::upgrade);
        live.map(Watch::of)
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let mut runs = self.runs.lock();
        if runs
            .get(&self.id)
            .is_some_and(|live| live.strong_count() == 0)
        {
            runs.remove(&self.id);
        }
    }
}

impl Watch {
    fn of(live: Arc<Live>) -> Self {
        Self {
            progress: live.progress.subscribe(),
            milestones: live.milestones.subscribe(),
            live,
        }
    }

    pub fn run(&self) -> Arc<Run> {
        self.progress.borrow().run.clone()
    }

    /// Reads the latest progress. The run's streams wait meanwhile, so `read` should only copy.
    pub fn read<T>(&mut self, read: impl FnOnce(&Progress) -> T) -> T {
        self.milestones.mark_unchanged();
        read(&self.progress.borrow_and_update())
    }

    /// Waits for a change since the last [`Self::read`], but for at least `pause`, so that a model's many
    /// small pieces are merged. A call's first text and the run's coming to rest cut the pause short.
    pub async fn changed_after(&mut self, pause: Duration) {
        let merging = async {
            sleep(pause).await;
            self.progress.changed().await
        };
        tokio::select! {
            _ = merging => {}
            _ = self.milestones.changed() => {}
        }
    }

    /// Waits until the run has ended or needs a person.
    pub async fn at_rest(&mut self) -> Arc<Run> {
        let _ = self
            .progress
            .wait_for(|progress| !progress.run.status().is_moving())
            .await;
        self.run()
    }

    /// Shows watchers the run after `records` were stored, with an empty text for each turn that they begin.
    pub(super) fn publish(&self, run: &Arc<Run>, records: &[Record]) {
        let is_in_a_turn = |agent: AgentId| {
            run.agents[agent]
                .call
                .is_some_and(|call| call.purpose == Purpose::Turn)
        };
        self.update(|progress| {
            progress.run = run.clone();
            progress.drafts.retain(|&agent, _| is_in_a_turn(agent));
            for record in records {
                if let Event::Called {
                    agent,
                    purpose: Purpose::Turn,
                    ..
                } = record.event
                {
                    let empty = StreamedText {
                        attempt: (run.spent.calls, 0),
                        text: String::new(),
                    };
                    progress.drafts.insert(agent, empty);
                }
            }
        });
        if !run.status().is_moving() {
            self.mark_milestone();
        }
    }

    pub(super) fn mark_milestone(&self) {
        self.live.milestones.send_replace(());
    }

    /// Shows the run as another node has left it with `records`, unless this one knows better.
    pub(super) fn catch_up(&self, run: Arc<Run>, records: &[Record]) {
        let orders = self.live.orders.lock();
        if orders.is_some() || run.events <= self.run().events {
            return;
        }
        self.update(|progress| {
            progress
                .drafts
                .retain(|&agent, _| run.agents[agent].call.is_some());
            for record in records {
                if let Event::Called { agent, .. } = record.event {
                    progress.drafts.remove(&agent);
                }
            }
            progress.run = run;
        });
    }

    pub(super) fn is_driven(&self) -> bool {
        self.progress.borrow().driven
    }

    /// For a driver that ends with work undone. A later instruction starts another.
    pub(super) fn give_up(&self) {
        let mut orders = self.live.orders.lock();
        *orders = None;
        self.update(|progress| {
            progress.driven = false;
            progress.drafts.clear();
        });
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Progress)) {
        self.live.progress.send_modify(change);
    }

    /// Returns the inbox of a driver that the caller must start, if the run has none.
    pub(super) fn instruct(
        &self,
        instruction: Instruction,
    ) -> Result<Option<mpsc::Receiver<Instruction>>, mpsc::error::TrySendError<()>> {
        let mut orders = self.live.orders.lock();
        let mut inbox = None;
        let sender = orders.get_or_insert_with(|| {
            let (sender, receiver) = mpsc::channel(WAITING_ORDERS);
            inbox = Some(receiver);
            self.update(|progress| progress.driven = true);
            sender
        });
        sender.try_reserve()?.send(instruction);
        Ok(inbox)
    }

    /// Lets the driver go, unless an instruction has just come in.
    pub(super) fn release(&self, inbox: &mpsc::Receiver<Instruction>) -> bool {
        let mut orders = self.live.orders.lock();
        if inbox.is_empty() {
            *orders = None;
            self.update(|progress| progress.driven = false);
        }
        orders.is_none()
    }
}
