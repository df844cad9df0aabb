//! The settings, as the rest of the program reads them: defaults filled in, variables read, paths made absolute.

mod channels;
mod chats;
mod context;
mod document;
mod file;
mod hooks;
mod key;
mod known;
mod layers;
mod live;
mod load;
mod mcp;
mod mistake;
mod origin;
mod price;
mod protocol;
mod providers;
mod search;
mod source;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use chrono::{NaiveDate, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

pub use self::{
    chats::{Approver, ChatRules, split_address},
    context::ContextTokens,
    hooks::Hook,
    key::Key,
    known::Standing,
    layers::PatchError,
    live::Settings,
    mistake::Mistake,
    origin::{ConfigFile, Lock, StoredSettings},
    price::Price,
    protocol::Protocol,
    providers::ModelName,
    search::{Search, SearchProvider},
};
use crate::{
    secret::Secret,
    team::{RunLimits, wildcard_matches},
};

#[derive(Debug, Clone)]
pub struct Config {
    pub data_dir: PathBuf,
    /// The address of a PostgreSQL database. `None`: the store is in `data_dir`.
    pub database: Option<Secret>,
    pub skills_dir: PathBuf,
    /// `None` follows each message.
    pub language: Option<Language>,
    /// In which dates are told to models, and usage is counted by the day.
    pub timezone: Tz,
    /// 0 keeps every run.
    pub keep_days: u32,
    pub http: Http,
    pub model: Model,
    /// Every provider that can be named: the known ones, with the file's tables laid over them.
    pub providers: BTreeMap<String, Provider>,
    pub channels: BTreeMap<String, Channel>,
    pub limits: Limits,
    pub tools: Tools,
    pub mcp: BTreeMap<String, McpServer>,
    /// Told to the assistant and to every member, in every chat.
    pub instructions: Option<String>,
    pub assistant: Assistant,
    /// By address. [`Config::rules`] reads them.
    chats: BTreeMap<String, chats::RuleTable>,
    /// `None`: `web_search` is not offered.
    pub search: Option<Search>,
    pub hooks: BTreeMap<String, Hook>,
    layers: Arc<origin::Layers>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    #[default]
    En,
    Zh,
}

impl Config {
    /// The date in `timezone`.
    pub fn today(&self) -> NaiveDate {
        Utc::now().with_timezone(&self.timezone).date_naive()
    }
}

impl Language {
    pub fn pick<T>(self, english: T, chinese: T) -> T {
        match self {
            Self::En => english,
            Self::Zh => chinese,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Http {
    pub listen: SocketAddr,
    /// `None`: the one that is kept in `data_dir`.
    pub token: Option<Secret>,
    pub trust_loopback: bool,
    /// A team's question comes back to a streaming `/v1` client as the assistant's message.
    pub ask_in_stream: bool,
}

/// The provider that calls nothing. It is the default only when no model is configured at all.
pub const DRY_RUN: &str = "dry-run";

#[derive(Debug, Clone)]
pub struct Model {
    /// A key of `providers`, or [`DRY_RUN`].
    pub provider: String,
    /// `None`: the provider's default.
    pub model: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// Provider and model.
    pub fallback: Vec<(String, Option<String>)>,
    /// How long a run keeps trying through a passing fault. Zero: not at all.
    pub patience: Duration,
    /// Describes images for models that cannot see.
    pub vision: Option<ModelName>,
    /// Turns speech into text.
    pub transcribe: Option<ModelName>,
}

/// One provider's settings.
#[derive(Clone)]
pub struct Provider {
    pub protocol: Protocol,
    /// The table names `protocol`, so no other may be tried.
    pub protocol_is_configured: bool,
    /// `custom_openai` and `custom_anthropic` have none of their own.
    pub api_base: Option<String>,
    pub api_key: Option<Secret>,
    /// The variable that usually holds its key. A provider that has one refuses calls without a key.
    pub key_variable: Option<&'static str>,
    /// For when nobody names a model, in the order in which they are tried.
    pub default_models: Vec<String>,
    pub standing: Standing,
    pub max_concurrent: usize,
    pub first_token_timeout: Duration,
    pub idle_timeout: Duration,
    pub context_tokens: ContextTokens,
    /// For a model of which nothing else is known.
    pub usual_context_tokens: u64,
    pub extra_body: serde_json::Map<String, serde_json::Value>,
    pub prices: BTreeMap<String, Price>,
    pub proxy: Option<Secret>,
}

/// Its address and `extra_body` may hold secrets too.
impl std::fmt::Debug for Provider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Provider")
            .field("protocol", &self.protocol)
            .finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Channel {
    pub kind: &'static teamgate_adapters::Kind,
    /// One for each of the kind's, by its key.
    pub credentials: BTreeMap<&'static str, Secret>,
    pub api_base: String,
    pub owners: Vec<String>,
    pub allow_users: Vec<String>,
    pub allow_chats: Vec<String>,
    pub requests_per_second: usize,
    pub proxy: Option<Secret>,
}

#[derive(Debug, Clone)]
pub struct Limits {
    pub run: RunLimits,
    pub daily_tokens: u64,
    /// For the whole gateway, by the days and months of `timezone`.
    pub daily_cost: Option<f64>,
    pub monthly_cost: Option<f64>,
    pub runs_per_chat: usize,
    pub runs: usize,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    pub approve: Vec<String>,
    pub allow_hosts: Vec<String>,
    /// For `web_fetch`.
    pub proxy: Option<Secret>,
}

/// The `[assistant]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Assistant {
    /// Beside those that start and manage teams. A chat's `tools` replaces the list.
    pub tools: Vec<String>,
    pub enable_skills: bool,
    pub instructions: Option<String>,
}

impl Default for Assistant {
    fn default() -> Self {
        Self {
            tools: vec!["web_fetch".into(), "web_search".into()],
            enable_skills: true,
            instructions: None,
        }
    }
}

impl Tools {
    /// `name` is a built-in tool's, or `server.tool`.
    pub fn needs_approval(&self, name: &str) -> bool {
        self.approve
            .iter()
            .any(|pattern| wildcard_matches(pattern, name))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct McpServer {
    pub transport: McpTransport,
    /// For one call.
    pub timeout: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub enum McpTransport {
    Stdio {
        command: PathBuf,
        args: Vec<Secret>,
        env: BTreeMap<String, Secret>,
        folder: PathBuf,
    },
    Http {
        url: Secret,
        headers: BTreeMap<String, Secret>,
    },
}
