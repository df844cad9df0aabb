//! The ids of QQ's chats. A person and a group can have the same number, so a private chat's id has a prefix.

use serde_json::{Value, json};

use crate::{Named, Place, SendError, outgoing::parse_id};

const PRIVATE: &str = "private-";
/// Tells `/allow` that a number is a group's.
const GROUP: &str = "group-";

#[derive(Clone, Copy)]
pub enum Chat {
    Group(u64),
    Private(u64),
}

impl Chat {
    pub fn of(place: &Place) -> Result<Self, SendError> {
        match place.chat.strip_prefix(PRIVATE) {
            Some(person) => parse_id(person).map(Self::Private),
            None if place.private => parse_id(&place.chat).map(Self::Private),
            None => parse_id(&place.chat).map(Self::Group),
        }
    }

    /// What names the chat in a call.
    pub fn params(self) -> Value {
        match self {
            Self::Group(id) => json!({"group_id": id}),
            Self::Private(id) => json!({"user_id": id}),
        }
    }

    /// What most actions for such a chat have in their names.
    pub fn word(self) -> &'static str {
        match self {
            Self::Group(_) => "group",
            Self::Private(_) => "private",
        }
    }
}

pub fn private_place(person: &str) -> Place {
    Place {
        chat: format!("{PRIVATE}{person}"),
        private: true,
        ..Place::default()
    }
}

/// A bare number is a person's.
pub fn read_id(text: &str) -> Option<Named> {
    let number = |digits: &str| Some(digits.parse::<u64>().ok()?.to_string());
    if let Some(group) = text.strip_prefix(GROUP) {
        number(group).map(Named::Chat)
    } else if let Some(person) = text.strip_prefix(PRIVATE) {
        Some(Named::Chat(private_place(&number(person)?).chat))
    } else {
        number(text).map(Named::Person)
    }
}
