//! A model's arguments, held against the top level of a tool's schema, so that nobody is asked to approve a call
//! that cannot work. Anything deeper is for the tool to judge.

use serde_json::{Map, Value};

use crate::run::ToolCall;

pub fn parse(call: &ToolCall, schema: &Value) -> Result<Map<String, Value>, String> {
    check(call, schema).map_err(|problem| {
        format!("{problem}. The arguments must be one JSON object of this schema: {schema}")
    })
}

fn check(call: &ToolCall, schema: &Value) -> Result<Map<String, Value>, String> {
    let arguments = call
        .argument_object()
        .map_err(|error| format!("the arguments are malformed ({error})"))?;
    let required = || {
        schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    };
    if let Some(missing) = required().find(|key| !arguments.contains_key(*key)) {
        return Err(format!("`{missing}` is missing"));
    }
    for (key, value) in &arguments {
        let left_out = value.is_null() && required().all(|required| required != key);
        if let Some(kind) = schema["properties"][key]["type"].as_str()
            && !left_out
            && !is_of_kind(value, kind)
        {
            return Err(format!("`{key}` must be of type {kind}"));
        }
    }
    Ok(arguments)
}

fn is_of_kind(value: &Value, kind: &str) -> bool {
    match kind {
        "string" => value.is_string(),
        "number" | "integer" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    }
}
