//! The chats from which someone who is admitted has written.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::error::Result;
use crate::{config::Language, identity::ChatId, run::Place};

/// One chat, as its latest input described it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownChat {
    pub channel: String,
    /// It has no topic.
    pub place: Place,
    /// A group's title, or the name of the person in a private chat. Empty if the platform gave none.
    pub title: String,
    /// The platform's id of the person in a private chat.
    pub person: Option<String>,
    /// In which that person last wrote.
    pub language: Option<Language>,
}

impl KnownChat {
    /// `CHANNEL:CHAT`.
    pub fn address(&self) -> String {
        format!("{}:{}", self.channel, self.place.chat)
    }
}

#[async_trait]
pub trait KnownChatStore {
    /// `None` also for a record that is damaged, which the chat's next input replaces.
    async fn known_chat(&self, room: &ChatId) -> Result<Option<KnownChat>>;

    /// The private chat that was last saved for this person.
    async fn private_chat(&self, channel: &str, person: &str) -> Result<Option<KnownChat>>;

    /// Those of every channel, in the order of their rooms.
    async fn known_chats(&self) -> Result<Vec<KnownChat>>;

    /// Replaces what is known of the room.
    async fn save_known_chat(&self, room: &ChatId, chat: KnownChat) -> Result<()>;
}
