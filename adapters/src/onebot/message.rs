//! A OneBot message as the gateway's input.

use chrono::DateTime;
use serde_json::{Value, json};
use tracing::debug;

use super::{api::Api, chat};
use crate::{Attachment, Body, Incoming, Place, Quoted, Sender, Written, json::Lenient};

pub struct Reader<'a> {
    pub api: &'a Api,
    pub bot_name: String,
}

/// What the segments of one message hold.
#[derive(Default)]
struct Content {
    text: String,
    attachments: Vec<Attachment>,
    replies_to: Option<String>,
}

impl Reader<'_> {
    /// `None` for a message with nothing to read, such as a face.
    pub async fn read(&self, message: &Value) -> Option<Incoming> {
        let sender = sender(message);
        let place = if message["message_type"] == "private" {
            chat::private_place(&sender.id)
        } else {
            Place {
                chat: message["group_id"].id(),
                ..Place::default()
            }
        };
        let content = self.content(message, place.private).await;
        if content.text.is_empty() && content.attachments.is_empty() {
            return None;
        }
        let reply_to = match content.replies_to {
            Some(id) => Some(self.quoted(id).await),
            None => None,
        };
        let id = message["message_id"].id();
        let time = message["time"].whole()?;
        Some(Incoming {
            // A message's id is a short hash, which another message may have too.
            id: format!("{}/{id}/{time}", place.chat),
            place,
            chat_title: message["group_name"].filled().map(String::from),
            sender,
            sent_at: DateTime::from_timestamp(time, 0)?,
            message: Some(id),
            body: Body::Written(Written {
                text: content.text,
                bot_name: self.bot_name.clone(),
                reply_to,
                attachments: content.attachments,
                ..Written::default()
            }),
        })
    }

    /// Only its id is known once the server has forgotten the message.
    async fn quoted(&self, id: String) -> Quoted {
        let found = self.look_up("get_msg", &id).await;
        let content = self.content(&found, true).await;
        Quoted {
            message: id,
            author: sender(&found).name,
            by_this_bot: is_own(&found),
            text: content.text,
            attachments: content.attachments,
            ..Quoted::default()
        }
    }

    /// A voice note costs a call, so it is transcribed only if `hears_voice`.
    async fn content(&self, message: &Value, hears_voice: bool) -> Content {
        let mut content = Content::default();
        for segment in message["message"].items() {
            let data = &segment["data"];
            match segment["type"].text() {
                "text" => content.text += data["text"].text(),
                "at" if data["qq"].id() == message["self_id"].id() => {
                    content.text += &format!("@{}", self.bot_name);
                }
                "at" => content.text += &format!("@{}", data["qq"].id()),
                "reply" => content.replies_to = Some(data["id"].id()),
                "image" | "file" => content.attachments.push(attachment(data, message)),
                "record" if hears_voice => {
                    let id = message["message_id"].id();
                    match self.look_up("fetch_ptt_text", &id).await["text"].filled() {
                        Some(transcript) => content.text += transcript,
                        None => content.attachments.push(Attachment::unreadable("voice")),
                    }
                }
                "video" => content.attachments.push(Attachment::unreadable("video")),
                _ => {}
            }
        }
        content.text = content.text.trim().into();
        content
    }

    /// Null if the call fails.
    async fn look_up(&self, action: &str, message: &str) -> Value {
        let found = self.api.call(action, json!({"message_id": message})).await;
        found.unwrap_or_else(|error| {
            debug!("{action} failed: {error}");
            Value::Null
        })
    }
}

/// Whether the account itself has written it.
pub fn is_own(message: &Value) -> bool {
    let author = message["sender"]["user_id"].id();
    !author.is_empty() && author == message["self_id"].id()
}

fn sender(message: &Value) -> Sender {
    let person = &message["sender"];
    let name = person["card"].filled().or(person["nickname"].filled());
    Sender {
        id: message["user_id"].id(),
        name: name.unwrap_or_default().into(),
        ..Sender::default()
    }
}

/// Its source is a web address, or the call that gives one. Any other address is a path on the server's machine.
fn attachment(data: &Value, message: &Value) -> Attachment {
    let url = data["url"].text();
    let source = if url.starts_with("https://") || url.starts_with("http://") {
        Some(json!({"url": url}))
    } else {
        data["file_id"].filled().map(|file| {
            if message["message_type"] == "group" {
                let params = json!({"group_id": message["group_id"], "file_id": file});
                json!({"action": "get_group_file_url", "params": params})
            } else {
                json!({"action": "get_private_file_url", "params": {"file_id": file}})
            }
        })
    };
    Attachment {
        name: data["file"].filled().unwrap_or("file").into(),
        size: data["file_size"].size(),
        source: source.map(|source| source.to_string()),
    }
}
