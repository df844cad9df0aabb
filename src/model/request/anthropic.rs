//! The body of a Messages request.

use serde_json::{Value, json};

use super::{
    Fields,
    quirks::Quirks,
    transcript::{Answered, Said, Turn},
};
use crate::{
    model::{choice::Target, kept::Block},
    run::Prompt,
};

/// The protocol requires a limit.
const DEFAULT_MAX_TOKENS: u64 = 8192;

pub fn add_options(options: &mut Fields, target: &Target) {
    if let Some(temperature) = target.temperature {
        options.insert("temperature".into(), temperature.clamp(0.0, 1.0).into());
    }
    if let Some(limit) = target.max_tokens {
        options.insert("max_tokens".into(), limit.into());
    }
}

pub fn add_prompt(body: &mut Fields, prompt: &Prompt, turns: Vec<Turn>, quirks: &Quirks) {
    // The budget for thinking is spent inside the limit.
    let thinking = body
        .get("thinking")
        .and_then(|it| it["budget_tokens"].as_u64())
        .unwrap_or(0);
    let limit = body.get("max_tokens").and_then(Value::as_u64);
    let limit = limit.unwrap_or(DEFAULT_MAX_TOKENS.saturating_add(thinking));
    body.insert(
        "max_tokens".into(),
        limit.min(quirks.most_tokens.unwrap_or(u64::MAX)).into(),
    );
    if !prompt.system.trim().is_empty() {
        body.insert("system".into(), prompt.system.as_str().into());
    }
    let mut messages = Messages::default();
    for turn in turns {
        match turn {
            Turn::User(text) => messages.text("user", &text),
            Turn::Assistant(said) if prompt.tools.is_empty() => messages.in_words(&said),
            Turn::Assistant(said) => messages.in_blocks(&said),
        }
    }
    let messages = messages
        .0
        .into_iter()
        .map(|(role, blocks)| json!({"role": role, "content": blocks}));
    body.insert("messages".into(), messages.collect());
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(
            |tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}),
        );
        body.insert("tools".into(), tools.collect());
    }
}

/// Roles and their blocks. The roles alternate.
#[derive(Default)]
struct Messages(Vec<(&'static str, Vec<Value>)>);

impl Messages {
    fn push(&mut self, role: &'static str, block: Value) {
        match self.0.last_mut() {
            Some((last, blocks)) if *last == role => blocks.push(block),
            _ => self.0.push((role, vec![block])),
        }
    }

    fn text(&mut self, role: &'static str, text: &str) {
        if !text.trim().is_empty() {
            self.push(role, json!({"type": "text", "text": text}));
        }
    }

    fn call(&mut self, call: &Answered) {
        self.push(
            "assistant",
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}),
        );
    }

    fn in_blocks(&mut self, said: &Said) {
        let mut text = said.text.as_str();
        let mut calls = said.calls.iter();
        for block in &said.kept.blocks {
            match block {
                Block::Thinking(block) => self.push("assistant", block.clone()),
                Block::Text(bytes) => {
                    let (part, rest) = text.split_at_checked(*bytes).unwrap_or((text, ""));
                    self.text("assistant", part);
                    text = rest;
                }
                Block::Call => calls.next().into_iter().for_each(|call| self.call(call)),
            }
        }
        self.text("assistant", text);
        calls.for_each(|call| self.call(call));
        for call in &said.calls {
            self.push(
                "user",
                json!({"type": "tool_result", "tool_use_id": call.id, "content": call.result}),
            );
        }
    }

    /// Tool blocks are refused in a request that offers no tools. They are told in the user's
    /// voice, since a model imitates what it seems to have written.
    fn in_words(&mut self, said: &Said) {
        self.text("assistant", &said.text);
        for Answered {
            name,
            arguments,
            result,
            ..
        } in &said.calls
        {
            self.text(
                "user",
                &format!("Your call of the tool {name} with {arguments} returned:\n{result}"),
            );
        }
    }
}
