//! What a platform's stand-in has to say of itself, and what passes between it and the shared server.

use std::collections::HashMap;

use serde_json::Value;
use teamgate_adapters::File;

use super::stage::Stage;
use crate::rig::Shown;

pub const SECRET: &str = "SECRET-of-a-stand-in-0002";
/// What a platform hands out for the credentials.
pub const ACCESS_TOKEN: &str = "SECRET-access-token";
pub const BOT_NAME: &str = "GateBot";

pub trait Scripted {
    const SCRIPT: &'static Script;
}

pub struct Script {
    pub kind: &'static str,
    /// Of its `api_base`.
    pub scheme: &'static str,
    /// The start of the names of the calls that send a message in the group.
    pub send: &'static str,
    pub owner: &'static str,
    pub stranger: &'static str,
    pub group: &'static str,
    /// The id that the stand-in's messages have as their `chat` in private with this person.
    pub private_chat: fn(&str) -> String,
    /// Delivers what a person has said, and gives its id.
    pub write: fn(&mut Stage, &Said) -> String,
    /// The owner presses the button with this data.
    pub press: Option<fn(&mut Stage, &Shown, &str)>,
    /// Whether the request may become a websocket.
    pub opens: fn(&mut Stage, &Call) -> bool,
    /// Takes in a frame. Gives the call that it makes, if it wants an answer.
    pub hears: fn(&mut Stage, &[u8]) -> Option<Call>,
    pub answers: fn(&mut Stage, &Call) -> Answer,
    /// The answer that asks for a wait of so many seconds, as far as the platform can say that.
    pub asks_to_wait: fn(&Call, u64) -> Answer,
}

/// A person's message.
#[derive(Debug, Clone, Default)]
pub struct Said {
    pub by: String,
    pub chat: String,
    pub is_private: bool,
    pub text: String,
    pub mentions_bot: bool,
    pub reply_to: Option<Shown>,
    /// The root of its thread.
    pub thread: Option<String>,
    pub media: Option<Media>,
}

#[derive(Debug, Clone)]
pub enum Media {
    /// With its name.
    File(String, Vec<u8>),
    Image(Vec<u8>),
    /// With its transcript, which only some platforms make.
    Voice(Vec<u8>, String),
}

impl Media {
    pub fn bytes(&self) -> &[u8] {
        let (Self::File(_, bytes) | Self::Image(bytes) | Self::Voice(bytes, _)) = self;
        bytes
    }

    pub fn name(&self) -> &str {
        match self {
            Self::File(name, _) => name,
            Self::Image(_) => "photo.png",
            Self::Voice(..) => "voice.ogg",
        }
    }
}

/// An HTTP request, or a frame that wants an answer.
#[derive(Debug, Default)]
pub struct Call {
    /// `POST /path`, or a frame's command.
    pub name: String,
    pub query: HashMap<String, String>,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    /// The JSON or the form.
    pub body: Value,
    pub bytes: Vec<u8>,
    pub file: Option<File>,
}

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }
}

pub enum Answer {
    /// With its status.
    Json(u16, Value),
    /// A status 429 or the like, with a header that gives the seconds.
    Wait(u16, Value, &'static str, u64),
    Bytes(Vec<u8>),
    /// A long poll that has nothing to tell yet.
    NotYet,
}

impl From<Value> for Answer {
    fn from(body: Value) -> Self {
        Self::Json(200, body)
    }
}

/// A string of JSON as its text, and anything else as empty.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The JSON inside a string of JSON.
pub fn inner(value: &Value) -> Value {
    serde_json::from_str(text(value)).unwrap_or_default()
}
