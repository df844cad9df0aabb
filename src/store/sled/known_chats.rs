//! The known chats, and the index of the private ones by their person.

use async_trait::async_trait;

use super::{database::SledStore, keys};
use crate::{
    identity::ChatId,
    store::{
        error::Result,
        known_chats::{KnownChat, KnownChatStore},
    },
};

#[async_trait]
impl KnownChatStore for SledStore {
    async fn known_chat(&self, room: &ChatId) -> Result<Option<KnownChat>> {
        self.table.get_readable(&keys::known_chat(room))
    }

    async fn private_chat(&self, channel: &str, person: &str) -> Result<Option<KnownChat>> {
        let index = keys::private_chat(channel, person);
        match self.table.get_readable(&index)? {
            Some(room) => self.known_chat(&room).await,
            None => Ok(None),
        }
    }

    async fn known_chats(&self) -> Result<Vec<KnownChat>> {
        self.scan(|db| db.readable(keys::KNOWN_CHATS).collect())
            .await
    }

    async fn save_known_chat(&self, room: &ChatId, chat: KnownChat) -> Result<()> {
        let room = room.clone();
        self.write(move |tx| {
            if let Some(person) = &chat.person {
                tx.put(&keys::private_chat(&chat.channel, person), &room);
            }
            tx.put(&keys::known_chat(&room), &chat);
            Ok(())
        })
        .await
    }
}
