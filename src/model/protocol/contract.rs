//! What a protocol must say about itself. Retries, time-outs and limits are the same for all.

use reqwest::{RequestBuilder, Url};

use super::{
    kept::Kept,
    quirks::Quirks,
    reply::EventReader,
    request::{Fields, Request},
};
use crate::model::fault::Fault;

pub trait WireProtocol: Sync {
    /// Where requests go. People also paste a whole endpoint as the `base`.
    fn address(&self, base: &Url) -> Url;

    /// Adds the headers that the protocol requires, and the key if there is one.
    fn authenticate(&self, http: RequestBuilder, key: Option<&str>) -> RequestBuilder;

    /// Adds the parameters that a request can do without to those from `extra_body`.
    /// Any of them is dropped if the provider refuses it.
    fn add_options(&self, request: &Request, options: &mut Fields);

    /// Adds the prompt, the tools and whatever else is required to a body that holds the options.
    /// What it notes in `kept` is stored with the reply.
    fn add_prompt(&self, request: &Request, body: &mut Fields, kept: &mut Kept);

    /// What reads the events of a response.
    fn event_reader(&self) -> EventReader;

    /// Changes the quirk that a refusal of `request` objects to, and says how.
    /// It never undoes a change, so that adapting comes to an end.
    fn adapt(&self, request: &Request, fault: &Fault, quirks: &mut Quirks) -> Option<String>;
}

/// `base` with `endpoint` at the end of its path, in place of any of `endings` that stands there.
pub fn with_endpoint(base: &Url, endings: &[&str], endpoint: &str) -> Url {
    let path = base.path().trim_end_matches('/');
    let root = endings.iter().find_map(|ending| path.strip_suffix(ending));
    let mut address = base.clone();
    address.set_path(&format!("{}{endpoint}", root.unwrap_or(path)));
    address
}

/// OpenAI's two protocols share a base, so either endpoint may have been pasted for the other.
pub const OPENAI_ENDPOINTS: [&str; 2] = ["/chat/completions", "/responses"];

pub fn with_bearer(http: RequestBuilder, key: Option<&str>) -> RequestBuilder {
    match key {
        Some(key) => http.bearer_auth(key),
        None => http,
    }
}
