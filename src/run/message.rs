//! What a model is asked and what it answers, in no provider's terms.

use std::{ops::AddAssign, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Picture, Sight};
use crate::config::Price;

/// All that one call sends.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prompt {
    pub system: String,
    /// Starts with a user's message. Each tool call is followed by its result, in the order of the calls.
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    /// A model that refuses tools is asked without them.
    pub tools_are_optional: bool,
    /// A reply with no text and no call counts as a reply.
    pub may_be_silent: bool,
}

/// One message of a prompt.
#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    User(String),
    /// A part of the user's message that it stands in.
    Picture(Picture),
    Assistant(Arc<Reply>),
    ToolResult(String),
}

/// A tool as a model is told of it.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolSpec {
    /// Up to 64 of `A-Za-z0-9_-`.
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: Value,
}

/// It has text, tool calls or both, unless its prompt allowed silence.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: Arc<str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The text stopped at `max_tokens`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shortened: bool,
    /// `provider/model`.
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<Reasoning>,
}

/// A model's request to use a tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// As the provider gave it, so it may be empty or repeated.
    pub id: String,
    pub name: String,
    /// As the model wrote them, so they may not be JSON.
    pub arguments: String,
}

/// What a provider wants back with a reply. Nothing but that provider's protocol reads it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reasoning {
    pub origin: String,
    pub data: Value,
}

/// What one call took, or the sum for several.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The part of the input that the provider read from its cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cached_tokens: u64,
    /// In US dollars, of the calls whose model has a price. `None` if none has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The calls that `cost` leaves out, although a provider charges for them.
    #[serde(skip_serializing_if = "is_zero")]
    pub unpriced_calls: u64,
    /// What those count for under a limit in money.
    #[serde(skip_serializing_if = "is_zero")]
    pub assumed_cost: f64,
    /// A provider did not report some of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

fn is_zero<T: Default + PartialEq>(amount: &T) -> bool {
    *amount == T::default()
}

impl Usage {
    /// Input and output together.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// What it counts for under a limit in money.
    pub fn charge(&self) -> f64 {
        self.cost.unwrap_or(0.0) + self.assumed_cost
    }

    /// Marks it as that of one call to a model whose price is not known.
    pub fn unpriced(self) -> Self {
        Self {
            unpriced_calls: u64::from(self.tokens() > 0),
            assumed_cost: Price::ASSUMED.of(self.input_tokens, self.output_tokens),
            ..self
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
        self.unpriced_calls += other.unpriced_calls;
        self.assumed_cost += other.assumed_cost;
        self.estimated = self.estimated || other.estimated;
    }
}

/// What planning a call needs to know of its model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ModelFacts {
    pub context_tokens: u64,
    pub max_tokens: Option<u32>,
    pub price: Option<Price>,
    /// It has no `price`, and is not free either.
    pub is_unpriced: bool,
    pub sight: Sight,
}

/// Why a call, an agent or a run failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    /// For the operator: short and free of secrets. It may quote a provider, so it never reaches a chat.
    pub detail: String,
    /// Set with [`Cause::NoSuchModel`]. It holds none of the provider's words, so a chat may show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown_model: Option<Box<UnknownModel>>,
}

/// A model that its provider does not know, and where to mend its name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnknownModel {
    /// `provider/model`.
    pub name: String,
    pub setting: ModelSetting,
}

/// Where a model was named.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelSetting {
    Member,
    TeamOrSession,
    Gateway,
    Fallback,
}

impl ModelSetting {
    /// The setting in the operator's words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Member => "the member's `model`",
            Self::TeamOrSession => "the team's or the session's model",
            Self::Gateway => "`model` under [model], or TEAMGATE_MODEL",
            Self::Fallback => "`fallback` under [model]",
        }
    }
}

/// Why a call in flight is not being answered yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delay {
    pub provider: String,
    /// The fault that has to pass. `None`: it waits for a place under `max_concurrent`.
    pub fault: Option<Cause>,
}

impl Failure {
    /// `detail` must hold no secret.
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self {
            cause,
            detail: detail.into(),
            unknown_model: None,
        }
    }
}

/// The kind of a failure. It decides what is tried next, and what a chat is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// An unknown provider, or no model, address or key.
    Misconfigured,
    Auth,
    Quota,
    RateLimit,
    Unavailable,
    Timeout,
    Filtered,
    /// No text, or only a tool call written out as text.
    Empty,
    CutOff,
    ContextOverflow,
    NoToolSupport,
    /// The model has refused an image or a PDF.
    CannotSee,
    NoSuchModel,
    Rejected,
    /// Past the limit on an output or on a stream.
    TooLarge,
    TurnLimit,
    Recovery,
}

/// About four ASCII characters, or one of any other script, make a token.
pub fn estimate_tokens(text: &str) -> u64 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    (ascii.div_ceil(4) + text.chars().count() - ascii) as u64
}

impl Prompt {
    /// The images and PDFs in it.
    pub fn pictures(&self) -> impl Iterator<Item = &Picture> {
        self.messages.iter().filter_map(|message| match message {
            Message::Picture(picture) => Some(picture),
            _ => None,
        })
    }

    /// A guess at what it sends, tools included.
    pub fn estimate_tokens(&self) -> u64 {
        let messages = self.messages.iter().map(|message| match message {
            Message::User(text) | Message::ToolResult(text) => estimate_tokens(text),
            Message::Picture(picture) => picture.tokens,
            Message::Assistant(reply) => reply.estimate_tokens(),
        });
        let tools = self.tools.iter().map(ToolSpec::estimate_tokens);
        estimate_tokens(&self.system) + messages.chain(tools).sum::<u64>()
    }
}

impl ToolSpec {
    /// A guess at what offering it adds to a prompt.
    pub fn estimate_tokens(&self) -> u64 {
        estimate_tokens(&self.description) + estimate_tokens(&self.parameters.to_string())
    }
}

impl Reply {
    /// Its text, with a note if that stopped at `max_tokens`.
    pub fn for_teammate(&self) -> Arc<str> {
        if self.shortened {
            format!("{}\n\n[cut off at the length limit]", self.text).into()
        } else {
            self.text.clone()
        }
    }

    /// A guess at what it adds to later prompts.
    pub fn estimate_tokens(&self) -> u64 {
        estimate_tokens(&self.text)
            + self
                .calls
                .iter()
                .map(|call| estimate_tokens(&call.arguments))
                .sum::<u64>()
    }
}
