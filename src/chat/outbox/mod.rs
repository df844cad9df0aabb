//! Closes the difference between what a chat should show and what it has been sent. Merging, reposting and
//! delivery after a crash all follow from that.

mod courier;
mod layout;
mod pace;
mod parcel;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

pub use pace::Pacer;
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::Instrument;

use super::{bot::Bots, tasks::Tasks};
use crate::{
    run::Address,
    service::Services,
    store::{Result, Store, Target},
};

/// Starts a courier for each chat that is owed something.
pub struct Outbox {
    services: Arc<Services>,
    store: Store,
    bots: Arc<Bots>,
    tasks: Tasks,
    /// A chat is here while its courier runs, with the bell that tells it of news.
    couriers: Mutex<HashMap<String, watch::Sender<()>>>,
}

impl Outbox {
    pub fn new(services: Arc<Services>, store: Store, bots: Arc<Bots>, tasks: Tasks) -> Arc<Self> {
        Arc::new(Self {
            services,
            store,
            bots,
            tasks,
            couriers: Mutex::default(),
        })
    }

    /// What a message that the bot has sent is about.
    pub async fn target(&self, channel: &str, chat: &str, message: &str) -> Result<Option<Target>> {
        self.store.target(channel, chat, message).await
    }

    /// Has the chat's courier look at what the store says is due.
    pub fn deliver(self: &Arc<Self>, address: &Address) {
        let Some(bot) = self.bots.get(&address.channel) else {
            return;
        };
        let mut couriers = self.couriers.lock();
        let bell = couriers.entry(address.room.clone()).or_insert_with(|| {
            let (bell, rings) = watch::channel(());
            let courier = courier::Courier::new(self.clone(), bot.clone(), address, rings);
            self.tasks.spawn(
                courier
                    .run()
                    .instrument(tracing::info_span!(parent: None, "chat", id = address.room)),
            );
            bell
        });
        bell.send_replace(());
    }

    /// Lets a courier go, unless its bell has just rung.
    fn release(&self, room: &str, rings: &watch::Receiver<()>) -> bool {
        let mut couriers = self.couriers.lock();
        let quiet = !rings.has_changed().unwrap_or(false);
        if quiet {
            couriers.remove(room);
        }
        quiet
    }
}
