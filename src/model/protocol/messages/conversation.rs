//! The messages of a request, with only the thinking that Claude will take back.
//!
//! Claude binds a thinking block to the system prompt, the tools and the messages before it, and
//! refuses the request once any of them has changed. So a reply stores a digest of what it answered.
//! Where that no longer matches, its thinking is left out, and all older thinking with it, since
//! Claude refuses a gap too.

use std::hash::Hasher;

use fnv::FnvHasher;
use serde_json::{Value, json};

use crate::model::protocol::{
    kept::Block,
    transcript::{Answered, Asked, Said},
};

const USER: &str = "user";
const ASSISTANT: &str = "assistant";

pub struct Conversation {
    /// Their roles alternate.
    messages: Vec<Message>,
    /// Of all so far but the thinking. It is stored, so the function must stay the same.
    hasher: FnvHasher,
    binds_thinking: bool,
}

struct Message {
    role: &'static str,
    blocks: Vec<Value>,
}

impl Conversation {
    pub fn new(system: &str, tools: &[Value], binds_thinking: bool) -> Self {
        let mut hasher = FnvHasher::default();
        hasher.write(json!([system, tools]).to_string().as_bytes());
        Self {
            messages: Vec::new(),
            hasher,
            binds_thinking,
        }
    }

    /// What the thinking of a reply at this point is bound to.
    pub fn digest(&self) -> String {
        format!("{:x}", self.hasher.finish())
    }

    pub fn into_messages(self) -> Vec<Value> {
        let messages = self
            .messages
            .into_iter()
            .filter(|message| !message.blocks.is_empty());
        messages
            .map(|Message { role, blocks }| {
                let mut message = json!({"role": role});
                message["content"] = blocks.into();
                message
            })
            .collect()
    }

    pub fn add_question(&mut self, asked: &Asked) {
        for picture in &asked.pictures {
            let kind = if picture.is_pdf() {
                "document"
            } else {
                "image"
            };
            let source =
                json!({"type": "base64", "media_type": picture.media_type, "data": picture.data});
            self.add(USER, json!({"type": kind, "source": source}));
        }
        self.add_text(USER, &asked.text);
    }

    /// Adds a reply as the model wrote it, and the results of its calls.
    pub fn add_in_blocks(&mut self, said: &Said) {
        // Thinking that was stored without a digest is left for the provider to judge.
        let has_moved = said
            .kept
            .bound_to
            .as_ref()
            .is_some_and(|digest| *digest != self.digest());
        let is_void = self.binds_thinking && has_moved;
        let mut text = said.text.as_str();
        let mut calls = said.calls.iter();
        for block in &said.kept.blocks {
            match block {
                Block::Thinking(block) => self.blocks_of(ASSISTANT).push(block.clone()),
                Block::Text(bytes) => {
                    let (part, rest) = text.split_at_checked(*bytes).unwrap_or((text, ""));
                    self.add_text(ASSISTANT, part);
                    text = rest;
                }
                Block::Call => {
                    if let Some(call) = calls.next() {
                        self.add_call(call);
                    }
                }
            }
        }
        self.add_text(ASSISTANT, text);
        for call in calls {
            self.add_call(call);
        }
        if is_void {
            self.remove_thinking();
        }
        for call in &said.calls {
            self.add(
                USER,
                json!({"type": "tool_result", "tool_use_id": call.id, "content": call.result}),
            );
        }
    }

    /// Tool blocks are refused in a request that offers no tools. They are told in the user's
    /// voice, since a model imitates what it seems to have written.
    pub fn add_in_words(&mut self, said: &Said) {
        self.add_text(ASSISTANT, &said.text);
        for Answered {
            name,
            arguments,
            result,
            ..
        } in &said.calls
        {
            self.add_text(
                USER,
                &format!("Your call of the tool {name} with {arguments} returned:\n{result}"),
            );
        }
    }

    fn remove_thinking(&mut self) {
        for message in &mut self.messages {
            message.blocks.retain(|block| {
                block["type"] != "thinking" && block["type"] != "redacted_thinking"
            });
        }
    }

    fn add_text(&mut self, role: &'static str, text: &str) {
        if !text.trim().is_empty() {
            self.add(role, json!({"type": "text", "text": text}));
        }
    }

    fn add_call(&mut self, call: &Answered) {
        self.add(
            ASSISTANT,
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}),
        );
    }

    fn add(&mut self, role: &'static str, block: Value) {
        self.hasher.write(role.as_bytes());
        self.hasher.write(block.to_string().as_bytes());
        self.blocks_of(role).push(block);
    }

    /// Those of the last message, which is begun if it is the other role's.
    fn blocks_of(&mut self, role: &'static str) -> &mut Vec<Value> {
        if self.messages.last().is_none_or(|last| last.role != role) {
            self.messages.push(Message {
                role,
                blocks: Vec::new(),
            });
        }
        let last = self.messages.len() - 1;
        &mut self.messages[last].blocks
    }
}
