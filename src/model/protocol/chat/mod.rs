//! OpenAI's Chat Completions, which most other providers speak too.

mod body;
mod events;

use reqwest::{RequestBuilder, Url};

use super::{
    contract::{OPENAI_ENDPOINTS, WireProtocol, with_bearer, with_endpoint},
    kept::Kept,
    quirks::{Quirks, ReasoningContent},
    reply::EventReader,
    request::{Fields, Request},
};
use crate::{model::fault::Fault, run::Cause};

pub struct ChatCompletions;

impl WireProtocol for ChatCompletions {
    fn address(&self, base: &Url) -> Url {
        with_endpoint(base, &OPENAI_ENDPOINTS, "/chat/completions")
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
        if fault.says("tools with reasoning_effort") && !quirks.tools_exclude_reasoning {
            quirks.tools_exclude_reasoning = true;
            return Some("with `reasoning_effort` set to none".into());
        }
        if fault.cause != Cause::Rejected {
            return None;
        }
        if let Some(change) = adapt_reasoning_content(fault, quirks) {
            return Some(change.into());
        }
        let lacks_signature = fault.says("thought_signature") || fault.says("thought signature");
        if lacks_signature && !quirks.needs_signatures {
            quirks.needs_signatures = true;
            return Some("with stand-in thought signatures".into());
        }
        if fault.says("'user' after role 'tool'") && !quirks.no_user_after_tool {
            quirks.no_user_after_tool = true;
            return Some("with a reply after each tool result".into());
        }
        let misnames_limit = request.target.max_tokens.is_some()
            && fault.says("max_completion_tokens")
            && !fault.says("too large");
        if misnames_limit && !quirks.limit_renamed {
            quirks.limit_renamed = true;
            return Some(format!("with `{}`", quirks.limit_name()));
        }
        None
    }
}

fn adapt_reasoning_content(fault: &Fault, quirks: &mut Quirks) -> Option<&'static str> {
    if !fault.says("reasoning_content") && !fault.says("passed back") {
        return None;
    }
    let (wanted, change) = if fault.says("missing") || fault.says("passed back") {
        (
            ReasoningContent::Always,
            "with `reasoning_content` on every earlier reply",
        )
    } else {
        (ReasoningContent::Never, "without `reasoning_content`")
    };
    if wanted <= quirks.reasoning_content {
        return None;
    }
    quirks.reasoning_content = wanted;
    Some(change)
}
