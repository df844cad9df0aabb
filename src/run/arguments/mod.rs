//! Reads the arguments that a model wrote for a tool. Every tool's arguments come through here.
//!
//! Models often write a value in the wrong form, such as `"5"` for an integer. Where the tool's
//! schema leaves one reading, that reading is taken. Anything else stays as it was written.

mod coerce;
#[cfg(test)]
mod tests;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The arguments of one tool call, by name.
pub type Arguments = Map<String, Value>;

/// The names under which models nest the whole of a call's arguments.
const WRAPPERS: [&str; 4] = ["arguments", "args", "parameters", "input"];

/// Reads `written` by the tool's JSON `schema`. The error is worded for the model.
///
/// It fails only if `written` holds no JSON object. A value that does not fit is passed on.
pub fn read_arguments(written: &str, schema: &Value) -> Result<Arguments, String> {
    let object = parse_object(written)
        .map_err(|problem| format!("the arguments are malformed ({problem})"))?;
    Ok(coerce::by_schema(unwrap(object, schema), schema, written))
}

/// Holds arguments against the top level of `schema`, so that nobody is asked to approve a call
/// that cannot work. Anything deeper is for the tool to judge. The error is worded for the model.
pub fn check_arguments(arguments: &Arguments, schema: &Value) -> Result<(), String> {
    let required = schema["required"].as_array().into_iter().flatten();
    for name in required.filter_map(Value::as_str) {
        if !arguments.contains_key(name) {
            return Err(format!("`{name}` is missing"));
        }
    }
    for (name, value) in arguments {
        let parameter = &schema["properties"][name];
        let is_admitted_null = value.is_null() && parameter["nullable"] == true;
        if let Some(type_name) = parameter["type"].as_str()
            && !coerce::is_of_type(value, type_name)
            && !is_admitted_null
        {
            return Err(format!("`{name}` must be of type {type_name}"));
        }
    }
    Ok(())
}

/// Turns arguments into the type that a built-in tool takes. The error is worded for the model.
pub fn typed_arguments<T: DeserializeOwned>(mut arguments: Arguments) -> Result<T, String> {
    // Models often spell out an argument that they mean to leave out. Only a file may be empty.
    arguments.retain(|name, value| !value.is_null() && (*value != "" || name == "content"));
    serde_path_to_error::deserialize(Value::Object(arguments))
        .map_err(|error| format!("the arguments are not valid: {error}"))
}

/// Takes the object out of a code fence, and out of the JSON strings that it was encoded in.
fn parse_object(written: &str) -> Result<Arguments, String> {
    let text = without_fence(written.trim());
    // For a tool without parameters, models write nothing, `null` or `{}`.
    if text.is_empty() {
        return Ok(Arguments::new());
    }
    match serde_json::from_str(text).map_err(|error| error.to_string())? {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(Arguments::new()),
        Value::String(inner) => parse_object(&inner),
        _ => Err("they are not an object".into()),
    }
}

fn without_fence(text: &str) -> &str {
    let Some(inside) = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"))
    else {
        return text;
    };
    let after_language = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    after_language.trim()
}

/// Takes `{"arguments": {…}}` for the inner object, if only that names the tool's parameters.
fn unwrap(object: Arguments, schema: &Value) -> Arguments {
    let is_parameter = |name: &String| schema["properties"].get(name).is_some();
    let Some((name, value)) = object.iter().next() else {
        return object;
    };
    if object.len() > 1 || !WRAPPERS.contains(&name.as_str()) || is_parameter(name) {
        return object;
    }
    let inner = match value {
        Value::Object(inner) => inner.clone(),
        Value::String(text) => parse_object(text).unwrap_or_default(),
        _ => return object,
    };
    if inner.keys().any(is_parameter) {
        inner
    } else {
        object
    }
}
