//! The three protocols that providers speak, behind [`WireProtocol`]. Nothing here does I/O.

mod chat;
mod contract;
mod kept;
mod messages;
mod quirks;
mod reply;
mod request;
mod responses;
mod tools;
mod transcript;

use reqwest::{Client, RequestBuilder};

use self::{
    chat::ChatCompletions, contract::WireProtocol, kept::Kept, messages::Messages, request::Fields,
    responses::Responses,
};
pub use self::{quirks::Quirks, reply::Decoder, request::Request};
use super::{
    choice::CallTarget,
    fault::{Fault, WEB_PAGE},
};
use crate::{config::Protocol, run::Cause};

/// `extra_body` cannot set these, since they are the prompt or decide how it is answered.
const RESERVED_FIELDS: [&str; 6] = ["model", "stream", "messages", "input", "system", "tools"];

fn wire(protocol: Protocol) -> &'static dyn WireProtocol {
    match protocol {
        Protocol::Openai => &ChatCompletions,
        Protocol::Responses => &Responses,
        Protocol::Anthropic => &Messages,
    }
}

/// The request as it goes out, and the decoder for its response.
pub fn prepare(client: &Client, request: &Request) -> (RequestBuilder, Decoder) {
    let wire = wire(request.quirks.protocol);
    let (body, kept) = body(request);
    let http = client.post(wire.address(&request.target.url)).json(&body);
    let http = wire.authenticate(http, request.target.key);
    (http, Decoder::new(wire.event_reader(), kept))
}

/// A request for a transcript, without its form.
pub fn transcription(client: &Client, target: &CallTarget) -> RequestBuilder {
    const ENDPOINT: &str = "/audio/transcriptions";
    let endings = [ENDPOINT, "/chat/completions", "/responses"];
    let address = contract::with_endpoint(&target.url, &endings, ENDPOINT);
    contract::with_bearer(client.post(address), target.key)
}

/// The quirks under which a refused request may pass, and what they change, in words for the log.
/// `None` if nothing can be done about the fault.
pub fn adapt(request: &Request, fault: &Fault) -> Option<(Quirks, String)> {
    if fault.cause == Cause::CannotSee {
        return None;
    }
    let mut quirks = request.quirks.clone();
    let wire = wire(quirks.protocol);
    let change = change_protocol(request, fault, &mut quirks)
        .or_else(|| change_tool(request, fault, &mut quirks))
        .or_else(|| wire.adapt(request, fault, &mut quirks))
        .or_else(|| drop_option(request, fault, &mut quirks))?;
    Some((quirks, change))
}

/// The body, and what the reply must remember of it.
fn body(request: &Request) -> (Fields, Kept) {
    let mut body = options(request);
    body.insert("model".into(), request.target.model.into());
    body.insert("stream".into(), true.into());
    let mut kept = Kept {
        began_afresh: request.quirks.this_call.without_reasoning,
        ..Kept::default()
    };
    wire(request.quirks.protocol).add_prompt(request, &mut body, &mut kept);
    (body, kept)
}

/// The parameters beside the prompt: `extra_body`, the layers' values over it, less what was refused.
fn options(request: &Request) -> Fields {
    let mut options = request.target.settings.extra_body.clone();
    options.retain(|name, _| match name.as_str() {
        "tool_choice" | "parallel_tool_calls" => !request.tools.is_empty(),
        name => !RESERVED_FIELDS.contains(&name),
    });
    wire(request.quirks.protocol).add_options(request, &mut options);
    options.retain(|name, value| !request.quirks.refuses(name, value));
    options
}

/// Moves between OpenAI's two protocols, unless the provider's table names one.
fn change_protocol(request: &Request, fault: &Fault, quirks: &mut Quirks) -> Option<String> {
    if request.target.settings.protocol_is_configured || quirks.lacks_responses {
        return None;
    }
    match quirks.protocol {
        Protocol::Openai
            if fault.says("use /v1/responses") || fault.says("only supported in v1/responses") =>
        {
            quirks.protocol = Protocol::Responses;
            Some("over Responses".into())
        }
        Protocol::Responses if is_missing_route(fault) => {
            quirks.protocol = Protocol::Openai;
            quirks.lacks_responses = true;
            Some("over Chat Completions".into())
        }
        _ => None,
    }
}

/// Relays say in many ways that they have no such route, and some serve their home page.
fn is_missing_route(fault: &Fault) -> bool {
    const WORDINGS: [&str; 5] = [
        "not implemented",
        "invalid url",
        "unknown url",
        "unknown endpoint",
        "unsupported endpoint",
    ];
    let by_status = matches!(fault.status, Some(404 | 405 | 501));
    let by_words = fault.message == WEB_PAGE || WORDINGS.iter().any(|words| fault.says(words));
    fault.cause != Cause::NoSuchModel && (by_status || by_words)
}

/// Simplifies the schema that the refusal is about, or else leaves its tool out.
fn change_tool(request: &Request, fault: &Fault, quirks: &mut Quirks) -> Option<String> {
    if fault.cause != Cause::Rejected {
        return None;
    }
    let tool = request.tools.blamed_by(&fault.clues)?;
    Some(quirks.refused_tools.note(tool))
}

/// Drops the parameter that the refusal names first.
fn drop_option(request: &Request, fault: &Fault, quirks: &mut Quirks) -> Option<String> {
    if fault.cause != Cause::Rejected {
        return None;
    }
    let mut options = options(request);
    let mut words = fault
        .clues
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let (name, value) = words.find_map(|word| match word {
        "include_usage" => options.remove_entry("stream_options"),
        "max_tokens" => options
            .remove_entry(word)
            .or_else(|| options.remove_entry("max_completion_tokens"))
            .or_else(|| options.remove_entry("max_output_tokens")),
        _ => options.remove_entry(word),
    })?;
    let change = format!("without `{name}`");
    quirks.note_refused(name, value);
    Some(change)
}

#[cfg(test)]
pub fn decoder_for(protocol: Protocol) -> Decoder {
    Decoder::new(wire(protocol).event_reader(), Kept::default())
}

#[cfg(test)]
mod reply_tests;
#[cfg(test)]
mod request_tests;
