//! The stand-in's side of Chat Completions.

use serde_json::{Value, json};

use super::reply::{INPUT_TOKENS, OUTPUT_TOKENS, Reply, Stream, halves};
use crate::rig::merged;

/// The events of the reply to call number `index`.
pub fn stream(reply: &Reply, index: usize, request: &Value) -> Stream {
    let event = |fields: Value| {
        let head = json!({
            "id": format!("chatcmpl-{index}"),
            "object": "chat.completion.chunk",
            "created": 1,
            "model": request["model"],
        });
        format!("data: {}\n\n", merged(head, fields))
    };
    let choice = |delta: Value, finish: Option<&str>| {
        event(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))
    };

    let mut stream = Stream::default();
    let (first, second) = halves(&reply.text);
    let mut opening = json!({"role": "assistant", "content": first});
    if let Some(words) = &reply.thinking {
        opening["reasoning_content"] = words.as_str().into();
    }
    stream.push(&choice(opening, None));
    stream.gate_here();
    stream.push(&choice(json!({"content": second}), None));
    for (place, (name, arguments)) in reply.calls.iter().enumerate() {
        let call = json!({
            "index": place,
            "id": format!("call_{index}_{place}"),
            "type": "function",
            "function": {"name": name, "arguments": arguments.to_string()},
        });
        stream.push(&choice(json!({"tool_calls": [call]}), None));
    }
    let reason = if reply.calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    };
    stream.push(&choice(json!({}), Some(reason)));
    let usage = json!({
        "prompt_tokens": INPUT_TOKENS,
        "prompt_tokens_details": {
            "cached_tokens": reply.cached_tokens,
            "cache_write_tokens": reply.cache_write_tokens,
        },
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    stream.push(&event(json!({"choices": [], "usage": usage})));
    stream.push("data: [DONE]\n\n");
    stream
}
