//! A Responses event, or a whole response.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::model::{
    fault::Fault,
    protocol::{
        kept::Item,
        reply::{DONE, Draft, Stop, Str, parse, text},
    },
};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    output_index: Option<i64>,
    /// A string in the events that matter here.
    delta: Option<&'a RawValue>,
    item: Option<Value>,
    response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Response {
    status: Option<String>,
    output: Option<Vec<Value>>,
    usage: Option<Value>,
    error: Option<Value>,
    incomplete_details: Option<Value>,
}

pub fn read(json: &str, draft: &mut Draft) -> Result<(), Fault> {
    if json == DONE {
        // A relay's own marker. It does not say that the response was completed.
        draft.ended = true;
        return Ok(());
    }
    let event: Event = parse(json)?;
    let kind = text(&event.kind);
    if kind == "error" || event.error.is_some() && !kind.is_empty() {
        return Err(Fault::reported(None, json));
    }
    let delta = || {
        event
            .delta
            .map(|delta| parse::<Str>(delta.get()))
            .transpose()
    };
    match kind.trim_start_matches("response.") {
        "output_item.added" => {
            begin_item(event.output_index, &event.item.unwrap_or_default(), draft)
        }
        "output_item.done" => {
            finish_item(event.output_index, event.item.unwrap_or_default(), draft)
        }
        "output_text.delta" => add_text(text(&delta()?), draft),
        "function_call_arguments.delta" => match call_at(event.output_index, draft) {
            Some(place) => draft.add_arguments(place, text(&delta()?)),
            None => Ok(()),
        },
        "reasoning_summary_text.delta" | "reasoning_text.delta" => {
            draft.wrote(text(&delta()?));
            Ok(())
        }
        "refusal.delta" => {
            draft.wrote(text(&delta()?));
            draft.stopped("refusal");
            Ok(())
        }
        status @ ("completed" | "incomplete" | "failed") => {
            let response = event.response.map(|it| parse(it.get())).transpose()?;
            finish(status, response.unwrap_or_default(), draft)
        }
        "" => {
            let mut response: Response = parse(json)?;
            if response.status.is_none() && response.output.is_none() && response.error.is_none() {
                return Ok(());
            }
            let status = response.status.take();
            finish(status.as_deref().unwrap_or("completed"), response, draft)
        }
        _ => Ok(()),
    }
}

fn field<'a>(item: &'a Value, name: &str) -> &'a str {
    item[name].as_str().unwrap_or("")
}

fn owned_field(item: &Value, name: &str) -> Option<String> {
    item[name]
        .as_str()
        .filter(|text| !text.is_empty())
        .map(String::from)
}

fn call_at(index: Option<i64>, draft: &Draft) -> Option<usize> {
    draft.calls.iter().rposition(|call| call.index == index)
}

fn begin_item(index: Option<i64>, item: &Value, draft: &mut Draft) -> Result<(), Fault> {
    match field(item, "type") {
        "reasoning" => draft.begin_thinking(),
        "message" => draft.keep_item(Item::Message {
            id: None,
            phase: None,
            bytes: 0,
        })?,
        "function_call" => {
            draft.keep_item(Item::Call {
                id: owned_field(item, "id"),
            })?;
            let place = draft.add_call(index)?;
            draft.calls[place].call.id = field(item, "call_id").into();
            draft.calls[place].call.name = field(item, "name").into();
        }
        _ => {}
    }
    Ok(())
}

/// The finished item has the last word. Some servers send nothing of it before.
fn finish_item(index: Option<i64>, item: Value, draft: &mut Draft) -> Result<(), Fault> {
    match field(&item, "type") {
        "reasoning" => {
            draft.end_thinking();
            // Without its content it would be looked for among stored items.
            if !field(&item, "encrypted_content").is_empty() {
                draft.keep_item(Item::Reasoning(without_status(item)))?;
            }
            Ok(())
        }
        "message" => finish_message(index, &item, draft),
        "function_call" => finish_call(index, &item, draft),
        _ => Ok(()),
    }
}

/// Only output has a status.
fn without_status(mut item: Value) -> Value {
    if let Some(fields) = item.as_object_mut() {
        fields.retain(|name, value| name != "status" && !value.is_null());
        fields.entry("summary").or_insert(Value::Array(Vec::new()));
    }
    item
}

fn finish_message(index: Option<i64>, item: &Value, draft: &mut Draft) -> Result<(), Fault> {
    if unfinished_message(draft).is_none() {
        begin_item(index, item, draft)?;
    }
    let was_streamed = matches!(
        unfinished_message(draft),
        Some(Item::Message { bytes: 1.., .. })
    );
    for part in item["content"].as_array().into_iter().flatten() {
        match field(part, "type") {
            "refusal" => draft.stopped("refusal"),
            _ if was_streamed => {}
            _ => add_text(field(part, "text"), draft)?,
        }
    }
    if let Some(Item::Message { id, phase, .. }) = unfinished_message(draft) {
        *id = owned_field(item, "id");
        *phase = owned_field(item, "phase");
    }
    Ok(())
}

/// A message gets its id when it is finished. Some servers begin a call before that.
fn unfinished_message(draft: &mut Draft) -> Option<&mut Item> {
    let mut latest_first = draft.kept.items.iter_mut().rev();
    let latest = latest_first.find(|item| matches!(item, Item::Message { .. }))?;
    matches!(latest, Item::Message { id: None, .. }).then_some(latest)
}

fn finish_call(index: Option<i64>, item: &Value, draft: &mut Draft) -> Result<(), Fault> {
    let id = field(item, "call_id");
    let begun =
        call_at(index, draft).filter(|&place| index.is_some() || draft.calls[place].call.id == id);
    if begun.is_none() {
        begin_item(index, item, draft)?;
    }
    let place = begun.unwrap_or(draft.calls.len() - 1);
    let call = &mut draft.calls[place].call;
    call.id = id.into();
    call.name = field(item, "name").into();
    let arguments = field(item, "arguments");
    if arguments.is_empty() || call.arguments == arguments {
        return Ok(());
    }
    call.arguments.clear();
    draft.add_arguments(place, arguments)
}

/// Text after an earlier message of the same reply begins a paragraph.
fn add_text(piece: &str, draft: &mut Draft) -> Result<(), Fault> {
    if piece.is_empty() {
        return Ok(());
    }
    if unfinished_message(draft).is_none() {
        draft.keep_item(Item::Message {
            id: None,
            phase: None,
            bytes: 0,
        })?;
    }
    let follows_text = !draft.text.visible().is_empty();
    let mut gap = "";
    if let Some(Item::Message { bytes, .. }) = unfinished_message(draft) {
        if *bytes == 0 && follows_text {
            gap = "\n\n";
        }
        *bytes += gap.len() + piece.len();
    }
    draft.add_text(gap)?;
    draft.add_text(piece)
}

fn finish(status: &str, response: Response, draft: &mut Draft) -> Result<(), Fault> {
    if let Some(usage) = &response.usage {
        let details = &usage["input_tokens_details"];
        draft.tokens.input = usage["input_tokens"].as_u64();
        draft.tokens.cached = details["cached_tokens"].as_u64().unwrap_or(0);
        draft.tokens.cache_write = details["cache_write_tokens"].as_u64().unwrap_or(0);
        draft.tokens.output = usage["output_tokens"].as_u64();
    }
    if let Some(error) = response.error {
        return Err(Fault::reported(None, &error.to_string()));
    }
    let was_streamed = draft
        .kept
        .items
        .iter()
        .any(|item| !matches!(item, Item::Reasoning(_)));
    if !was_streamed && let Some(output) = response.output {
        draft.kept.items.clear();
        for (item, index) in output.into_iter().zip(0..) {
            begin_item(Some(index), &item, draft)?;
            finish_item(Some(index), item, draft)?;
        }
    }
    let details = response.incomplete_details.unwrap_or_default();
    draft.stop_with(match (status, field(&details, "reason")) {
        ("completed", _) => Stop::Done,
        ("incomplete", "max_output_tokens") => Stop::Length,
        ("incomplete", "content_filter") => Stop::Refused,
        _ => Stop::Broken,
    });
    draft.end();
    Ok(())
}
