//! A WeCom callback as the gateway's input.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use tracing::warn;

use crate::{Attachment, Body, Host, Incoming, Place, Quoted, Sender, Written, json::Lenient};

const NAME_NOTE: &str = "name";
/// Stands for the bot's name until a mention has shown it.
const UNNAMED: &str = "teamgate";

/// No field gives the bot's name. A group delivers only what mentions the bot, so a message with a
/// single mention shows it.
pub struct Reader<'a> {
    host: &'a dyn Host,
    learnt_name: Option<String>,
}

/// What a message or its quote holds.
#[derive(Default)]
struct Content {
    text: String,
    attachments: Vec<Attachment>,
}

impl<'a> Reader<'a> {
    pub async fn new(host: &'a dyn Host) -> Self {
        Self {
            host,
            learnt_name: host.note(NAME_NOTE).await,
        }
    }

    pub fn bot_name(&self) -> &str {
        self.learnt_name.as_deref().unwrap_or(UNNAMED)
    }

    /// `None` for a frame that is neither a message nor a press.
    pub async fn read(&mut self, frame: &Value) -> Option<Incoming> {
        let callback = &frame["body"];
        let sender = callback["from"]["userid"].filled()?;
        let group = callback["chatid"].filled();
        let group = group.filter(|_| callback["chattype"] != "single");
        let body = match frame["cmd"].text() {
            "aibot_msg_callback" => Body::Written(self.written(callback, group.is_some()).await),
            "aibot_event_callback" => {
                let press = &callback["event"]["template_card_event"];
                Body::Pressed(press["event_key"].filled()?.into())
            }
            _ => return None,
        };
        let time = callback["create_time"].whole();
        let time = time.and_then(|seconds| DateTime::from_timestamp(seconds, 0));
        Some(Incoming {
            id: callback["msgid"].filled()?.into(),
            place: Place {
                chat: group.unwrap_or(sender).into(),
                private: group.is_none(),
                ..Place::default()
            },
            chat_title: None,
            sender: Sender {
                id: sender.into(),
                ..Sender::default()
            },
            sent_at: time.unwrap_or_else(Utc::now),
            message: None,
            body,
        })
    }

    async fn written(&mut self, message: &Value, is_in_group: bool) -> Written {
        let content = Content::of(message);
        let mut written = Written {
            text: content.text,
            bot_name: self.bot_name().into(),
            reply_to: message
                .get("quote")
                .filter(|quote| quote.is_object())
                .map(quoted),
            attachments: content.attachments,
            ..Written::default()
        };
        if is_in_group {
            match self.name_in(&written.text).await {
                Some(name) => written.bot_name = name,
                None => written
                    .text
                    .insert_str(0, &format!("@{} ", self.bot_name())),
            }
        }
        written
    }

    /// The mention in `text` that means the bot.
    async fn name_in(&mut self, text: &str) -> Option<String> {
        let names = text.split('@').skip(1);
        let names = names.filter_map(|rest| rest.split(char::is_whitespace).next());
        let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        if names.contains(&self.bot_name()) {
            return Some(self.bot_name().into());
        }
        if let [only] = names[..] {
            self.learnt_name = Some(only.into());
            if let Err(error) = self.host.save_note(NAME_NOTE, only.into()).await {
                warn!("the bot's name is not kept: {error}");
            }
        }
        names.first().map(|&first| first.into())
    }
}

/// A quote has neither an id nor an author.
fn quoted(quote: &Value) -> Quoted {
    let content = Content::of(quote);
    Quoted {
        text: content.text,
        attachments: content.attachments,
        ..Quoted::default()
    }
}

impl Content {
    fn of(message: &Value) -> Self {
        let items = match message["mixed"]["msg_item"].items() {
            [] => std::slice::from_ref(message),
            items => items,
        };
        let mut texts = Vec::new();
        let mut attachments = Vec::new();
        for item in items {
            let kind = item["msgtype"].text();
            let held = &item[kind];
            match kind {
                // A voice note comes as its transcript.
                "text" | "voice" => texts.push(held["content"].text()),
                "image" | "file" => attachments.push(Attachment {
                    name: kind.into(),
                    size: None,
                    source: Some(json!({"url": held["url"], "key": held["aeskey"]}).to_string()),
                }),
                other => attachments.push(Attachment::unreadable(other)),
            }
        }
        Self {
            text: texts.join("\n").trim().into(),
            attachments,
        }
    }
}
