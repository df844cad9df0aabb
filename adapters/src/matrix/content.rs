//! The content of the bot's events. The empty `m.mentions` keeps each from notifying anyone it names.

use serde_json::{Value, json};

use super::api::TEXT_FILE;
use crate::{File, Outgoing, Place, markdown::text_of_html, outgoing::clip};

/// Only a client that knows no edits shows it, and the whole text would fill the event.
const FALLBACK_CHARS: usize = 200;

/// A notice, which other bots do not answer.
pub fn of_text(message: &Outgoing) -> Value {
    let mut content = json!({"msgtype": "m.notice", "body": message.text, "m.mentions": {}});
    if !message.plain {
        content["body"] = json!(text_of_html(&message.text));
        content["format"] = json!("org.matrix.custom.html");
        content["formatted_body"] = json!(message.text);
    }
    content
}

pub fn of_file(file: &File, address: &str) -> Value {
    json!({
        "msgtype": "m.file", "body": file.name, "filename": file.name, "url": address,
        "info": {"mimetype": TEXT_FILE, "size": file.upload_bytes().len()},
        "m.mentions": {},
    })
}

/// Replaces the text of the event `id`.
pub fn of_edit(id: &str, message: &Outgoing) -> Value {
    let new = of_text(message);
    let fallback = clip(new["body"].as_str().unwrap_or_default(), FALLBACK_CHARS);
    json!({
        "msgtype": "m.notice", "body": format!("* {fallback}"), "m.mentions": {},
        "m.new_content": new,
        "m.relates_to": {"rel_type": "m.replace", "event_id": id},
    })
}

/// The content with its thread, and with the event that it replies to.
pub fn placed(mut content: Value, place: &Place, reply_to: Option<&str>) -> Value {
    if let Some(root) = &place.topic {
        content["m.relates_to"] = json!({
            "rel_type": "m.thread", "event_id": root,
            "is_falling_back": reply_to.is_none(),
            "m.in_reply_to": {"event_id": reply_to.unwrap_or(root)},
        });
    } else if let Some(id) = reply_to {
        content["m.relates_to"] = json!({"m.in_reply_to": {"event_id": id}});
    }
    content
}
