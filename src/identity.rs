//! Who, where and which request: the identities that runs, the store and the services share.
//!
//! An identity is built here from its parts, and nowhere else. A platform's id may hold any
//! character, so the separators in it are escaped, and parts that differ never give one identity.
//! A channel's name comes first and is not escaped: the last `:` is where it ends.
//!
//! `key` and serde give the stored form. `Display` gives the one for people.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Declares an identity that is stored as one string.
macro_rules! identity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// The stored form. No other identity of this type has the same.
            pub fn key(&self) -> &str {
                &self.0
            }
        }

        /// From the stored form.
        #[cfg(test)]
        impl From<&str> for $name {
            fn from(key: &str) -> Self {
                Self(key.to_owned())
            }
        }
    };
}

identity! {
    /// A person across all channels, such as `telegram:1001`.
    PersonId
}

identity! {
    /// A chat across all channels, such as `telegram:-500`. It stays the same when the platform
    /// gives the chat a new id.
    ChatId
}

identity! {
    /// A chat, or one topic of it: what has a list of sessions, and is in one of them.
    ConversationId
}

identity! {
    /// A session with the assistant.
    SessionId
}

identity! {
    /// Something that was asked for once, however often it arrives. Its effect is stored under it,
    /// so a repeat changes nothing.
    RequestId
}

impl PersonId {
    /// The person to whom the channel's platform gives this id.
    pub fn new(channel: &str, id: &str) -> Self {
        Self(format!("{channel}:{}", escape_id(id)))
    }

    /// Whoever holds the API token.
    pub fn operator() -> Self {
        Self("api".into())
    }

    /// The webhook of this name. It has no `:`, so it is nobody on a platform.
    pub fn hook(name: &str) -> Self {
        Self(format!("hook/{}", escape_id(name)))
    }

    /// The id that [`Self::new`] was given. `None` for the operator and for a webhook.
    pub fn platform_id(&self) -> Option<String> {
        let (_channel, id) = self.0.rsplit_once(':')?;
        Some(unescape_id(id))
    }
}

impl ChatId {
    /// The chat to which the channel's platform first gave this id.
    pub fn new(channel: &str, id: &str) -> Self {
        Self(format!("{channel}:{}", escape_id(id)))
    }
}

impl ConversationId {
    /// Without a topic, the chat as a whole.
    pub fn new(chat: &ChatId, topic: Option<&str>) -> Self {
        match topic {
            Some(topic) => Self(format!("{}/{}", chat.key(), escape_id(topic))),
            None => Self(chat.key().to_owned()),
        }
    }
}

impl SessionId {
    /// An id that no session has.
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }

    /// The id that a client names. There need not be such a session.
    pub fn named(id: impl Into<String>) -> Self {
        Self(id.into())
    }
}

impl RequestId {
    /// A message or a press, by the id that its channel gave it.
    pub fn of_input(channel: &str, input: &str) -> Self {
        Self(format!("chat/{channel}/{}", escape_segment(input)))
    }

    /// One task of one round of an eval.
    pub fn of_trial(eval: &str, round: i64, number: usize) -> Self {
        Self(format!("eval/{eval}/{round}/{number}"))
    }

    /// For a request that brings no key, and that the gateway itself may have to repeat.
    pub fn random() -> Self {
        Self(format!("own/{}", uuid::Uuid::new_v4().simple()))
    }

    /// A call of the API, by its `Idempotency-Key`.
    pub fn of_api_call(idempotency_key: &[u8]) -> Self {
        Self(format!("api/{}", idempotency_key.escape_ascii()))
    }

    /// A tool call of the assistant: the turn's run, the reply in it, and the call in that reply.
    pub fn of_tool_call(turn: impl fmt::Display, reply: usize, call: usize) -> Self {
        Self(format!("turn/{turn}/{reply}/{call}"))
    }

    /// An answer that a client of `/v1` gives to a run's question, by a digest of its text.
    pub fn of_answer(run: impl fmt::Display, question: usize, digest: &str) -> Self {
        Self(format!("answer/{run}/{question}/{digest}"))
    }

    /// A delivery to a webhook, by the id that its sender gave it.
    pub fn of_hook_delivery(hook: &str, id: &[u8]) -> Self {
        Self(format!(
            "hook/{}/{}",
            escape_segment(hook),
            id.escape_ascii()
        ))
    }

    /// A schedule. Each of its starts is a step of this.
    pub fn of_schedule(schedule: impl fmt::Display) -> Self {
        Self(format!("schedule/{schedule}"))
    }

    /// A further effect of this request. `name` is the gateway's own, and never a person's text.
    pub fn step(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0))
    }
}

impl fmt::Display for PersonId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&readable(&self.0))
    }
}

impl fmt::Display for ChatId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&readable(&self.0))
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Makes any text fit between two `/`. Texts that differ stay different.
pub fn escape_segment(text: &str) -> String {
    text.replace('%', "%25").replace('/', "%2F")
}

/// Undoes [`escape_segment`].
pub fn unescape_segment(text: &str) -> String {
    text.replace("%2F", "/").replace("%25", "%")
}

fn escape_id(id: &str) -> String {
    escape_segment(id).replace(':', "%3A")
}

/// `CHANNEL:ID` with the id as its platform writes it.
fn readable(key: &str) -> String {
    let Some((channel, id)) = key.rsplit_once(':') else {
        return key.to_owned();
    };
    format!("{channel}:{}", unescape_id(id))
}

fn unescape_id(id: &str) -> String {
    unescape_segment(&id.replace("%3A", ":"))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// Each is a piece of another, or what an escape might make of another.
    const PARTS: [&str; 12] = [
        "", "a", "b", "a:b", "a/b", "b:a/b", ":", "/", "%", "a%3Ab", "a%2Fb", "%253A",
    ];

    #[test]
    fn parts_that_differ_give_identities_that_differ() {
        let mut people = HashSet::new();
        let mut requests = HashSet::new();
        let mut conversations = HashSet::new();
        for channel in PARTS {
            for id in PARTS {
                assert!(people.insert(PersonId::new(channel, id)));
                assert!(requests.insert(RequestId::of_input(channel, id)));
                let chat = ChatId::new(channel, id);
                assert_eq!(chat.to_string(), format!("{channel}:{id}"));
                for topic in PARTS.map(Some).into_iter().chain([None]) {
                    assert!(conversations.insert(ConversationId::new(&chat, topic)));
                }
            }
        }
    }

    #[test]
    fn a_person_is_shown_as_their_platform_writes_them() {
        for id in ["@ada:example.org", "$:LWCP_v1:$a/b+c==", "100%25"] {
            assert_eq!(PersonId::new("bot", id).to_string(), format!("bot:{id}"));
        }
        assert_eq!(PersonId::operator().to_string(), "api");
    }

    #[test]
    fn the_identities_of_format_1_keep_their_stored_form() {
        for channel in ["telegram", "eu/bot:100%"] {
            let chat = ChatId::new(channel, "-500");
            assert_eq!(chat.key(), format!("{channel}:-500"));
            assert_eq!(PersonId::new(channel, "12").key(), format!("{channel}:12"));
            assert_eq!(ConversationId::new(&chat, None).key(), chat.key());
            assert_eq!(
                ConversationId::new(&chat, Some("7")).key(),
                format!("{channel}:-500/7")
            );
            assert_eq!(
                RequestId::of_input(channel, "500:12:3:1798234478").key(),
                format!("chat/{channel}/500:12:3:1798234478")
            );
        }
        assert_eq!(RequestId::of_api_call(b"a/b\xff").key(), r"api/a/b\xff");
        assert_eq!(RequestId::of_tool_call("r4", 1, 0).key(), "turn/r4/1/0");
    }
}
