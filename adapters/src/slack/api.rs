//! Slack's Web API, and what its failures mean.

use chrono::{DateTime, Utc};
use reqwest::{Client, RequestBuilder, Url};
use serde_json::Value;

use crate::{
    Attachment, File, Finding, Place, SendError, Settings,
    http::{self, Answer},
    json::Lenient,
    network,
    outgoing::clip,
};

const MOST_HISTORY_PAGES: usize = 5;

pub struct Api {
    pub settings: Settings,
    client: Client,
}

impl Api {
    pub fn new(settings: Settings) -> Result<Self, Finding> {
        Ok(Self {
            client: settings.network.client_for(&settings.api_base)?,
            settings,
        })
    }

    /// For the methods that take JSON.
    pub async fn write(&self, method: &str, body: &Value) -> Result<Value, SendError> {
        call(self.request(method, "token").json(body)).await
    }

    /// For the methods that take only a form.
    pub async fn read(&self, method: &str, form: &[(&str, &str)]) -> Result<Value, SendError> {
        call(self.request(method, "token").form(form)).await
    }

    /// The address for one connection. It holds a ticket.
    pub async fn socket_address(&self) -> Result<String, SendError> {
        let request = self.request("apps.connections.open", "app_token");
        Ok(call(request.form(&[("", ""); 0])).await?["url"].id())
    }

    /// The messages of a channel or a thread since then, the oldest first. A thread's root is always among them.
    pub async fn history(
        &self,
        place: &Place,
        since: DateTime<Utc>,
    ) -> Result<Vec<Value>, SendError> {
        let method = match place.topic {
            Some(_) => "conversations.replies",
            None => "conversations.history",
        };
        let oldest = format!(
            "{}.{:06}",
            since.timestamp(),
            since.timestamp_subsec_micros()
        );
        let mut messages = Vec::new();
        let mut cursor = String::new();
        for _ in 0..MOST_HISTORY_PAGES {
            let mut form = vec![
                ("channel", &*place.chat),
                ("oldest", &oldest),
                ("limit", "200"),
                ("include_all_metadata", "true"),
            ];
            form.extend(place.topic.as_deref().map(|root| ("ts", root)));
            form.extend((!cursor.is_empty()).then_some(("cursor", &*cursor)));
            let page = self.read(method, &form).await?;
            messages.extend_from_slice(page["messages"].items());
            cursor = page["response_metadata"]["next_cursor"].id();
            if cursor.is_empty() {
                break;
            }
        }
        messages.sort_by(|one, other| one["ts"].text().cmp(other["ts"].text()));
        Ok(messages)
    }

    /// Gives the id of the file, which no chat shows yet.
    pub async fn upload(&self, file: &File) -> Result<String, SendError> {
        let bytes = file.upload_bytes();
        let length = bytes.len().to_string();
        let form = [("filename", &*file.name), ("length", &length)];
        let target = self.read("files.getUploadURLExternal", &form).await?;
        let url = target["upload_url"].text();
        let answer = http::exchange(self.settings.client_for(url)?.post(url).body(bytes)).await?;
        if !answer.status.is_success() {
            return Err(answer.by_status("the upload failed".into()));
        }
        Ok(target["file_id"].id())
    }

    /// Without the scope `files:read`, Slack redirects to its sign-in page, which counts as a refusal.
    pub async fn download(&self, file: &Attachment, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        let url = file
            .source
            .as_deref()
            .filter(|url| self.may_have_token(url));
        let request = self.settings.get(url.ok_or_else(network::no_source)?)?;
        let bytes = network::fetch(request.bearer_auth(self.settings.token()), max_bytes).await?;
        let is_page =
            bytes.starts_with(b"<!DOCTYPE html>") && file.size != Some(bytes.len() as u64);
        if is_page {
            return Err(SendError::Refused(
                "the app lacks the scope files:read".into(),
            ));
        }
        Ok(bytes)
    }

    /// A shared file may lie on any host, and only Slack's own get the token.
    fn may_have_token(&self, url: &str) -> bool {
        let (Ok(url), Ok(base)) = (Url::parse(url), self.settings.base_url()) else {
            return false;
        };
        let under_base = format!(".{}", base.host_str().unwrap_or_default());
        let is_subdomain = url.domain().is_some_and(|host| host.ends_with(&under_base));
        url.origin() == base.origin() || is_subdomain && url.scheme() == "https"
    }

    fn request(&self, method: &str, token_key: &str) -> RequestBuilder {
        let url = format!("{}/api/{method}", self.settings.api_base);
        let token = self.settings.credential(token_key);
        self.client.post(url).bearer_auth(token)
    }
}

async fn call(request: RequestBuilder) -> Result<Value, SendError> {
    let answer = http::exchange(request).await?;
    if answer.body["ok"] == true {
        Ok(answer.body)
    } else {
        Err(error_of(&answer))
    }
}

fn error_of(answer: &Answer) -> SendError {
    let code = clip(answer.body["error"].text(), 100);
    match code {
        "ratelimited" | "rate_limited" => answer.wait(false),
        "message_not_found" | "cant_update_message" | "edit_window_closed" => {
            SendError::MessageGone
        }
        "cannot_reply_to_message"
        | "thread_not_found"
        | "restricted_action_thread_locked"
        | "restricted_action_non_threadable_channel" => SendError::TopicGone,
        "channel_not_found" | "not_in_channel" | "is_archived" => SendError::ChatGone(code.into()),
        "invalid_blocks" | "invalid_blocks_format" | "block_mismatch" => SendError::BadFormatting,
        "invalid_auth"
        | "not_authed"
        | "token_revoked"
        | "token_expired"
        | "account_inactive"
        | "not_allowed_token_type" => SendError::Unauthorized(code.into()),
        "internal_error" | "fatal_error" | "request_timeout" => SendError::TryAgain(code.into()),
        "service_unavailable" => SendError::NotSent(code.into()),
        _ => answer.by_status(code.into()),
    }
}
