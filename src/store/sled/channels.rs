//! Chats that have a new id, and channels' notes.

use async_trait::async_trait;

use super::{database::SledStore, keys};
use crate::store::{channels::ChannelStore, error::Result};

#[async_trait]
impl ChannelStore for SledStore {
    async fn move_chat(&self, channel: &str, from: String, to: String) -> Result<()> {
        let forward = keys::moved_chat(channel, &from);
        let back = keys::former_chat(channel, &to);
        self.write(move |tx| {
            tx.put(&forward, &to);
            tx.put(&back, &from);
            Ok(())
        })
        .await
    }

    async fn moved_to(&self, channel: &str, chat: &str) -> Result<Option<String>> {
        self.table.get(&keys::moved_chat(channel, chat))
    }

    async fn former_id(&self, channel: &str, chat: &str) -> Result<Option<String>> {
        self.table.get(&keys::former_chat(channel, chat))
    }

    async fn note(&self, channel: &str, name: &str) -> Result<Option<String>> {
        self.table.get(&keys::note(channel, name))
    }

    async fn save_note(&self, channel: &str, name: &str, value: String) -> Result<()> {
        self.put(keys::note(channel, name), value).await
    }
}
