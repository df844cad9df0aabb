//! What each channel keeps for itself: the chats that have a new id, and small notes.

use async_trait::async_trait;

use super::error::Result;

#[async_trait]
pub trait ChannelStore {
    /// Notes that the platform has given a chat a new id.
    async fn move_chat(&self, channel: &str, from: String, to: String) -> Result<()>;

    /// The chat's new id, if it has one.
    async fn moved_to(&self, channel: &str, chat: &str) -> Result<Option<String>>;

    /// The id that the chat had before, if it had another.
    async fn former_id(&self, channel: &str, chat: &str) -> Result<Option<String>>;

    /// The channel's note of this name.
    async fn note(&self, channel: &str, name: &str) -> Result<Option<String>>;

    /// Replaces the channel's note of this name.
    async fn save_note(&self, channel: &str, name: &str, value: String) -> Result<()>;
}
