//! Drives runs: does their actions, stores their events, queues and recovers them. It knows no chat.

mod action;
mod assistant;
mod driver;
mod dry_run;
mod live;
mod manage_team;
mod meters;
mod queue;
mod start;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use assistant::WORKFLOW_RUN;
use chrono::{DateTime, Days, NaiveTime, Utc};
pub use live::{Progress, Watch};
pub use meters::Meters;
pub use start::{Request, StartError, Workflow};
use tokio::sync::{mpsc, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    config::Config,
    model::{Layers, Models},
    run::{Address, ModelFacts, Order, Origin, Refusal, Run, RunId, Seat, Surroundings},
    store::{Store, StoreError},
    tools::Toolbox,
};

pub struct Engine {
    pub config: Arc<Config>,
    pub store: Store,
    pub models: Models,
    pub toolbox: Toolbox,
    pub meters: Meters,
    live: live::Registry,
    queue: queue::Queue,
    /// Hears of each run with an address that has begun to change.
    news: mpsc::Sender<Address>,
    drivers: TaskTracker,
    closing: CancellationToken,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum OrderError {
    #[error("Run '{0}' not found")]
    NoSuchRun(RunId),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Allowance(#[from] AllowanceSpent),
    #[error("the run cannot take an order just now; try again")]
    Busy,
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("the daily allowance of tokens is spent; it resets at {resets}")]
pub struct AllowanceSpent {
    pub resets: DateTime<Utc>,
}

impl Engine {
    pub fn new(
        config: Arc<Config>,
        store: Store,
        news: mpsc::Sender<Address>,
    ) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            models: Models::new(&config),
            toolbox: Toolbox::new(&config)?,
            meters: Meters::default(),
            live: live::Registry::default(),
            queue: queue::Queue::new(&config.limits),
            drivers: TaskTracker::new(),
            closing: CancellationToken::new(),
            config,
            store,
            news,
        }))
    }

    /// Goes on with every run that was under way, in their order. One that cannot be read fails alone.
    pub async fn recover(self: &Arc<Self>) -> Result<(), StoreError> {
        for id in self.store.open_runs().await? {
            match self.watch(id).await {
                Ok(Some(watch)) => drop(self.instruct(&watch, None).await),
                Ok(None) => {
                    self.store
                        .abandon(id, "its events are missing".into())
                        .await?
                }
                Err(error) => {
                    tracing::error!(run = %id, "cannot be recovered: {error}");
                    self.store.abandon(id, error.to_string()).await?;
                }
            }
        }
        Ok(())
    }

    /// Follows a run, whether or not it is under way.
    pub async fn watch(&self, id: RunId) -> Result<Option<Watch>, StoreError> {
        self.live.watch(id, self.store.run(id)).await
    }

    /// Returns once the order is stored. One with the same `request` as an earlier one changes nothing.
    pub async fn order(
        self: &Arc<Self>,
        id: RunId,
        by: &Origin,
        order: Order,
        request: Option<String>,
    ) -> Result<Arc<Run>, OrderError> {
        let watch = self.watch(id).await?.ok_or(OrderError::NoSuchRun(id))?;
        // Going on is charged to whoever started the run, unless an owner asks for it.
        if matches!(order, Order::Continue | Order::Retry { .. }) && !by.owner {
            self.check_allowance::<OrderError>(&watch.run().spec.origin)
                .await?;
        }
        self.instruct(
            &watch,
            Some(driver::Told {
                by: by.name.clone(),
                order,
                request,
            }),
        )
        .await?;
        Ok(watch.run())
    }

    /// Lets every driver note that it was interrupted, and ends the tools' servers.
    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.drivers.close();
        tokio::join!(self.drivers.wait(), self.toolbox.shutdown());
    }

    /// Whether the run calls no model for this seat, because none is configured.
    pub fn is_dry_run(&self, run: &Run, seat: Seat) -> bool {
        self.models.is_dry_run(layers(run, seat))
    }

    /// Hands the run's driver an order, or just starts it, and waits for what follows to be stored.
    async fn instruct(
        self: &Arc<Self>,
        watch: &Watch,
        told: Option<driver::Told>,
    ) -> Result<(), OrderError> {
        let (done, outcome) = oneshot::channel();
        if let Some(inbox) = watch
            .instruct(driver::Instruction { told, done })
            .map_err(|_| OrderError::Busy)?
        {
            self.drivers
                .spawn(driver::drive(self.clone(), watch.clone(), inbox));
        }
        outcome.await.map_err(|_| OrderError::Busy)?
    }

    async fn check_allowance<E: From<StoreError> + From<AllowanceSpent>>(
        &self,
        origin: &Origin,
    ) -> Result<(), E> {
        if origin.owner {
            return Ok(());
        }
        let today = Utc::now().date_naive();
        let tallies = self.store.usage_of(&origin.person, today).await?;
        let spent = tallies
            .iter()
            .map(|tally| tally.usage.tokens())
            .fold(0, u64::saturating_add);
        if spent < self.config.limits.daily_tokens {
            return Ok(());
        }
        Err(AllowanceSpent {
            resets: (today + Days::new(1)).and_time(NaiveTime::MIN).and_utc(),
        }
        .into())
    }
}

impl Surroundings for Engine {
    fn model(&self, run: &Run, seat: Seat) -> ModelFacts {
        self.models.facts(layers(run, seat))
    }

    fn today(&self) -> String {
        let zone = self.config.timezone;
        let date = Utc::now().with_timezone(&zone).format("%A, %Y-%m-%d");
        format!("{date} (time zone {zone})")
    }

    fn needs_approval(&self, tool: &str) -> bool {
        self.config.tools.needs_approval(tool)
    }
}

fn layers(run: &Run, seat: Seat) -> Layers<'_> {
    Layers {
        run: run.spec.model.as_ref(),
        member: run.member(seat).and_then(|member| member.model.as_ref()),
    }
}
