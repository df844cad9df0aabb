//! A Messages event, or a whole message.

use serde::Deserialize;
use serde_json::Value;

use crate::model::{
    fault::Fault,
    protocol::{
        kept::Block,
        reply::{DONE, Draft, Str, parse, text},
    },
};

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
    /// Notes the input, which the protocol counts in three parts. A later count replaces an earlier one.
    fn count_input(&self, draft: &mut Draft) {
        let counted = &mut draft.tokens;
        let plain_so_far = counted.input.map(|all| {
            all.saturating_sub(counted.cached)
                .saturating_sub(counted.cache_write)
        });
        let parts = [
            self.input_tokens,
            self.cache_read_input_tokens,
            self.cache_creation_input_tokens,
        ];
        // Some servers fill in zeros where they do not repeat the count.
        if parts.iter().flatten().all(|&tokens| tokens == 0) {
            return;
        }
        counted.cached = self.cache_read_input_tokens.unwrap_or(counted.cached);
        counted.cache_write = self
            .cache_creation_input_tokens
            .unwrap_or(counted.cache_write);
        let plain = self.input_tokens.or(plain_so_far).unwrap_or(0);
        counted.input = Some(
            plain
                .saturating_add(counted.cached)
                .saturating_add(counted.cache_write),
        );
    }
}

pub fn read(json: &str, draft: &mut Draft) -> Result<(), Fault> {
    if json == DONE {
        draft.end();
        return Ok(());
    }
    let event: Event = parse(json)?;
    if event.error.is_some() || text(&event.kind) == "error" {
        return Err(Fault::reported(None, json));
    }
    if let Some(tokens) = &event.usage {
        tokens.count_input(draft);
        draft.tokens.output = tokens.output_tokens.or(draft.tokens.output);
    }
    let piece = event.delta.unwrap_or_default();
    match text(&event.kind) {
        "message_start" => {
            // Its `output_tokens` is only a first count.
            let tokens = event
                .message
                .and_then(|message| Tokens::deserialize(&message["usage"]).ok());
            if let Some(tokens) = tokens {
                tokens.count_input(draft);
            }
        }
        "content_block_start" => {
            start(event.index, event.content_block.unwrap_or_default(), draft)?
        }
        "content_block_delta" => add(event.index, &piece, draft)?,
        "content_block_stop" => draft.end_thinking(),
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
            call.id = field("id").into();
            call.name = field("name").into();
            if block["input"]
                .as_object()
                .is_some_and(|input| !input.is_empty())
            {
                draft.add_arguments(place, &block["input"].to_string())?;
            }
        }
        "thinking" | "redacted_thinking" => {
            draft.begin_thinking();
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
