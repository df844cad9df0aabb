use serde_json::{Value, json};

use super::*;
use crate::{
    config::{
        self,
        Protocol::{Anthropic, Openai},
    },
    model::{
        Layers,
        choice::Choice,
        tests::{default_model, events, provider},
    },
    run::{Message, Prompt, Reply, ToolSpec},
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
    let mut decoder = decoder_for(protocol);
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
    prepared(protocol, name, prompt, refusal).0.into()
}

fn prepared(
    protocol: Protocol,
    name: &str,
    prompt: &Prompt,
    refusal: Option<&str>,
) -> (Fields, Kept) {
    let (id, model) = name.split_once('/').unwrap();
    let (id, mut settings) = provider(id, protocol, "http://host", Some("key"));
    settings.extra_body =
        json!({"top_k": 5, "stream": false, "store": true, "reasoning_effort": "low"})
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
        let request = Request::new(&target, &quirks, prompt);
        quirks = adapt(&request, &Fault::reported(Some(400), refusal))
            .expect(refusal)
            .0;
    }
    body(&Request::new(&target, &quirks, prompt))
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
    let after = json!([{"type": "tool_result", "tool_use_id": "x", "content": "r0"}, {"type": "text", "text": "3", "cache_control": {"type": "ephemeral"}}]);
    assert_eq!(messages[2], json!({"role": "user", "content": after}));

    prompt.tools.clear();
    let body = sent(Anthropic, "a/m", &prompt, None).to_string();
    assert!(
        body.contains("r0") && !body.contains("tool_") && !body.contains("WHY"),
        "{body}"
    );
}

/// Claude thinks these words and calls a tool, which answers.
fn think(prompt: &mut Prompt, words: &str, refusal: Option<&str>) {
    let (_, kept) = prepared(Anthropic, "a/m", prompt, refusal);
    let mut decoder = Decoder::new(Messages.event_reader(), kept);
    let message = json!({"content": [
        {"type": "thinking", "thinking": words, "signature": "s"},
        {"type": "tool_use", "id": words, "name": "f", "input": {}},
    ]});
    decoder
        .feed(message.to_string().as_bytes(), &mut |_| {})
        .unwrap();
    decoder.close().unwrap();
    let reply = decoder.reply(prompt, "a/m", &mut |_| {}).unwrap();
    prompt.messages.push(Message::Assistant(reply.into()));
    prompt.messages.push(Message::ToolResult("result".into()));
}

fn thinking_sent(prompt: &Prompt) -> Vec<String> {
    let body = sent(Anthropic, "a/m", prompt, None);
    let messages = body["messages"].as_array().unwrap();
    let blocks = messages
        .iter()
        .flat_map(|it| it["content"].as_array().unwrap());
    blocks
        .filter_map(|block| Some(block["thinking"].as_str()?.into()))
        .collect()
}

#[test]
fn claude_gets_only_the_thinking_that_is_still_bound_to_the_conversation() {
    let mut before = openai_history();
    think(&mut before, "first", None);
    think(&mut before, "second", None);
    assert_eq!(thinking_sent(&before), ["first", "second"]);

    let changes: [fn(&mut Prompt); 4] = [
        |prompt| prompt.system.push('!'),
        |prompt| prompt.tools[0].description.push('!'),
        |prompt| prompt.messages[0] = Message::User("a summary".into()),
        // Between the two, so that the first would still be valid by itself.
        |prompt| {
            let place = prompt.messages.len() - 3;
            prompt.messages[place] = Message::ToolResult("shortened".into());
        },
    ];
    for change in changes {
        let mut prompt = before.clone();
        change(&mut prompt);
        assert_eq!(thinking_sent(&prompt), [""; 0]);
        think(&mut prompt, "third", None);
        assert_eq!(thinking_sent(&prompt), ["third"]);
    }

    think(
        &mut before,
        "third",
        Some("Invalid `signature` in `thinking` block"),
    );
    assert_eq!(
        thinking_sent(&before),
        ["third"],
        "what was refused stays out"
    );
}

#[test]
fn responses_gets_its_items_back_in_order() {
    let reasoning =
        json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "WHY"});
    let items = [
        reasoning.clone(),
        json!({"type": "message", "id": "msg", "role": "assistant", "status": "completed", "phase": "commentary",
               "content": [{"type": "output_text", "text": "好", "annotations": []}]}),
        json!({"type": "function_call", "id": "fc", "call_id": "x", "name": "f", "arguments": "{}"}),
    ];
    // Reasoning with nothing after it is not taken back.
    let output: Vec<_> = items.iter().chain([&reasoning]).collect();
    let completed = json!({"type": "response.completed", "response": {"output": output}});
    let prompt = history(Protocol::Responses, &[completed]);
    let result = json!({"type": "function_call_output", "call_id": "x", "output": "r0"});
    let input = |refusal| {
        sent(Protocol::Responses, "a/m", &prompt, refusal)["input"]
            .as_array()
            .unwrap()
            .clone()
    };
    assert_eq!(input(None)[2..5], items);
    assert_eq!(input(None)[5], result);

    let without_ids = [
        json!({"role": "assistant", "content": "好", "phase": "commentary"}),
        json!({"type": "function_call", "call_id": "x", "name": "f", "arguments": "{}"}),
        result,
    ];
    assert_eq!(input(Some("invalid_encrypted_content"))[2..5], without_ids);
}

#[test]
fn any_form_of_a_base_leads_to_the_endpoint() {
    for (protocol, base, path) in [
        (Openai, "/v1/", "/v1/chat/completions"),
        (Openai, "/v1/responses", "/v1/chat/completions"),
        (
            Protocol::Responses,
            "/v1/chat/completions/",
            "/v1/responses",
        ),
        (Protocol::Responses, "/responses?v=1", "/responses?v=1"),
        (Anthropic, "", "/v1/messages"),
        (Anthropic, "/relay/v1", "/relay/v1/messages"),
        (Anthropic, "/v1/messages", "/v1/messages"),
    ] {
        let address = wire(protocol).address(&format!("http://host{base}").parse().unwrap());
        assert_eq!(address.as_str(), format!("http://host{path}"));
    }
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
        (
            Anthropic,
            "b/m",
            None,
            "/system/0/cache_control/type",
            json!("ephemeral"),
        ),
        (
            Anthropic,
            "b/m",
            None,
            "/messages/0/content/0/cache_control/type",
            json!("ephemeral"),
        ),
        (
            Anthropic,
            "b/m",
            Some("cache_control: Extra inputs are not permitted"),
            "/system/0/cache_control",
            json!(null),
        ),
        (
            Openai,
            "openrouter/anthropic/claude-x",
            None,
            "/cache_control/type",
            json!("ephemeral"),
        ),
        (
            Openai,
            "openrouter/other",
            None,
            "/cache_control",
            json!(null),
        ),
        (Protocol::Responses, "b/m", None, "/store", json!(false)),
        (
            Protocol::Responses,
            "b/m",
            None,
            "/max_output_tokens",
            json!(99),
        ),
        (
            Protocol::Responses,
            "b/m",
            None,
            "/reasoning/effort",
            json!("low"),
        ),
        (
            Protocol::Responses,
            "b/m",
            None,
            "/reasoning_effort",
            json!(null),
        ),
        (
            Protocol::Responses,
            "b/m",
            None,
            "/tools/0/strict",
            json!(false),
        ),
        (
            Protocol::Responses,
            "b/m",
            None,
            "/input/0/role",
            json!("developer"),
        ),
        (
            Protocol::Responses,
            "b/m",
            Some(r#"{"error":{"message":"Encrypted content is not supported","param":"include"}}"#),
            "/include",
            json!(null),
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
