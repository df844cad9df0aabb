//! Asks a model's server what it serves, and with which context.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::{Client, RequestBuilder, Url};
use serde_json::{Value, json};

use crate::{
    config::{Price, Protocol},
    model::{
        catalogue,
        choice::{CallTarget, Choice, Learnt},
    },
    secret::Secret,
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(8);
/// OpenRouter's list is the longest, at a fraction of this.
const MOST_BYTES: usize = 16 << 20;
/// What Ollama gives a model on a small machine, whatever the model was trained for.
const OLLAMAS_LEAST_CONTEXT: u64 = 4096;
/// Where a list of models has the context: vLLM's, then OpenRouter's.
const CONTEXT_FIELDS: [&str; 2] = ["max_model_len", "context_length"];

/// What a server says of one model.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ServerFacts {
    pub context_tokens: Option<u64>,
    pub price: Option<Price>,
    /// The server will know better once it has loaded the model.
    pub is_provisional: bool,
}

impl ServerFacts {
    pub fn learnt(self) -> Learnt {
        Learnt {
            context_tokens: self.context_tokens,
            price: self.price,
            limit: None,
        }
    }
}

/// The servers whose list of models lacks the context in force.
#[derive(Clone, Copy)]
enum Software {
    LlamaCpp,
    Ollama,
}

impl Software {
    fn of_provider(id: &str) -> Option<Self> {
        match id {
            "llama_cpp" => Some(Self::LlamaCpp),
            "ollama" => Some(Self::Ollama),
            _ => None,
        }
    }

    fn of_listed(model: &Value) -> Option<Self> {
        match model["owned_by"].as_str()? {
            "llamacpp" => Some(Self::LlamaCpp),
            "library" => Some(Self::Ollama),
            _ => None,
        }
    }
}

pub struct Server {
    client: Client,
    api_base: Url,
    key: Option<Secret>,
    software: Option<Software>,
}

impl Server {
    /// Whether the chosen model's server may know what neither the settings nor the catalogue do.
    pub fn is_worth_asking(choice: &Choice) -> bool {
        let (Some(settings), Some(model)) = (choice.settings, choice.model) else {
            return false;
        };
        // OpenRouter tells prices too.
        if choice.provider == "openrouter" {
            return true;
        }
        let can_tell = settings.protocol != Protocol::Anthropic
            || Software::of_provider(choice.provider).is_some();
        can_tell
            && settings.context_tokens.of(model).is_none()
            && catalogue::find(choice.provider, model).is_none()
    }

    /// The server that `target` calls, with the same key.
    pub fn new(client: Client, target: &CallTarget) -> Option<Self> {
        Some(Self {
            client,
            api_base: target.url.clone(),
            key: target.key.map(Secret::new),
            software: Software::of_provider(target.provider),
        })
    }

    /// `None` if the server gave no answer, so that it is worth asking again soon.
    pub async fn ask_about(&self, model: &str) -> Option<ServerFacts> {
        if let Some(software) = self.software {
            return self.ask(software, model).await;
        }
        let models = self.list().await?;
        let named = models
            .iter()
            .find(|listed| is_same_model(&listed["id"], model));
        if let Some(listed) = named {
            return self.ask_about_listed(listed).await;
        }
        // llama.cpp answers to any name.
        match models.first().and_then(Software::of_listed) {
            Some(software) => self.ask(software, model).await,
            None => Some(ServerFacts::default()),
        }
    }

    /// Every model that the server lists. `None` if it gave no list.
    pub async fn ask_about_all(&self) -> Option<Vec<(String, ServerFacts)>> {
        let models = self.list().await?;
        let answers = join_all(models.iter().map(async |listed| {
            let name = listed["id"].as_str()?.to_owned();
            Some((
                name,
                self.ask_about_listed(listed).await.unwrap_or_default(),
            ))
        }));
        Some(answers.await.into_iter().flatten().collect())
    }

    async fn list(&self) -> Option<Vec<Value>> {
        let url = self.url(self.api_path(), "models");
        let mut list = self.fetch(self.client.get(url)).await?;
        serde_json::from_value(list.get_mut("data")?.take()).ok()
    }

    async fn ask_about_listed(&self, listed: &Value) -> Option<ServerFacts> {
        if let Some(software) = self.software.or(Software::of_listed(listed)) {
            return self.ask(software, listed["id"].as_str()?).await;
        }
        Some(ServerFacts {
            context_tokens: CONTEXT_FIELDS
                .iter()
                .find_map(|&field| tokens(&listed[field])),
            price: openrouters_price(&listed["pricing"]),
            is_provisional: false,
        })
    }

    async fn ask(&self, software: Software, model: &str) -> Option<ServerFacts> {
        match software {
            Software::LlamaCpp => self.ask_llama_cpp().await,
            Software::Ollama => self.ask_ollama(model).await,
        }
    }

    async fn ask_llama_cpp(&self) -> Option<ServerFacts> {
        let properties = self.fetch(self.client.get(self.at_root("props"))).await?;
        let context_tokens = tokens(&properties["default_generation_settings"]["n_ctx"]);
        Some(ServerFacts {
            context_tokens,
            ..ServerFacts::default()
        })
    }

    async fn ask_ollama(&self, model: &str) -> Option<ServerFacts> {
        let running = self
            .fetch(self.client.get(self.at_root("api/ps")))
            .await
            .unwrap_or_default();
        let mut loaded = running["models"].as_array().into_iter().flatten();
        let loaded = loaded
            .find(|it| is_same_model(&it["name"], model) || is_same_model(&it["model"], model));
        if let Some(in_force) = loaded.and_then(|it| tokens(&it["context_length"])) {
            return Some(ServerFacts {
                context_tokens: Some(in_force),
                ..ServerFacts::default()
            });
        }
        let show = self
            .client
            .post(self.at_root("api/show"))
            .json(&json!({"model": model}));
        let shown = self.fetch(show).await?;
        Some(ServerFacts {
            context_tokens: Some(context_once_loaded(&shown)),
            price: None,
            is_provisional: true,
        })
    }

    /// People also paste a whole endpoint as the address.
    fn api_path(&self) -> &str {
        let path = self.api_base.path().trim_end_matches('/');
        path.trim_end_matches("/chat/completions")
            .trim_end_matches("/responses")
            .trim_end_matches("/messages")
    }

    /// A server's own routes stand beside `/v1`.
    fn at_root(&self, route: &str) -> Url {
        self.url(self.api_path().trim_end_matches("/v1"), route)
    }

    fn url(&self, folder: &str, route: &str) -> Url {
        let mut url = self.api_base.clone();
        url.set_path(&format!("{folder}/{route}"));
        url
    }

    async fn fetch(&self, mut request: RequestBuilder) -> Option<Value> {
        if let Some(key) = &self.key {
            request = request.bearer_auth(key.expose());
        }
        let response = request.timeout(REQUEST_TIMEOUT).send().await.ok()?;
        let mut response = response.error_for_status().ok()?;
        let mut body = Vec::new();
        while let Some(bytes) = response.chunk().await.ok()? {
            body.extend_from_slice(&bytes);
            if body.len() > MOST_BYTES {
                return None;
            }
        }
        serde_json::from_slice(&body).ok()
    }
}

/// Ollama adds `:latest` to a name that has no tag.
fn is_same_model(listed: &Value, model: &str) -> bool {
    listed.as_str().is_some_and(|listed| {
        listed.trim_end_matches(":latest") == model.trim_end_matches(":latest")
    })
}

fn tokens(value: &Value) -> Option<u64> {
    value.as_u64().filter(|&tokens| tokens > 0)
}

/// The model's own `num_ctx` or else Ollama's least, and never more than it was trained for.
fn context_once_loaded(shown: &Value) -> u64 {
    let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
    let own = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    let mut details = shown["model_info"].as_object().into_iter().flatten();
    let trained = details.find(|(name, _)| name.ends_with(".context_length"));
    let trained = trained.and_then(|(_, value)| tokens(value));
    own.filter(|&tokens| tokens > 0)
        .unwrap_or(OLLAMAS_LEAST_CONTEXT)
        .min(trained.unwrap_or(u64::MAX))
}

/// It writes US dollars for one token as text, and `"-1"` where the price varies.
fn openrouters_price(pricing: &Value) -> Option<Price> {
    let per_million = |field: &str| {
        let per_token: f64 = pricing[field].as_str()?.parse().ok()?;
        // Rounding leaves 0.1 where the product alone is 0.09999999999999999.
        (0.0..1.0)
            .contains(&per_token)
            .then(|| (per_token * 1e15).round() / 1e9)
    };
    Some(Price {
        input: per_million("prompt")?,
        output: per_million("completion")?,
        cached_input: per_million("input_cache_read"),
        cache_write: per_million("input_cache_write"),
    })
}
