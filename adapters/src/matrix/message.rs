//! A room's events as the gateway's input.

use std::collections::HashMap;

use chrono::DateTime;
use serde_json::Value;

use super::api::Api;
use crate::{
    Attachment, Body, Incoming, Place, Quoted, SendError, Sender, Written, directory::look_up,
    json::Lenient,
};

const MOST_ROOMS: usize = 500;

/// The bot's account.
pub struct Me {
    pub id: String,
    pub name: String,
}

pub struct Reader<'a> {
    api: &'a Api,
    pub me: Me,
    rooms: HashMap<String, Room>,
}

/// What a room's state says.
struct Room {
    /// The display names of those who have joined, by their ids.
    members: HashMap<String, String>,
    title: Option<String>,
}

impl<'a> Reader<'a> {
    pub fn new(api: &'a Api, me: Me) -> Self {
        Self {
            api,
            me,
            rooms: HashMap::new(),
        }
    }

    /// Its members and title are fetched again when they are needed.
    pub fn forget(&mut self, room: &str) {
        self.rooms.remove(room);
    }

    /// `None` for an event that asks for nothing. It fails if the room's members cannot be fetched,
    /// since they decide whether it is private.
    pub async fn read(&mut self, room: &str, event: &Value) -> Result<Option<Incoming>, SendError> {
        let content = &event["content"];
        let relation = &content["m.relates_to"];
        let is_encrypted = event["type"] == "m.room.encrypted";
        let is_written = event["type"] == "m.room.message"
            && !matches!(content["msgtype"].text(), "" | "m.notice")
            && relation["rel_type"] != "m.replace";
        if event["sender"] == *self.me.id || !(is_written || is_encrypted) {
            return Ok(None);
        }
        if !self.rooms.contains_key(room) {
            self.fetch(room).await?;
        }
        let body = if is_encrypted {
            Body::Encrypted
        } else {
            Body::Written(self.written(room, content).await)
        };
        let thread = relation["event_id"].filled();
        let thread = thread.filter(|_| relation["rel_type"] == "m.thread" && is_written);
        let time = event["origin_server_ts"].whole().unwrap_or_default();
        Ok(Some(Incoming {
            id: event["event_id"].id(),
            place: Place {
                chat: room.into(),
                topic: thread.map(String::from),
                server: None,
                // An account's own list of direct chats often lacks the new ones.
                private: self.rooms[room].members.len() <= 2,
            },
            chat_title: self.rooms[room].title.clone(),
            sender: Sender {
                id: event["sender"].id(),
                name: self.name_in(room, event["sender"].text()),
                ..Sender::default()
            },
            sent_at: DateTime::from_timestamp_millis(time).unwrap_or_default(),
            message: Some(event["event_id"].id()),
            body,
        }))
    }

    async fn fetch(&mut self, room: &str) -> Result<(), SendError> {
        let joined = self
            .api
            .read(&["rooms", room, "joined_members"], &[])
            .await?;
        let members = joined["joined"].as_object().into_iter().flatten();
        let members = members.map(|(id, member)| (id.clone(), member["display_name"].id()));
        let named = look_up(
            self.api
                .read(&["rooms", room, "state", "m.room.name", ""], &[]),
        )
        .await;
        if self.rooms.len() >= MOST_ROOMS {
            self.rooms.clear();
        }
        let state = Room {
            members: members.collect(),
            title: named["name"].filled().map(String::from),
        };
        self.rooms.insert(room.into(), state);
        Ok(())
    }

    async fn written(&self, room: &str, content: &Value) -> Written {
        let relation = &content["m.relates_to"];
        // In a thread, a message that is no reply of its own is about the root.
        let replied_to = if relation["is_falling_back"] == true {
            &relation["event_id"]
        } else {
            &relation["m.in_reply_to"]["event_id"]
        };
        let reply_to = match replied_to.filled() {
            Some(id) => Some(self.quoted(room, id).await),
            None => None,
        };
        let is_reply_to_bot = reply_to.as_ref().is_some_and(|quoted| quoted.by_this_bot);
        let bot_name = self.name_in(room, &self.me.id);
        Written {
            text: with_mention(
                text_of(content),
                content,
                &self.me.id,
                &bot_name,
                is_reply_to_bot,
            ),
            bot_name,
            reply_to,
            attachments: Vec::from_iter(attachment(content)),
            ..Written::default()
        }
    }

    async fn quoted(&self, room: &str, id: &str) -> Quoted {
        let event = look_up(self.api.read(&["rooms", room, "event", id], &[])).await;
        let edited = &event["unsigned"]["m.relations"]["m.replace"]["content"]["m.new_content"];
        let content = if edited.is_object() {
            edited
        } else {
            &event["content"]
        };
        Quoted {
            message: id.into(),
            author: self.name_in(room, event["sender"].text()),
            by_this_bot: event["sender"] == *self.me.id,
            text: text_of(content).into(),
            attachments: Vec::from_iter(attachment(content)),
            ..Quoted::default()
        }
    }

    fn name_in(&self, room: &str, person: &str) -> String {
        match self.rooms[room].members.get(person) {
            Some(name) if !name.is_empty() => name.clone(),
            _ if person == self.me.id => self.me.name.clone(),
            _ => person.into(),
        }
    }
}

/// Without the quote that older clients put before a reply, and without a file's name.
fn text_of(content: &Value) -> &str {
    let body = content["body"].text();
    let is_caption = content["filename"]
        .filled()
        .is_some_and(|name| name != body);
    if content["url"].is_string() && !is_caption {
        return "";
    }
    let is_reply = content["m.relates_to"]["m.in_reply_to"].is_object();
    match body.split_once("\n\n") {
        Some((quote, reply)) if is_reply && quote.starts_with("> <") => reply,
        _ => body,
    }
}

/// A client writes a mention as the bare display name or the id. It becomes `@name`.
fn with_mention(
    text: &str,
    content: &Value,
    id: &str,
    name: &str,
    is_reply_to_bot: bool,
) -> String {
    let mention = format!("@{name}");
    if text.contains(id) {
        return text.replace(id, &mention);
    }
    let mut mentioned = content["m.mentions"]["user_ids"].items().iter();
    let link = format!("matrix.to/#/{id}");
    let is_mentioned =
        mentioned.any(|person| person == id) || content["formatted_body"].text().contains(&link);
    if !is_mentioned || text.contains(&mention) {
        text.into()
    } else if text.contains(name) {
        text.replacen(name, &mention, 1)
    } else if is_reply_to_bot {
        // A reply mentions whom it answers without naming them.
        text.into()
    } else {
        format!("{mention} {text}")
    }
}

fn attachment(content: &Value) -> Option<Attachment> {
    let address = content["url"].filled()?;
    let name = content["filename"].filled();
    Some(Attachment {
        name: name.unwrap_or(content["body"].text()).into(),
        size: content["info"]["size"].size(),
        source: (content["msgtype"] != "m.video").then(|| address.into()),
    })
}
