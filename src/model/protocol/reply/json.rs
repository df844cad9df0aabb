//! Reads an event's JSON with few copies, and without quoting it in an error.

use std::borrow::Cow;

use serde::Deserialize;

use crate::{model::fault::Fault, run::Cause};

/// A JSON string that is copied only if it has escapes.
#[derive(Deserialize)]
pub struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// Empty for a field that is missing or null.
pub fn text<'a>(field: &'a Option<Str>) -> &'a str {
    field.as_ref().map_or("", |field| &field.0)
}

pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Fault> {
    // serde's own message could quote the model's reasoning.
    serde_json::from_str(json)
        .map_err(|_| Fault::new(Cause::CutOff, "the reply has broken or unexpected JSON"))
}
