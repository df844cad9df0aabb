//! Where a run or a notice is shown.

use serde::{Deserialize, Serialize};

use crate::{
    config::{ChatRules, Config},
    identity::ChatId,
};

/// A place on one channel, with the message that a post replies to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub channel: String,
    pub room: ChatId,
    pub place: Place,
    /// The message that asked.
    pub request: Option<String>,
}

/// Where a message stands, in its platform's ids. A channel has a type of its own for this, so that
/// a change to an adapter cannot change what is stored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub chat: String,
    /// A forum topic or a thread inside `chat`.
    pub topic: Option<String>,
    /// The server that `chat` belongs to.
    pub server: Option<String>,
    pub private: bool,
}

impl Address {
    /// `CHANNEL:CHAT`, by which rules and deliveries name the chat.
    pub fn chat(&self) -> String {
        format!("{}:{}", self.channel, self.place.chat)
    }

    /// Each key from the chat's own table, else its server's, else its channel's.
    pub fn rules(&self, config: &Config) -> ChatRules {
        let within_channel = |id: &str| format!("{}:{id}", self.channel);
        let mut addresses = vec![self.chat(), self.room.to_string()];
        addresses.extend(self.place.server.as_deref().map(within_channel));
        addresses.push(within_channel("*"));
        config.rules(&addresses)
    }
}
