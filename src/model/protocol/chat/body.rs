//! The body of a Chat Completions request.

use serde_json::{Value, json};

use crate::model::protocol::{
    quirks::{Quirks, ReasoningContent},
    request::{Fields, Request},
    transcript::{Said, Turn},
};
use crate::run::Picture;

pub fn add_options(request: &Request, options: &mut Fields) {
    let Request { target, quirks, .. } = request;
    options
        .entry("stream_options")
        .or_insert(json!({"include_usage": true}));
    if let Some(temperature) = target.temperature {
        options.insert("temperature".into(), temperature.into());
    }
    if let Some(limit) = target.max_tokens {
        options.retain(|name, _| name != "max_tokens" && name != "max_completion_tokens");
        options.insert(quirks.limit_name().into(), limit.into());
    }
    if quirks.tools_exclude_reasoning && !request.tools.is_empty() {
        options.insert("reasoning_effort".into(), "none".into());
    }
    // Claude caches nothing unasked, and OpenRouter passes the request on.
    if target.provider == "openrouter"
        && target.model.contains("claude")
        && request.may_be_continued()
    {
        options
            .entry("cache_control")
            .or_insert(json!({"type": "ephemeral"}));
    }
}

pub fn add_prompt(request: &Request, body: &mut Fields) {
    let Request { prompt, quirks, .. } = request;
    let mut messages = Vec::new();
    if !prompt.system.is_empty() {
        messages.push(json!({"role": "system", "content": prompt.system}));
    }
    for turn in request.turns() {
        match turn {
            Turn::User(asked) => {
                if quirks.no_user_after_tool
                    && messages.last().is_some_and(|last| last["role"] == "tool")
                {
                    messages.push(json!({"role": "assistant", "content": "Noted."}));
                }
                let content = asked.content("text", picture_part);
                messages.push(json!({"role": "user", "content": content}));
            }
            Turn::Assistant(said) => {
                messages.push(assistant(&said, quirks));
                let results = said.calls.iter();
                messages.extend(results.map(
                    |call| json!({"role": "tool", "tool_call_id": call.id, "content": call.result}),
                ));
            }
        }
    }
    body.insert("messages".into(), messages.into());
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let function =
                json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
            json!({"type": "function", "function": function})
        });
        body.insert("tools".into(), tools.collect());
    }
}

fn picture_part(picture: &Picture) -> Value {
    if picture.is_pdf() {
        json!({"type": "file", "file": {"filename": picture.name, "file_data": picture.data_url()}})
    } else {
        json!({"type": "image_url", "image_url": {"url": picture.data_url()}})
    }
}

fn assistant(Said { text, calls, kept }: &Said, quirks: &Quirks) -> Value {
    let content = match kept.think.as_str() {
        "" => (!text.is_empty()).then(|| text.clone()),
        think => Some(format!("<think>{think}</think>\n\n{text}")),
    };
    let mut message = json!({"role": "assistant", "content": content});
    let with_reasoning = match quirks.reasoning_content {
        ReasoningContent::Never => false,
        ReasoningContent::AsReceived => !kept.reasoning_content.is_empty(),
        ReasoningContent::WithCalls => !kept.reasoning_content.is_empty() || !calls.is_empty(),
        ReasoningContent::Always => true,
    };
    if with_reasoning {
        message["reasoning_content"] = kept.reasoning_content.as_str().into();
    }
    if !kept.reasoning_details.is_empty() {
        message["reasoning_details"] = kept.reasoning_details.as_slice().into();
    }
    let stand_in = (quirks.needs_signatures && kept.signatures.is_empty())
        .then(|| json!({"google": {"thought_signature": "skip_thought_signature_validator"}}));
    let calls = calls.iter().enumerate().map(|(n, call)| {
        let function = json!({"name": call.name, "arguments": call.arguments});
        let mut call = json!({"id": call.id, "type": "function", "function": function});
        if let Some(signature) = kept.signatures.get(n).unwrap_or(&stand_in) {
            call["extra_content"] = signature.clone();
        }
        call
    });
    if calls.len() > 0 {
        message["tool_calls"] = calls.collect();
    }
    message
}
