//! Slack's messages, slash commands and presses as the gateway's input.

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::{api::Api, text};
use crate::{
    Attachment, Body, Incoming, Place, Quoted, Sender, Written,
    directory::{Directory, look_up},
    json::Lenient,
};

/// The others are edits, joins and the like.
const WRITTEN_SUBTYPES: [&str; 3] = ["", "file_share", "thread_broadcast"];
/// Each may cost a look-up.
const MOST_NAMED_MENTIONS: usize = 5;

/// The app's bot user.
pub struct Me {
    pub id: String,
    pub name: String,
}

pub struct Reader<'a> {
    api: &'a Api,
    me: Me,
    /// Of people and of channels.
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

    /// `None` for an envelope that brings no input.
    pub async fn envelope(&mut self, envelope: &Value) -> Option<Incoming> {
        let payload = &envelope["payload"];
        let event = &payload["event"];
        match envelope["type"].text() {
            "events_api" if event["type"] == "message" || event["type"] == "app_mention" => {
                self.message(event, event["channel"].filled()?).await
            }
            "slash_commands" => self.slash_command(payload).await,
            "interactive" if payload["type"] == "block_actions" => self.press(payload).await,
            _ => None,
        }
    }

    /// `None` for what no person has written.
    pub async fn message(&mut self, message: &Value, channel: &str) -> Option<Incoming> {
        if message["bot_id"].is_string() || !WRITTEN_SUBTYPES.contains(&message["subtype"].text()) {
            return None;
        }
        let id = message["ts"].filled()?;
        let person = message["user"]
            .filled()
            .filter(|&user| user != self.me.id)?;
        let place = place_of(channel, message);
        let written = Written {
            text: self.text_of(message).await,
            bot_name: self.me.name.clone(),
            reply_to: self.replied_to(&place, message).await,
            attachments: attachments(message),
            forwards: forwards(message),
            ..Written::default()
        };
        Some(Incoming {
            // A mention comes as two events, which share only this.
            id: format!("{channel}/{id}"),
            chat_title: self.title(&place).await,
            place,
            sender: self.person(person).await,
            sent_at: time_of(id)?,
            message: Some(id.into()),
            body: Body::Written(written),
        })
    }

    async fn slash_command(&mut self, command: &Value) -> Option<Incoming> {
        let place = place_of(command["channel_id"].filled()?, &Value::Null);
        let words = self.text_of(command).await;
        Some(Incoming {
            id: command["trigger_id"].filled()?.into(),
            chat_title: self.title(&place).await,
            place,
            sender: self.person(command["user_id"].filled()?).await,
            sent_at: Utc::now(),
            message: None,
            body: Body::Written(Written {
                text: format!("{} {words}", command["command"].text()),
                bot_name: self.me.name.clone(),
                ..Written::default()
            }),
        })
    }

    async fn press(&mut self, press: &Value) -> Option<Incoming> {
        let action = &press["actions"][0];
        let person = press["user"]["id"].filled()?;
        Some(Incoming {
            id: format!("{person}/{}", action["action_ts"].filled()?),
            place: place_of(press["channel"]["id"].filled()?, &press["message"]),
            chat_title: None,
            sender: self.person(person).await,
            sent_at: Utc::now(),
            message: press["message"]["ts"].filled().map(String::from),
            body: Body::Pressed(action["value"].filled()?.into()),
        })
    }

    /// A message in a thread replies to its root. Under a person's root, it replies to the bot if it
    /// comes right after the bot.
    async fn replied_to(&mut self, place: &Place, message: &Value) -> Option<Quoted> {
        let root = place.topic.as_deref()?;
        let id = message["ts"].text();
        let form = [
            ("channel", &*place.chat),
            ("ts", root),
            ("latest", id),
            ("limit", "200"),
        ];
        let thread = look_up(self.api.read("conversations.replies", &form)).await;
        let is_own = |message: &&Value| message["user"] == *self.me.id;
        let mut earlier = thread["messages"].items().iter();
        let Some(first) = earlier.next() else {
            return Some(Quoted {
                message: root.into(),
                by_this_bot: message["parent_user_id"] == *self.me.id,
                ..Quoted::default()
            });
        };
        let previous = earlier.rfind(|earlier| earlier["ts"].text() < id);
        let quoted = [Some(first), previous].into_iter().flatten().find(is_own);
        let by_this_bot = quoted.is_some();
        let quoted = quoted.unwrap_or(first);
        Some(Quoted {
            message: quoted["ts"].id(),
            author: self.person(quoted["user"].text()).await.name,
            by_this_bot,
            text: self.text_of(quoted).await,
            attachments: attachments(quoted),
            ..Quoted::default()
        })
    }

    async fn text_of(&mut self, message: &Value) -> String {
        let sent = message["text"].text();
        for person in text::mentioned(sent).take(MOST_NAMED_MENTIONS) {
            self.person(person).await;
        }
        let name_of = |person: &str| {
            if person == self.me.id {
                return self.me.name.clone();
            }
            let name = self.names.known(person).filter(|name| !name.is_empty());
            name.unwrap_or_else(|| person.into())
        };
        text::as_typed(sent, name_of).trim().into()
    }

    async fn person(&mut self, id: &str) -> Sender {
        if self.names.known(id).is_none() {
            let found = look_up(self.api.read("users.info", &[("user", id)])).await;
            self.names.learn(id, name_of_user(&found));
        }
        Sender {
            id: id.into(),
            name: self.names.known(id).unwrap_or_default(),
            ..Sender::default()
        }
    }

    async fn title(&mut self, place: &Place) -> Option<String> {
        let channel = &*place.chat;
        if !place.private && self.names.known(channel).is_none() {
            let found = look_up(self.api.read("conversations.info", &[("channel", channel)])).await;
            self.names.learn(channel, found["channel"]["name"].text());
        }
        self.names.known(channel).filter(|title| !title.is_empty())
    }
}

/// From the answer of `users.info`. Empty if it has none.
pub fn name_of_user(found: &Value) -> &str {
    let profile = &found["user"]["profile"];
    profile["display_name"]
        .filled()
        .unwrap_or(profile["real_name"].text())
}

/// A thread's root stands in the channel itself.
fn place_of(channel: &str, message: &Value) -> Place {
    let root = message["thread_ts"].filled();
    Place {
        chat: channel.into(),
        topic: root.filter(|&root| message["ts"] != root).map(String::from),
        server: None,
        private: channel.starts_with('D'),
    }
}

/// A message's id is its time, in seconds with six decimals.
fn time_of(id: &str) -> Option<DateTime<Utc>> {
    let (seconds, micros) = id.split_once('.')?;
    DateTime::from_timestamp(
        seconds.parse().ok()?,
        micros.parse::<u32>().ok()?.checked_mul(1000)?,
    )
}

fn attachments(message: &Value) -> Vec<Attachment> {
    let attachment = |file: &Value| {
        let source = file["url_private_download"].filled();
        let source = source.filter(|_| !file["mimetype"].text().starts_with("video/"));
        Attachment {
            name: file["name"].filled().unwrap_or("file").into(),
            size: file["size"].size(),
            source: source.map(String::from),
        }
    };
    message["files"].items().iter().map(attachment).collect()
}

/// The messages that it shares.
fn forwards(message: &Value) -> Vec<Quoted> {
    let shared = message["attachments"].items().iter();
    let shared = shared.filter(|shared| shared["is_share"] == true);
    let forward = |shared: &Value| Quoted {
        message: shared["ts"].id(),
        author: shared["author_name"].text().into(),
        text: text::as_typed(shared["text"].text(), str::to_owned),
        attachments: attachments(shared),
        ..Quoted::default()
    };
    shared.map(forward).collect()
}
