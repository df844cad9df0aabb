//! Giving a run an order: who may, and what it costs them.

use std::sync::Arc;

use super::Runs;
use crate::{
    engine::{NotObeyed, SignedOrder},
    identity::RequestId,
    run::{Order, Origin, Refusal, Run, RunId},
    service::{AllowanceSpent, access},
    store::StoreError,
};

/// Why an order changed nothing.
#[derive(Debug, Clone, thiserror::Error)]
pub enum OrderError {
    /// Also for a run of another chat.
    #[error("Run '{0}' not found")]
    NoSuchRun(RunId),
    #[error("only whoever started the run, or an owner, may give it an order")]
    NotYours,
    #[error(transparent)]
    Refused(Refusal),
    #[error(transparent)]
    Allowance(#[from] AllowanceSpent),
    #[error("the run cannot take an order just now; try again")]
    Busy,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<NotObeyed> for OrderError {
    fn from(error: NotObeyed) -> Self {
        match error {
            NotObeyed::Refused(refusal) => Self::Refused(refusal),
            NotObeyed::Busy => Self::Busy,
            NotObeyed::Store(error) => Self::Store(error),
        }
    }
}

impl Runs {
    /// Returns once the order is stored. One with the same `request` as an earlier one changes nothing.
    /// A retry goes on with the keys and models that are set at that moment.
    pub async fn order(
        &self,
        id: RunId,
        by: &Origin,
        order: Order,
        request: Option<RequestId>,
    ) -> Result<Arc<Run>, OrderError> {
        let summary = self
            .visible_to(by, id)
            .await?
            .ok_or(OrderError::NoSuchRun(id))?;
        if !access::may_order(by, &summary) {
            return Err(OrderError::NotYours);
        }
        let watch = self.watch(id).await?.ok_or(OrderError::NoSuchRun(id))?;
        let run = watch.run();
        // A repeated order is confirmed even where it would now be refused.
        if request
            .as_ref()
            .is_some_and(|request| run.has_obeyed(request))
        {
            return Ok(run);
        }
        // Going on is charged to whoever started the run, unless an owner asks for it.
        if matches!(order, Order::Continue | Order::Retry { .. }) && !by.owner {
            self.spending
                .check_allowance::<OrderError>(&run.spec.origin)
                .await?;
        }
        let mut models = None;
        if matches!(order, Order::Retry { .. }) {
            let present = self.present_models(&run.spec).await?;
            models = (present != run.spec.models()).then_some(present);
        }
        let signed = SignedOrder {
            by: by.name.clone(),
            order,
            request,
            models,
        };
        self.engine.order(&watch, signed).await?;
        Ok(watch.run())
    }
}
