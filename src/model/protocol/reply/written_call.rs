//! Recognises a tool call that a server failed to parse and passed on as text.

use serde_json::Value;

use crate::run::ToolSpec;

/// How the chat templates of open models start a call.
const MARKERS: &[&str] = &[
    "<tool_call>",
    "<tool_calls>",
    "<tool_use>",
    "<function=",
    "<function_call",
    "<invoke ",
    "<minimax:tool_call>",
    "<|tool_call",
    "<|python_tag|>",
    "<｜tool▁call",
    "<｜DSML｜",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
];
const FENCE: &str = "```";
/// Bounds the work on a long text. Only so many places after a sentence are tried as a call's start.
const MOST_STARTS: usize = 64;

/// Whether the text is a call, alone or after some words.
pub fn is_written_call(text: &str, tools: &[ToolSpec]) -> bool {
    let text = text.trim();
    is_only_a_call(text, tools) || has_marked_call(text, tools) || ends_with_call(text, tools)
}

fn is_only_a_call(text: &str, tools: &[ToolSpec]) -> bool {
    // With no tools on offer, JSON or code of this shape may be just what was asked for.
    if tools.is_empty() {
        return is_marked(text);
    }
    let code = unfenced(text);
    let is_any_call = |json: &Value| json.get("name").is_some() && json.get("arguments").is_some();
    is_marked(code)
        || calls_offered_tool(code, tools)
        || serde_json::from_str(code).is_ok_and(|json| is_any_call(innermost(&json)))
}

/// Whether a marker outside Markdown code begins a call, rather than being spoken of.
fn has_marked_call(text: &str, tools: &[ToolSpec]) -> bool {
    let starts = MARKERS.iter().flat_map(|marker| text.match_indices(marker));
    starts.take(MOST_STARTS).any(|(start, marker)| {
        let (before, call) = text.split_at(start);
        let is_in_code = before.matches('`').count() % 2 == 1;
        let content = &call[marker.len()..];
        let is_mention = marker.ends_with(['>', ']'])
            && !content.trim_start().starts_with(['{', '[', '<'])
            && !tools
                .iter()
                .any(|tool| content.trim_start().starts_with(&tool.name));
        let names_tool = tools.iter().any(|tool| content.contains(&tool.name));
        !is_in_code && !is_mention && (names_tool || is_marked(call))
    })
}

/// After words, an answer may well end with JSON or code, so only a call of an offered tool counts.
fn ends_with_call(text: &str, tools: &[ToolSpec]) -> bool {
    if let Some(before_fence) = text.strip_suffix(FENCE) {
        let Some(start) = before_fence.rfind(FENCE) else {
            return false;
        };
        let code = unfenced(&text[start..]);
        let names_tool = tools.iter().any(|tool| code.contains(&tool.name));
        return is_marked(code) && names_tool || calls_offered_tool(code, tools);
    }
    let rests = text
        .match_indices(['\n', '.', ':', '!', '。', '：', '！'])
        .map(|(place, mark)| text[place + mark.len()..].trim_start());
    let may_be_call = |rest: &&str| {
        rest.starts_with(['{', '[']) || tools.iter().any(|tool| rest.starts_with(&tool.name))
    };
    rests
        .filter(may_be_call)
        .take(MOST_STARTS)
        .any(|rest| calls_offered_tool(rest, tools))
}

fn unfenced(text: &str) -> &str {
    let inside = text
        .strip_prefix(FENCE)
        .and_then(|rest| rest.strip_suffix(FENCE));
    match inside.and_then(|inside| inside.split_once('\n')) {
        Some((_language, code)) => code.trim(),
        None => text,
    }
}

fn is_marked(text: &str) -> bool {
    MARKERS.iter().any(|marker| text.starts_with(marker)) && text.ends_with(['>', '}', ']', ')'])
}

/// Whether the code is `tool(…)`, or JSON that names a tool and its arguments.
fn calls_offered_tool(code: &str, tools: &[ToolSpec]) -> bool {
    let applies = |tool: &ToolSpec| {
        code.strip_prefix(&tool.name)
            .is_some_and(|rest| rest.starts_with('(') && rest.ends_with(')'))
    };
    if tools.iter().any(applies) {
        return true;
    }
    let Ok(json) = serde_json::from_str::<Value>(code) else {
        return false;
    };
    let call = innermost(&json);
    let names_tool = tools
        .iter()
        .any(|tool| call["name"] == *tool.name || call["tool"] == *tool.name);
    let has_arguments = ["arguments", "parameters", "input", "args"]
        .iter()
        .any(|key| call.get(key).is_some());
    names_tool && has_arguments
}

/// Looks through a list of calls, and the wrappers that Chat Completions puts around one.
fn innermost(json: &Value) -> &Value {
    let wrapped = [&json[0], &json["tool_calls"], &json["function"]];
    match wrapped.into_iter().find(|inner| !inner.is_null()) {
        Some(inner) => innermost(inner),
        None => json,
    }
}
