//! OpenAI's Responses, used without state: each request holds the whole conversation.

mod body;
mod events;

use reqwest::{RequestBuilder, Url};

use super::{
    contract::{OPENAI_ENDPOINTS, WireProtocol, with_bearer, with_endpoint},
    kept::Kept,
    quirks::Quirks,
    reply::EventReader,
    request::{Fields, Request},
};
use crate::{model::fault::Fault, run::Cause};

/// How a refusal of replayed reasoning is worded. Only the account that it was encrypted for can use it.
const REFUSED_REASONING: [&str; 5] = [
    "encrypted content",
    "encrypted_content",
    "'reasoning' item",
    "required following item",
    "items are not persisted",
];

pub struct Responses;

impl WireProtocol for Responses {
    fn address(&self, base: &Url) -> Url {
        with_endpoint(base, &OPENAI_ENDPOINTS, "/responses")
    }

    fn authenticate(&self, http: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        with_bearer(http, key)
    }

    fn add_options(&self, request: &Request, options: &mut Fields) {
        body::add_options(request, options);
    }

    fn add_prompt(&self, request: &Request, body: &mut Fields, _: &mut Kept) {
        body::add_prompt(request, body);
    }

    fn event_reader(&self) -> EventReader {
        events::read
    }

    fn adapt(&self, request: &Request, fault: &Fault, quirks: &mut Quirks) -> Option<String> {
        let refuses_reasoning = fault.cause == Cause::Rejected
            && REFUSED_REASONING.iter().any(|words| fault.says(words));
        if !refuses_reasoning || !request.has_sealed_reasoning() {
            return None;
        }
        quirks.this_call.without_reasoning = true;
        Some("without earlier reasoning".into())
    }
}
