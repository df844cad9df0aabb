//! Provider protocols, retries and the choice of model.

mod accounts;
mod attempt;
mod backoff;
mod batching;
mod billing;
mod cache;
mod call;
pub mod catalogue;
mod choice;

mod delta;
mod exchange;
mod fault;

mod keys;
mod learning;
mod live;
mod protocol;
mod readers;
mod redact;
mod sight;
pub mod survey;

use std::{
    collections::{BTreeMap, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use parking_lot::Mutex;

use self::{
    accounts::Accounts,
    backoff::SharedWait,
    cache::cache,
    call::Call,
    choice::{CallTarget, Choice},
    fault::Fault,
    learning::{Learning, Server},
    protocol::Quirks,
    readers::Readers,
};
pub use self::{
    accounts::{Account, AccountState},
    call::{Outcome, Patience},
    choice::Layers,
    delta::{Delta, OnDelta},
    keys::{KeyNotKept, KeyRule},
    live::LiveModels,
};
use crate::{
    config::{self, Config, DRY_RUN, Provider},
    places::Places,
    run::{Failure, ModelFacts, Prompt},
    team::ModelChoice,
};

/// What to tell someone who has set up none.
pub const HOW_TO_ADD_A_MODEL: &str =
    "set a key such as OPENAI_API_KEY, or TEAMGATE_MODEL=ollama/qwen3, or [model] in config.toml";

/// Makes calls by one snapshot of the settings.
pub struct Models {
    default: config::Model,
    readers: Readers,
    providers: BTreeMap<String, Provider>,
    slots: BTreeMap<String, Arc<Places>>,
    /// By provider and address, which together decide the proxy.
    clients: Arc<Mutex<HashMap<(String, String), reqwest::Client>>>,
    /// By [`CallTarget::origin`].
    quirks: Arc<Mutex<HashMap<String, Quirks>>>,
    /// The origins of the models that have refused tools.
    refuses_tools: Arc<Mutex<HashMap<String, ()>>>,
    /// The origins of the models that have said that they read only text.
    refuses_pictures: Arc<Mutex<HashMap<String, ()>>>,
    /// By a hash of the provider, its address and the key, since limits are an account's.
    backoffs: Arc<Mutex<HashMap<u64, Arc<SharedWait>>>>,
    learning: Arc<Learning>,
    accounts: Arc<Accounts>,
    /// Before the first retry.
    first_pause: Duration,
    /// How many attempts a provider has refused as too many.
    pub rate_limits: Arc<AtomicU64>,
    /// Where a team's or a session's own key may go.
    pub key_rule: KeyRule,
}

impl Models {
    pub fn new(config: &Config) -> Self {
        Self::of(config.model.clone(), config.providers.clone())
    }

    fn of(default: config::Model, providers: BTreeMap<String, Provider>) -> Self {
        let slots = providers
            .iter()
            .map(|(id, provider)| (id.clone(), Places::new(provider.max_concurrent)));
        Self {
            slots: slots.collect(),
            key_rule: KeyRule::new(&default, &providers),
            readers: Readers::new(&default),
            default,
            providers,
            clients: Arc::default(),
            quirks: Arc::default(),
            refuses_tools: Arc::default(),
            refuses_pictures: Arc::default(),
            backoffs: Arc::default(),
            learning: Arc::default(),
            accounts: Arc::default(),
            first_pause: Duration::from_millis(500),
            rate_limits: Arc::default(),
        }
    }

    /// Asks the model's server for its context where that is due, so that [`Self::facts`] has it.
    /// It waits two seconds at most, and usually not at all.
    pub async fn learn(&self, layers: Layers<'_>) {
        let choice = self.choose(layers);
        if Server::is_worth_asking(&choice) {
            self.learning
                .inquire(&choice, || self.server(&choice))
                .await;
        }
    }

    /// What is known of the chosen model at this moment.
    pub fn facts(&self, layers: Layers) -> ModelFacts {
        let choice = self.choose(layers);
        ModelFacts {
            context_tokens: choice.context_tokens(),
            max_tokens: choice.max_tokens,
            price: choice.price(),
            is_unpriced: choice.is_unpriced(),
            sight: self.sight(&choice),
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

    /// Asks the chosen model, then its fallbacks, then waits out a fault that will pass.
    /// Dropping the future closes the connection.
    pub async fn call(
        &self,
        layers: Layers<'_>,
        prompt: &Prompt,
        patience: Patience<'_>,
        on_delta: OnDelta<'_>,
    ) -> Outcome {
        Call::new(self, layers, prompt, patience, on_delta)
            .run()
            .await
    }

    fn choose<'a>(&'a self, layers: Layers<'a>) -> Choice<'a> {
        let mut choice = Choice::new(&self.default, &self.providers, layers);
        if layers
            .run
            .is_some_and(|layer| !self.key_rule.may_send_key(layer))
        {
            choice = choice.without_own_key();
        }
        self.learning.inform(choice)
    }

    fn server(&self, choice: &Choice) -> Option<Server> {
        let target = choice.target().ok()?;
        Server::new(self.client(&target).ok()?, &target)
    }

    fn client(&self, target: &CallTarget) -> Result<reqwest::Client, Fault> {
        let key = (target.provider.to_owned(), target.url.to_string());
        let mut clients = cache(&self.clients);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let client = exchange::client(target)?;
        clients.insert(key, client.clone());
        Ok(client)
    }

    fn retry_pauses(&self) -> crate::net::Backoff {
        crate::net::Backoff {
            first: self.first_pause,
            longest: call::LONGEST_RETRY_WAIT,
        }
    }

    fn backoff(&self, target: &CallTarget) -> Arc<SharedWait> {
        let mut account = DefaultHasher::new();
        (target.provider, target.url.origin(), target.key).hash(&mut account);
        cache(&self.backoffs)
            .entry(account.finish())
            .or_default()
            .clone()
    }
}

#[cfg(test)]
mod tests;
