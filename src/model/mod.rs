//! Provider protocols, retries and the choice of model.

mod choice;
mod decode;
mod exchange;
mod fault;
mod kept;
mod redact;
mod request;

use std::{
    collections::{BTreeMap, HashMap},
    hash::{BuildHasher, RandomState},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Semaphore;

pub use self::choice::Layers;
use self::{
    choice::{Choice, Target},
    decode::Decoder,
    fault::Fault,
    request::Quirks,
};
use crate::{
    config::{self, Config, DRY_RUN, Provider},
    run::{Cause, Failure, Message, ModelFacts, Prompt, Reply, Usage},
    team::ModelChoice,
};

const RETRIES: u32 = 4;
/// A provider that asks for a longer wait is given up on.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// For a dry run, and for a provider that is not known.
const DEFAULT_CONTEXT_TOKENS: u64 = 128_000;
/// Teams and sessions can name any number of addresses and models.
const CACHE_ENTRIES: usize = 256;

pub enum Delta<'a> {
    Text(&'a str),
    /// Forget the text so far.
    Restart,
}

pub type OnDelta<'a> = &'a mut (dyn FnMut(Delta<'_>) + Send);

#[derive(Debug)]
pub struct Outcome {
    pub result: Result<Reply, Failure>,
    /// Of all attempts.
    pub usage: Usage,
}

pub struct Models {
    default: config::Model,
    providers: BTreeMap<String, Provider>,
    slots: BTreeMap<String, Semaphore>,
    /// By provider and address, which together decide the proxy.
    clients: Mutex<HashMap<(String, String), reqwest::Client>>,
    /// By [`Target::origin`].
    quirks: Mutex<HashMap<String, Quirks>>,
    first_backoff: Duration,
    /// How many attempts a provider has refused as too many.
    pub rate_limits: AtomicU64,
}

impl Models {
    pub fn new(config: &Config) -> Self {
        Self::of(config.model.clone(), config.providers.clone())
    }

    fn of(default: config::Model, providers: BTreeMap<String, Provider>) -> Self {
        let slots = providers.iter().map(|(id, provider)| {
            (
                id.clone(),
                Semaphore::new(provider.max_concurrent.clamp(1, Semaphore::MAX_PERMITS)),
            )
        });
        Self {
            slots: slots.collect(),
            default,
            providers,
            clients: Mutex::default(),
            quirks: Mutex::default(),
            first_backoff: Duration::from_millis(500),
            rate_limits: AtomicU64::new(0),
        }
    }

    pub fn facts(&self, layers: Layers) -> ModelFacts {
        let choice = self.choose(layers);
        ModelFacts {
            context_tokens: choice
                .settings
                .map_or(DEFAULT_CONTEXT_TOKENS, |it| it.context_tokens),
            max_tokens: choice.max_tokens,
            price: choice.price(),
        }
    }

    pub fn is_dry_run(&self, layers: Layers) -> bool {
        self.choose(layers).provider == DRY_RUN
    }

    /// The values after inheritance. The address and the key are only ever the layer's own.
    pub fn in_effect(&self, run: Option<&ModelChoice>) -> ModelChoice {
        let choice = self.choose(Layers { run, member: None });
        ModelChoice {
            provider: Some(choice.provider.into()),
            model: choice.model.map(Into::into),
            temperature: choice.temperature,
            max_tokens: choice.max_tokens,
            ..run.cloned().unwrap_or_default()
        }
    }

    pub fn usable(&self, layers: Layers) -> Result<(), Failure> {
        if self.is_dry_run(layers) {
            Ok(())
        } else {
            self.choose(layers).target().map(drop)
        }
    }

    /// Those that have an address, and a key if they need one.
    pub fn providers(&self) -> Vec<String> {
        let ready = |it: &Provider| {
            it.api_base.is_some() && (it.api_key.is_some() || it.key_variable.is_none())
        };
        self.providers
            .iter()
            .filter(|(_, provider)| ready(provider))
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// Asks the chosen model, then its fallbacks. Dropping the future closes the connection.
    pub async fn call(
        &self,
        layers: Layers<'_>,
        prompt: &Prompt,
        on_delta: OnDelta<'_>,
    ) -> Outcome {
        let choice = self.choose(layers);
        let mut call = Call {
            models: self,
            prompt,
            on_delta,
            usage: Usage::default(),
        };
        let mut result = call.ask(&choice, RETRIES).await;
        let mut fallbacks = choice.fallbacks(&self.default, &self.providers);
        while let Err(failure) = &mut result
            && fault::another_model_may_help(failure.cause)
            && let Some(fallback) = fallbacks.next()
        {
            tracing::warn!("{}; falling back to {}", failure.detail, fallback.provider);
            match call.ask(&fallback, RETRIES).await {
                Ok(reply) => result = Ok(reply),
                Err(next) => {
                    failure.detail = format!("{}; then {}", failure.detail, next.detail);
                    // The caller must learn that the message itself is the trouble.
                    if next.cause == Cause::Filtered {
                        failure.cause = next.cause;
                    }
                }
            }
        }
        Outcome {
            result,
            usage: call.usage,
        }
    }

    /// One tiny call to the default model, with no retry or fallback. Gives `provider/model`.
    pub async fn probe(&self) -> Result<String, Failure> {
        let choice = self.choose(Layers::default());
        if choice.provider == DRY_RUN {
            return Ok(DRY_RUN.into());
        }
        let messages = vec![Message::User("Reply with the word OK.".into())];
        let prompt = Prompt {
            messages,
            ..Prompt::default()
        };
        let mut call = Call {
            models: self,
            prompt: &prompt,
            on_delta: &mut |_| {},
            usage: Usage::default(),
        };
        Ok(call.ask(&choice, 0).await?.model)
    }

    fn choose<'a>(&'a self, layers: Layers<'a>) -> Choice<'a> {
        Choice::new(&self.default, &self.providers, layers)
    }

    fn client(&self, target: &Target) -> Result<reqwest::Client, Fault> {
        let key = (target.provider.to_owned(), target.url.to_string());
        let mut clients = cache(&self.clients);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let client = exchange::client(target)?;
        clients.insert(key, client.clone());
        Ok(client)
    }

    /// Doubles each time. Up to a quarter more keeps calls that failed together from returning together.
    fn backoff(&self, retry: u32) -> Duration {
        let jitter = (RandomState::new().hash_one(retry) % 250) as f64 / 1000.0;
        (self.first_backoff * 2u32.pow(retry)).mul_f64(1.0 + jitter)
    }
}

/// Locks a cache, and empties it if it has outgrown its bound.
fn cache<K, V>(map: &Mutex<HashMap<K, V>>) -> MutexGuard<'_, HashMap<K, V>> {
    let mut map = map.lock();
    if map.len() > CACHE_ENTRIES {
        map.clear();
    }
    map
}

/// One prompt on its way through attempts and models.
struct Call<'a> {
    models: &'a Models,
    prompt: &'a Prompt,
    on_delta: OnDelta<'a>,
    usage: Usage,
}

impl Call<'_> {
    async fn ask(&mut self, choice: &Choice<'_>, retries: u32) -> Result<Reply, Failure> {
        let target = choice.target()?;
        let remembered = cache(&self.models.quirks).get(&target.origin).cloned();
        let mut quirks = remembered.unwrap_or_else(|| Quirks::expected(&target));
        let mut adapted = false;
        let mut retry = 0;
        loop {
            let fault = match self.attempt(&target, &quirks).await {
                Ok(reply) => {
                    // Only a change that led to a reply is known to be the right one.
                    if adapted {
                        cache(&self.models.quirks).insert(target.origin, quirks);
                    }
                    return Ok(reply);
                }
                Err(fault) => fault,
            };
            self.models
                .rate_limits
                .fetch_add((fault.cause == Cause::RateLimit).into(), Relaxed);
            let mut failure = redact::failure(&fault, &target);
            if let Some(change) = quirks.adapt(&fault, &target, self.prompt) {
                tracing::warn!("{}; repeating the call {change}", failure.detail);
                adapted = true;
                continue;
            }
            if !fault.is_passing() || retry == retries {
                return Err(failure);
            }
            let wait = fault.wait.unwrap_or_else(|| self.models.backoff(retry));
            if wait > LONGEST_WAIT {
                failure.detail += &format!(" (it asks for a wait of {} s)", wait.as_secs());
                return Err(failure);
            }
            retry += 1;
            tracing::warn!(
                "{}; retry {retry} of {retries} in {wait:.1?}",
                failure.detail
            );
            tokio::time::sleep(wait).await;
        }
    }

    async fn attempt(&mut self, target: &Target<'_>, quirks: &Quirks) -> Result<Reply, Fault> {
        let client = self.models.client(target)?;
        let _slot = self.models.slots[target.provider].acquire().await;
        let request = request::build(&client, target, quirks, self.prompt);
        let mut decoder = Decoder::new(target.settings.protocol);
        let read = exchange::run(request, target.settings, &mut decoder, self.on_delta).await;
        self.usage += decoder.usage(self.prompt, target.price);
        let reply = read.and_then(|()| decoder.reply(self.prompt, &target.origin, self.on_delta));
        if reply.is_err() {
            decoder.retract(self.on_delta);
        }
        Ok(Reply {
            model: target.name.clone(),
            ..reply?
        })
    }
}

#[cfg(test)]
mod tests;
