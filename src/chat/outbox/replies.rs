//! Keeps the replies to a group's commands from using up the budget that its results need.

use std::time::Duration;

use teamgate_adapters::Rate;
use tokio::time::Instant;

use super::pace::{Pacer, Share};

/// This many replies go ahead of the results. Further ones go behind them.
const REPLIES_AHEAD: [Rate; 1] = [Rate {
    requests: 6,
    per: Duration::from_secs(60),
}];
/// Further refusals wait, and are merged meanwhile.
const REFUSALS: [Rate; 1] = [Rate {
    requests: 3,
    per: Duration::from_secs(20),
}];

/// What the gateway says in its own words in a group, where anyone can make it speak.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GroupReply {
    Answer,
    Refusal,
}

/// The latest requests that were made for one chat's replies.
#[derive(Debug, Default)]
pub struct ReplyBudget {
    answers: Pacer,
    refusals: Pacer,
}

impl ReplyBudget {
    pub fn count(&mut self, reply: GroupReply, now: Instant) {
        match reply {
            GroupReply::Answer => self.answers.count(&REPLIES_AHEAD, now),
            GroupReply::Refusal => self.refusals.count(&REFUSALS, now),
        }
    }

    /// Whether it goes behind all that the chat's runs are owed, and leaves them their room.
    pub fn yields(&self, reply: GroupReply, now: Instant) -> bool {
        let next_ahead = self.answers.next_slot(&REPLIES_AHEAD, Share::Whole, now);
        reply == GroupReply::Refusal || next_ahead.is_some()
    }

    /// When it may go, whatever room the chat has. `None` means at once.
    pub fn next_slot(&self, reply: GroupReply, now: Instant) -> Option<Instant> {
        match reply {
            GroupReply::Answer => None,
            GroupReply::Refusal => self.refusals.next_slot(&REFUSALS, Share::Whole, now),
        }
    }

    /// When it will be as good as new. `None` if it is already.
    pub fn rested_at(&self, now: Instant) -> Option<Instant> {
        let answers = self.answers.rested_at(&REPLIES_AHEAD, now);
        answers.max(self.refusals.rested_at(&REFUSALS, now))
    }
}
