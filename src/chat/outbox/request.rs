//! What the outbox's decisions ask for: a request to the platform, or an effect on the store.

use std::time::Duration;

use chrono::{DateTime, Utc};
use teamgate_adapters::{Outgoing, SendError};

use crate::{
    chat::view::{Post, Urgency},
    run::{Address, Place},
    store::{Delivery, Intent, Sent, Subject, Target},
};

/// One call of the channel, which brings one post closer to what it should show.
#[derive(Debug, Clone)]
pub struct Request {
    pub subject: Subject,
    pub post: Post,
    pub urgency: Urgency,
    pub place: Place,
    pub action: Action,
    /// The post needs no other request once this one has succeeded.
    pub is_last: bool,
    /// Set for a send whose intent must be stored before it is made.
    pub attempt: Option<Attempt>,
}

/// One try at a send that cannot simply be repeated.
#[derive(Debug, Clone)]
pub struct Attempt {
    pub intent: Intent,
    /// What holds again if this one is known to have had no effect.
    pub earlier: Option<Intent>,
    /// The fingerprint of what the message counts as showing once it has succeeded.
    pub shows: u64,
}

/// `page` is the number of the message within its post.
#[derive(Debug, Clone)]
pub enum Action {
    Send {
        page: usize,
        message: Outgoing,
    },
    Edit {
        page: usize,
        id: String,
        message: Outgoing,
    },
    Delete {
        page: usize,
        id: String,
    },
    /// Asks the history whether a send has arrived.
    LookUp {
        page: usize,
        message: Outgoing,
        since: DateTime<Utc>,
    },
    OpenThread {
        under: String,
        title: String,
    },
}

/// How a request ended.
pub type Outcome = Result<Success, SendError>;

#[derive(Debug, Clone)]
pub enum Success {
    /// With the new message's id.
    Sent(String),
    /// With the message's id, if the history has it.
    LookedUp(Option<String>),
    /// The message was edited or deleted.
    Changed,
    ThreadOpened(Place),
}

/// Something that must be stored before the chat's next request is made.
#[derive(Debug, Clone)]
pub enum Effect {
    Save {
        subject: Subject,
        delivery: Delivery,
        /// A message that has just been sent, and what a reply to it means.
        new: Option<(Sent, Target)>,
    },
    /// The chat shows all that follows from the subject's first `events` events.
    Settle {
        subject: Subject,
        events: usize,
    },
    MoveChat {
        from: String,
        to: String,
    },
    NoteUndelivered {
        subject: Subject,
        address: Address,
        reason: String,
    },
    /// The platform asks for a wait, which holds across a restart.
    Hold(Duration),
}
