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

use super::Chat;
use crate::run::Address;

/// A chat is here while its courier runs, with the bell that tells it of news.
#[derive(Default)]
pub struct Outbox(Mutex<HashMap<String, watch::Sender<()>>>);

impl Chat {
    /// Has the chat's courier look at what the store says is due.
    pub(super) fn deliver(self: &Arc<Self>, address: &Address) {
        let Some(bot) = self.bots.get(&address.channel) else {
            return;
        };
        let mut couriers = self.outbox.0.lock();
        let bell = couriers.entry(address.room.clone()).or_insert_with(|| {
            let (bell, rings) = watch::channel(());
            let courier = courier::Courier::new(self.clone(), bot.clone(), address, rings);
            self.spawn(
                courier
                    .run()
                    .instrument(tracing::info_span!(parent: None, "chat", id = address.room)),
            );
            bell
        });
        bell.send_replace(());
    }
}

impl Outbox {
    /// Lets a courier go, unless its bell has just rung.
    fn release(&self, room: &str, rings: &watch::Receiver<()>) -> bool {
        let mut couriers = self.0.lock();
        let quiet = !rings.has_changed().unwrap_or(false);
        if quiet {
            couriers.remove(room);
        }
        quiet
    }
}
