//! One prompt on its way through retries, fallbacks and the wait for a provider that is down.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::select_all};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::{
    Layers, Models, OnDelta,
    attempt::Attempts,
    backoff::SharedWait,
    choice::{CallTarget, Choice},
    fault::{self, Fault, Recourse},
    redact,
};
use crate::{
    config::Standing,
    run::{Cause, Delay, Failure, ModelSetting, Prompt, Reply, UnknownModel, Usage},
};

const RETRIES: u32 = 4;
/// A model whose stated waits add up to more is passed over for its fallbacks.
pub(super) const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(60);
/// An attempt that breaks off is billed. After this many, waiting on would only run up the bill.
const MOST_BILLED_ATTEMPTS: u32 = 10;
/// Longer than any patience, and short enough to add to an instant.
const LONGEST_STATED_WAIT: Duration = Duration::from_hours(2 * 365 * 24);

/// What the caller knows about how long a call should wait for a provider that is down.
#[derive(Clone, Copy, Default)]
pub struct Patience<'a> {
    /// A bound on all of the call's waiting, beside `[model] patience`.
    pub at_most: Option<Duration>,
    /// The providers that have answered this run, perhaps before a restart.
    pub answered_by: Option<&'a BTreeSet<String>>,
    /// No request is sent while this says so. One that is under way goes on.
    pub is_on_hold: Option<&'a (dyn Fn() -> bool + Sync)>,
}

#[derive(Debug)]
pub struct Outcome {
    pub result: Result<Reply, Failure>,
    /// Of all attempts.
    pub usage: Usage,
}

/// A model that has failed this call.
struct Setback<'a> {
    choice: Choice<'a>,
    failure: Failure,
    /// Set where the fault is one that passes.
    outage: Option<Outage>,
}

struct Outage {
    backoff: Arc<SharedWait>,
    not_before: Instant,
}

pub struct Call<'a> {
    models: &'a Models,
    layers: Layers<'a>,
    prompt: &'a Prompt,
    patience: Patience<'a>,
    attempts: Attempts<'a>,
    first_fault_at: Option<Instant>,
}

impl<'a> Call<'a> {
    pub fn new(
        models: &'a Models,
        layers: Layers<'a>,
        prompt: &'a Prompt,
        patience: Patience<'a>,
        on_delta: OnDelta<'a>,
    ) -> Self {
        Self {
            models,
            layers,
            prompt,
            patience,
            attempts: Attempts::new(models, prompt, patience.is_on_hold, on_delta),
            first_fault_at: None,
        }
    }

    /// Asks the chosen model, then its fallbacks, then waits for those whose fault will pass.
    pub async fn run(mut self) -> Outcome {
        let result = match self.ask_each_model().await {
            Ok(reply) => Ok(reply),
            Err(setbacks) => self.wait_for_a_model(setbacks).await,
        };
        Outcome {
            result,
            usage: self.attempts.usage,
        }
    }

    /// Asks one model, with no retry, fallback or wait.
    pub async fn once(mut self, choice: Choice<'a>) -> Result<Reply, Failure> {
        self.ask(choice, 0).await.map_err(|setback| setback.failure)
    }

    async fn ask_each_model(&mut self) -> Result<Reply, Vec<Setback<'a>>> {
        let chosen = self.models.choose(self.layers);
        let mut setback = match self.ask(chosen, RETRIES).await {
            Ok(reply) => return Ok(reply),
            Err(setback) => setback,
        };
        let mut setbacks = Vec::new();
        if fault::another_model_may_help(setback.failure.cause) {
            for fallback in chosen.fallbacks(&self.models.default, &self.models.providers) {
                if !self.models.can_see(&fallback, self.prompt) {
                    continue;
                }
                tracing::warn!(
                    "{}; falling back to {}",
                    setback.failure.detail,
                    fallback.provider
                );
                setbacks.push(setback);
                self.attempts.is_fallback = true;
                let fallback = self.models.learning.inform(fallback);
                setback = match self.ask(fallback, RETRIES).await {
                    Ok(reply) => return Ok(reply),
                    Err(setback) => setback,
                };
            }
        }
        setbacks.push(setback);
        Err(setbacks)
    }

    /// Tries whichever model has its turn first, until one answers or the patience has run out.
    async fn wait_for_a_model(&mut self, mut setbacks: Vec<Setback<'a>>) -> Result<Reply, Failure> {
        let deadline = self.deadline();
        while Instant::now() < deadline && self.attempts.billed < MOST_BILLED_ATTEMPTS {
            let mut awaited = Vec::new();
            let mut turns = Vec::new();
            for (index, setback) in setbacks.iter().enumerate() {
                if let Some(outage) = setback
                    .outage
                    .as_ref()
                    .filter(|it| it.not_before <= deadline)
                {
                    awaited.push(index);
                    turns.push(outage.turn().boxed());
                }
            }
            let Some(&first) = awaited.first() else { break };
            self.attempts.announce(delay_for(
                &setbacks[first].choice,
                setbacks[first].failure.cause,
            ));
            let index = match timeout_at(deadline, select_all(turns)).await {
                Ok(((), ready, _)) => awaited[ready],
                // One last try, so that no call fails on what it saw many turns ago.
                Err(_) => first,
            };
            self.attempts.is_fallback = index > 0;
            let asked = self.ask_again(setbacks[index].choice).await;
            setbacks[index] = match self.or_next_default(asked, RETRIES).await {
                Ok(reply) => return Ok(reply),
                Err(setback) => setback,
            };
            if !fault::another_model_may_help(setbacks[0].failure.cause) {
                break;
            }
        }
        Err(joined(setbacks))
    }

    fn deadline(&self) -> Instant {
        let by_setting = Instant::now() + self.models.default.patience;
        match self.patience.at_most.zip(self.first_fault_at) {
            Some((at_most, first_fault_at)) => by_setting.min(first_fault_at + at_most),
            None => by_setting,
        }
    }

    /// Asks the chosen model, or the first of its provider's defaults that still exists.
    async fn ask(&mut self, choice: Choice<'a>, retries: u32) -> Result<Reply, Setback<'a>> {
        let asked = self.ask_one(choice, retries).await;
        self.or_next_default(asked, retries).await
    }

    /// Goes down the provider's default models for as long as it lacks the one that was asked.
    async fn or_next_default(
        &mut self,
        mut asked: Result<Reply, Setback<'a>>,
        retries: u32,
    ) -> Result<Reply, Setback<'a>> {
        while let Err(setback) = &asked
            && setback.failure.cause == Cause::NoSuchModel
            && let Some(next) = self.models.learning.next_default(setback.choice)
        {
            asked = self.ask_one(next, retries).await;
        }
        asked
    }

    /// Asks one model, and repeats the request up to `retries` times while that may help.
    async fn ask_one(&mut self, choice: Choice<'a>, retries: u32) -> Result<Reply, Setback<'a>> {
        let target = choice
            .target()
            .map_err(|failure| Setback::for_good(choice, failure))?;
        match self.attempts.send(&target).await {
            Ok(reply) => Ok(reply),
            Err(fault) => self.retry(choice, &target, fault, retries).await,
        }
    }

    /// One more attempt after an outage. Only a fault of another kind has its retries anew.
    async fn ask_again(&mut self, choice: Choice<'a>) -> Result<Reply, Setback<'a>> {
        let target = choice
            .target()
            .map_err(|failure| Setback::for_good(choice, failure))?;
        match self.attempts.send(&target).await {
            Ok(reply) => Ok(reply),
            Err(fault) if fault.recourse == Recourse::Retry => {
                self.retry(choice, &target, fault, RETRIES).await
            }
            Err(fault) => Err(self.setback(choice, &target, &fault)),
        }
    }

    async fn retry(
        &mut self,
        choice: Choice<'a>,
        target: &CallTarget<'_>,
        mut fault: Fault,
        retries: u32,
    ) -> Result<Reply, Setback<'a>> {
        let first_fault_at = *self.first_fault_at.get_or_insert_with(Instant::now);
        let allowed = match self.patience.at_most {
            Some(at_most) => at_most.saturating_sub(first_fault_at.elapsed()),
            None => LONGEST_RETRY_WAIT,
        };
        let backoff = self.models.backoff(target);
        let mut waited = Duration::ZERO;
        for retry in 1..=retries {
            let wait = fault
                .wait
                .unwrap_or_else(|| self.models.retry_pauses().spread_after(retry));
            waited = waited.saturating_add(wait);
            if fault.recourse == Recourse::None || waited > allowed {
                break;
            }
            let detail = redact::failure(&fault, target).detail;
            tracing::warn!("{detail}; retry {retry} of {retries} in {wait:.1?}");
            let is_down = fault.recourse != Recourse::Retry;
            if is_down {
                self.attempts.announce(delay_for(&choice, fault.cause));
            }
            sleep(wait).await;
            // Another call has just found that it is still down.
            if is_down && backoff.try_turn().is_err() {
                fault.wait = None;
                continue;
            }
            fault = match self.attempts.send(target).await {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
        }
        Err(self.setback(choice, target, &fault))
    }

    fn setback(&self, choice: Choice<'a>, target: &CallTarget<'_>, fault: &Fault) -> Setback<'a> {
        let mut failure = redact::failure(fault, target);
        if let Some(wait) = fault.wait.filter(|&wait| wait > LONGEST_RETRY_WAIT) {
            failure.detail += &format!(" (it asks for a wait of {} s)", wait.as_secs());
        }
        if failure.cause == Cause::ContextOverflow {
            self.models
                .learning
                .note_overflow(&choice, fault, self.prompt.estimate_tokens());
        }
        if let Standing::Succeeded(notice) = target.settings.standing
            && matches!(
                failure.cause,
                Cause::Auth | Cause::Unavailable | Cause::NoSuchModel
            )
        {
            failure.detail += &format!(" (`{}` {notice})", target.provider);
        }
        if failure.cause == Cause::NoSuchModel {
            let setting = self.setting_that_names(target.model);
            failure.detail += &format!(" (no such model; correct {})", setting.describe());
            failure.unknown_model = Some(Box::new(UnknownModel {
                name: target.name.clone(),
                setting,
            }));
        }
        let backoff = self.models.backoff(target);
        let will_pass = match fault.recourse {
            Recourse::None | Recourse::Retry => false,
            Recourse::Wait => true,
            Recourse::WaitIfKnown => {
                backoff.has_answered()
                    || self
                        .patience
                        .answered_by
                        .is_some_and(|heard| heard.contains(target.provider))
            }
        };
        let wait = fault
            .wait
            .unwrap_or(self.models.first_pause)
            .min(LONGEST_STATED_WAIT);
        let outage = will_pass.then(|| Outage {
            backoff,
            not_before: Instant::now() + wait,
        });
        Setback {
            choice,
            failure,
            outage,
        }
    }

    fn setting_that_names(&self, model: &str) -> ModelSetting {
        let names = |setting: &Option<String>| setting.as_deref().map(str::trim) == Some(model);
        if self.attempts.is_fallback {
            ModelSetting::Fallback
        } else if self
            .layers
            .member
            .is_some_and(|member| names(&member.model))
        {
            ModelSetting::Member
        } else if self.layers.run.is_some_and(|run| names(&run.model)) {
            ModelSetting::TeamOrSession
        } else {
            ModelSetting::Gateway
        }
    }
}

impl Outage {
    async fn turn(&self) {
        sleep_until(self.not_before).await;
        self.backoff.turn().await;
    }
}

impl<'a> Setback<'a> {
    fn for_good(choice: Choice<'a>, failure: Failure) -> Self {
        Self {
            choice,
            failure,
            outage: None,
        }
    }
}

fn delay_for(choice: &Choice, cause: Cause) -> Option<Delay> {
    Some(Delay {
        provider: choice.provider.into(),
        fault: Some(cause),
    })
}

/// The chosen model's failure, followed by what became of each fallback.
fn joined(setbacks: Vec<Setback>) -> Failure {
    let failures = setbacks.into_iter().map(|setback| setback.failure);
    let joined = failures.reduce(|mut failure, next| {
        failure.detail = format!("{}; then {}", failure.detail, next.detail);
        // The caller must learn that the message itself is the trouble.
        if next.cause == Cause::Filtered {
            failure.cause = next.cause;
            failure.unknown_model = None;
        }
        failure
    });
    joined.expect("the chosen model was asked")
}
