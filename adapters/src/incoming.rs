//! What people write and press. These types are stored, so a new field needs a default.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// Where a message stands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub chat: String,
    /// A forum topic or a thread inside `chat`.
    pub topic: Option<String>,
    /// The server that `chat` belongs to.
    pub server: Option<String>,
    pub private: bool,
}

/// One message, press or move, as every platform reports it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Incoming {
    /// The same whenever the platform serves this input again, and different for any other, whatever the token.
    pub id: String,
    pub place: Place,
    /// The title of a chat that is not private, if the platform has told it.
    #[serde(default)]
    pub chat_title: Option<String>,
    pub sender: Sender,
    /// The platform's time for a message; for a press, when it was received.
    pub sent_at: DateTime<Utc>,
    /// The message that was written, or whose button was pressed. A slash command has none.
    pub message: Option<String>,
    pub body: Body,
}

/// Who wrote or pressed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    /// For someone who writes in a chat's name, that chat's id.
    pub id: String,
    pub name: String,
    /// The language of the sender's app, such as `zh-hans`.
    pub language: Option<String>,
    pub is_bot: bool,
}

/// What has happened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "nearly all input is written")]
pub enum Body {
    Written(Written),
    /// The data of a pressed button.
    Pressed(String),
    /// The chat goes on under this id.
    Moved(String),
    /// Someone has written in a chat that the bot cannot read. It comes once for each chat.
    Encrypted,
}

/// A message that a person wrote.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Written {
    /// The text or caption as it was typed: code stands in backticks, and a mention reads `@name`.
    pub text: String,
    /// The name that a mention of the bot, or of its role, has in `text`.
    pub bot_name: String,
    pub reply_to: Option<Quoted>,
    pub attachments: Vec<Attachment>,
    /// The app may have cut a long paste or an album here, so the sender's next message may belong to it.
    pub may_continue: bool,
    /// Other people's messages that the sender passes on. Their words and files are only here.
    #[serde(default)]
    pub forwards: Vec<Quoted>,
    /// For a forward, the ids of the input that it makes one task with. An adapter leaves it empty.
    #[serde(default)]
    pub follows: Vec<String>,
}

/// A message that another one replies to or forwards.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Quoted {
    /// Empty where the platform gives only its content.
    pub message: String,
    pub author: String,
    pub by_this_bot: bool,
    pub text: String,
    /// `text` is only the part that the sender selected.
    #[serde(default)]
    pub is_selection: bool,
    pub attachments: Vec<Attachment>,
}

/// A file or other media in a message, before it is downloaded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub size: Option<u64>,
    /// What the channel needs to download it. A video, a poll and the like have none.
    pub source: Option<String>,
}

impl Place {
    /// The thread under a message, on a platform where its first reply opens it.
    pub(crate) fn thread_under(&self, message: &str) -> Self {
        Self {
            topic: Some(message.into()),
            ..self.clone()
        }
    }
}

impl Attachment {
    /// Something that cannot be downloaded in a form that the gateway reads.
    pub(crate) fn unreadable(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}
