//! The client-server API, and what its failures mean.

use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Url, header::CONTENT_TYPE};
use serde_json::{Value, json};

use crate::{
    File, Finding, SendError, Settings,
    http::{self, Answer},
    json::Lenient,
    outgoing::clip,
};

pub const TEXT_FILE: &str = "text/plain; charset=utf-8";
const POLL_TIME: Duration = Duration::from_secs(30);
const SYNC_TIME: Duration = Duration::from_secs(55);

pub struct Api {
    pub settings: Settings,
    base: Url,
    client: Client,
}

impl Api {
    pub fn new(settings: Settings) -> Result<Self, Finding> {
        Ok(Self {
            client: settings.network.client_for(&settings.api_base)?,
            base: settings.base_url()?,
            settings,
        })
    }

    /// `path` is under `/_matrix/client/v3`.
    pub async fn read(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Value, SendError> {
        let request = self.request(Method::GET, ["client", "v3"], path);
        body_of(http::exchange(request.query(query)).await?)
    }

    /// `path` is under `/_matrix/client/v3`.
    pub async fn write(
        &self,
        method: Method,
        path: &[&str],
        body: &Value,
    ) -> Result<Value, SendError> {
        let request = self.request(method, ["client", "v3"], path);
        body_of(http::exchange(request.json(body)).await?)
    }

    /// What has happened since that token. With `waits`, it waits up to 30 s for something to happen.
    pub async fn sync(&self, since: Option<&str>, waits: bool) -> Result<Value, SendError> {
        let nothing = json!({"types": []});
        let filter = json!({
            "presence": nothing, "account_data": nothing,
            "room": {
                "ephemeral": nothing, "account_data": nothing,
                "state": {"lazy_load_members": true},
                "timeline": {"limit": if since.is_some() { 50 } else { 1 }},
            },
        });
        let time = if waits { POLL_TIME } else { Duration::ZERO };
        let request = self
            .request(Method::GET, ["client", "v3"], &["sync"])
            .query(&[("filter", filter.to_string())])
            .query(&[("timeout", time.as_millis().to_string())])
            .query(&[("since", since)]);
        body_of(http::exchange_within(SYNC_TIME, request).await?)
    }

    /// Gives the file's `mxc` address.
    pub async fn upload(&self, file: &File) -> Result<String, SendError> {
        let request = self
            .request(Method::POST, ["media", "v3"], &["upload"])
            .query(&[("filename", &file.name)])
            .header(CONTENT_TYPE, TEXT_FILE)
            .body(file.upload_bytes());
        Ok(body_of(http::exchange(request).await?)?["content_uri"].id())
    }

    /// The request for the bytes at an `mxc` address. `None` for any other address.
    pub fn media(&self, address: &str) -> Option<RequestBuilder> {
        let (server, id) = address.strip_prefix("mxc://")?.split_once('/')?;
        let path = ["media", "download", server, id];
        Some(self.request(Method::GET, ["client", "v1"], &path))
    }

    fn request(&self, method: Method, api: [&str; 2], path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments
                .pop_if_empty()
                .push("_matrix")
                .extend(api)
                .extend(path);
        }
        let request = self.client.request(method, url);
        request.bearer_auth(self.settings.token())
    }
}

fn body_of(answer: Answer) -> Result<Value, SendError> {
    if answer.status.is_success() && answer.body.is_object() {
        return Ok(answer.body);
    }
    let code = answer.body["errcode"].text();
    let words = clip(answer.body["error"].text(), 200);
    let reason = format!("{code} {words}");
    Err(match code {
        "M_LIMIT_EXCEEDED" => match answer.body["retry_after_ms"].size() {
            Some(millis) => SendError::Wait {
                time: Duration::from_millis(millis),
                whole_bot: true,
            },
            None => answer.wait(true),
        },
        "M_UNKNOWN_TOKEN" | "M_MISSING_TOKEN" => SendError::Unauthorized(reason),
        "M_FORBIDDEN" => SendError::ChatGone(reason),
        "M_NOT_FOUND" => SendError::MessageGone,
        _ if words.contains("unknown event") => SendError::MessageGone,
        _ if words.contains("Cannot start threads") => SendError::TopicGone,
        _ => answer.by_status(reason),
    })
}
