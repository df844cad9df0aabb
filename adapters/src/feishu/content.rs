//! The text and the files in a message's `content`.

use std::cmp::Reverse;

use serde_json::Value;

use crate::{
    Attachment,
    json::{self, Lenient},
};

pub struct Content<'a> {
    pub text: String,
    pub attachments: Vec<Attachment>,
    message: &'a str,
}

impl<'a> Content<'a> {
    /// `message` is an event's or the history's, which name the same things differently.
    pub fn of(message: &'a Value) -> Self {
        let kind = message["message_type"].filled();
        let kind = kind.unwrap_or(message["msg_type"].text());
        let held = message["content"].filled();
        let held = json::parse(held.unwrap_or(message["body"]["content"].text()));
        let mut content = Self {
            text: String::new(),
            attachments: Vec::new(),
            message: message["message_id"].text(),
        };
        match kind {
            "text" => content.text += held["text"].text(),
            "post" => content.add_post(&held),
            "interactive" => content.add_card(&json::parse(held["json_card"].text())),
            "image" => content.add_file("image", "image", &held["image_key"]),
            "file" => content.add_file(held["file_name"].text(), "file", &held["file_key"]),
            "audio" => content.add_file("voice.ogg", "file", &held["file_key"]),
            "system" | "" => {}
            other => content.attachments.push(Attachment::unreadable(other)),
        }
        content.name_mentions(message["mentions"].items());
        content
    }

    fn add_file(&mut self, name: &str, kind: &str, key: &Value) {
        let path = format!("im/v1/messages/{}/resources/{}", self.message, key.text());
        self.attachments.push(Attachment {
            name: name.into(),
            size: None,
            source: Some(format!("{path}?type={kind}")),
        });
    }

    fn add_post(&mut self, post: &Value) {
        self.text += post["title"].text();
        for line in post["content"].items() {
            self.text.push('\n');
            for piece in line.items() {
                let text = piece["text"].text();
                match piece["tag"].text() {
                    "img" => self.add_file("image", "image", &piece["image_key"]),
                    "at" => self.text += piece["user_id"].text(),
                    "a" if piece["href"] != text => {
                        self.text += &format!("{text} ({})", piece["href"].text());
                    }
                    "code_block" => self.text += &format!("```\n{}\n```", text.trim_end()),
                    _ => self.text += text,
                }
            }
        }
    }

    /// A card's words stand under `content`, at any depth.
    fn add_card(&mut self, element: &Value) {
        match element {
            Value::Array(elements) => elements.iter().for_each(|inner| self.add_card(inner)),
            Value::Object(fields) if element["tag"] != "button" => {
                if let Some(words) = element["content"].filled() {
                    self.text += &format!("{words}\n");
                }
                fields.values().for_each(|inner| self.add_card(inner));
            }
            _ => {}
        }
    }

    /// The longer keys go first, since `@_user_1` is the start of `@_user_10`.
    fn name_mentions(&mut self, mentions: &[Value]) {
        let mut mentions: Vec<_> = mentions.iter().collect();
        mentions.sort_by_key(|mention| Reverse(mention["key"].text().len()));
        for mention in mentions {
            if let Some(key) = mention["key"].filled() {
                let name = format!("@{}", mention["name"].text());
                self.text = self.text.replace(key, &name);
            }
        }
        self.text = self.text.trim().into();
    }
}
