//! The gateway, as one listening channel sees it.

use std::sync::Arc;

use async_trait::async_trait;
use teamgate_adapters::{Host, Incoming, MenuEntry, NotStored, Place, Reception, Status};

use super::{Bot, Chat, access::Standing, texts};
use crate::store::StoreError;

pub struct Desk {
    pub chat: Arc<Chat>,
    pub bot: Arc<Bot>,
}

fn not_stored(error: StoreError) -> NotStored {
    tracing::error!("nothing is acknowledged: {error}");
    NotStored
}

#[async_trait]
impl Host for Desk {
    async fn accept(&self, incoming: Incoming) -> Result<Reception, NotStored> {
        // A task of its own, so that input that is stored is also acted on when the channel stops waiting.
        let (chat, bot) = (self.chat.clone(), self.bot.clone());
        let receiving =
            tracing::Instrument::in_current_span(async move { chat.receive(&bot, incoming).await });
        self.chat
            .tasks
            .spawn(receiving)
            .await
            .map_err(|_| NotStored)?
            .map_err(not_stored)
    }

    fn report(&self, status: Status) {
        self.bot.report(status);
    }

    fn menu(&self) -> Vec<MenuEntry> {
        texts::menu()
    }

    async fn complete(&self, place: &Place, sender: &str, typed: &str) -> Vec<String> {
        match (
            self.chat.standing(&self.bot, place, sender).await,
            self.chat.engine.store.names().await,
        ) {
            (Ok(Standing::Owner | Standing::Admitted), Ok(names)) => names.complete(typed),
            _ => Vec::new(),
        }
    }

    async fn recall(&self, key: &str) -> Option<String> {
        let recalled = self.chat.engine.store.recall(&self.bot.name, key).await;
        recalled
            .inspect_err(|error| tracing::error!("{error}"))
            .ok()
            .flatten()
    }

    async fn remember(&self, key: &str, value: String) -> Result<(), NotStored> {
        self.chat
            .engine
            .store
            .remember(&self.bot.name, key, value)
            .await
            .map_err(not_stored)
    }
}
