//! What differs between the platforms, so that one test serves both.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use teamgate_adapters::Place;

use crate::rig::{
    Fault, Platform, Shown,
    discord::{self, Discord},
    telegram::{self, Telegram},
};

pub struct Message<'a> {
    pub by: &'a str,
    pub place: &'a Place,
    pub text: &'a str,
    pub reply_to: Option<&'a Shown>,
    pub sent_at: DateTime<Utc>,
    pub by_a_bot: bool,
}

pub trait Venue: Platform {
    const NAME: &str;
    const MAX_LENGTH: usize;
    /// A mention of the bot, as the app sends it.
    const MENTION: &str;

    fn private(person: &str) -> Place;
    /// A topic or thread of the group.
    fn topic(&self) -> Place;
    fn post(&self, message: Message) -> String;
    fn click(&self, person: &str, message: &Shown, data: &str);
    /// The chat, or on Discord the thread, that a call writes to.
    fn addressee(call: &str, body: &Value) -> Option<String>;
    fn is_upload(call: &str, body: &Value) -> bool;
    fn chat_gone() -> Fault;
    fn topic_gone() -> Fault;
    fn file_refused() -> Fault;
}

impl Venue for Telegram {
    const NAME: &str = "telegram";
    const MAX_LENGTH: usize = 4096;
    const MENTION: &str = "@GateBot";

    fn private(person: &str) -> Place {
        Place {
            chat: person.into(),
            private: true,
            ..Place::default()
        }
    }

    fn topic(&self) -> Place {
        Place {
            topic: Some("55".into()),
            ..Self::group()
        }
    }

    fn post(
        &self,
        Message {
            by,
            place,
            text,
            reply_to,
            sent_at,
            by_a_bot,
        }: Message,
    ) -> String {
        let mut from = telegram::user(by.parse().unwrap());
        from["is_bot"] = json!(by_a_bot);
        self.write(json!({
            "text": text, "from": from, "chat": telegram::chat(place.chat.parse().unwrap()), "date": sent_at.timestamp(),
            "message_thread_id": place.topic.as_ref().map(|id| id.parse::<i64>().unwrap()),
            "is_topic_message": place.topic.is_some(), "reply_to_message": reply_to.map(telegram::wire),
        }))
    }

    fn click(&self, person: &str, message: &Shown, data: &str) {
        self.press_as(person, message, data);
    }

    fn addressee(_call: &str, body: &Value) -> Option<String> {
        body.get("message_thread_id")
            .or(body.get("chat_id"))
            .map(Value::to_string)
    }

    fn is_upload(call: &str, _body: &Value) -> bool {
        matches!(call, "senddocument" | "editmessagemedia")
    }

    fn chat_gone() -> Fault {
        telegram::refusal(403, "Forbidden: bot was kicked from the supergroup chat")
    }

    fn topic_gone() -> Fault {
        telegram::refusal(400, "Bad Request: message thread not found")
    }

    fn file_refused() -> Fault {
        telegram::refusal(
            400,
            "Bad Request: not enough rights to send documents to the chat",
        )
    }
}

impl Venue for Discord {
    const NAME: &str = "discord";
    const MAX_LENGTH: usize = 2000;
    const MENTION: &str = "<@500>";

    fn private(person: &str) -> Place {
        Place {
            chat: format!("{}{person}", discord::PRIVATE),
            private: true,
            ..Place::default()
        }
    }

    fn topic(&self) -> Place {
        self.account().threads.push("80".into());
        Place {
            topic: Some("80".into()),
            ..Self::group()
        }
    }

    fn post(
        &self,
        Message {
            by,
            place,
            text,
            reply_to,
            sent_at,
            by_a_bot,
        }: Message,
    ) -> String {
        let mut author = discord::user(by);
        author["bot"] = json!(by_a_bot);
        let channel = place.topic.as_ref().unwrap_or(&place.chat);
        self.write(json!({
            "content": text, "author": author, "channel_id": channel, "timestamp": sent_at,
            "type": if reply_to.is_some() { 19 } else { 0 }, "referenced_message": reply_to.map(discord::wire),
        }))
    }

    fn click(&self, person: &str, message: &Shown, data: &str) {
        self.press_as(person, message, data);
    }

    fn addressee(call: &str, _body: &Value) -> Option<String> {
        let (method, path) = call.split_once(" channels/")?;
        path.split('/')
            .next()
            .filter(|_| method != "GET")
            .map(String::from)
    }

    fn is_upload(_call: &str, body: &Value) -> bool {
        body["attachments"][0].is_object()
    }

    fn chat_gone() -> Fault {
        discord::refusal(403, 50001)
    }

    fn topic_gone() -> Fault {
        discord::refusal(404, 10003)
    }

    fn file_refused() -> Fault {
        discord::refusal(403, 50013)
    }
}
