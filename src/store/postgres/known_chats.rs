//! The known chats, and the private ones by their person.

use async_trait::async_trait;

use super::{
    column::{Json, args},
    database::PostgresStore,
};
use crate::{
    identity::ChatId,
    store::{
        error::Result,
        known_chats::{KnownChat, KnownChatStore},
    },
};

pub const PUT_CHAT: &str =
    "INSERT INTO known_chats VALUES ($1, $2) ON CONFLICT (room) DO UPDATE SET body = $2";
pub const PUT_PRIVATE_CHAT: &str = "INSERT INTO private_chats VALUES ($1, $2, $3) ON CONFLICT (channel, person) DO UPDATE SET room = $3";

#[async_trait]
impl KnownChatStore for PostgresStore {
    async fn known_chat(&self, room: &ChatId) -> Result<Option<KnownChat>> {
        self.read()
            .await?
            .get_readable("SELECT body FROM known_chats WHERE room = $1", args![room])
            .await
    }

    async fn private_chat(&self, channel: &str, person: &str) -> Result<Option<KnownChat>> {
        let sql = "SELECT body FROM known_chats JOIN private_chats USING (room) WHERE channel = $1 AND person = $2";
        self.read()
            .await?
            .get_readable(sql, args![channel, person])
            .await
    }

    async fn known_chats(&self) -> Result<Vec<KnownChat>> {
        self.read()
            .await?
            .list("SELECT body FROM known_chats ORDER BY room", args![])
            .await
    }

    async fn save_known_chat(&self, room: &ChatId, chat: KnownChat) -> Result<()> {
        let tx = self.write().await?;
        tx.execute(PUT_CHAT, args![room, Json(&chat)]).await?;
        if let Some(person) = &chat.person {
            tx.execute(PUT_PRIVATE_CHAT, args![chat.channel, person, room])
                .await?;
        }
        tx.commit().await
    }
}
