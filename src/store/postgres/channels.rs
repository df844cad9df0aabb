//! Chats that have a new id, and channels' notes.

use async_trait::async_trait;

use super::{
    column::{Cells, Json, args},
    database::PostgresStore,
};
use crate::store::{channels::ChannelStore, error::Result};

pub const MOVE_CHAT: &str = "INSERT INTO moved_chats VALUES ($1, $2, $3) ON CONFLICT (channel, old_id) DO UPDATE SET new_id = $3";
pub const PUT_NOTE: &str =
    "INSERT INTO notes VALUES ($1, $2, $3) ON CONFLICT (channel, name) DO UPDATE SET body = $3";

#[async_trait]
impl ChannelStore for PostgresStore {
    async fn move_chat(&self, channel: &str, from: String, to: String) -> Result<()> {
        self.change(MOVE_CHAT, args![channel, from, to]).await?;
        Ok(())
    }

    async fn moved_to(&self, channel: &str, chat: &str) -> Result<Option<String>> {
        let sql = "SELECT new_id FROM moved_chats WHERE channel = $1 AND old_id = $2";
        Ok(self
            .read()
            .await?
            .row(sql, args![channel, chat])
            .await?
            .map(|row| row.text(0)))
    }

    async fn former_id(&self, channel: &str, chat: &str) -> Result<Option<String>> {
        let sql = "SELECT old_id FROM moved_chats WHERE channel = $1 AND new_id = $2";
        Ok(self
            .read()
            .await?
            .row(sql, args![channel, chat])
            .await?
            .map(|row| row.text(0)))
    }

    async fn note(&self, channel: &str, name: &str) -> Result<Option<String>> {
        self.read()
            .await?
            .get(
                "SELECT body FROM notes WHERE channel = $1 AND name = $2",
                args![channel, name],
            )
            .await
    }

    async fn save_note(&self, channel: &str, name: &str, value: String) -> Result<()> {
        self.change(PUT_NOTE, args![channel, name, Json(&value)])
            .await?;
        Ok(())
    }
}
