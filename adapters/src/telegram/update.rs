//! Telegram's updates, read leniently: teloxide's types drop a message's text over one unknown entity.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    entity::{Entity, as_typed},
    files::Files,
    me::Me,
    origin::Origin,
};
use crate::{Attachment, Body, Incoming, Place, Quoted, Sender, Written};

/// The apps cut a paste at a line break or space some way before 4096 characters.
const NEARLY_FULL: usize = 3000;
/// What a message can hold that is not read.
const MEDIA: &[&str] = &[
    "animation",
    "contact",
    "location",
    "poll",
    "rich_message",
    "sticker",
    "story",
    "video",
    "video_note",
];

#[derive(Deserialize)]
pub struct Update {
    message: Option<Message>,
    edited_message: Option<IgnoredAny>,
    callback_query: Option<Press>,
}

#[derive(Deserialize)]
struct Press {
    id: String,
    from: User,
    message: Option<Message>,
    data: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    message_id: i64,
    date: i64,
    chat: Chat,
    from: Option<User>,
    sender_chat: Option<Chat>,
    message_thread_id: Option<i64>,
    #[serde(default)]
    is_topic_message: bool,
    #[serde(default)]
    is_automatic_forward: bool,
    #[serde(alias = "caption")]
    text: Option<String>,
    entities: Option<Vec<Entity>>,
    caption_entities: Option<Vec<Entity>>,
    reply_to_message: Option<Box<Message>>,
    external_reply: Option<ExternalReply>,
    /// The part of the message replied to that the sender has selected.
    quote: Option<TextQuote>,
    forward_origin: Option<Origin>,
    migrate_to_chat_id: Option<i64>,
    migrate_from_chat_id: Option<i64>,
    media_group_id: Option<IgnoredAny>,
    forum_topic_created: Option<IgnoredAny>,
    #[serde(flatten)]
    media: Media,
}

/// A message in another chat or topic. Its text comes only as the reply's `quote`.
#[derive(Deserialize)]
struct ExternalReply {
    #[serde(default)]
    origin: Origin,
    #[serde(flatten)]
    media: Media,
}

#[derive(Deserialize)]
struct TextQuote {
    text: String,
}

/// What a message holds beside its text.
#[derive(Deserialize)]
struct Media {
    #[serde(flatten)]
    files: Files,
    #[serde(flatten)]
    other: HashMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Chat {
    id: i64,
    #[serde(rename = "type")]
    kind: String,
    title: Option<String>,
}

#[derive(Deserialize)]
struct User {
    id: i64,
    #[serde(default)]
    is_bot: bool,
    #[serde(default)]
    first_name: String,
    last_name: Option<String>,
    language_code: Option<String>,
}

impl Update {
    pub fn press_id(&self) -> Option<String> {
        self.callback_query.as_ref().map(|press| press.id.clone())
    }

    /// The input that this update holds, or the reason to ignore it.
    pub fn translate(self, me: &Me) -> Result<Incoming, &'static str> {
        match self {
            Self {
                message: Some(message),
                ..
            } => message.translate(me),
            Self {
                callback_query: Some(press),
                ..
            } => {
                let message = press.message.ok_or("a press outside any chat")?;
                Ok(Incoming {
                    id: format!("{}:press:{}", me.id, press.id),
                    place: message.place(),
                    chat_title: message.chat.title.clone(),
                    sender: press.from.sender(),
                    sent_at: Utc::now(),
                    message: Some(message.message_id.to_string()),
                    body: Body::Pressed(press.data.ok_or("a press without data")?),
                })
            }
            Self {
                edited_message: Some(_),
                ..
            } => Err("an edit of an earlier message"),
            _ => Err("its kind is unknown"),
        }
    }
}

impl User {
    fn sender(&self) -> Sender {
        let name = format!(
            "{} {}",
            self.first_name,
            self.last_name.as_deref().unwrap_or_default()
        );
        Sender {
            id: self.id.to_string(),
            name: name.trim().into(),
            language: self.language_code.clone(),
            is_bot: self.is_bot,
        }
    }
}

impl Message {
    fn translate(self, me: &Me) -> Result<Incoming, &'static str> {
        let mut place = self.place();
        let (sender, body) = match (self.migrate_from_chat_id, self.migrate_to_chat_id) {
            (None, None) => (
                self.sender().ok_or("a message without a sender")?,
                Body::Written(self.written(me)?),
            ),
            // The old and the new chat each announce a move. Both are told as news of the old one.
            (old, new) => {
                place.chat = old.unwrap_or(self.chat.id).to_string();
                let sender = Sender {
                    is_bot: false,
                    ..self.sender().unwrap_or_default()
                };
                (sender, Body::Moved(new.unwrap_or(self.chat.id).to_string()))
            }
        };
        Ok(Incoming {
            id: format!(
                "{}:{}:{}:{}",
                me.id, self.chat.id, self.message_id, self.date
            ),
            place,
            chat_title: self.chat.title.clone(),
            sender,
            sent_at: DateTime::from_timestamp(self.date, 0)
                .ok_or("a message with an impossible date")?,
            message: Some(self.message_id.to_string()),
            body,
        })
    }

    fn written(&self, me: &Me) -> Result<Written, &'static str> {
        let text = self.typed_text();
        let attachments = self.media.attachments();
        if text.is_empty() && attachments.is_empty() {
            return Err("a message with neither text nor attachment");
        }
        let length = self
            .text
            .as_ref()
            .map_or(0, |text| text.encode_utf16().count());
        let mut written = Written {
            bot_name: me.username.clone(),
            reply_to: self.replied_to(me),
            may_continue: self.media_group_id.is_some(),
            ..Written::default()
        };
        if self.forward_origin.is_some() {
            written.forwards.push(self.quoted());
        } else {
            written.text = text;
            written.attachments = attachments;
            written.may_continue |= length >= NEARLY_FULL;
        }
        Ok(written)
    }

    /// What the sender saw of the message that they reply to.
    fn replied_to(&self, me: &Me) -> Option<Quoted> {
        // Whatever is written in a topic arrives as a reply to the topic's opening.
        let replied = self
            .reply_to_message
            .as_ref()
            .filter(|replied| replied.forum_topic_created.is_none());
        let mut quoted = match (&self.external_reply, replied) {
            (Some(external), _) => Quoted {
                author: external.origin.author(),
                attachments: external.media.attachments(),
                ..Quoted::default()
            },
            (None, Some(replied)) => Quoted {
                by_this_bot: replied.from.as_ref().is_some_and(|from| from.id == me.id),
                ..replied.quoted()
            },
            (None, None) => return None,
        };
        if let Some(selected) = &self.quote {
            quoted.text = selected.text.clone();
            quoted.is_selection = true;
        }
        Some(quoted)
    }

    /// Under the name of whoever first wrote it.
    fn quoted(&self) -> Quoted {
        let author = match &self.forward_origin {
            Some(origin) => origin.author(),
            None => self.sender().unwrap_or_default().name,
        };
        Quoted {
            message: self.message_id.to_string(),
            author,
            text: self.typed_text(),
            attachments: self.media.attachments(),
            ..Quoted::default()
        }
    }

    fn place(&self) -> Place {
        Place {
            chat: self.chat.id.to_string(),
            // A chain of replies in an ordinary group has a thread id too, and General must not be named.
            topic: self
                .message_thread_id
                .filter(|&id| self.is_topic_message && id != 1)
                .map(|id| id.to_string()),
            server: None,
            private: self.chat.kind == "private",
        }
    }

    /// Beside `sender_chat`, `from` is a placeholder that every anonymous sender shares.
    fn sender(&self) -> Option<Sender> {
        let Some(chat) = &self.sender_chat else {
            return self.from.as_ref().map(User::sender);
        };
        let name = chat.title.clone().unwrap_or_default();
        Some(Sender {
            id: chat.id.to_string(),
            name,
            language: None,
            is_bot: self.is_automatic_forward,
        })
    }

    fn typed_text(&self) -> String {
        let entities = self.entities.iter().chain(&self.caption_entities).flatten();
        as_typed(self.text.as_deref().unwrap_or_default(), entities)
    }
}

impl Media {
    fn attachments(&self) -> Vec<Attachment> {
        let media = MEDIA.iter().find(|kind| self.other.contains_key(**kind));
        let media = media.map(|kind| Attachment {
            name: kind.replace('_', " "),
            ..Attachment::default()
        });
        Vec::from_iter(media.or(self.files.attachment()))
    }
}
