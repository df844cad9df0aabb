//! The requests of one call: each is sent in its place, and changed where the model refuses a part of it.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use super::{
    Delta, Models, OnDelta, billing, cache,
    choice::CallTarget,
    exchange,
    fault::{Fault, Recourse},
    protocol::{self, Quirks, Request},
    redact,
};
use crate::run::{Cause, Delay, Prompt, Reply, Usage};

const LOOK_AT_HOLD_EVERY: Duration = Duration::from_millis(250);
const NO_TOOLS_NOTE: &str = "\n\nYou have no tools in this conversation, so answer in words alone.";

pub struct Attempts<'a> {
    models: &'a Models,
    prompt: &'a Prompt,
    listener: Listener<'a>,
    is_on_hold: Option<&'a (dyn Fn() -> bool + Sync)>,
    /// A fallback is not held by a wait that its provider stated for another model.
    pub is_fallback: bool,
    pub usage: Usage,
    /// How many attempts the provider charges for.
    pub billed: u32,
}

/// The caller, who hears of a delay only when it changes.
struct Listener<'a> {
    on_delta: OnDelta<'a>,
    delay: Option<Delay>,
}

impl Listener<'_> {
    fn announce(&mut self, delay: Option<Delay>) {
        if self.delay != delay {
            (self.on_delta)(Delta::Delayed(delay.as_ref()));
            self.delay = delay;
        }
    }
}

impl<'a> Attempts<'a> {
    pub fn new(
        models: &'a Models,
        prompt: &'a Prompt,
        is_on_hold: Option<&'a (dyn Fn() -> bool + Sync)>,
        on_delta: OnDelta<'a>,
    ) -> Self {
        Self {
            models,
            prompt,
            listener: Listener {
                on_delta,
                delay: None,
            },
            is_on_hold,
            is_fallback: false,
            usage: Usage::default(),
            billed: 0,
        }
    }

    /// Tells the caller what the call waits for. That ends by itself when a reply begins.
    pub fn announce(&mut self, delay: Option<Delay>) {
        self.listener.announce(delay);
    }

    /// Sends the prompt, or where the model refuses tools and the prompt can do without, its words alone.
    pub async fn send(&mut self, target: &CallTarget<'_>) -> Result<Reply, Fault> {
        let prompt = self.prompt;
        if !prompt.tools_are_optional || prompt.tools.is_empty() {
            return self.send_adapted(target, prompt).await;
        }
        if !cache(&self.models.refuses_tools).contains_key(&target.origin) {
            match self.send_adapted(target, prompt).await {
                Err(fault) if fault.cause == Cause::NoToolSupport => {
                    tracing::warn!(
                        "{}; going on without tools",
                        redact::failure(&fault, target).detail
                    );
                    cache(&self.models.refuses_tools).insert(target.origin.clone(), ());
                }
                outcome => return outcome,
            }
        }
        let in_words = Prompt {
            system: prompt.system.clone() + NO_TOOLS_NOTE,
            tools: Vec::new(),
            ..prompt.clone()
        };
        self.send_adapted(target, &in_words).await
    }

    /// Repeats the request for as long as a refusal shows how to change it.
    async fn send_adapted(
        &mut self,
        target: &CallTarget<'_>,
        prompt: &Prompt,
    ) -> Result<Reply, Fault> {
        let remembered = cache(&self.models.quirks).get(&target.origin).cloned();
        let mut quirks = remembered.unwrap_or_else(|| Quirks::expected(target));
        let impossible = quirks.refused_tools.leave_out_impossible(&prompt.tools);
        for name in &impossible {
            tracing::warn!(
                "{}: the tool `{name}` is left out, as its schema does not describe an object",
                target.name
            );
        }
        let mut adapted = !impossible.is_empty();
        loop {
            let request = Request::new(target, &quirks, prompt);
            let fault = match self.send_in_place(&request).await {
                Ok(reply) => {
                    // Only a change that led to a reply is known to be the right one.
                    if adapted {
                        cache(&self.models.quirks).insert(target.origin.clone(), quirks.lasting());
                    }
                    return Ok(reply);
                }
                Err(fault) => fault,
            };
            let Some((changed, change)) = protocol::adapt(&request, &fault) else {
                return Err(fault);
            };
            tracing::warn!(
                "{}; repeating the call {change}",
                redact::failure(&fault, target).detail
            );
            quirks = changed;
            adapted = true;
        }
    }

    /// Waits for a place under `max_concurrent`, and tells the provider's back-off how the request went.
    async fn send_in_place(&mut self, request: &Request<'_>) -> Result<Reply, Fault> {
        let target = request.target;
        let models = self.models;
        let places = &models.slots[target.provider];
        let _place = match places.try_take() {
            Some(place) => place,
            None => {
                self.announce(Some(Delay {
                    provider: target.provider.into(),
                    fault: None,
                }));
                let place = places.clone().take().await;
                self.announce(None);
                place
            }
        };
        let backoff = models.backoff(target);
        if let Some(wait) = backoff.stated_wait(self.is_fallback.then_some(target.model)) {
            let fault = Fault::new(Cause::RateLimit, "the provider has asked for a wait");
            return Err(Fault {
                wait: Some(wait),
                ..fault
            });
        }

        while self.is_on_hold.is_some_and(|is_on_hold| is_on_hold()) {
            tokio::time::sleep(LOOK_AT_HOLD_EVERY).await;
        }
        let outcome = self.exchange(request).await;
        models
            .accounts
            .note(target, outcome.as_ref().err().map(|fault| fault.cause));
        match &outcome {
            Ok(_) => backoff.note_reply(),
            Err(fault) => {
                if fault.recourse != Recourse::WaitIfKnown {
                    backoff.note_contact();
                }
                if matches!(fault.recourse, Recourse::Wait | Recourse::WaitIfKnown) {
                    backoff.note_outage(fault.wait, target.model);
                }
                if fault.cause == Cause::RateLimit {
                    models.rate_limits.fetch_add(1, Relaxed);
                }
            }
        }
        outcome
    }

    async fn exchange(&mut self, request: &Request<'_>) -> Result<Reply, Fault> {
        let Request { target, prompt, .. } = *request;
        let client = self.models.client(target)?;
        let (http, mut decoder) = protocol::prepare(&client, request);
        let backoff = self.models.backoff(target);
        let listener = &mut self.listener;
        let mut on_delta = |delta: Delta<'_>| match delta {
            Delta::Began => {
                backoff.note_reply();
                listener.announce(None);
            }
            delta => (listener.on_delta)(delta),
        };
        let read = exchange::run(http, target.settings, &mut decoder, &mut on_delta).await;
        let read = read.map_err(|fault| self.models.blame_pictures(fault, prompt, target));
        let mut usage = decoder.usage(prompt, target.price);
        if target.price.is_none() && billing::charges(target.provider) {
            usage = usage.unpriced();
        }
        self.usage += usage;
        // However many attempts it takes, it is one call.
        self.usage.unpriced_calls = self.usage.unpriced_calls.min(1);
        // Claude reports the prompt and one token of output before it may say that it is overloaded.
        let is_overload =
            |fault: &Fault| matches!(fault.cause, Cause::Unavailable | Cause::RateLimit);
        let was_turned_away = usage.output_tokens <= 1 && read.as_ref().is_err_and(is_overload);
        self.billed += u32::from(usage.tokens() > 0 && !was_turned_away);
        let mut reply =
            match read.and_then(|()| decoder.reply(prompt, &target.origin, &mut on_delta)) {
                Ok(reply) => reply,
                Err(fault) => {
                    decoder.retract(&mut on_delta);
                    if fault.cause != Cause::Empty || !prompt.may_be_silent {
                        return Err(fault);
                    }
                    Reply::default()
                }
            };
        request.restore_names(&mut reply);
        reply.model = target.name.clone();
        Ok(reply)
    }
}
