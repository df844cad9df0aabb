//! What [`Reasoning::data`] holds. It is stored with a run, so its field names are a stored format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::run::{Reasoning, Reply};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    /// DeepSeek's and Kimi's.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning_content: String,
    /// OpenRouter's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning_details: Vec<Value>,
    /// What stood between `<think>` tags.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub think: String,
    /// Gemini's `extra_content`, one for each call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<Option<Value>>,
    /// Anthropic's, in their order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Block>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// The whole block, to go back untouched.
    Thinking(Value),
    /// So many bytes of the reply's text.
    Text(usize),
    /// The reply's next call.
    Call,
}

impl Kept {
    pub fn seal(self, origin: &str) -> Option<Reasoning> {
        let data = serde_json::to_value(&self)
            .ok()
            .filter(|_| self != Self::default())?;
        Some(Reasoning {
            origin: origin.into(),
            data,
        })
    }

    /// Empty, unless `origin` wrote the reply.
    pub fn open(reply: &Reply, origin: &str) -> Self {
        let own = reply
            .reasoning
            .as_ref()
            .filter(|reasoning| reasoning.origin == origin);
        own.and_then(|reasoning| Self::deserialize(&reasoning.data).ok())
            .unwrap_or_default()
    }
}
