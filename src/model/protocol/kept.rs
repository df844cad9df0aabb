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
    /// A digest of the request that the thinking in `blocks` answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound_to: Option<String>,
    /// The output of Responses, in its order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Item>,
    /// The provider refused the reasoning of earlier replies, so that is never sent again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub began_afresh: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// The whole item, with its encrypted content.
    Reasoning(Value),
    /// So many bytes of the reply's text.
    Message {
        id: Option<String>,
        phase: Option<String>,
        bytes: usize,
    },
    /// The reply's next call.
    Call { id: Option<String> },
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
    /// Whether it has reasoning that the provider has signed or encrypted.
    pub fn has_sealed_reasoning(&self) -> bool {
        self.blocks
            .iter()
            .any(|block| matches!(block, Block::Thinking(_)))
            || self
                .items
                .iter()
                .any(|item| matches!(item, Item::Reasoning(_)))
    }

    pub fn forget_sealed_reasoning(&mut self) {
        self.blocks
            .retain(|block| !matches!(block, Block::Thinking(_)));
        self.items
            .retain(|item| !matches!(item, Item::Reasoning(_)));
    }

    /// As it is stored with a reply. `None` if there is nothing to keep.
    pub fn into_reasoning(mut self, origin: &str) -> Option<Reasoning> {
        // Text and then calls is the order that a request falls back on.
        let usual = |pair: &[Block]| matches!(pair, [Block::Text(_) | Block::Call, Block::Call]);
        if self.blocks.windows(2).all(usual) {
            self.blocks.clear();
        }
        if !self.has_sealed_reasoning() {
            self.bound_to = None;
        }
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
