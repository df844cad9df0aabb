//! What the outbox's decisions ask for: a request to the platform, or an effect on the store.

use std::time::Duration;

use teamgate_adapters::{Outgoing, SendError};

use crate::{
    chat::view::{Post, Urgency},
    run::{Address, Place},
    store::{Delivery, Sent, Subject, Target},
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
