//! What a stand-in remembers, and what every script does with it.

use std::{
    collections::{BTreeMap, HashMap},
    ops::{Deref, DerefMut},
    sync::MutexGuard,
};

use axum::extract::ws::Message;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::rig::{Desk, Shown};

#[derive(Default)]
pub struct World {
    /// The HTTP address that the stand-in hands out as its own.
    pub url: String,
    /// The newest connection, once it gets events.
    pub socket: Option<mpsc::UnboundedSender<Message>>,
    /// The connection whose frame is being heard, or that is just opening.
    pub caller: Option<mpsc::UnboundedSender<Message>>,
    /// How many have begun to get events.
    pub connections: usize,
    /// Events by their ids. Each new connection gets them again.
    pub unacknowledged: BTreeMap<String, Message>,
    /// Everyone's messages, in the platform's own form.
    pub history: Vec<Value>,
    /// Nonces, tickets and uploads.
    pub notes: HashMap<String, Value>,
    /// Requests that the platform would have refused, or that would have pinged someone.
    pub mistakes: Vec<String>,
    count: u64,
}

/// The stand-in, locked.
pub struct Stage<'a> {
    pub desk: MutexGuard<'a, Desk>,
    pub world: MutexGuard<'a, World>,
}

impl Deref for Stage<'_> {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl DerefMut for Stage<'_> {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.world
    }
}

impl Stage<'_> {
    /// Six digits, counting up.
    pub fn number(&mut self) -> u64 {
        self.count += 1;
        100_000 + self.count
    }

    /// A websocket address that lets one connection in.
    pub fn ticket(&mut self) -> String {
        let ticket = format!("SECRET-ticket-{}", self.number());
        self.notes.insert(ticket.clone(), Value::Null);
        ticket
    }

    pub fn socket_url(&self) -> String {
        format!("{}/socket", self.url.replacen("http", "ws", 1))
    }

    /// From now on the calling connection gets the events.
    pub fn subscribe(&mut self) {
        self.socket = self.caller.clone();
        self.connections += 1;
        for frame in self.unacknowledged.values() {
            self.push(frame.clone());
        }
    }

    /// Cuts the connection.
    pub fn hang_up(&mut self) {
        self.push(Message::Close(None));
        self.socket = None;
    }

    /// It is lost if nobody is connected.
    pub fn push(&self, frame: impl Into<Message>) {
        if let Some(socket) = &self.socket {
            let _ = socket.send(frame.into());
        }
    }

    pub fn push_until_acknowledged(&mut self, id: String, frame: impl Into<Message>) {
        let frame = frame.into();
        self.push(frame.clone());
        self.unacknowledged.insert(id, frame);
    }

    /// Keeps the bytes, and gives the key under which `/files/KEY` serves them.
    pub fn keep(&mut self, bytes: &[u8]) -> String {
        let key = format!("key{}", self.number());
        self.desk.files.insert(key.clone(), bytes.into());
        key
    }

    pub fn public_url(&mut self, bytes: &[u8]) -> String {
        let key = self.keep(bytes);
        format!("{}/files/{key}", self.url)
    }

    /// Notes a mistake unless the rule holds.
    pub fn demand(&mut self, holds: bool, rule: &str) {
        if !holds {
            self.mistakes.push(rule.into());
        }
    }

    /// What a reader sees of a text in which these codes would have pinged someone.
    pub fn read(&mut self, text: &str, codes: &[&str]) -> String {
        for code in codes {
            self.demand(!text.contains(code), &format!("{code} would ping"));
        }
        text.replace('\u{2060}', "")
    }

    pub fn shown_mut(&mut self, id: &str) -> Option<&mut Shown> {
        self.desk.shown.iter_mut().find(|shown| shown.id == id)
    }

    /// Whether it was there.
    pub fn remove(&mut self, id: &str) -> bool {
        let was_there = self.shown_mut(id).is_some();
        self.desk.shown.retain(|shown| shown.id != id);
        was_there
    }
}
