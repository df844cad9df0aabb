//! The models of whichever settings are in effect.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Models;
use crate::config::{Config, Provider, Settings};

/// Gives the [`Models`] of the present settings. A call keeps those that it began with.
pub struct LiveModels {
    settings: Settings,
    latest: Mutex<Latest>,
}

struct Latest {
    made_from: Arc<Config>,
    models: Arc<Models>,
}

impl LiveModels {
    /// `models` must be made from the settings of this moment.
    pub fn new(settings: Settings, models: Models) -> Arc<Self> {
        let latest = Latest {
            made_from: settings.now(),
            models: Arc::new(models),
        };
        Arc::new(Self {
            settings,
            latest: Mutex::new(latest),
        })
    }

    /// Applies a change without waiting for the next call, so that a higher `max_concurrent` lets in what waits.
    pub fn catch_up(&self) {
        self.now();
    }

    /// For one request or one call.
    pub fn now(&self) -> Arc<Models> {
        let mut latest = self.latest.lock();
        let config = self.settings.now();
        if !Arc::ptr_eq(&config, &latest.made_from) {
            latest.models = Arc::new(latest.models.successor(&config));
            latest.made_from = config;
        }
        latest.models.clone()
    }
}

impl Models {
    /// Calls in flight keep counting against `max_concurrent`, and a provider's back-off goes on.
    fn successor(&self, config: &Config) -> Self {
        let mut next = Self::new(config);
        next.key_rule
            .set_first_addresses(self.key_rule.first_addresses().clone());
        next.accounts = self.accounts.clone();
        next.backoffs = self.backoffs.clone();
        next.rate_limits = self.rate_limits.clone();
        for (id, places) in &mut next.slots {
            if let Some(in_use) = self.slots.get(id) {
                in_use.set_limit(places.limit());
                *places = in_use.clone();
            }
        }

        // What one server has shown says nothing of another behind the same name.
        let reaches_the_same_servers = self.providers.iter().all(|(id, before)| {
            let after = next.providers.get(id);
            after.is_some_and(|after| is_reached_alike(before, after))
        });
        if reaches_the_same_servers {
            next.clients = self.clients.clone();
            next.quirks = self.quirks.clone();
            next.refuses_tools = self.refuses_tools.clone();
            next.refuses_pictures = self.refuses_pictures.clone();
            next.learning = self.learning.clone();
        }
        next
    }
}

fn is_reached_alike(before: &Provider, after: &Provider) -> bool {
    before.api_base == after.api_base
        && before.api_key == after.api_key
        && before.proxy == after.proxy
        && before.protocol == after.protocol
        && before.protocol_is_configured == after.protocol_is_configured
        && before.extra_body == after.extra_body
}
