//! A history that any provider accepts, whichever one wrote it.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{kept::Kept, tools::Toolset};
use crate::{
    model::choice::CallTarget,
    run::{Message, Picture, Prompt, ToolCall},
};

/// Two turns in a row have the same role only where tool results stand between them.
pub enum Turn<'a> {
    User(Asked<'a>),
    Assistant(Said<'a>),
}

/// The pictures go before the text, which names them in their order.
pub struct Asked<'a> {
    pub pictures: Vec<&'a Picture>,
    pub text: String,
}

impl Asked<'_> {
    /// A message's `content` in OpenAI's two protocols. Without pictures it is a plain text, which every server takes.
    pub fn content(&self, text_type: &str, part: fn(&Picture) -> Value) -> Value {
        if self.pictures.is_empty() {
            return self.text.as_str().into();
        }
        let pictures = self.pictures.iter().map(|picture| part(picture));
        let text = json!({"type": text_type, "text": or_empty(&self.text)});
        pictures.chain([text]).collect()
    }
}

impl Turn<'_> {
    pub fn kept(&self) -> Option<&Kept> {
        match self {
            Self::User(_) => None,
            Self::Assistant(said) => Some(&said.kept),
        }
    }

    pub fn forget_sealed_reasoning(&mut self) {
        if let Self::Assistant(said) = self {
            said.kept.forget_sealed_reasoning();
        }
    }
}

pub struct Said<'a> {
    pub text: String,
    pub calls: Vec<Answered<'a>>,
    pub kept: Kept,
}

pub struct Answered<'a> {
    /// Not empty, and unique in the request.
    pub id: String,
    pub name: String,
    /// The JSON of an object.
    pub arguments: String,
    pub input: Value,
    pub result: &'a str,
}

pub fn turns<'a>(prompt: &'a Prompt, target: &CallTarget, tools: &Toolset) -> Vec<Turn<'a>> {
    let mut turns = Vec::new();
    let mut ids = Ids::default();
    let mut messages = prompt.messages.iter().peekable();
    while let Some(message) = messages.next() {
        let mut turn = match message {
            Message::User(text) | Message::ToolResult(text) => Turn::User(Asked {
                pictures: Vec::new(),
                text: or_empty(text).into(),
            }),
            Message::Picture(picture) => Turn::User(Asked {
                pictures: vec![picture],
                text: String::new(),
            }),
            Message::Assistant(reply) => {
                let calls = reply.calls.iter().map(|call| {
                    let result =
                        match messages.next_if(|next| matches!(next, Message::ToolResult(_))) {
                            Some(Message::ToolResult(result)) => result,
                            _ => "",
                        };
                    answered(
                        tools.as_shown(call),
                        ids.take(&call.id, reply.model == target.name),
                        result,
                    )
                });
                let text = if reply.calls.is_empty() {
                    or_empty(&reply.text)
                } else {
                    &reply.text
                };
                let kept = Kept::open(reply, &target.origin);
                Turn::Assistant(Said {
                    text: text.into(),
                    calls: calls.collect(),
                    kept,
                })
            }
        };
        match (turns.last_mut(), &mut turn) {
            (Some(Turn::User(earlier)), Turn::User(asked)) => {
                earlier.pictures.append(&mut asked.pictures);
                join(&mut earlier.text, &asked.text);
            }
            (Some(Turn::Assistant(earlier)), Turn::Assistant(said)) if earlier.calls.is_empty() => {
                join(&mut earlier.text, &said.text);
                earlier.calls = std::mem::take(&mut said.calls);
                earlier.kept = std::mem::take(&mut said.kept);
            }
            _ => turns.push(turn),
        }
    }
    turns
}

fn join(earlier: &mut String, text: &str) {
    if !earlier.is_empty() && !text.is_empty() {
        earlier.push_str("\n\n");
    }
    earlier.push_str(text);
}

/// Several providers refuse a blank message.
fn or_empty(text: &str) -> &str {
    if text.trim().is_empty() {
        "(empty)"
    } else {
        text
    }
}

/// A model may have written any name and any arguments. Its result has already told it what was wrong.
fn answered(call: ToolCall, id: String, result: &str) -> Answered<'_> {
    let (arguments, input) = match serde_json::from_str(&call.arguments) {
        Ok(input @ Value::Object(_)) => (call.arguments, input),
        _ => ("{}".into(), Value::Object(Default::default())),
    };
    let valid = |c: char| {
        if c.is_ascii_alphanumeric() || c == '-' {
            c
        } else {
            '_'
        }
    };
    let name = if call.name.is_empty() {
        "_".into()
    } else {
        call.name.chars().take(64).map(valid).collect()
    };
    Answered {
        id,
        name,
        arguments,
        input,
        result: or_empty(result),
    }
}

#[derive(Default)]
struct Ids {
    used: HashSet<String>,
    made: usize,
}

impl Ids {
    /// A model gets its own ids back. Others are replaced by nine letters and digits, which even Mistral takes.
    fn take(&mut self, given: &str, own: bool) -> String {
        let mut id = if own { given.to_owned() } else { String::new() };
        while id.is_empty() || !self.used.insert(id.clone()) {
            self.made += 1;
            id = format!("call{:05}", self.made);
        }
        id
    }
}
