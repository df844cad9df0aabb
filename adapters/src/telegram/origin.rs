//! Who first wrote a message that is forwarded, or that is quoted from another chat.

use serde::Deserialize;

/// Telegram's `MessageOrigin`. Each of its kinds has some of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Origin {
    sender_user: Option<Named>,
    /// Of someone who hides their account.
    sender_user_name: Option<String>,
    #[serde(alias = "chat")]
    sender_chat: Option<Named>,
    author_signature: Option<String>,
}

/// A user or a chat.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    #[serde(alias = "title")]
    first_name: String,
    last_name: String,
}

impl Origin {
    /// Empty for a kind of origin that names nobody.
    pub fn author(&self) -> String {
        let named = self.sender_user.as_ref().or(self.sender_chat.as_ref());
        let name = match named {
            Some(named) => format!("{} {}", named.first_name, named.last_name),
            None => self.sender_user_name.clone().unwrap_or_default(),
        };
        match &self.author_signature {
            Some(signature) => format!("{} ({signature})", name.trim()),
            None => name.trim().into(),
        }
    }
}
