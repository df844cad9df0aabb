//! The settings in effect: one snapshot, which is replaced whole.

use std::sync::Arc;

use tokio::sync::watch;

use super::Config;

/// A handle on the gateway's settings. Its clones share them.
#[derive(Clone)]
pub struct Settings(watch::Sender<Arc<Config>>);

impl Settings {
    /// Starts with this snapshot.
    pub fn new(config: Arc<Config>) -> Self {
        Self(watch::Sender::new(config))
    }

    /// The snapshot of this moment. One request or call reads one snapshot, and nothing keeps it longer.
    pub fn now(&self) -> Arc<Config> {
        self.0.borrow().clone()
    }

    /// Puts another snapshot in effect, and wakes whoever follows the changes.
    pub fn replace(&self, config: Arc<Config>) {
        self.0.send_replace(config);
    }

    /// Sees each snapshot that is put in effect from here on.
    pub fn changes(&self) -> watch::Receiver<Arc<Config>> {
        self.0.subscribe()
    }
}
