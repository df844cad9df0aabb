//! What a chat can take and do. A channel declares it, and the gateway makes up for what is missing.

use std::time::Duration;

use crate::markdown::Markup;

/// What one chat can take.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub markup: Markup,
    /// The longest text of one message, as [`Markup`] measures it.
    pub max_length: usize,
    /// The chat's sends, edits and deletions together stay within each of these.
    pub rates: &'static [Rate],
    /// The same for all chats of the bot together.
    pub account_rates: &'static [Rate],
    /// The pause between two updates that only show progress.
    pub progress_every: Duration,
    pub edits: bool,
    pub deletes: bool,
    pub repeats: Repeats,
    pub buttons: Buttons,
    /// A file can have a caption, and an edit can bring it. Otherwise it is a message of its own,
    /// which stays as it was sent.
    pub files_in_messages: bool,
    /// A thread can be opened under a message here.
    pub threads: bool,
    /// The platform keeps messages that start with `/` for itself.
    pub reserves_slash: bool,
}

impl Limits {
    /// Short plain texts and nothing else. A channel names what it can do beyond that.
    pub const LEAST: Self = Self {
        markup: Markup::Text,
        max_length: 1500,
        rates: &[],
        account_rates: &[],
        progress_every: Duration::from_secs(5),
        edits: false,
        deletes: false,
        repeats: Repeats::Doubled,
        buttons: Buttons::None,
        files_in_messages: false,
        threads: false,
        reserves_slash: false,
    };

    /// Messages that can be edited and deleted, with buttons and files in them.
    pub const EDITABLE: Self = Self {
        edits: true,
        deletes: true,
        buttons: Buttons::InMessage(25),
        files_in_messages: true,
        ..Self::LEAST
    };
}

/// What comes of a send that is made again because its outcome is not known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// With the same nonce it leaves one message, however much later.
    Merged,
    /// With the same nonce it leaves one message, for this long after the first attempt.
    MergedFor(Duration),
    /// It leaves two, but [`crate::Channel::find_sent`] can tell whether the first arrived.
    InHistory,
    /// It leaves two, and nothing can tell.
    Doubled,
}

/// Where buttons can stand, and how many.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Buttons {
    None,
    InMessage(usize),
    /// Only in a message of their own, under one short line of plain text.
    Apart(usize),
}

/// At most `requests` in any stretch of `per`.
#[derive(Debug, Clone, Copy)]
pub struct Rate {
    pub requests: usize,
    pub per: Duration,
}
