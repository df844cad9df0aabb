//! What the bot posts, and how that can fail.

use std::{str::FromStr, sync::Arc, time::Duration};

/// One message. It pings nobody and unfurls no link.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outgoing {
    /// In the channel's markup unless `plain`. With a file, its short caption.
    pub text: String,
    pub plain: bool,
    /// No more than [`crate::Limits::buttons`] allows.
    pub buttons: Vec<Button>,
    pub file: Option<File>,
    /// The message is sent even when this one is gone.
    pub reply_to: Option<String>,
    /// The same for every attempt at one send, and at most 25 ASCII characters.
    pub nonce: String,
}

/// A press on it comes back as [`crate::Body::Pressed`] with `data`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Button {
    pub label: String,
    /// At most 64 bytes.
    pub data: String,
}

/// A text file that is attached to a message.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct File {
    pub name: String,
    pub content: Arc<str>,
}

impl File {
    /// Platforms refuse an empty file, so that one has a line break.
    pub(crate) fn upload_bytes(&self) -> Vec<u8> {
        match &*self.content {
            "" => b"\n".into(),
            content => content.into(),
        }
    }
}

/// Why a request failed, sorted by what the caller can do about it. The texts hold no secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    #[error("asked to wait {time:?}")]
    Wait { time: Duration, whole_bot: bool },
    #[error("the formatting was refused")]
    BadFormatting,
    /// The message was deleted or can no longer be edited.
    #[error("the message is gone")]
    MessageGone,
    /// The topic or thread was deleted, closed or locked.
    #[error("the topic is gone")]
    TopicGone,
    #[error("the chat is gone: {0}")]
    ChatGone(String),
    #[error("the chat moved to {0}")]
    ChatMoved(String),
    /// This message or file will never be taken, though others may be.
    #[error("refused: {0}")]
    Refused(String),
    /// The request may or may not have taken effect.
    #[error("{0}")]
    TryAgain(String),
    /// The request has had no effect, as the platform is out of reach for now.
    #[error("{0}")]
    NotSent(String),
    /// The request has had no effect, as the bot's credentials or permissions are refused.
    #[error("the bot is not let in: {0}")]
    Unauthorized(String),
}

impl SendError {
    /// Whether the same request may succeed later.
    pub fn may_pass(&self) -> bool {
        matches!(
            self,
            Self::Wait { .. } | Self::TryAgain(_) | Self::NotSent(_) | Self::Unauthorized(_)
        )
    }

    /// For the failure of a request that carries nothing but the credentials.
    pub(crate) fn of_credentials(self) -> Self {
        match self {
            Self::Refused(reason) => Self::Unauthorized(reason),
            other => other,
        }
    }

    /// For the failure of a step before the send itself, such as an upload, which no chat shows.
    pub(crate) fn before_send(self) -> Self {
        match self {
            Self::TryAgain(reason) => Self::NotSent(reason),
            other => other,
        }
    }
}

/// An id as the number that the platform wants.
pub(crate) fn parse_id<T: FromStr>(id: &str) -> Result<T, SendError> {
    id.parse()
        .map_err(|_| SendError::Refused(format!("{id:?} is not an id")))
}

/// The first `length` characters, for a label that a platform would refuse whole.
pub(crate) fn clip(text: &str, length: usize) -> &str {
    text.char_indices()
        .nth(length)
        .map_or(text, |(end, _)| &text[..end])
}
