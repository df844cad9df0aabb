//! Long pastes, albums and forwards, which an app sends as several messages.

use std::time::Duration;

use chrono::TimeDelta;
use teamgate_adapters::{Body, Incoming, Written};

use crate::command::{Command, SLASH};

/// The parts of a paste or an album are sent within this time of each other.
const PASTE_GAP: TimeDelta = TimeDelta::seconds(3);

const PASTE_WAIT: Duration = Duration::from_millis(1500);
/// Each forward that comes alone begins its run's first step again, so those of one batch are collected.
const FORWARD_WAIT: Duration = Duration::from_millis(200);

/// How long to wait for a part that follows `last`. No request waits in case a forward comes.
pub fn wait_after(last: &Incoming) -> Duration {
    match &last.body {
        Body::Written(written) if written.may_continue => PASTE_WAIT,
        Body::Written(written) if !written.follows.is_empty() => FORWARD_WAIT,
        _ => Duration::ZERO,
    }
}

/// Whether `next` is the following part of a paste, an album or a comment, and not a request of its own.
pub fn continues(earlier: &Incoming, next: &Incoming, command: Option<&Command>) -> bool {
    let (Body::Written(before), Body::Written(part)) = (&earlier.body, &next.body) else {
        return false;
    };
    if part.follows.contains(&earlier.id) {
        return true;
    }
    let is_command = part.text.starts_with(SLASH)
        && !matches!(
            command,
            Some(Command::Talk { .. } | Command::Unknown { .. })
        );
    before.may_continue
        && (earlier.sender.id == next.sender.id && earlier.place == next.place)
        && next.sent_at - earlier.sent_at <= PASTE_GAP
        && (!is_command || before.text.is_empty())
}

/// Adds the next part to the message so far.
pub fn append(whole: &mut Written, part: Written, separator: &str) {
    // A forward that follows a comment repeats its words.
    if part.follows.is_empty() {
        if !whole.text.is_empty() && !part.text.is_empty() {
            whole.text += separator;
        }
        whole.text += &part.text;
    }
    whole.forwards.extend(part.forwards);
    whole.attachments.extend(part.attachments);
    whole.reply_to = whole.reply_to.take().or(part.reply_to);
    whole.may_continue = part.may_continue;
}
