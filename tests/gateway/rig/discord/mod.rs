//! Discord with one bot in one server. A call is named like `POST channels/70/messages`.

mod gateway;
mod rest;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{Router, routing::get};
use chrono::Utc;
use serde_json::{Value, json};
use teamgate_adapters::Place;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::{Desk, Fault, Platform, Shown, merged, serve};

pub const BOT: &str = "500";
pub const BOT_ROLE: &str = "501";
/// A role named `Reviewers`.
pub const ROLE: &str = "502";
pub const OWNER: &str = "11";
pub const SERVER: &str = "30";
pub const CHANNEL: &str = "70";
/// Each channel whose id starts so is a private chat.
pub const PRIVATE: &str = "71";
pub const MESSAGE_CONTENT: u64 = 1 << 15;

pub struct Discord {
    url: String,
    server: Arc<Server>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Server {
    desk: Mutex<Desk>,
    account: Mutex<Account>,
}

#[derive(Default)]
pub struct Account {
    /// The intents of each Identify.
    pub logins: Vec<u64>,
    pub content_intent_off: bool,
    /// The threads of the one channel.
    pub threads: Vec<String>,
    /// What the gateway's addresses are made from.
    pub url: String,
    /// The milliseconds between heartbeats that a Hello asks for, if not 5000.
    pub heartbeat_interval: Option<u64>,
    /// The sequence number in each heartbeat.
    pub heartbeats: Vec<Value>,
    pub ignores_heartbeats: bool,
    pub resumes: usize,
    /// The codes with which the bot has closed its connections.
    pub close_codes: Vec<u16>,
    history: Vec<Value>,
    nonces: HashMap<String, String>,
    /// The events of the session, for a resume to replay.
    events: Vec<Value>,
    socket: Option<mpsc::UnboundedSender<Value>>,
    last_id: u64,
}

impl Account {
    fn next_id(&mut self) -> String {
        let now = (Utc::now().timestamp_millis() - 1_420_070_400_000) as u64;
        self.last_id = (now << 22).max(self.last_id + 1);
        self.last_id.to_string()
    }

    /// A number in place of a frame closes the connection with that code.
    pub fn send(&self, frame: Value) {
        if let Some(socket) = &self.socket {
            let _ = socket.send(frame);
        }
    }

    pub fn dispatch(&mut self, name: &str, data: Value) {
        let frame = json!({"op": 0, "s": self.events.len() + 1, "t": name, "d": data});
        self.events.push(frame.clone());
        self.send(frame);
    }

    fn announce(&mut self, message: Value) {
        let server = server_of(message["channel_id"].as_str().unwrap());
        self.dispatch(
            "MESSAGE_CREATE",
            merged(message, json!({"guild_id": server})),
        );
    }
}

impl Discord {
    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.server.account.lock().unwrap()
    }

    pub fn is_connected(&self) -> bool {
        self.account()
            .socket
            .as_ref()
            .is_some_and(|socket| !socket.is_closed())
    }

    /// Cuts the connection. The session can be resumed.
    pub fn drop_socket(&self) {
        self.account().socket = None;
    }

    pub fn end_session(&self) {
        self.account().send(json!({"op": 9, "d": false}));
        self.drop_socket();
    }

    /// A message of the owner's in the channel, unless `fields` say otherwise.
    pub fn write(&self, fields: Value) -> String {
        let mut account = self.account();
        let id = account.next_id();
        let message = merged(message(&id, CHANNEL, OWNER, ""), fields);
        account.history.push(message.clone());
        account.announce(message);
        id
    }

    /// Returns the name of the call that answers it. With `focused`, a request to complete that option.
    pub fn slash(&self, name: &str, options: &[(&str, &str)], focused: Option<&str>) -> String {
        let option = |&(name, value): &(&str, &str)| {
            merged(
                json!({"name": name, "type": 3, "value": value}),
                json!({"focused": (focused == Some(name)).then_some(true)}),
            )
        };
        let data = json!({"id": "5", "name": name, "type": 1, "options": options.iter().map(option).collect::<Value>()});
        self.interact(
            OWNER,
            CHANNEL,
            json!({"type": if focused.is_some() { 4 } else { 2 }, "data": data}),
        )
    }

    pub fn press_as(&self, person: &str, message: &Shown, data: &str) {
        let fields = json!({"type": 3, "message": wire(message), "data": {"custom_id": data, "component_type": 2}});
        self.interact(
            person,
            message.topic.as_ref().unwrap_or(&message.chat),
            fields,
        );
    }

    fn interact(&self, person: &str, channel_id: &str, fields: Value) -> String {
        let mut account = self.account();
        let id = account.next_id();
        let member = json!({
            "user": user(person), "roles": [], "deaf": false, "mute": false, "flags": 0, "joined_at": Utc::now(),
        });
        let (member, user) = match server_of(channel_id) {
            Some(_) => (Some(member), None),
            None => (None, Some(user(person))),
        };
        let interaction = json!({
            "id": id, "application_id": BOT, "token": "once", "version": 1, "locale": "en-US", "entitlements": [],
            "guild_id": server_of(channel_id), "channel_id": channel_id, "channel": channel(channel_id, &account.threads),
            "member": member, "user": user, "attachment_size_limit": 10 << 20,
        });
        account.dispatch("INTERACTION_CREATE", merged(interaction, fields));
        format!("POST interactions/{id}/")
    }
}

impl Platform for Discord {
    const KIND: &str = "discord";
    const TOKEN: &str = "NTAw.Stand.SECRET-of-the-discord-stand-in";
    const SEND: &str = "POST channels/70/messages";

    async fn start() -> Self {
        let server = Arc::<Server>::default();
        let (url, _task) = serve(|url| {
            server.account.lock().unwrap().url = url.into();
            Router::new()
                .route("/ws", get(gateway::open))
                .route("/resume", get(gateway::open))
                .fallback(rest::handle)
                .with_state(server.clone())
        })
        .await;
        Self { url, server, _task }
    }

    fn url(&self) -> &str {
        &self.url
    }

    fn desk(&self) -> MutexGuard<'_, Desk> {
        self.server.desk.lock().unwrap()
    }

    fn group() -> Place {
        Place {
            chat: CHANNEL.into(),
            server: Some(SERVER.into()),
            ..Place::default()
        }
    }

    fn say(&self, text: &str) -> String {
        self.write(json!({"content": text}))
    }

    fn reply(&self, text: &str, to: &Shown) -> String {
        let replied = wire(to);
        let channel = &replied["channel_id"];
        self.write(json!({
            "content": text, "type": 19, "channel_id": channel, "referenced_message": replied,
            "message_reference": {"message_id": to.id, "channel_id": channel},
        }))
    }

    fn attach(&self, caption: &str, name: &str, content: &[u8]) -> String {
        let id = self.account().next_id();
        self.desk().files.insert(id.clone(), content.into());
        let file = attachment(name, content.len(), &format!("{}/files/{id}", self.url));
        self.write(json!({"content": caption, "attachments": [file]}))
    }

    fn press(&self, message: &Shown, data: &str) {
        self.press_as(OWNER, message, data);
    }
}

fn server_of(channel: &str) -> Option<&'static str> {
    (!channel.starts_with(PRIVATE)).then_some(SERVER)
}

pub fn user(id: &str) -> Value {
    json!({"id": id, "username": if id == BOT { "GateBot".into() } else { format!("User {id}") }, "bot": id == BOT})
}

/// A refusal in Discord's shape.
pub fn refusal(status: u16, code: u64) -> Fault {
    Fault::Refuse(status, json!({"code": code, "message": "Refused"}))
}

fn message(id: &str, channel: &str, author: &str, content: &str) -> Value {
    json!({
        "id": id, "channel_id": channel, "author": user(author), "content": content, "timestamp": Utc::now(), "type": 0,
        "tts": false, "pinned": false, "mention_everyone": false, "mentions": [], "mention_roles": [],
        "attachments": [], "embeds": [],
    })
}

fn attachment(name: &str, size: usize, url: &str) -> Value {
    json!({"id": "1", "filename": name, "size": size, "url": url, "proxy_url": url})
}

pub fn wire(shown: &Shown) -> Value {
    let row = |row: &[teamgate_adapters::Button]| {
        let buttons = row
            .iter()
            .map(|button| json!({"type": 2, "style": 2, "label": button.label, "custom_id": button.data}));
        json!({"type": 1, "components": buttons.collect::<Value>()})
    };
    let files: Value = shown
        .file
        .iter()
        .map(|file| attachment(&file.name, file.content.len(), ""))
        .collect();
    let message = message(
        &shown.id,
        shown.topic.as_ref().unwrap_or(&shown.chat),
        BOT,
        &shown.text,
    );
    merged(
        message,
        json!({"components": shown.buttons.chunks(5).map(row).collect::<Value>(), "attachments": files}),
    )
}

/// The channel stands in a category, which is its parent.
fn channel(id: &str, threads: &[String]) -> Value {
    let (kind, parent) = if threads.iter().any(|thread| thread == id) {
        (11, CHANNEL)
    } else {
        (0, "69")
    };
    json!({"id": id, "type": kind, "parent_id": parent, "guild_id": SERVER, "name": "general"})
}
