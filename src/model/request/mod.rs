//! A prompt, as a protocol spells it.

mod anthropic;
mod openai;
mod quirks;
mod transcript;

use reqwest::{Client, RequestBuilder};
use serde_json::{Map, Value};

pub use self::quirks::Quirks;
use super::choice::Target;
use crate::{config::Protocol, run::Prompt};

type Fields = Map<String, Value>;

pub fn build(client: &Client, target: &Target, quirks: &Quirks, prompt: &Prompt) -> RequestBuilder {
    let mut request = client
        .post(target.url.clone())
        .json(&body(target, quirks, prompt));
    if target.settings.protocol == Protocol::Anthropic {
        request = request.header("anthropic-version", "2023-06-01");
    }
    match (target.key, target.settings.protocol) {
        (None, _) => request,
        (Some(key), Protocol::Openai | Protocol::Responses) => request.bearer_auth(key),
        (Some(key), Protocol::Anthropic) => request.header("x-api-key", key),
    }
}

fn body(target: &Target, quirks: &Quirks, prompt: &Prompt) -> Fields {
    let mut body = options(target, quirks, prompt);
    body.insert("model".into(), target.model.into());
    body.insert("stream".into(), true.into());
    let turns = transcript::turns(prompt, target);
    match target.settings.protocol {
        Protocol::Openai | Protocol::Responses => {
            openai::add_prompt(&mut body, prompt, turns, quirks)
        }
        Protocol::Anthropic => anthropic::add_prompt(&mut body, prompt, turns, quirks),
    }
    body
}

/// The parameters beside the prompt: `extra_body`, the layers' values over it, less what was refused.
fn options(target: &Target, quirks: &Quirks, prompt: &Prompt) -> Fields {
    let mut options = target.settings.extra_body.clone();
    options.retain(|name, _| match name.as_str() {
        "model" | "stream" | "messages" | "system" | "tools" => false,
        "tool_choice" | "parallel_tool_calls" => !prompt.tools.is_empty(),
        _ => true,
    });
    match target.settings.protocol {
        Protocol::Openai | Protocol::Responses => {
            openai::add_options(&mut options, target, quirks, prompt)
        }
        Protocol::Anthropic => anthropic::add_options(&mut options, target),
    }
    options.retain(|name, value| !quirks.refuses(name, value));
    options
}

#[cfg(test)]
mod tests;
