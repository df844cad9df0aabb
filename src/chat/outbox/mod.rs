//! Closes the difference between what a chat should show and what it has been sent. Streaming,
//! reposting and delivery after a crash all follow from that.
//!
//! `courier` and `source` do the I/O. All else is pure: `queue` chooses the next post, `pending`
//! makes its request, and `outcome` takes in what came of it.

mod courier;
mod fingerprint;
mod layout;
mod line;
mod makeshift;
mod merge;
mod outcome;
mod pace;
mod pending;
mod queue;
mod repeat;
mod replies;
mod request;
mod source;
#[cfg(test)]
mod tests;
mod wanted;

use std::{collections::HashMap, sync::Arc};

pub use line::Line;
pub use pace::Pacer;
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::Instrument;

use self::{courier::Courier, source::Sources};
use super::{Bot, bots::Bots, tasks::Tasks};
use crate::{
    identity::ChatId,
    run::Address,
    service::Services,
    store::{Result, Store, Target},
};

/// Starts a courier for each chat that is owed something.
pub struct Outbox {
    sources: Arc<Sources>,
    store: Store,
    bots: Arc<Bots>,
    tasks: Tasks,
    /// A chat is here while its courier runs, with the bell that tells it of news.
    bells: Mutex<HashMap<ChatId, watch::Sender<()>>>,
}

impl Outbox {
    pub fn new(services: Arc<Services>, store: Store, bots: Arc<Bots>, tasks: Tasks) -> Arc<Self> {
        Arc::new(Self {
            sources: Arc::new(Sources::new(services, store.clone())),
            store,
            bots,
            tasks,
            bells: Mutex::default(),
        })
    }

    /// What a message that the bot has sent is about.
    pub async fn target(&self, channel: &str, chat: &str, message: &str) -> Result<Option<Target>> {
        self.store.target(channel, chat, message).await
    }

    /// Whether a courier is at work for the chat.
    pub fn has_courier(&self, room: &ChatId) -> bool {
        self.bells.lock().contains_key(room)
    }

    /// Has the chat's courier look at what the store says is due. It returns at once.
    pub fn deliver(self: &Arc<Self>, address: &Address) {
        let Some(bot) = self
            .bots
            .get(&address.channel)
            .filter(|bot| bot.is_served_here())
        else {
            return;
        };
        let mut bells = self.bells.lock();
        let bell = bells.entry(address.room.clone()).or_insert_with(|| {
            let bell = watch::Sender::new(());
            let span = tracing::info_span!(parent: None, "chat", id = %address.room);
            let courier = self
                .clone()
                .run_courier(bot, address.clone(), bell.subscribe());
            self.tasks.spawn(courier.instrument(span));
            bell
        });
        bell.send_replace(());
    }

    async fn run_courier(
        self: Arc<Self>,
        bot: Arc<Bot>,
        address: Address,
        bell: watch::Receiver<()>,
    ) {
        let sources = self.sources.clone();
        let mut courier =
            Courier::new(sources, self.store.clone(), bot.clone(), &address, bell).await;
        loop {
            courier.deliver_all().await;
            // A bell rings under this lock, so none can ring between the look and the removal.
            let mut bells = self.bells.lock();
            if bot.retired.is_cancelled() {
                bells.remove(&address.room);
                drop(bells);
                // The bot that has taken its place, if any, goes on from what is stored.
                self.deliver(&address);
                return;
            }
            if !courier.has_news() {
                bells.remove(&address.room);
                return;
            }
        }
    }
}
