//! What a run takes from its chat's rules and memory when it starts. They are stored with it, so a
//! replay builds the same prompts and shows the same posts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::address::Address;

/// The default is that of a run with no rules and no memories.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// The operator's, for every agent of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Arc<str>>,
    /// The remembered facts that every agent is given, one line each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memories: Vec<Arc<str>>,
    /// Its posts show no run id, tokens or cost.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hides_receipt: bool,
    /// Set when the requester may not approve their own tool calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owners_copy: Option<OwnersCopy>,
}

/// Where the owners are asked for the approval of a tool call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnersCopy {
    /// Each owner's private chat.
    pub chats: Vec<Address>,
    /// The title of the chat that asked for the run.
    pub asked_in: Option<String>,
}

impl Terms {
    /// Whether it is the default, which need not be stored.
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
