//! What the session, the reader of messages and the interactions share while the bot listens.

use serenity::all::Message;
use tokio::sync::mpsc;

use super::{directory::Directory, rest::Rest};
use crate::{Acceptance, Host, Incoming, Network, Place, listening};

pub struct Listener<'a> {
    pub rest: &'a Rest,
    pub network: &'a dyn Network,
    pub host: &'a dyn Host,
    pub directory: Directory<'a>,
    /// The reader's queue.
    pub jobs: mpsc::Sender<Job>,
}

/// Work for the reader, which does one job at a time.
pub enum Job {
    /// A new session has begun.
    CatchUp,
    Message(Box<Message>),
    /// An interaction with this id was taken here.
    Taken(Place, u64),
}

impl Listener<'_> {
    /// Discord serves no event twice, so the input is offered until the store takes it.
    pub async fn hand_over(&self, incoming: Incoming) -> Acceptance {
        listening::hand_over(self.host, incoming).await
    }
}
