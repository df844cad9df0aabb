//! Long pastes and albums, which an app sends as several messages.

use chrono::TimeDelta;
use teamgate_adapters::{Body, Incoming, Written};

use crate::command::{Command, SLASH};

/// The parts of a paste or an album are sent within this time of each other.
const PASTE_GAP: TimeDelta = TimeDelta::seconds(3);

/// Whether `next` is the following part of a paste or an album, and not a request of its own.
pub fn continues(earlier: &Incoming, next: &Incoming, command: Option<&Command>) -> bool {
    let (Body::Written(before), Body::Written(part)) = (&earlier.body, &next.body) else {
        return false;
    };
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
    if !whole.text.is_empty() && !part.text.is_empty() {
        whole.text += separator;
    }
    whole.text += &part.text;
    whole.attachments.extend(part.attachments);
    whole.reply_to = whole.reply_to.take().or(part.reply_to);
    whole.may_continue = part.may_continue;
}
