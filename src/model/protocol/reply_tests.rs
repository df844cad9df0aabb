use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::{
    config::Protocol::{Anthropic, Openai},
    model::{Delta, tests::events},
    run::{Prompt, ToolSpec},
};

/// Gives the reply in brief and all that was ever shown.
fn decode(protocol: Protocol, body: &[u8], size: usize) -> (Result<String, Cause>, String) {
    let tool = ToolSpec {
        name: "f".into(),
        description: String::new(),
        parameters: json!({}),
    };
    let prompt = Prompt {
        tools: vec![tool],
        ..Prompt::default()
    };
    let (mut decoder, mut shown) = (decoder_for(protocol), String::new());
    let mut watch = |delta: Delta| {
        shown.push_str(if let Delta::Text(text) = delta {
            text
        } else {
            "⟲"
        })
    };
    let fed = body
        .chunks(size)
        .try_for_each(|bytes| decoder.feed(bytes, &mut watch).map(drop));
    let reply = fed
        .and_then(|()| decoder.close())
        .and_then(|()| decoder.reply(&prompt, "", &mut watch));
    let brief = reply.map_err(|fault| fault.cause).map(|reply| {
        assert_eq!(shown.rsplit('⟲').next(), Some(&*reply.text));
        let calls: String = reply
            .calls
            .iter()
            .map(|it| format!("[{} {}{}]", it.id, it.name, it.arguments))
            .collect();
        format!(
            "{}{calls}{}",
            reply.text,
            if reply.shortened { "…" } else { "" }
        )
    });
    (brief, shown)
}

#[track_caller]
fn check(protocol: Protocol, body: &str, expected: Result<&str, Cause>) {
    let untidy = format!("\u{feff}{}", body.trim_end().replace('\n', "\r\n"));
    for (body, size) in [(body, usize::MAX), (body, 1), (&untidy, 1)] {
        let (reply, shown) = decode(protocol, body.as_bytes(), size);
        assert_eq!(reply, expected.map(String::from), "{body}");
        assert!(!shown.contains("HIDDEN"), "{shown}");
    }
}

fn chunks(deltas: impl IntoIterator<Item = Value>, finish: &str) -> String {
    let chunks: Vec<_> = deltas
        .into_iter()
        .map(|delta| json!({"choices": [{"delta": delta}]}))
        .collect();
    events(&chunks)
        + ": ping\n\n"
        + &events(&[json!({"choices": [{"finish_reason": finish}], "error": null})])
}

fn by_character(text: &str) -> String {
    chunks(text.chars().map(|c| json!({"content": c})), "stop")
}

#[test]
fn text_is_told_from_reasoning_and_written_calls() {
    for (text, expected) in [
        ("\n<think>HIDDEN<</think>\n\n你好 <<b>", Ok("你好 <<b>")),
        ("a<think>HIDDEN</think>b", Ok("ab")),
        ("musing\n</think>\n\nb", Ok("b")),
        ("`<think>a</think>` <thi", Ok("`<think>a</think>` <thi")),
        (
            "use <think> and </think>, or <think>",
            Ok("use <think> and </think>, or <think>"),
        ),
        ("<think>HIDDEN", Err(Cause::Empty)),
        (" \n", Err(Cause::Empty)),
        ("<tool_call>{\"name\":\"f\"}</tool_call>", Err(Cause::Empty)),
        (
            "```json\n{\"name\":\"f\",\"parameters\":{}}\n```",
            Err(Cause::Empty),
        ),
        ("f(x=1)", Err(Cause::Empty)),
        ("<thought>HIDDEN</thought>Seven.", Ok("Seven.")),
        (
            "<thinking>HIDDEN</think>HIDDEN</thinking>\nSeven.",
            Ok("Seven."),
        ),
        ("<reasoning>HIDDEN</reasoning>Seven.", Ok("Seven.")),
        (
            "<a><reasoning>b\n</reasoning></a>",
            Ok("<a><reasoning>b\n</reasoning></a>"),
        ),
        (
            "Let me look. <tool_call>{\"name\":\"f\"}</tool_call>",
            Err(Cause::Empty),
        ),
        (
            "我来查一下。<function=f></function> 请稍等",
            Err(Cause::Empty),
        ),
        (
            "Let me look: {\"name\": \"f\", \"arguments\": {\"a\": [1]}}",
            Err(Cause::Empty),
        ),
        (
            "Let me look.\n```json\n{\"name\":\"f\",\"arguments\":{}}\n```",
            Err(Cause::Empty),
        ),
        ("Let me look.\nf(x=1)", Err(Cause::Empty)),
        (
            "Calls go in <tool_call> and </tool_call>",
            Ok("Calls go in <tool_call> and </tool_call>"),
        ),
        (
            "Write `<tool_call>{\"name\":\"f\"}`",
            Ok("Write `<tool_call>{\"name\":\"f\"}`"),
        ),
        (
            "Here: {\"name\":\"g\",\"arguments\":{}}",
            Ok("Here: {\"name\":\"g\",\"arguments\":{}}"),
        ),
        ("{\"name\":\"report\"}", Ok("{\"name\":\"report\"}")),
    ] {
        check(Openai, &by_character(text), expected);
        check(
            Openai,
            &chunks([json!({"content": text})], "stop"),
            expected,
        );
    }
}

#[test]
fn openai_replies() {
    let parts = json!({"content": [{"type": "thinking", "thinking": [{"text": "HIDDEN"}]}, {"type": "text", "text": "a"}]});
    let torn = json!({"tool_calls": [{"index": 0, "function": {"name": "f", "arguments": "{"}}]});
    let a = || json!({"content": "a", "reasoning_content": "HIDDEN", "reasoning": "HIDDEN", "tool_calls": null});
    for (body, expected) in [
        (chunks([a(), parts], "stop"), Ok("aa")),
        (chunks([a()], "") + "data: [DONE]\n\n", Ok("a")),
        (chunks([a()], "stop") + "data: {\"usa", Ok("a")),
        (chunks([a()], "length"), Ok("a…")),
        (chunks([], "length"), Err(Cause::Empty)),
        (chunks([a(), torn], "length"), Err(Cause::CutOff)),
        (chunks([a()], ""), Err(Cause::CutOff)),
        (chunks([a()], "content_filter"), Err(Cause::Filtered)),
        (
            chunks([json!({"refusal": "no"})], "stop"),
            Err(Cause::Filtered),
        ),
        (
            chunks([a()], "") + &events(&[json!({"error": {"code": 429}})]),
            Err(Cause::RateLimit),
        ),
        (json!({"choices": [{"message": a()}]}).to_string(), Ok("a")),
        ("<html>".into(), Err(Cause::Rejected)),
    ] {
        check(Openai, &body, expected);
    }
}

#[test]
fn openai_calls_are_told_apart() {
    let piece = |index: Option<u8>, id: &str, name: &str, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let (first, second) = (Some(0), Some(1));
    let signature = json!({"tool_calls": [{"extra_content": {"google": {}}}]});
    for (pieces, expected) in [
        (
            vec![
                piece(first, "a", "f", "{"),
                piece(second, "a", "g", ""),
                piece(first, "", "", "}"),
            ],
            "[a f{}][a g{}]",
        ),
        (
            vec![
                piece(None, "", "f", "{}"),
                signature,
                piece(None, "", "f", "{"),
                piece(None, "", "", "1"),
            ],
            "[ f{}][ f{1]",
        ),
        (
            vec![piece(first, "a", "f", "{}"), piece(first, "b", "f", "{}")],
            "[a f{}][b f{}]",
        ),
        (
            vec![piece(first, "a", "f", "{"), piece(first, "a", "f", "}")],
            "[a f{}]",
        ),
        (
            vec![json!({"tool_calls": [{"function": {"name": "f", "arguments": {"x": 1}}}]})],
            "[ f{\"x\":1}]",
        ),
    ] {
        check(Openai, &chunks(pieces, "stop"), Ok(expected));
    }
}

fn message(stop: &str) -> String {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    events(&[
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, json!({"thinking": "HIDDEN"})),
        json!({"type": "ping"}),
        start(1, json!({"type": "text", "text": ""})),
        delta(1, json!({"text": "好"})),
        start(
            2,
            json!({"type": "tool_use", "id": "a", "name": "f", "input": {}}),
        ),
        delta(2, json!({"partial_json": "{\"x\":1}"})),
        start(
            3,
            json!({"type": "tool_use", "id": "b", "name": "f", "input": {}}),
        ),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}}),
    ])
}

#[test]
fn anthropic_replies() {
    let whole = json!({"type": "message", "content": [{"type": "text", "text": "a"}], "stop_reason": "max_tokens"});
    for (body, expected) in [
        (message("tool_use"), Ok("好[a f{\"x\":1}][b f{}]")),
        (message(""), Err(Cause::CutOff)),
        (message("max_tokens"), Err(Cause::CutOff)),
        (message("refusal"), Err(Cause::Filtered)),
        (
            message("model_context_window_exceeded"),
            Err(Cause::ContextOverflow),
        ),
        (
            message("") + "event: error\ndata: {\"error\":{\"type\":\"overloaded_error\"}}",
            Err(Cause::Unavailable),
        ),
        (whole.to_string(), Ok("a…")),
    ] {
        check(Anthropic, &body, expected);
    }
}

fn response(steps: &[(&str, Value)]) -> String {
    let typed = steps.iter().map(|(kind, fields)| {
        let mut event = fields.clone();
        event["type"] = format!("response.{kind}").into();
        event
    });
    events(&typed.collect::<Vec<_>>())
}

#[test]
fn responses_replies() {
    let message = |id, text| json!({"type": "message", "id": id, "content": [{"type": "output_text", "text": text}]});
    let call =
        json!({"type": "function_call", "call_id": "a", "name": "f", "arguments": "{\"x\":1}"});
    let begun = response(&[
        ("reasoning_summary_text.delta", json!({"delta": "HIDDEN"})),
        ("output_item.added", json!({"item": message("m", "")})),
        ("output_text.delta", json!({"delta": "好"})),
        ("audio.delta", json!({"delta": {}})),
        ("output_item.done", json!({"item": message("m", "好")})),
    ]);
    let torn_call = response(&[
        (
            "output_item.added",
            json!({"output_index": 1, "item": call}),
        ),
        (
            "function_call_arguments.delta",
            json!({"output_index": 1, "delta": "{"}),
        ),
    ]);
    let item =
        |item: &Value| response(&[("output_item.done", json!({"output_index": 1, "item": item}))]);
    let completed = response(&[("completed", json!({"response": {"error": null}}))]);
    let incomplete = |reason| {
        response(&[(
            "incomplete",
            json!({"response": {"incomplete_details": {"reason": reason}}}),
        )])
    };
    let failed = |code| response(&[("failed", json!({"response": {"error": {"code": code}}}))]);
    let whole = json!({"status": "completed", "error": null, "output": [message("m", "a"), call]});
    for (parts, expected) in [
        (vec![&begun, &completed], Ok("好")),
        (
            vec![&begun, &item(&message("n", "b")), &completed],
            Ok("好\n\nb"),
        ),
        (
            vec![&begun, &torn_call, &item(&call), &completed],
            Ok("好[a f{\"x\":1}]"),
        ),
        (vec![&item(&call), &completed], Ok("[a f{\"x\":1}]")),
        (vec![&begun, &item(&call)], Err(Cause::CutOff)),
        (vec![&begun, &"data: [DONE]\n\n".into()], Err(Cause::CutOff)),
        (vec![&begun, &incomplete("max_output_tokens")], Ok("好…")),
        (vec![&incomplete("max_output_tokens")], Err(Cause::Empty)),
        (
            vec![&begun, &torn_call, &incomplete("max_output_tokens")],
            Err(Cause::CutOff),
        ),
        (
            vec![&begun, &incomplete("content_filter")],
            Err(Cause::Filtered),
        ),
        (vec![&begun, &incomplete("other")], Err(Cause::CutOff)),
        (
            vec![
                &response(&[("refusal.delta", json!({"delta": "no"}))]),
                &completed,
            ],
            Err(Cause::Filtered),
        ),
        (
            vec![&begun, &failed("server_error")],
            Err(Cause::Unavailable),
        ),
        (vec![&failed("rate_limit_exceeded")], Err(Cause::RateLimit)),
        (vec![&failed("invalid_prompt")], Err(Cause::Rejected)),
        (
            vec![&events(&[
                json!({"type": "error", "code": "context_length_exceeded"}),
            ])],
            Err(Cause::ContextOverflow),
        ),
        (vec![&whole.to_string()], Ok("a[a f{\"x\":1}]")),
        (
            vec![&json!({"error": {"code": 429}}).to_string()],
            Err(Cause::RateLimit),
        ),
    ] {
        let body: String = parts.into_iter().map(String::as_str).collect();
        check(Protocol::Responses, &body, expected);
    }
}

#[test]
fn sizes_are_limited() {
    let text = |bytes| chunks([json!({"content": "x".repeat(bytes)})], "stop");
    let cause = |body: String| decode(Openai, body.as_bytes(), usize::MAX).0.err();
    assert_eq!(cause(text(1 << 20)), None);
    assert_eq!(cause(text((1 << 20) + 1)), Some(Cause::TooLarge));
    assert_eq!(cause(":".repeat((16 << 20) + 1)), Some(Cause::TooLarge));

    let call =
        json!({"index": 0, "function": {"name": "f", "arguments": "x".repeat((4 << 20) + 1)}});
    let body = chunks([json!({"tool_calls": [call]})], "tool_calls");
    let fault = decoder_for(Openai)
        .feed(body.as_bytes(), &mut |_| {})
        .unwrap_err();
    assert!(
        fault
            .message
            .contains("arguments are over the limit of 4 MiB"),
        "{fault:?}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_streams_never_panic(damage in prop::collection::vec(any::<(usize, u8)>(), 0..4), size in 1..99usize) {
        for (protocol, body) in [(Openai, by_character("<think>想</think>好")), (Anthropic, message("tool_use"))] {
            let mut body = body.into_bytes();
            let length = body.len();
            damage.iter().for_each(|&(at, byte)| body[at % length] = byte);
            prop_assert_eq!(decode(protocol, &body, size).0, decode(protocol, &body, length).0);
        }
    }

    #[test]
    fn text_does_not_depend_on_its_pieces(
        parts in prop::collection::vec(select(&["<think>", "</think>", "<", "<thought>", "</thought>", "</th", "`", "\n", " ", "字"][..]), 0..12),
    ) {
        let [whole, split] = [chunks([json!({"content": parts.concat()})], "stop"), by_character(&parts.concat())];
        prop_assert_eq!(decode(Openai, whole.as_bytes(), 7).0, decode(Openai, split.as_bytes(), 7).0);
    }
}
