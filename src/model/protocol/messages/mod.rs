//! Anthropic's Messages.

mod body;
mod conversation;
mod events;

use reqwest::{RequestBuilder, Url};

use super::{
    contract::{WireProtocol, with_endpoint},
    kept::Kept,
    quirks::Quirks,
    reply::EventReader,
    request::{Fields, Request},
};
use crate::{model::fault::Fault, run::Cause};

pub struct Messages;

impl WireProtocol for Messages {
    fn address(&self, base: &Url) -> Url {
        with_endpoint(base, &["/v1/messages", "/v1"], "/v1/messages")
    }

    fn authenticate(&self, http: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let http = http.header("anthropic-version", "2023-06-01");
        match key {
            Some(key) => http.header("x-api-key", key),
            None => http,
        }
    }

    fn add_options(&self, request: &Request, options: &mut Fields) {
        body::add_options(request, options);
    }

    fn add_prompt(&self, request: &Request, body: &mut Fields, kept: &mut Kept) {
        body::add_prompt(request, body, kept);
    }

    fn event_reader(&self) -> EventReader {
        events::read
    }

    fn adapt(&self, request: &Request, fault: &Fault, quirks: &mut Quirks) -> Option<String> {
        if !matches!(fault.cause, Cause::Rejected | Cause::ContextOverflow) {
            return None;
        }
        let refuses_thinking =
            fault.says("thinking") && (fault.says("signature") || fault.says("block"));
        if refuses_thinking && request.has_sealed_reasoning() {
            quirks.this_call.without_reasoning = true;
            return Some("without earlier thinking".into());
        }
        if fault.says("cache_control") && !quirks.refuses_cache_marks {
            quirks.refuses_cache_marks = true;
            return Some("without asking for caching".into());
        }
        let limit = lower_limit(request, fault, quirks)?;
        Some(format!("with `max_tokens` lowered to {limit}"))
    }
}

/// `max_tokens` is required, so one that is refused is lowered. Gives the new limit.
fn lower_limit(request: &Request, fault: &Fault, quirks: &mut Quirks) -> Option<u64> {
    if !fault.says("max_tokens") {
        return None;
    }
    let sent = body::max_tokens(request);
    let lower = stated_limit(&fault.clues).unwrap_or(body::SHORT_REPLY_TOKENS);
    if lower >= sent {
        return None;
    }
    if fault.cause == Cause::Rejected {
        quirks.most_tokens = Some(lower);
        Some(lower)
    } else if quirks.this_call.short_reply {
        None
    } else {
        quirks.this_call.short_reply = true;
        Some(body::SHORT_REPLY_TOKENS)
    }
}

/// Reads `max_tokens: 8192 > 4096, which is the maximum…`.
fn stated_limit(clues: &str) -> Option<u64> {
    let (_, after_name) = clues.split_once("max_tokens: ")?;
    let (_, after_sign) = after_name.split_once(" > ")?;
    let digits = after_sign.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}
