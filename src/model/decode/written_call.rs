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

/// Whether the text is a call and nothing else.
pub fn is_written_call(text: &str, tools: &[ToolSpec]) -> bool {
    let text = text.trim();
    let fenced = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    let code = fenced.map_or(text, |(_language, code)| code.trim());
    let marked = |text: &str| {
        MARKERS.iter().any(|marker| text.starts_with(marker))
            && text.ends_with(['>', '}', ']', ')'])
    };
    // With no tools on offer, JSON or code of this shape may be just what was asked for.
    if tools.is_empty() {
        return marked(text);
    }
    let applied = |tool: &ToolSpec| {
        code.strip_prefix(&tool.name)
            .is_some_and(|rest| rest.starts_with('(') && rest.ends_with(')'))
    };
    marked(code)
        || tools.iter().any(applied)
        || serde_json::from_str(code).is_ok_and(|it| is_call(&it, tools))
}

fn is_call(json: &Value, tools: &[ToolSpec]) -> bool {
    if let Some(inner) = [&json[0], &json["tool_calls"], &json["function"]]
        .iter()
        .find(|it| !it.is_null())
    {
        return is_call(inner, tools);
    }
    let offered = tools
        .iter()
        .any(|tool| json["name"] == *tool.name || json["tool"] == *tool.name);
    let has = |key| json.get(key).is_some();
    has("name") && has("arguments")
        || offered
            && ["arguments", "parameters", "input", "args"]
                .into_iter()
                .any(has)
}
