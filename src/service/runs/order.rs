//! Giving a run an order.

use std::sync::Arc;

use super::{
    Runs,
    authority::{OrderError, reaches},
};
use crate::{
    engine::SignedOrder,
    identity::RequestId,
    run::{Attachment, Order, Origin, Run, RunId, Spec},
};

impl Runs {
    /// [`Self::order_with`], for an order that comes with no file.
    pub async fn order(
        &self,
        id: RunId,
        by: &Origin,
        order: Order,
        request: Option<RequestId>,
    ) -> Result<Arc<Run>, OrderError> {
        self.order_with(id, by, order, Vec::new(), request).await
    }

    /// Returns once the order is stored. One with the same `request` as an earlier one changes nothing.
    /// A retry goes on with the keys and models that are set at that moment.
    pub async fn order_with(
        &self,
        id: RunId,
        by: &Origin,
        order: Order,
        attachments: Vec<Attachment>,
        request: Option<RequestId>,
    ) -> Result<Arc<Run>, OrderError> {
        let watch = self.watch(id).await?;
        let watch = watch.filter(|watch| reaches(by, &watch.run(), &order));
        let watch = watch.ok_or(OrderError::NoSuchRun(id))?;
        let run = watch.run();
        // A repeated order is confirmed even where it would now be refused.
        if request
            .as_ref()
            .is_some_and(|request| run.has_obeyed(request))
        {
            return Ok(run);
        }
        let order = self.authorise(by, &run, order)?;
        let mut models = None;
        if order.is_retry() {
            let present = self.present_models(&run.spec).await?;
            models = (present != run.spec.models()).then_some(present);
        }
        if order == Order::Continue || order.is_retry() {
            let mut going_on = Spec::clone(&run.spec);
            if let Some(models) = models.clone() {
                going_on.set_models(models);
            }
            self.check_may_spend::<OrderError>(by, &going_on).await?;
        }
        let signed = SignedOrder {
            by: by.name.clone(),
            order,
            attachments,
            request,
            models,
        };
        self.engine.order(&watch, signed).await?;
        Ok(watch.run())
    }
}
