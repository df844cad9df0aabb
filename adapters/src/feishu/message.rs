//! Feishu's events, and the messages of its history, as the gateway's input.

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::{api::Api, card, content::Content};
use crate::{
    Body, Incoming, Place, Quoted, Sender, Written,
    directory::{Directory, look_up},
    json::Lenient,
};

/// The app's bot.
pub struct Me {
    pub open_id: String,
    pub name: String,
}

pub struct Reader<'a> {
    api: &'a Api,
    me: Me,
    /// Of people and of groups.
    names: Directory,
}

impl<'a> Reader<'a> {
    pub fn new(api: &'a Api, me: Me) -> Self {
        Self {
            api,
            me,
            names: Directory::default(),
        }
    }

    /// `None` for an event that is neither a message nor a press.
    pub async fn event(&mut self, payload: &Value) -> Option<Incoming> {
        let event = &payload["event"];
        match payload["header"]["event_type"].text() {
            "im.message.receive_v1" => {
                let is_private = event["message"]["chat_type"] == "p2p";
                self.message(&event["message"], &event["sender"], is_private)
                    .await
            }
            "card.action.trigger" => self.press(payload).await,
            _ => None,
        }
    }

    /// `None` for what no person has written.
    pub async fn message(
        &mut self,
        message: &Value,
        sender: &Value,
        is_private: bool,
    ) -> Option<Incoming> {
        let content = Content::of(message);
        let is_empty = content.text.is_empty() && content.attachments.is_empty();
        if sender["sender_type"] != "user" || message["deleted"] == true || is_empty {
            return None;
        }
        let id = message["message_id"].filled()?;
        let chat = message["chat_id"].filled()?;
        let person = sender["sender_id"]["open_id"].filled();
        let person = person.or(sender["id"].filled())?;
        // A mere reply has a root too, but no thread.
        let root = message["root_id"].filled().unwrap_or(id);
        let topic = message["thread_id"].filled().map(|_| root.into());
        let reply_to = match message["parent_id"].filled() {
            Some(parent) => Some(self.quoted(parent, chat).await),
            None => None,
        };
        Some(Incoming {
            id: id.into(),
            place: Place {
                chat: chat.into(),
                topic,
                server: None,
                private: is_private,
            },
            chat_title: if is_private {
                None
            } else {
                self.title(chat).await
            },
            sender: self.person(person, chat).await,
            sent_at: DateTime::from_timestamp_millis(message["create_time"].whole()?)?,
            message: Some(id.into()),
            body: Body::Written(Written {
                text: content.text,
                bot_name: self.name_in(message),
                reply_to,
                attachments: content.attachments,
                ..Written::default()
            }),
        })
    }

    async fn press(&mut self, payload: &Value) -> Option<Incoming> {
        let event = &payload["event"];
        let chat = event["context"]["open_chat_id"].filled()?;
        let (place, data) = card::read_press(&event["action"]["value"], chat)?;
        Some(Incoming {
            id: payload["header"]["event_id"].filled()?.into(),
            place,
            chat_title: None,
            sender: self
                .person(event["operator"]["open_id"].filled()?, chat)
                .await,
            sent_at: Utc::now(),
            message: event["context"]["open_message_id"]
                .filled()
                .map(String::from),
            body: Body::Pressed(data),
        })
    }

    async fn quoted(&mut self, id: &str, chat: &str) -> Quoted {
        let path = format!("im/v1/messages/{id}?card_msg_content_type=raw_card_content");
        let found = look_up(self.api.read(&path)).await;
        let message = &found["items"][0];
        let author = message["sender"]["id"].text();
        let by_this_bot = author == self.api.settings.credential("app_id");
        let content = Content::of(message);
        Quoted {
            message: id.into(),
            author: match message["sender"]["sender_type"].text() {
                _ if by_this_bot => self.me.name.clone(),
                "user" => self.person(author, chat).await.name,
                _ => String::new(),
            },
            by_this_bot,
            text: content.text,
            attachments: content.attachments,
            ..Quoted::default()
        }
    }

    /// A mention carries the name that the bot has in this chat.
    fn name_in(&self, message: &Value) -> String {
        let me = self.me.open_id.as_str();
        let mut mentions = message["mentions"].items().iter();
        let own = mentions.find(|mention| mention["id"]["open_id"] == me || mention["id"] == me);
        let name = own.and_then(|mention| mention["name"].filled());
        name.unwrap_or(&self.me.name).into()
    }

    /// No event has a name. The chat's first hundred members do.
    async fn person(&mut self, id: &str, chat: &str) -> Sender {
        if self.names.known(id).is_none() {
            self.names.learn(id, "");
            let path = format!("im/v1/chats/{chat}/members?page_size=100");
            for member in look_up(self.api.read(&path)).await["items"].items() {
                self.names
                    .learn(member["member_id"].text(), member["name"].text());
            }
        }
        Sender {
            id: id.into(),
            name: self.names.known(id).unwrap_or_default(),
            ..Sender::default()
        }
    }

    async fn title(&mut self, chat: &str) -> Option<String> {
        if self.names.known(chat).is_none() {
            let found = look_up(self.api.read(&format!("im/v1/chats/{chat}"))).await;
            self.names.learn(chat, found["name"].text());
        }
        self.names.known(chat).filter(|title| !title.is_empty())
    }
}
