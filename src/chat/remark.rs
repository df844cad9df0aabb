//! A message as its chat's recent talk keeps it.

use chrono::{TimeDelta, Utc};
use teamgate_adapters::{Body, Incoming};

use super::input::{NAME_CHARS, name_of, request_id};
use crate::{command::Command, run::excerpt, store::Remark};

/// Some platforms cut a message's time to the second.
const CLOCK_STEP: TimeDelta = TimeDelta::seconds(1);

/// `None` for what is no talk: a press, a command, or a message of a bot's.
pub fn remark_of(channel: &str, incoming: &Incoming, command: Option<&Command>) -> Option<Remark> {
    let Body::Written(written) = &incoming.body else {
        return None;
    };
    let is_talk = matches!(command?, Command::Talk { .. } | Command::Team { .. });
    if !is_talk || incoming.sender.is_bot {
        return None;
    }
    let mut parts = Vec::new();
    // A forward that follows a comment repeats its words.
    if written.follows.is_empty() {
        parts.push(written.text.clone());
    }
    for forward in &written.forwards {
        let author = excerpt(&forward.author, NAME_CHARS);
        parts.push(format!("(forwarded from {author}) {}", forward.text));
    }
    let forwarded = written.forwards.iter().flat_map(|it| &it.attachments);
    for file in written.attachments.iter().chain(forwarded) {
        parts.push(format!("(sent {})", excerpt(&file.name, NAME_CHARS)));
    }
    Some(Remark {
        request: request_id(channel, incoming),
        at: Utc::now().min(incoming.sent_at + CLOCK_STEP),
        author: name_of(&incoming.sender),
        text: parts.join("\n").trim().into(),
        run: None,
    })
}
