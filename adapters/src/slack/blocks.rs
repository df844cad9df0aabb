//! A message as Slack's blocks.

use serde_json::{Value, json};

use super::text;
use crate::{Outgoing, Place, outgoing::clip};

const SECTION_CHARS: usize = 3000;
const NOTIFICATION_CHARS: usize = 600;
const LABEL_CHARS: usize = 75;

/// What a send and an edit share.
pub fn body(place: &Place, message: &Outgoing) -> Value {
    let mut blocks = if message.plain {
        plain_sections(&message.text)
    } else {
        vec![json!({"type": "markdown", "text": message.text})]
    };
    let buttons = message.buttons.iter().enumerate().map(|(index, button)| {
        json!({
            "type": "button",
            "text": {"type": "plain_text", "text": clip(&button.label, LABEL_CHARS)},
            "action_id": index.to_string(),
            "value": button.data,
        })
    });
    if !message.buttons.is_empty() {
        blocks.push(json!({"type": "actions", "elements": Value::from_iter(buttons)}));
    }
    let notification = text::escape(clip(&message.text, NOTIFICATION_CHARS));
    json!({"channel": place.chat, "text": notification, "blocks": blocks})
}

fn plain_sections(mut text: &str) -> Vec<Value> {
    let mut sections = Vec::new();
    while !text.is_empty() {
        let piece = clip(text, SECTION_CHARS);
        let words = json!({"type": "plain_text", "text": piece, "emoji": false});
        sections.push(json!({"type": "section", "text": words}));
        text = &text[piece.len()..];
    }
    sections
}
