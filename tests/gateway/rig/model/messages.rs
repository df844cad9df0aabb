//! The stand-in's side of Messages. Like today's Claude, it binds thinking to what came before it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::reply::{INPUT_TOKENS, OUTPUT_TOKENS, Reply, Stream, halves};
use crate::rig::{items, merged};

/// Why the real service would refuse the request.
pub fn refusal(request: &Value) -> Option<&'static str> {
    if request.get("max_tokens").is_none() {
        return Some("max_tokens: Field required");
    }
    if request.to_string().matches("\"cache_control\":").count() > 4 {
        return Some("A maximum of 4 blocks with cache_control may be provided.");
    }
    for (place, message) in items(&request["messages"]).enumerate() {
        for block in items(&message["content"]) {
            if block["type"] == "thinking" && block["signature"] != signature(request, place) {
                return Some(
                    "Invalid `signature` in `thinking` block. \
                     The block is bound to a different conversation.",
                );
            }
        }
    }
    None
}

/// A digest of the tools, the system prompt and so many messages, without thinking or cache marks.
fn signature(request: &Value, messages: usize) -> String {
    let mut hasher = DefaultHasher::new();
    request["tools"].to_string().hash(&mut hasher);
    let contents = items(&request["messages"]).map(|message| &message["content"]);
    for content in [&request["system"]]
        .into_iter()
        .chain(contents.take(messages))
    {
        content.as_str().hash(&mut hasher);
        for block in items(content).filter(|block| block["type"] != "thinking") {
            let mut unmarked = block.as_object().unwrap().clone();
            unmarked.shift_remove("cache_control");
            Value::from(unmarked).to_string().hash(&mut hasher);
        }
    }
    format!("signed-{:x}", hasher.finish())
}

fn event(kind: &str, fields: Value) -> String {
    let data = merged(json!({"type": kind}), fields);
    format!("event: {kind}\ndata: {data}\n\n")
}

/// Writes content blocks, and numbers them.
#[derive(Default)]
struct Blocks {
    stream: Stream,
    index: usize,
}

impl Blocks {
    fn open(&mut self, block: Value) {
        let fields = json!({"index": self.index, "content_block": block});
        self.stream.push(&event("content_block_start", fields));
    }

    fn add(&mut self, delta: Value) {
        let fields = json!({"index": self.index, "delta": delta});
        self.stream.push(&event("content_block_delta", fields));
    }

    fn close(&mut self) {
        let fields = json!({"index": self.index});
        self.stream.push(&event("content_block_stop", fields));
        self.index += 1;
    }
}

/// The events of the reply to call number `index`.
pub fn stream(reply: &Reply, index: usize, request: &Value) -> Stream {
    let usage = json!({
        "input_tokens": INPUT_TOKENS - reply.cached_tokens - reply.cache_write_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "cache_creation_input_tokens": reply.cache_write_tokens,
        "output_tokens": 1,
    });
    let message = json!({
        "id": format!("msg_{index}"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "usage": usage,
    });
    let mut blocks = Blocks::default();
    blocks
        .stream
        .push(&event("message_start", json!({"message": message})));

    if let Some(words) = &reply.thinking {
        blocks.open(json!({"type": "thinking", "thinking": "", "signature": ""}));
        blocks.stream.push(&event("ping", json!({})));
        if !words.is_empty() {
            blocks.add(json!({"type": "thinking_delta", "thinking": words}));
        }
        let signature = signature(request, items(&request["messages"]).count());
        blocks.add(json!({"type": "signature_delta", "signature": signature}));
        blocks.close();
    }
    let (first, second) = halves(&reply.text);
    blocks.open(json!({"type": "text", "text": ""}));
    blocks.add(json!({"type": "text_delta", "text": first}));
    blocks.stream.gate_here();
    blocks.add(json!({"type": "text_delta", "text": second}));
    blocks.close();
    for (place, (name, arguments)) in reply.calls.iter().enumerate() {
        let id = format!("toolu_{index}_{place}");
        blocks.open(json!({"type": "tool_use", "id": id, "name": name, "input": {}}));
        blocks.add(json!({"type": "input_json_delta", "partial_json": arguments.to_string()}));
        blocks.close();
    }

    let mut stream = blocks.stream;
    let reason = if reply.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    let end = json!({"delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}});
    stream.push(&event("message_delta", end));
    stream.push(&event("message_stop", json!({})));
    stream
}
