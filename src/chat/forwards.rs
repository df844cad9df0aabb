//! Ties forwards to the comment that an app has sent just before them.

use chrono::{DateTime, TimeDelta, Utc};
use teamgate_adapters::{Body, Incoming, Place};

use crate::command::Command;

/// A comment and its forwards are sent within this time of each other.
const FORWARD_GAP: TimeDelta = TimeDelta::seconds(1);
/// Telegram forwards this many at once.
const MOST_FORWARDS: usize = 100;

/// A sender's last request, which forwards may still join.
pub struct Comment {
    place: Place,
    text: String,
    /// The ids of its inputs so far.
    inputs: Vec<String>,
    last_sent_at: DateTime<Utc>,
}

impl Comment {
    /// `None` for what gives no task, such as a command or a press.
    pub fn of(incoming: &Incoming, command: Option<&Command>) -> Option<Self> {
        let Body::Written(written) = &incoming.body else {
            return None;
        };
        matches!(command?, Command::Talk { .. } | Command::Team { .. }).then(|| Self {
            place: incoming.place.clone(),
            text: written.text.clone(),
            inputs: vec![incoming.id.clone()],
            last_sent_at: incoming.sent_at,
        })
    }

    /// Whether `incoming` is one of its forwards. If so, that is given the comment's words and inputs.
    pub fn ties(&mut self, incoming: &mut Incoming) -> bool {
        let Body::Written(written) = &mut incoming.body else {
            return false;
        };
        let is_tied = !written.forwards.is_empty()
            && written.text.is_empty()
            && incoming.place == self.place
            && (incoming.sent_at - self.last_sent_at).abs() <= FORWARD_GAP
            && self.inputs.len() <= MOST_FORWARDS;
        if is_tied {
            written.text.clone_from(&self.text);
            // One that is offered again follows only what came before it.
            let earlier = self.inputs.iter().take_while(|id| **id != incoming.id);
            written.follows = earlier.cloned().collect();
            self.add_part(incoming);
        }
        is_tied
    }

    /// Notes one more input of the same request.
    pub fn add_part(&mut self, incoming: &Incoming) {
        if !self.inputs.contains(&incoming.id) {
            self.inputs.push(incoming.id.clone());
        }
        self.last_sent_at = incoming.sent_at;
    }
}
