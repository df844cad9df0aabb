//! What a chat's rules allow: who decides there, which teams run, and on which model.
//!
//! `config::ChatRules` holds the values. Every path that acts on them asks here.

mod deciders;
mod model;
mod teams;

pub use deciders::Decider;
pub(super) use deciders::may_approve;
pub(super) use model::with_chat_model;
pub use teams::{NotAllowed, Recipient};

use super::access::Access;
use crate::{
    config::{ChatRules, Settings},
    run::Origin,
    store::Store,
};

/// The service for a chat's rules. Each call reads the settings of its moment.
#[derive(Clone)]
pub struct Rules {
    settings: Settings,
    store: Store,
    access: Access,
}

impl Rules {
    pub(super) fn new(settings: Settings, store: Store, access: Access) -> Self {
        Self {
            settings,
            store,
            access,
        }
    }

    /// The rules of the chat from which this person asks. Without a chat, the defaults.
    pub fn of(&self, by: &Origin) -> ChatRules {
        by.rules(&self.settings.now())
    }
}
