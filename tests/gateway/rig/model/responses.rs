//! The stand-in's side of Responses. Like OpenAI, it takes back only reasoning that it has
//! encrypted for the same account.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::reply::{INPUT_TOKENS, OUTPUT_TOKENS, Reply, Stream, halves};
use crate::rig::{items, merged};

/// Why the real service would refuse the request.
pub fn refusal(request: &Value, key: &str) -> Option<&'static str> {
    let of_chat = [
        "messages",
        "max_tokens",
        "reasoning_effort",
        "stream_options",
    ];
    if of_chat.iter().any(|name| request.get(name).is_some()) {
        return Some("Unknown parameter.");
    }
    let input: Vec<_> = items(&request["input"]).collect();
    for (place, item) in input.iter().enumerate() {
        if item["type"] != "reasoning" {
            continue;
        }
        if item["encrypted_content"] != encrypted(&item["id"], key) {
            return Some("The encrypted content could not be verified.");
        }
        let next = input.get(place + 1);
        if !next.is_some_and(|it| it["type"] == "function_call" || it["role"] == "assistant") {
            return Some(
                "Item of type 'reasoning' was provided without its required following item.",
            );
        }
    }
    let call_ids = |kind: &str| -> Vec<&Value> {
        let of_kind = input.iter().filter(|item| item["type"] == kind);
        of_kind.map(|item| &item["call_id"]).collect()
    };
    if call_ids("function_call") != call_ids("function_call_output") {
        return Some("No tool output found for function call.");
    }
    None
}

fn encrypted(id: &Value, key: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (id.as_str(), key).hash(&mut hasher);
    format!("encrypted-{:x}", hasher.finish())
}

/// Writes events, numbers them, and collects the finished items.
#[derive(Default)]
struct Output {
    stream: Stream,
    events: usize,
    items: Vec<Value>,
}

impl Output {
    fn event(&mut self, kind: &str, fields: Value) {
        let kind = format!("response.{kind}");
        let data = merged(
            json!({"type": kind, "sequence_number": self.events}),
            fields,
        );
        self.stream
            .push(&format!("event: {kind}\ndata: {data}\n\n"));
        self.events += 1;
    }

    /// An event about the item that is being written.
    fn item_event(&mut self, kind: &str, fields: Value) {
        self.event(
            kind,
            merged(json!({"output_index": self.items.len()}), fields),
        );
    }

    fn finish_item(&mut self, item: Value) {
        self.item_event("output_item.done", json!({"item": item}));
        self.items.push(item);
    }

    fn reasoning(&mut self, id: Value, words: &str, key: &str) {
        let mut item = json!({"type": "reasoning", "id": id, "summary": []});
        self.item_event("output_item.added", json!({"item": item}));
        if !words.is_empty() {
            let fields = json!({"item_id": id, "summary_index": 0, "delta": words});
            self.item_event("reasoning_summary_text.delta", fields);
            item["summary"] = json!([{"type": "summary_text", "text": words}]);
        }
        item["encrypted_content"] = encrypted(&id, key).into();
        self.finish_item(item);
    }

    fn message(&mut self, id: Value, text: &str, phase: &str) {
        let item = json!({
            "type": "message",
            "id": id,
            "role": "assistant",
            "phase": phase,
            "status": "in_progress",
            "content": [],
        });
        let part = |text: &str| json!({"type": "output_text", "text": text, "annotations": []});
        let in_part = |fields: Value| merged(json!({"item_id": id, "content_index": 0}), fields);
        let (first, second) = halves(text);
        self.item_event("output_item.added", json!({"item": item}));
        self.item_event("content_part.added", in_part(json!({"part": part("")})));
        self.item_event(
            "output_text.delta",
            in_part(json!({"delta": first, "logprobs": []})),
        );
        self.stream.gate_here();
        self.item_event(
            "output_text.delta",
            in_part(json!({"delta": second, "logprobs": []})),
        );
        self.item_event(
            "output_text.done",
            in_part(json!({"text": text, "logprobs": []})),
        );
        self.item_event("content_part.done", in_part(json!({"part": part(text)})));
        self.finish_item(merged(
            item,
            json!({"status": "completed", "content": [part(text)]}),
        ));
    }

    fn call(&mut self, number: &str, name: &str, arguments: &str) {
        let id = format!("fc_{number}");
        let item = json!({
            "type": "function_call",
            "id": id,
            "call_id": format!("call_{number}"),
            "name": name,
            "arguments": "",
        });
        self.item_event("output_item.added", json!({"item": item}));
        let (first, second) = halves(arguments);
        for piece in [first, second] {
            let fields = json!({"item_id": id, "delta": piece});
            self.item_event("function_call_arguments.delta", fields);
        }
        let fields = json!({"item_id": id, "name": name, "arguments": arguments});
        self.item_event("function_call_arguments.done", fields);
        self.finish_item(merged(
            item,
            json!({"status": "completed", "arguments": arguments}),
        ));
    }
}

/// The events of the reply to call number `index`.
pub fn stream(reply: &Reply, index: usize, request: &Value, key: &str) -> Stream {
    let response = json!({
        "id": format!("resp_{index}"),
        "object": "response",
        "created_at": 1,
        "model": request["model"],
        "status": "in_progress",
        "output": [],
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
    });
    let mut output = Output::default();
    output.event("created", json!({"response": response}));
    if let Some(words) = &reply.thinking {
        output.reasoning(format!("rs_{index}").into(), words, key);
    }
    if reply.text.is_empty() {
        output.stream.gate_here();
    } else {
        let phase = if reply.calls.is_empty() {
            "final_answer"
        } else {
            "commentary"
        };
        output.message(format!("msg_{index}").into(), &reply.text, phase);
    }
    for (place, (name, arguments)) in reply.calls.iter().enumerate() {
        output.call(&format!("{index}_{place}"), name, &arguments.to_string());
    }
    let usage = json!({
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {
            "cached_tokens": reply.cached_tokens,
            "cache_write_tokens": reply.cache_write_tokens,
        },
        "output_tokens": OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    let end = json!({"status": "completed", "output": output.items, "usage": usage});
    output.event("completed", json!({"response": merged(response, end)}));
    output.stream
}
