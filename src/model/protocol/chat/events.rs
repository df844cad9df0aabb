//! A Chat Completions chunk, or a whole completion.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::model::{
    fault::Fault,
    protocol::reply::{DONE, Draft, PendingCall, Str, parse, text},
};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Tokens>,
    error: Option<&'a RawValue>,
    /// vLLM's errors say so here.
    object: Option<Str<'a>>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Piece<'a>>,
    message: Option<Piece<'a>>,
    finish_reason: Option<Str<'a>>,
    usage: Option<Tokens>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Tokens {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<Value>,
    /// DeepSeek's word for `cached_tokens`.
    prompt_cache_hit_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct Piece<'a> {
    /// A string, or Mistral's list of parts.
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<Str<'a>>,
    reasoning_content: Option<Str<'a>>,
    reasoning: Option<&'a RawValue>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<CallPiece<'a>>>,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    text: Option<Str<'a>>,
    thinking: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct CallPiece<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    id: Option<Str<'a>>,
    function: Option<Function<'a>>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
    /// A string, or from some local servers the object itself.
    arguments: Option<&'a RawValue>,
}

pub fn read(json: &str, draft: &mut Draft) -> Result<(), Fault> {
    if json == DONE {
        draft.end();
        return Ok(());
    }
    let chunk: Chunk = parse(json)?;
    count(chunk.usage, draft);
    if chunk.error.is_some() || text(&chunk.object) == "error" {
        return Err(Fault::reported(None, json));
    }
    let Some(choice) = chunk.choices.into_iter().flatten().next() else {
        return Ok(());
    };
    count(choice.usage, draft);
    if let Some(error) = choice.error {
        return Err(Fault::reported(None, error.get()));
    }
    match (choice.delta, choice.message) {
        (Some(delta), _) => add(delta, draft)?,
        (None, Some(mut message)) => {
            message
                .tool_calls
                .iter_mut()
                .flatten()
                .zip(0..)
                .for_each(|(call, n)| call.index = Some(n));
            add(message, draft)?;
        }
        (None, None) => {}
    }
    draft.stopped(text(&choice.finish_reason));
    Ok(())
}

fn count(tokens: Option<Tokens>, draft: &mut Draft) {
    let Some(tokens) = tokens else { return };
    // Gemini counts reasoning in the total only.
    let rest = tokens
        .total_tokens
        .zip(tokens.prompt_tokens)
        .map(|(all, input)| all.saturating_sub(input));
    let counted = &mut draft.tokens;
    counted.input = tokens.prompt_tokens.or(counted.input);
    counted.output = tokens.completion_tokens.max(rest).or(counted.output);
    let details = tokens.prompt_tokens_details.unwrap_or_default();
    let cached = details["cached_tokens"]
        .as_u64()
        .max(tokens.prompt_cache_hit_tokens);
    counted.cached = cached.unwrap_or(counted.cached);
    counted.cache_write = details["cache_write_tokens"]
        .as_u64()
        .unwrap_or(counted.cache_write);
}

fn add(piece: Piece, draft: &mut Draft) -> Result<(), Fault> {
    let reasoning = text(&piece.reasoning_content);
    draft.kept.reasoning_content.push_str(reasoning);
    draft.wrote(if reasoning.is_empty() {
        piece.reasoning.map_or("", inside)
    } else {
        reasoning
    });
    for detail in piece.reasoning_details.into_iter().flatten() {
        draft.progress += 1;
        add_detail(&mut draft.kept.reasoning_details, detail);
    }
    match piece.content.map(RawValue::get) {
        Some(parts) if parts.starts_with('[') => {
            for part in parse::<Vec<Part>>(parts)? {
                match text(&part.kind) {
                    "text" => draft.add_text(text(&part.text))?,
                    _ => draft.wrote(part.thinking.map_or(text(&part.text), inside)),
                }
            }
        }
        Some(string) => draft.add_text(&parse::<Str>(string)?.0)?,
        None => {}
    }
    if !text(&piece.refusal).is_empty() {
        draft.wrote(text(&piece.refusal));
        draft.stopped("refusal");
    }
    for call in piece.tool_calls.into_iter().flatten() {
        add_call(call, draft)?;
    }
    match piece.extra_content {
        None => Ok(()),
        extra_content => add_call(
            CallPiece {
                index: None,
                id: None,
                function: None,
                extra_content,
            },
            draft,
        ),
    }
}

/// Near enough to the text for a measure of it.
fn inside(json: &RawValue) -> &str {
    json.get().trim_matches('"')
}

/// OpenRouter streams each entry in pieces, and wants it back whole.
fn add_detail(details: &mut Vec<Value>, detail: Value) {
    let continues = |last: &Value| {
        matches!(
            detail["type"].as_str(),
            Some("reasoning.text" | "reasoning.summary")
        ) && last["type"] == detail["type"]
            && last["index"] == detail["index"]
            && last["signature"].as_str().is_none_or(str::is_empty)
    };
    let last = details.last_mut().filter(|last| continues(last));
    match (last, detail) {
        (Some(Value::Object(last)), Value::Object(detail)) => {
            for (key, value) in detail.into_iter().filter(|(_, value)| !value.is_null()) {
                let joined = key == "text" || key == "summary";
                match (last.entry(key).or_insert(Value::Null), value) {
                    (Value::String(text), Value::String(more)) if joined => text.push_str(&more),
                    (field, value) => *field = value,
                }
            }
        }
        (_, detail) => details.push(detail),
    }
}

fn add_call(piece: CallPiece, draft: &mut Draft) -> Result<(), Fault> {
    let function = piece.function.unwrap_or_default();
    let id = text(&piece.id);
    let name = text(&function.name);
    let arguments = match function.arguments.map_or("", RawValue::get) {
        string if string.starts_with('"') => parse::<Str>(string)?.0,
        object => object.into(),
    };
    let calls = &draft.calls;
    let latest = match piece.index {
        Some(_) => calls
            .iter()
            .rposition(|it| it.index == piece.index || it.index.is_none()),
        None => calls
            .iter()
            .rposition(|it| !id.is_empty() && it.call.id == id)
            .or(calls.len().checked_sub(1)),
    };
    let place = match latest
        .filter(|&place| !starts_another(&calls[place], piece.index, id, name, &arguments))
    {
        Some(place) => place,
        None => draft.add_call(piece.index)?,
    };
    let pending = &mut draft.calls[place];
    pending.index = pending.index.or(piece.index);
    if pending.call.id.is_empty() {
        pending.call.id = id.into();
    }
    if pending.call.name != name {
        pending.call.name.push_str(name);
    }
    if piece.extra_content.is_some() {
        pending.signature = piece.extra_content;
    }
    draft.add_arguments(place, &arguments)
}

/// Neither the index nor the id can be trusted to tell calls apart, and some servers repeat the name.
fn starts_another(
    earlier: &PendingCall,
    index: Option<i64>,
    id: &str,
    name: &str,
    arguments: &str,
) -> bool {
    let earlier = &earlier.call;
    if name.is_empty() || earlier.name.is_empty() {
        return false;
    }
    let closed = earlier.arguments.trim_end().ends_with('}');
    let other_id = !id.is_empty() && !earlier.id.is_empty() && id != earlier.id;
    other_id
        || closed && (arguments.starts_with('{') || name != earlier.name)
        || index.is_none()
            && (id.is_empty() || name != earlier.name || closed && arguments.is_empty())
}
