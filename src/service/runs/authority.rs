//! Who may give a run which order.

use super::Runs;
use crate::{
    engine::{CapReached, NotObeyed},
    run::{Limit, Order, Origin, Phase, Question, Refusal, Response, Run, RunId},
    service::{NotAllowed, access, rules::may_approve},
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
    #[error("only an owner or an approver may do that")]
    NeedsApprover,
    #[error(transparent)]
    NotAllowed(#[from] NotAllowed),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Cap(#[from] CapReached),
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

/// Whether the run exists for this order. An owner who is asked in private answers from there.
pub(super) fn reaches(by: &Origin, run: &Run, order: &Order) -> bool {
    let is_asked_here = by.address.as_ref().is_some_and(|here| {
        let mut asked = run.owners_asked().iter();
        here.place.private && asked.any(|chat| chat.channel == here.channel)
    });
    let answers_in_private = by.owner && is_asked_here && matches!(order, Order::Answer { .. });
    answers_in_private || access::may_see(by, run.spec.origin.room())
}

impl Runs {
    /// The order as this person may give it. An answer comes back bound to the question that they may answer.
    pub(super) fn authorise(
        &self,
        by: &Origin,
        run: &Run,
        order: Order,
    ) -> Result<Order, OrderError> {
        match order {
            Order::Answer { question, response } => Ok(Order::Answer {
                question: Some(self.question_for(by, run, question, &response)?),
                response,
            }),
            Order::Continue if self.rules.is_approver(by) => Ok(order),
            // Going on without a file grants nothing, so that is the sender's to decide.
            Order::Continue if run.phase != Phase::Paused(Limit::UnreadFile) => {
                Err(OrderError::NeedsApprover)
            }
            _ if self.is_theirs(by, run) => Ok(order),
            _ => Err(OrderError::NotYours),
        }
    }

    /// A run is its requester's and the owners'. One that nobody in its chat asked for is the approvers' too.
    fn is_theirs(&self, by: &Origin, run: &Run) -> bool {
        let origin = &run.spec.origin;
        by.owner
            || by.person == origin.person
            || origin.trigger.is_some() && self.rules.is_approver(by)
    }

    /// The oldest of the questions that the response may be meant for, and that this person may give it to.
    fn question_for(
        &self,
        by: &Origin,
        run: &Run,
        named: Option<usize>,
        response: &Response,
    ) -> Result<usize, OrderError> {
        let meant = run.questions_meant(named, response)?;
        let question = |id: usize| &run.questions[id].0;
        let mut candidates = meant.iter().copied();
        match candidates.find(|&id| self.may_answer(by, run, question(id), response)) {
            Some(id) => Ok(id),
            None if question(meant[0]).is_for_approvers() => Err(OrderError::NeedsApprover),
            None => Err(OrderError::NotYours),
        }
    }

    /// A requester may always turn down a tool call of their own run.
    fn may_answer(&self, by: &Origin, run: &Run, question: &Question, response: &Response) -> bool {
        if !question.is_for_approvers() {
            return self.is_theirs(by, run);
        }
        let requester = &run.spec.origin;
        may_approve(by, &requester.person, &self.rules.of(requester))
            || response.is_denial() && self.is_theirs(by, run)
    }
}
