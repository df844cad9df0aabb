//! How each message comes to stand once, though a send's outcome can be lost.
//!
//! Where a message can be edited and nothing else helps, a heading is sent and the content is edited
//! in. Elsewhere the intent is stored before the send, and decides what a further attempt does.

use chrono::{DateTime, Utc};
use teamgate_adapters::{Limits, Outgoing, Repeats};

use crate::{config::Language, store::Intent};

/// A send that nothing can confirm is made this often at most.
const MOST_BLIND_ATTEMPTS: u32 = 3;
/// One that the history keeps lacking is made this often, as a platform may drop a text each time.
const MOST_VAIN_ATTEMPTS: u32 = 6;
/// Room in a message for the line that marks a repeat.
const MARK_LENGTH: usize = 48;

/// What keeps one message from standing twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Safeguard {
    Nonce,
    Heading,
    Intent,
}

impl Safeguard {
    pub fn of(limits: &Limits, is_editable: bool) -> Self {
        match limits.repeats {
            Repeats::Merged => Self::Nonce,
            Repeats::Doubled if is_editable => Self::Heading,
            _ => Self::Intent,
        }
    }
}

/// What is done about a message that is not known to stand.
pub enum Step {
    /// The intent is stored first.
    Send(Intent),
    LookUp {
        since: DateTime<Utc>,
    },
}

/// `earlier` is the intent that earlier attempts at this page have left.
pub fn next_step(
    earlier: Option<&Intent>,
    page: usize,
    repeats: Repeats,
    clock: DateTime<Utc>,
) -> Step {
    let first = Intent {
        page,
        since: clock,
        attempts: 1,
        is_looked_up: false,
        may_repeat: false,
    };
    let Some(earlier) = earlier else {
        return Step::Send(first);
    };
    let age = (clock - earlier.since).to_std().unwrap_or_default();
    match repeats {
        // A tenth is left for the request's own way.
        Repeats::MergedFor(time) if age < time - time / 10 => Step::Send(earlier.clone()),
        Repeats::MergedFor(_) => Step::Send(Intent {
            may_repeat: true,
            ..first
        }),
        Repeats::InHistory if !earlier.is_looked_up => Step::LookUp {
            since: earlier.since,
        },
        _ => Step::Send(Intent {
            attempts: earlier.attempts + 1,
            is_looked_up: false,
            may_repeat: earlier.may_repeat || repeats == Repeats::Doubled,
            ..earlier.clone()
        }),
    }
}

/// Whether no further attempt is made.
pub fn is_exhausted(intent: &Intent) -> bool {
    if intent.may_repeat {
        intent.attempts >= MOST_BLIND_ATTEMPTS
    } else {
        intent.is_looked_up && intent.attempts >= MOST_VAIN_ATTEMPTS
    }
}

/// What each message of a chat must leave free for [`mark`].
pub fn room_for_mark(limits: &Limits) -> usize {
    match Safeguard::of(limits, limits.edits) {
        Safeguard::Intent => MARK_LENGTH,
        Safeguard::Nonce | Safeguard::Heading => 0,
    }
}

/// Has the message say that it may be a repeat. A file says so in its name.
pub fn mark(message: &mut Outgoing, limits: &Limits, language: Language) {
    if let Some(file) = &mut message.file {
        file.name = language.repeated_file(&file.name);
        return;
    }
    let line_break = limits.markup.line_break(message.plain);
    message.text = format!("{}{line_break}{}", language.may_be_a_repeat(), message.text);
}
