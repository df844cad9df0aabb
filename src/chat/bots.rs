//! The bots that are served at this moment.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::RwLock;

use super::bot::Bot;

/// By their channels' names. A bot that is replaced or removed is retired.
#[derive(Default)]
pub struct Bots(RwLock<BTreeMap<String, Arc<Bot>>>);

impl Bots {
    /// `None` for a channel that is not served, or no longer.
    pub fn get(&self, name: &str) -> Option<Arc<Bot>> {
        self.0.read().get(name).cloned()
    }

    /// In the order of their names.
    pub fn all(&self) -> Vec<Arc<Bot>> {
        self.0.read().values().cloned().collect()
    }

    /// Adds the bot, in place of any of its name.
    pub fn put(&self, bot: Arc<Bot>) {
        if let Some(replaced) = self.0.write().insert(bot.name.clone(), bot) {
            replaced.retired.cancel();
        }
    }

    /// Nothing happens if there is none of that name.
    pub fn remove(&self, name: &str) {
        if let Some(removed) = self.0.write().remove(name) {
            removed.retired.cancel();
        }
    }
}
