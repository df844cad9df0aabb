//! The body of a Messages request.

use serde_json::{Value, json};

use super::conversation::Conversation;
use crate::model::protocol::{
    kept::Kept,
    request::{Fields, Request},
    transcript::Turn,
};

/// The protocol requires a limit, and thinking is spent inside it.
const DEFAULT_MAX_TOKENS: u64 = 64_000;
/// For a server that refuses more and does not say how much it takes.
pub const SHORT_REPLY_TOKENS: u64 = 8192;

pub fn add_options(request: &Request, options: &mut Fields) {
    // It is required, so it must not be dropped as an option is.
    options.remove("max_tokens");
    if let Some(temperature) = request.target.temperature {
        options.insert("temperature".into(), temperature.clamp(0.0, 1.0).into());
    }
}

pub fn max_tokens(request: &Request) -> u64 {
    let extra_body = &request.target.settings.extra_body;
    let budget = extra_body
        .get("thinking")
        .and_then(|it| it["budget_tokens"].as_u64());
    let default = DEFAULT_MAX_TOKENS.max(budget.unwrap_or(0).saturating_add(SHORT_REPLY_TOKENS));
    let default = request
        .target
        .output_limit
        .map_or(default, |limit| default.min(limit.into()));
    let configured = request.target.max_tokens.map(u64::from);
    let configured = configured.or(extra_body.get("max_tokens").and_then(Value::as_u64));
    let ceilings = [
        request.quirks.most_tokens,
        request
            .quirks
            .this_call
            .short_reply
            .then_some(SHORT_REPLY_TOKENS),
    ];
    ceilings
        .into_iter()
        .flatten()
        .fold(configured.unwrap_or(default), u64::min)
}

pub fn add_prompt(request: &Request, body: &mut Fields, kept: &mut Kept) {
    let system = &request.prompt.system;
    let tools: Vec<Value> = request
        .tools
        .iter()
        .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}))
        .collect();
    // A model that takes a budget binds no block, and wants its thinking back during a tool loop.
    let binds_thinking = body
        .get("thinking")
        .is_none_or(|it| it["type"] != "enabled");
    let mut conversation = Conversation::new(system, &tools, binds_thinking);
    for turn in request.turns() {
        match turn {
            Turn::User(asked) => conversation.add_question(&asked),
            Turn::Assistant(said) if tools.is_empty() => conversation.add_in_words(&said),
            Turn::Assistant(said) => conversation.add_in_blocks(&said),
        }
    }
    kept.bound_to = Some(conversation.digest());
    let mut messages = conversation.into_messages();

    // A `cache_control` in `extra_body` is the operator's own way to ask.
    let asks_for_cache = !request.quirks.refuses_cache_marks && !body.contains_key("cache_control");
    if asks_for_cache && request.may_be_continued() {
        mark_last_two_questions(&mut messages);
    }
    body.insert("max_tokens".into(), max_tokens(request).into());
    if !system.trim().is_empty() {
        let mut block = json!({"type": "text", "text": system});
        if asks_for_cache {
            mark(&mut block);
        }
        body.insert("system".into(), json!([block]));
    }
    body.insert("messages".into(), messages.into());
    if !tools.is_empty() {
        body.insert("tools".into(), tools.into());
    }
}

/// The last mark writes the cache. A mark looks back only 20 blocks, so another stands where the
/// previous request ended.
fn mark_last_two_questions(messages: &mut [Value]) {
    let by_user = messages
        .iter_mut()
        .rev()
        .filter(|message| message["role"] == "user");
    for message in by_user.take(2) {
        if let Some(block) = message["content"]
            .as_array_mut()
            .and_then(|blocks| blocks.last_mut())
        {
            mark(block);
        }
    }
}

/// Asks for all up to this block to be cached.
fn mark(block: &mut Value) {
    block["cache_control"] = json!({"type": "ephemeral"});
}
