//! Brings an order to the node that drives its run, and the outcome back.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::{
    engine::{Engine, NotObeyed, SignedOrder, Watch},
    identity::RequestId,
    run::{Refusal, RunId},
    store::{Cluster, Passed, StoreError, Topic, next_look},
};

/// Long enough for a frozen holder to be replaced.
const TIME_TO_OBEY: Duration = Duration::from_secs(35);
const LOOK_EVERY: Duration = Duration::from_millis(25);

/// What came of one attempt at an order.
#[derive(Serialize, Deserialize)]
enum Attempt {
    Obeyed,
    Refused(Refusal),
    Outage(String),
    /// The run has changed hands meanwhile.
    TryAgain,
}

impl Engine {
    /// [`Engine::order`], on whichever node the run is driven.
    pub(in crate::engine) async fn order_anywhere(
        self: &Arc<Self>,
        cluster: &dyn Cluster,
        watch: &Watch,
        mut order: SignedOrder,
    ) -> Result<(), NotObeyed> {
        // A node may go between obeying and saying so. The key makes the next attempt change nothing.
        order.request.get_or_insert_with(RequestId::random);
        let attempts = async {
            loop {
                match self
                    .attempt_order(cluster, watch, &order)
                    .await
                    .map_err(NotObeyed::Store)?
                {
                    Attempt::Obeyed => return self.refresh(watch).await.map_err(NotObeyed::Store),
                    Attempt::Refused(refusal) => return Err(NotObeyed::Refused(refusal)),
                    Attempt::Outage(cause) => return Err(NotObeyed::Store(StoreError::Io(cause))),
                    Attempt::TryAgain => sleep(LOOK_EVERY).await,
                }
            }
        };
        match self
            .closing
            .run_until_cancelled(timeout(TIME_TO_OBEY, attempts))
            .await
        {
            Some(Ok(outcome)) => outcome,
            Some(Err(_)) | None => Err(NotObeyed::Busy),
        }
    }

    /// Never returns. Carries out the orders that other nodes pass to this one.
    pub(super) async fn take_passed_orders(self: &Arc<Self>, cluster: &Arc<dyn Cluster>) {
        let mut wakes = cluster.wakes(Topic::Runs);
        loop {
            // The heartbeat logs an outage.
            for (number, id, order) in cluster.take_orders().await.unwrap_or_default() {
                let engine = self.clone();
                let cluster = cluster.clone();
                self.drivers.spawn(async move {
                    let attempt = engine.obey_passed(id, order).await;
                    let answer = as_json(&attempt.unwrap_or_else(|error| Attempt::Outage(error.to_string())));
                    if let Err(error) = engine.past_outages(|| cluster.answer_order(number, answer.clone())).await {
                        tracing::error!(run = %id, "another node does not hear how its order went: {error}");
                    }
                });
            }
            next_look(&mut wakes).await;
        }
    }

    async fn attempt_order(
        self: &Arc<Self>,
        cluster: &dyn Cluster,
        watch: &Watch,
        order: &SignedOrder,
    ) -> Result<Attempt, StoreError> {
        let run = watch.run();
        let Some(number) = cluster
            .pass_order(run.id, &run.spec, as_json(order))
            .await?
        else {
            self.refresh(watch).await?;
            return Ok(self.obey_here(watch, order.clone()).await);
        };
        loop {
            sleep(LOOK_EVERY).await;
            match cluster.passed_order(number).await? {
                Passed::Waiting => {}
                Passed::Lost => return Ok(Attempt::TryAgain),
                Passed::Answered(answer) => {
                    return serde_json::from_value(answer).map_err(other_version);
                }
            }
        }
    }

    async fn obey_passed(self: &Arc<Self>, id: RunId, order: Value) -> Result<Attempt, StoreError> {
        let order = serde_json::from_value(order).map_err(other_version)?;
        Ok(self.obey_here(&self.watch_stored(id).await?, order).await)
    }

    async fn obey_here(self: &Arc<Self>, watch: &Watch, order: SignedOrder) -> Attempt {
        match self.instruct(watch, Some(order)).await {
            Ok(()) => Attempt::Obeyed,
            Err(NotObeyed::Refused(refusal)) => Attempt::Refused(refusal),
            Err(NotObeyed::Busy | NotObeyed::Store(StoreError::Conflict { .. })) => {
                Attempt::TryAgain
            }
            Err(NotObeyed::Store(error)) => Attempt::Outage(error.to_string()),
        }
    }
}

fn as_json(message: &impl Serialize) -> Value {
    serde_json::to_value(message).expect("orders and their outcomes have only text keys")
}

/// serde's message may quote a key.
fn other_version(_: serde_json::Error) -> StoreError {
    StoreError::Io("the node that drives this run is of another version".into())
}
