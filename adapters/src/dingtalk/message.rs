//! DingTalk's messages and presses as the gateway's input.

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::card;
use crate::{Attachment, Body, Incoming, Place, Quoted, Sender, Written, json::Lenient};

/// DingTalk never tells the robot's name, and cuts its mention out of a text.
pub const BOT_NAME: &str = "teamgate";

/// What a message or its quote holds.
#[derive(Default)]
struct Content {
    text: String,
    attachments: Vec<Attachment>,
}

/// `None` for a message with nothing to read.
pub fn read_message(message: &Value) -> Option<Incoming> {
    let is_private = message["conversationType"] == "1";
    // Someone from another organisation has no staff id. They can be answered in a group only.
    let person = message["senderStaffId"].filled();
    let person = person.or(message["senderId"].filled())?;
    let mut content = match message["msgtype"].filled()? {
        "text" => Content::of("text", &message["text"]["content"]),
        kind => Content::of(kind, &message["content"]),
    };
    if !is_private {
        let words = match message["msgtype"].text() {
            "richText" => without_first_mention(&content.text),
            _ => &content.text,
        };
        content.text = format!("@{BOT_NAME} {words}").trim_end().into();
    }
    Some(Incoming {
        id: message["msgId"].filled()?.into(),
        place: Place {
            chat: if is_private {
                person.into()
            } else {
                message["conversationId"].filled()?.into()
            },
            private: is_private,
            ..Place::default()
        },
        chat_title: message["conversationTitle"].filled().map(String::from),
        sender: Sender {
            id: person.into(),
            name: message["senderNick"].text().into(),
            ..Sender::default()
        },
        sent_at: DateTime::from_timestamp_millis(message["createAt"].whole()?)?,
        message: Some(message["msgId"].id()),
        body: Body::Written(Written {
            text: content.text,
            bot_name: BOT_NAME.into(),
            reply_to: quoted(message),
            attachments: content.attachments,
            ..Written::default()
        }),
    })
}

/// A press has no id but that of the frame which brings it.
pub fn read_press(press: &Value, frame_id: &str) -> Option<Incoming> {
    let (place, data) = card::read_press(press)?;
    Some(Incoming {
        id: frame_id.into(),
        place,
        chat_title: None,
        sender: Sender {
            id: press["userId"].filled()?.into(),
            ..Sender::default()
        },
        sent_at: Utc::now(),
        message: None,
        body: Body::Pressed(data),
    })
}

fn quoted(message: &Value) -> Option<Quoted> {
    let replied = message["text"].get("repliedMsg")?;
    let own_key = message["originalProcessQueryKey"].filled();
    let bot = message["chatbotUserId"].filled();
    let by_this_bot = own_key.is_some() || bot.is_some() && replied["senderId"].filled() == bot;
    let content = Content::of(replied["msgType"].text(), &replied["content"]);
    Some(Quoted {
        // The bot knows its own messages by their keys alone.
        message: if by_this_bot {
            own_key.unwrap_or_default().into()
        } else {
            replied["msgId"].id()
        },
        by_this_bot,
        text: content.text,
        attachments: content.attachments,
        ..Quoted::default()
    })
}

/// In rich text the bot's mention stays, as a rule at the start.
fn without_first_mention(text: &str) -> &str {
    match text.strip_prefix('@') {
        Some(named) => named
            .split_once(char::is_whitespace)
            .map_or("", |(_, rest)| rest),
        None => text,
    }
}

impl Content {
    fn of(kind: &str, held: &Value) -> Self {
        let mut content = Self::default();
        match kind {
            "richText" => {
                for piece in held["richText"].items() {
                    content.text += piece["text"].filled().unwrap_or(piece["content"].text());
                    content.add_file("image", piece);
                }
            }
            "picture" => content.add_file("image", held),
            "file" => content.add_file(held["fileName"].text(), held),
            "audio" => match held["recognition"].filled() {
                Some(transcript) => content.text += transcript,
                None => content.add_file("voice", held),
            },
            "video" => content.attachments.push(Attachment::unreadable(kind)),
            _ => content.text += held.filled().unwrap_or(held["text"].text()),
        }
        content.text = content.text.trim().into();
        content
    }

    fn add_file(&mut self, name: &str, held: &Value) {
        if let Some(code) = held["downloadCode"].filled() {
            self.attachments.push(Attachment {
                name: name.into(),
                size: None,
                source: Some(code.into()),
            });
        }
    }
}
