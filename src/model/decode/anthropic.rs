//! A Messages event, or a whole message.

use serde::Deserialize;
use serde_json::Value;

use super::{Str, draft::Draft, parse, text};
use crate::model::{fault::Fault, kept::Block};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    index: Option<i64>,
    delta: Option<Piece<'a>>,
    content_block: Option<Value>,
    message: Option<Value>,
    usage: Option<Tokens>,
    error: Option<Value>,
    // These two belong to a whole message.
    content: Option<Vec<Value>>,
    stop_reason: Option<Str<'a>>,
}

#[derive(Default, Deserialize)]
struct Piece<'a> {
    #[serde(borrow)]
    text: Option<Str<'a>>,
    partial_json: Option<Str<'a>>,
    thinking: Option<Str<'a>>,
    signature: Option<Str<'a>>,
    stop_reason: Option<Str<'a>>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl Tokens {
    fn input(&self) -> Option<u64> {
        let parts = [
            self.input_tokens,
            self.cache_creation_input_tokens,
            self.cache_read_input_tokens,
        ];
        parts.into_iter().flatten().reduce(u64::saturating_add)
    }
}

pub fn event(json: &str, draft: &mut Draft) -> Result<(), Fault> {
    let event: Event = parse(json)?;
    if event.error.is_some() || text(&event.kind) == "error" {
        return Err(Fault::reported(None, json));
    }
    if let Some(tokens) = &event.usage {
        draft.input_tokens = draft.input_tokens.max(tokens.input());
        draft.output_tokens = tokens.output_tokens.or(draft.output_tokens);
    }
    let piece = event.delta.unwrap_or_default();
    match text(&event.kind) {
        "message_start" => {
            // Its `output_tokens` is only a first count.
            let tokens = event
                .message
                .and_then(|message| Tokens::deserialize(&message["usage"]).ok());
            draft.input_tokens = tokens.and_then(|tokens| tokens.input());
        }
        "content_block_start" => {
            start(event.index, event.content_block.unwrap_or_default(), draft)?
        }
        "content_block_delta" => add(event.index, &piece, draft)?,
        "message_delta" => draft.stopped(text(&piece.stop_reason)),
        "message_stop" => draft.end(),
        "message" | "" => {
            event
                .content
                .into_iter()
                .flatten()
                .try_for_each(|block| start(None, block, draft))?;
            draft.stopped(text(&event.stop_reason));
        }
        _ => {}
    }
    Ok(())
}

fn start(index: Option<i64>, block: Value, draft: &mut Draft) -> Result<(), Fault> {
    let field = |name| block[name].as_str().unwrap_or("");
    match field("type") {
        "text" => {
            draft.kept.blocks.push(Block::Text(0));
            add_text(field("text"), draft)?;
        }
        "tool_use" => {
            draft.kept.blocks.push(Block::Call);
            let place = draft.add_call(index)?;
            let call = &mut draft.calls[place].call;
            (call.id, call.name) = (field("id").into(), field("name").into());
            if block["input"]
                .as_object()
                .is_some_and(|input| !input.is_empty())
            {
                draft.add_arguments(place, &block["input"].to_string())?;
            }
        }
        "thinking" | "redacted_thinking" => {
            draft.progress += 1;
            draft.wrote(field("thinking"));
            draft.kept.blocks.push(Block::Thinking(block));
        }
        _ => {}
    }
    Ok(())
}

fn add(index: Option<i64>, piece: &Piece, draft: &mut Draft) -> Result<(), Fault> {
    if let Some(json) = &piece.partial_json
        && let Some(place) = draft.calls.iter().rposition(|call| call.index == index)
    {
        draft.add_arguments(place, &json.0)?;
    }
    draft.wrote(text(&piece.thinking));
    for (name, more) in [
        ("thinking", &piece.thinking),
        ("signature", &piece.signature),
    ] {
        if let (Some(more), Some(Block::Thinking(block))) = (more, draft.kept.blocks.last_mut()) {
            match &mut block[name] {
                Value::String(text) => text.push_str(&more.0),
                field => *field = more.0.as_ref().into(),
            }
        }
    }
    add_text(text(&piece.text), draft)
}

fn add_text(piece: &str, draft: &mut Draft) -> Result<(), Fault> {
    if let Some(Block::Text(bytes)) = draft.kept.blocks.last_mut() {
        *bytes += piece.len();
    }
    draft.add_text(piece)
}
