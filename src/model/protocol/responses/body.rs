//! The body of a Responses request.

use serde_json::{Value, json};

use crate::model::protocol::{
    kept::Item,
    request::{Fields, Request},
    transcript::{Answered, Said, Turn},
};
use crate::run::Picture;

pub fn add_options(request: &Request, options: &mut Fields) {
    translate_from_chat_completions(options);
    options
        .entry("include")
        .or_insert(json!(["reasoning.encrypted_content"]));
    if let Some(temperature) = request.target.temperature {
        options.insert("temperature".into(), temperature.into());
    }
    if let Some(limit) = request.target.max_tokens {
        options.insert("max_output_tokens".into(), limit.into());
    }
    // It is set with the prompt, so that no refusal can drop it.
    options.remove("store");
}

/// One `extra_body` serves all of a provider's models, whichever protocol each needs.
fn translate_from_chat_completions(options: &mut Fields) {
    options.remove("stream_options");
    for name in ["max_completion_tokens", "max_tokens"] {
        if let Some(limit) = options.remove(name) {
            options.entry("max_output_tokens").or_insert(limit);
        }
    }
    for (name, group, name_in_group) in [
        ("reasoning_effort", "reasoning", "effort"),
        ("verbosity", "text", "verbosity"),
    ] {
        if let Some(value) = options.remove(name)
            && let Value::Object(group) = options.entry(group).or_insert(json!({}))
        {
            group.entry(name_in_group).or_insert(value);
        }
    }
}

pub fn add_prompt(request: &Request, body: &mut Fields) {
    // Otherwise the provider keeps the conversation.
    body.insert("store".into(), false.into());
    let mut input = Vec::new();
    // `instructions` would be placed after the input, where it is never cached.
    if !request.prompt.system.is_empty() {
        input.push(json!({"role": "developer", "content": request.prompt.system}));
    }
    for turn in request.turns() {
        match turn {
            Turn::User(asked) => {
                let content = asked.content("input_text", picture_part);
                input.push(json!({"role": "user", "content": content}));
            }
            Turn::Assistant(said) => add_reply(&said, &mut input),
        }
    }
    body.insert("input".into(), input.into());
    if !request.tools.is_empty() {
        // A strict schema would have every optional argument filled in.
        let tools = request.tools.iter().map(|tool| {
            json!({
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": false,
            })
        });
        body.insert("tools".into(), tools.collect());
    }
}

/// Without a `detail`, some models bill every pixel of a large image.
fn picture_part(picture: &Picture) -> Value {
    if picture.is_pdf() {
        json!({"type": "input_file", "filename": picture.name, "file_data": picture.data_url()})
    } else {
        json!({"type": "input_image", "image_url": picture.data_url(), "detail": "high"})
    }
}

/// Adds a reply's items in the order in which the model wrote them, and the results of its calls.
fn add_reply(said: &Said, input: &mut Vec<Value>) {
    // An item's id is refused without the reasoning that led to it.
    let with_ids = said.kept.has_sealed_reasoning();
    let start = input.len();
    let mut text = said.text.as_str();
    let mut calls = said.calls.iter();
    for item in &said.kept.items {
        match item {
            Item::Reasoning(reasoning) => input.push(reasoning.clone()),
            Item::Message { id, phase, bytes } => {
                let (part, rest) = text.split_at_checked(*bytes).unwrap_or((text, ""));
                input.extend(message(
                    part.trim_start_matches('\n'),
                    id.as_deref().filter(|_| with_ids),
                    phase.as_deref(),
                ));
                text = rest;
            }
            Item::Call { id } => {
                let id = id.as_deref().filter(|_| with_ids);
                input.extend(calls.next().map(|call| function_call(call, id)));
            }
        }
    }
    input.extend(message(text, None, None));
    input.extend(calls.map(|call| function_call(call, None)));
    // Reasoning is refused with nothing after it.
    while input[start..]
        .last()
        .is_some_and(|last| last["type"] == "reasoning")
    {
        input.pop();
    }
    for call in &said.calls {
        input.push(
            json!({"type": "function_call_output", "call_id": call.id, "output": call.result}),
        );
    }
}

fn message(text: &str, id: Option<&str>, phase: Option<&str>) -> Option<Value> {
    if text.trim().is_empty() {
        return None;
    }
    let mut message = match id {
        Some(id) => json!({
            "type": "message",
            "id": id,
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }),
        None => json!({"role": "assistant", "content": text}),
    };
    if let Some(phase) = phase {
        message["phase"] = phase.into();
    }
    Some(message)
}

fn function_call(call: &Answered, id: Option<&str>) -> Value {
    let mut item = json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments});
    if let Some(id) = id {
        item["id"] = id.into();
    }
    item
}
