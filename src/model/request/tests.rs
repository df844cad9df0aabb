use serde_json::json;

use super::*;
use crate::{
    config::{self, Protocol::*},
    model::{
        Layers,
        choice::Choice,
        decode::Decoder,
        fault::Fault,
        tests::{default_model, events, provider},
    },
    run::{Message, Reply, ToolSpec},
};

/// A conversation in which `a/m` gave this response, and its calls were answered.
fn history(protocol: Protocol, response: &[Value]) -> Prompt {
    let tool = ToolSpec {
        name: "f".into(),
        description: "d".into(),
        parameters: json!({"type": "object"}),
    };
    let user = |text: &str| Message::User(text.into());
    let mut prompt = Prompt {
        system: "s".into(),
        messages: vec![user("1"), user("2")],
        tools: vec![tool],
        ..Prompt::default()
    };
    let mut decoder = Decoder::new(protocol);
    decoder
        .feed(
            (events(response) + "data: [DONE]\n\n").as_bytes(),
            &mut |_| {},
        )
        .unwrap();
    let reply = Reply {
        model: "a/m".into(),
        ..decoder.reply(&prompt, "a/m", &mut |_| {}).unwrap()
    };
    let results: Vec<_> = (0..reply.calls.len())
        .map(|n| Message::ToolResult(format!("r{n}")))
        .collect();
    prompt.messages.push(Message::Assistant(reply.into()));
    prompt
        .messages
        .extend(results.into_iter().chain([user("3")]));
    prompt
}

fn openai_history() -> Prompt {
    let call = |index, arguments| json!({"index": index, "id": "x", "function": {"name": "f", "arguments": arguments}});
    let detail = |text| json!([{"type": "reasoning.text", "text": text}]);
    let deltas = [
        json!({"reasoning_content": "WHY", "reasoning_details": detail("W"), "content": "<think>WHY</think>t"}),
        json!({"reasoning_details": detail("HY"), "tool_calls": [call(0, "{\"a\": 1}")]}),
        json!({"tool_calls": [{"extra_content": "WHY"}, call(1, "{broken")]}),
    ];
    history(
        Openai,
        &deltas.map(|delta| json!({"choices": [{"delta": delta}]})),
    )
}

/// The body for `provider/model`, after its refusal if there is one.
fn sent(protocol: Protocol, name: &str, prompt: &Prompt, refusal: Option<&str>) -> Value {
    let (id, model) = name.split_once('/').unwrap();
    let (id, mut settings) = provider(id, protocol, "http://host", Some("key"));
    settings.extra_body = json!({"top_k": 5, "stream": false})
        .as_object()
        .unwrap()
        .clone();
    let default = config::Model {
        model: Some(model.into()),
        max_tokens: Some(99),
        ..default_model(&id)
    };
    let providers = [(id, settings)].into();
    let target = Choice::new(&default, &providers, Layers::default())
        .target()
        .unwrap();
    let mut quirks = Quirks::expected(&target);
    if let Some(refusal) = refusal {
        quirks
            .adapt(&Fault::reported(Some(400), refusal), &target, prompt)
            .expect(refusal);
    }
    body(&target, &quirks, prompt).into()
}

#[test]
fn openai_gets_its_own_reasoning_back() {
    let expected = json!([
        {"role": "system", "content": "s"},
        {"role": "user", "content": "1\n\n2"},
        {"role": "assistant", "content": "<think>WHY</think>\n\nt", "reasoning_content": "WHY",
         "reasoning_details": [{"type": "reasoning.text", "text": "WHY"}],
         "tool_calls": [
            {"id": "x", "type": "function", "function": {"name": "f", "arguments": "{\"a\": 1}"}, "extra_content": "WHY"},
            {"id": "call00001", "type": "function", "function": {"name": "f", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "x", "content": "r0"},
        {"role": "tool", "tool_call_id": "call00001", "content": "r1"},
        {"role": "user", "content": "3"},
    ]);
    assert_eq!(
        sent(Openai, "a/m", &openai_history(), None)["messages"],
        expected
    );
}

#[test]
fn anthropic_gets_its_blocks_back_in_order() {
    let blocks = json!([
        {"type": "thinking", "thinking": "WHY", "signature": "SIG"},
        {"type": "tool_use", "id": "x", "name": "f", "input": {"a": 1}},
        {"type": "redacted_thinking", "data": "WHY"},
        {"type": "text", "text": "好"},
    ]);
    let start = |block: &Value| json!({"type": "content_block_start", "content_block": block});
    let delta = |delta| json!({"type": "content_block_delta", "delta": delta});
    let thinking = start(&json!({"type": "thinking", "thinking": "W"}));
    let mut response = vec![
        thinking,
        delta(json!({"thinking": "HY"})),
        delta(json!({"signature": "SIG"})),
    ];
    response.extend(blocks.as_array().unwrap()[1..].iter().map(start));
    let mut prompt = history(Anthropic, &response);
    let messages = &sent(Anthropic, "a/m", &prompt, None)["messages"];
    assert_eq!(messages[1]["content"], blocks);
    let after = json!([{"type": "tool_result", "tool_use_id": "x", "content": "r0"}, {"type": "text", "text": "3"}]);
    assert_eq!(messages[2], json!({"role": "user", "content": after}));

    prompt.tools.clear();
    let body = sent(Anthropic, "a/m", &prompt, None).to_string();
    assert!(
        body.contains("r0") && !body.contains("tool_") && !body.contains("WHY"),
        "{body}"
    );
}

#[test]
fn each_model_gets_what_it_accepts() {
    let prompt = openai_history();
    let reasoning = "/messages/2/reasoning_content";
    let signature = "/messages/2/tool_calls/0/extra_content/google/thought_signature";
    for (protocol, name, refusal, path, expected) in [
        (
            Openai,
            "b/m",
            None,
            "/messages/2/tool_calls/0/id",
            json!("call00001"),
        ),
        (Openai, "b/m", None, "/stream", json!(true)),
        (Openai, "b/m", None, "/top_k", json!(5)),
        (Openai, "b/gpt-oss", None, "/max_tokens", json!(99)),
        (Openai, "b/gpt-5", None, "/max_completion_tokens", json!(99)),
        (Openai, "deepseek/m", None, reasoning, json!("")),
        (
            Openai,
            "gemini/m",
            None,
            signature,
            json!("skip_thought_signature_validator"),
        ),
        (
            Openai,
            "mistral/m",
            None,
            "/messages/5/role",
            json!("assistant"),
        ),
        (
            Openai,
            "b/m",
            Some("No 'max_tokens'. Use 'max_completion_tokens'"),
            "/max_completion_tokens",
            json!(99),
        ),
        (
            Openai,
            "b/m",
            Some("max_tokens is too large"),
            "/max_tokens",
            json!(null),
        ),
        (
            Openai,
            "b/m",
            Some("Function tools with reasoning_effort are not supported"),
            "/reasoning_effort",
            json!("none"),
        ),
        (
            Openai,
            "b/m",
            Some("reasoning_content is missing in assistant tool call"),
            reasoning,
            json!(""),
        ),
        (
            Openai,
            "b/m",
            Some("missing a thought_signature"),
            signature,
            json!("skip_thought_signature_validator"),
        ),
        (
            Openai,
            "b/m",
            Some("unknown field stream_options"),
            "/stream_options",
            json!(null),
        ),
        (
            Openai,
            "b/m",
            Some(r#"{"error":{"param":"top_k"}}"#),
            "/top_k",
            json!(null),
        ),
        (
            Anthropic,
            "b/m",
            None,
            "/messages/1/content/2/input",
            json!({}),
        ),
        (
            Anthropic,
            "b/m",
            Some("max_tokens: 99 > 64, which is the maximum"),
            "/max_tokens",
            json!(64),
        ),
    ] {
        let body = sent(protocol, name, &prompt, refusal);
        assert_eq!(
            body.pointer(path).unwrap_or(&Value::Null),
            &expected,
            "{name} {refusal:?}"
        );
        assert!(!body.to_string().contains("WHY"), "{name}");
    }
}
