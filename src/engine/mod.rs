//! Drives runs: does their actions, stores their events, queues and recovers them. It knows no chat.

mod action;
mod admission;
mod cluster;
mod driver;
mod dry_run;
mod exchange;
mod instruction;
mod live;
mod log;
mod meters;
mod queue;
mod reading;
mod recovery;
mod spending;
mod start;
#[cfg(test)]
pub mod tests;

use std::sync::{Arc, Weak};

use chrono::Utc;
use futures_util::future::join_all;
pub use instruction::{NotObeyed, SignedOrder};
pub use live::{Progress, Watch};
pub use meters::Meters;
use parking_lot::Mutex;
pub use reading::Downloads;
pub use spending::{CapAlert, CapReached, first_of_month};

use tokio::sync::{mpsc, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::instruction::Instruction;

use crate::{
    config::{Limits, Settings},
    model::{Layers, LiveModels},
    run::{Address, CurrentSettings, ModelFacts, ReadingStep, Run, RunId, Seat},
    store::{Store, StoreError},
    tools::Toolbox,
};

/// Drives every run of one gateway. It checks nobody: `service::Runs` decides who may start or order a run.
pub struct Engine {
    settings: Settings,
    store: Store,
    models: Arc<LiveModels>,
    toolbox: Arc<Toolbox>,
    downloads: Mutex<Option<Weak<dyn Downloads>>>,
    meters: Meters,
    live: live::Registry,
    queue: queue::Queue,
    ledger: spending::Ledger,
    shared_budgets: spending::SharedBudgets,
    capped: spending::CappedRuns,
    /// Hears of each run with an address that has begun to change.
    news: mpsc::Sender<Address>,
    drivers: TaskTracker,
    closing: CancellationToken,
}

impl Engine {
    /// It drives nothing until a run is started, ordered or recovered.
    pub fn new(
        settings: Settings,
        store: Store,
        models: Arc<LiveModels>,
        toolbox: Arc<Toolbox>,
        news: mpsc::Sender<Address>,
    ) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            models,
            toolbox,
            downloads: Mutex::default(),
            meters: Meters::new()?,
            live: live::Registry::default(),
            queue: queue::Queue::new(&settings.now().limits),
            ledger: spending::Ledger::default(),
            shared_budgets: spending::SharedBudgets::default(),
            capped: spending::CappedRuns::default(),
            drivers: TaskTracker::new(),
            closing: CancellationToken::new(),
            settings,
            store,
            news,
        }))
    }

    /// Follows a run, whether or not it is under way.
    pub async fn watch(&self, id: RunId) -> Result<Option<Watch>, StoreError> {
        if self.store.cluster().is_some()
            && let Some(watch) = self.live.find(id)
        {
            self.refresh(&watch).await?;
            return Ok(Some(watch));
        }
        self.live.watch(id, self.store.run(id)).await
    }

    /// Returns once the order is stored. One with the same `request` as an earlier one changes nothing.
    pub async fn order(
        self: &Arc<Self>,
        watch: &Watch,
        order: SignedOrder,
    ) -> Result<(), NotObeyed> {
        match self.store.cluster() {
            Some(cluster) => self.order_anywhere(&*cluster, watch, order).await,
            None => self.instruct(watch, Some(order)).await,
        }
    }

    /// Has whoever serves the chat look at what the store says it is owed.
    pub async fn announce(&self, address: Address) {
        let sending = self.news.send(address);
        self.closing.run_until_cancelled(sending).await;
    }

    /// The tools that its runs are offered.
    pub fn toolbox(&self) -> &Toolbox {
        &self.toolbox
    }

    /// What the engine has done since the gateway started.
    pub fn meters(&self) -> &Meters {
        &self.meters
    }

    /// Applies other numbers of runs at once. No run that is at work loses its slot.
    pub fn set_limits(&self, limits: &Limits) {
        self.queue.set_limits(limits);
    }

    /// Lets every driver note that it was interrupted, and ends the tools' servers.
    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.drivers.close();
        tokio::join!(self.drivers.wait(), self.toolbox.shutdown());
    }

    /// Whether the run calls no model for this seat, because none is configured.
    pub fn is_dry_run(&self, run: &Run, seat: Seat) -> bool {
        self.models.now().is_dry_run(layers(run, seat))
    }

    /// Asks the servers of the run's models for their context, where that is due.
    async fn learn_models(&self, run: &Run) {
        let models = self.models.now();
        let team_layer = run.spec.model.as_ref();
        let mut inquiries = vec![models.learn(Layers {
            run: team_layer,
            member: None,
        })];
        for member in &run.team().agents {
            if member.model.is_some() {
                inquiries.push(models.learn(Layers {
                    run: team_layer,
                    member: member.model.as_ref(),
                }));
            }
        }
        join_all(inquiries).await;
    }

    /// Hands the run's driver an order, or just starts it, and waits for what follows to be stored.
    async fn instruct(
        self: &Arc<Self>,
        watch: &Watch,
        order: Option<SignedOrder>,
    ) -> Result<(), NotObeyed> {
        let (done, outcome) = oneshot::channel();
        let handed = watch.instruct(Instruction { order, done });
        if let Some(inbox) = handed.map_err(|_| NotObeyed::Busy)? {
            self.drivers
                .spawn(driver::drive(self.clone(), watch.clone(), inbox));
        }
        outcome.await.map_err(|_| NotObeyed::Busy)?
    }
}

impl CurrentSettings for Engine {
    fn model(&self, run: &Run, seat: Seat) -> ModelFacts {
        self.models.now().facts(layers(run, seat))
    }

    fn reader(&self, step: ReadingStep) -> Option<ModelFacts> {
        let models = self.models.now();
        models.reader(step).map(|layers| models.facts(layers))
    }

    fn today(&self) -> String {
        let zone = self.settings.now().timezone;
        let date = Utc::now().with_timezone(&zone).format("%A, %Y-%m-%d");
        format!("{date} (time zone {zone})")
    }

    fn needs_approval(&self, tool: &str) -> bool {
        self.settings.now().tools.needs_approval(tool)
    }
}

fn layers(run: &Run, seat: Seat) -> Layers<'_> {
    Layers {
        run: run.spec.model.as_ref(),
        member: run.member(seat).and_then(|member| member.model.as_ref()),
    }
}
