//! `config.toml` as it is written.

use std::{
    collections::BTreeMap,
    num::{NonZeroU64, NonZeroUsize},
    time::Duration,
};

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Map, Value};

use super::{
    Assistant, ContextTokens, Price, Protocol, Tools, chats::RuleTable, hooks::HookTable,
    search::SearchTable,
};
use crate::secret::Secret;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub data_dir: Option<String>,
    pub skills_dir: Option<String>,
    pub language: LanguageChoice,
    pub timezone: Option<String>,
    pub keep_days: Option<u32>,
    pub store: StoreTable,
    pub http: HttpTable,
    pub model: ModelTable,
    pub providers: BTreeMap<String, ProviderTable>,
    pub channels: BTreeMap<String, ChannelTable>,
    pub limits: LimitsTable,
    pub tools: Tools,
    pub mcp: BTreeMap<String, McpTable>,
    pub instructions: Option<String>,
    pub assistant: Assistant,
    pub chats: BTreeMap<String, RuleTable>,
    pub search: SearchTable,
    pub hooks: BTreeMap<String, HookTable>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LanguageChoice {
    #[default]
    Auto,
    En,
    Zh,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StoreTable {
    pub url: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpTable {
    pub listen: Option<String>,
    pub token: Option<String>,
    pub trust_loopback: bool,
    pub ask_in_stream: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelTable {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub fallback: Vec<String>,
    pub patience: Option<TimeOrZero>,
    pub vision: Option<String>,
    pub transcribe: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderTable {
    pub protocol: Option<Protocol>,
    pub api_base: Option<String>,
    pub api_key: Option<String>,
    pub max_concurrent: Option<NonZeroUsize>,
    pub first_token_timeout: Option<Time>,
    pub idle_timeout: Option<Time>,
    pub context_tokens: ContextTokens,
    pub extra_body: Map<String, Value>,
    pub prices: BTreeMap<String, Price>,
    pub proxy: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ChannelTable {
    pub kind: Option<String>,
    /// All other keys. The kind says which there may be.
    #[serde(flatten)]
    pub credentials: BTreeMap<String, Value>,
    pub api_base: Option<String>,
    pub owners: Vec<Id>,
    pub allow_users: Vec<Id>,
    pub allow_chats: Vec<Id>,
    pub requests_per_second: Option<NonZeroUsize>,
    pub proxy: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitsTable {
    pub calls: Option<u64>,
    pub tokens: Option<u64>,
    pub minutes: Option<f64>,
    pub cost: Option<f64>,
    pub handoffs: Option<u32>,
    pub rounds: Option<u32>,
    pub agents: Option<u32>,
    pub daily_tokens: Option<NonZeroU64>,
    pub daily_cost: Option<f64>,
    pub monthly_cost: Option<f64>,
    pub runs_per_chat: Option<NonZeroUsize>,
    pub runs: Option<NonZeroUsize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpTable {
    #[serde(rename = "type")]
    pub kind: Option<McpKind>,
    pub command: Option<String>,
    pub args: Vec<Secret>,
    pub env: BTreeMap<String, Secret>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub timeout: Option<Time>,
}

/// The `type` that other MCP clients' settings have. `command` or `url` says the same.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpKind {
    Stdio,
    #[serde(
        alias = "streamable-http",
        alias = "streamable_http",
        alias = "streamableHttp"
    )]
    Http,
    Sse,
}

/// A count of things at once. It is capped so that it can size a semaphore or a queue.
pub fn at_once(count: Option<NonZeroUsize>, default: usize) -> usize {
    count.map_or(default, |count| count.get().min(1_000_000))
}

/// A number or a string, as text.
fn scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) => text.trim().into(),
        other => other.to_string(),
    })
}

/// A platform's id of a person or a chat. Its channel's kind knows what form it must have.
pub struct Id(pub String);

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(id) if !id.trim().is_empty() => Ok(Self(id.trim().into())),
            Value::Number(id) if !id.is_f64() => Ok(Self(id.to_string())),
            _ => Err(D::Error::custom(
                "must be an id; `/id` in the chat shows it",
            )),
        }
    }
}

/// `"90s"`, `"3m"`, or a number of seconds.
pub struct Time(Duration);

impl Time {
    pub fn or_seconds(time: Option<Self>, default: u64) -> Duration {
        time.map_or(Duration::from_secs(default), |time| time.0)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_time(&scalar(deserializer)?)
            .filter(|time| !time.is_zero())
            .map(Self)
            .ok_or_else(|| {
                D::Error::custom(
                    r#"must be a time such as "90s" or "3m", above 0 and up to a year"#,
                )
            })
    }
}

/// A [`Time`] that may be `"0s"`.
pub struct TimeOrZero(pub Duration);

impl<'de> Deserialize<'de> for TimeOrZero {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_time(&scalar(deserializer)?).map(Self).ok_or_else(|| {
            D::Error::custom(r#"must be a time such as "15m" or "0s", up to a year"#)
        })
    }
}

/// `None` for more than a year.
fn parse_time(text: &str) -> Option<Duration> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    time.filter(|time| *time <= Duration::from_hours(365 * 24))
}
