//! Calls to Discord's REST API, and what their failures mean.

use std::time::Duration;

use reqwest::{
    Client, Method, RequestBuilder, header,
    multipart::{Form, Part},
};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serenity::constants::USER_AGENT;

use super::route::Route;
use crate::{File, Finding, Place, SendError, Settings, network, outgoing::clip};

const READ_TIME: Duration = Duration::from_secs(10);
const WRITE_TIME: Duration = Duration::from_secs(20);
const UPLOAD_TIME: Duration = Duration::from_secs(60);

pub const UNKNOWN_MESSAGE: u64 = 10008;
pub const MISSING_PERMISSION: u64 = 50013;
pub const THREAD_ARCHIVED: u64 = 50083;
pub const THREAD_EXISTS: u64 = 160004;
const REPLY_WITHOUT_HISTORY: u64 = 160002;

pub struct Rest {
    client: Client,
    token: SecretString,
    base: String,
}

impl Rest {
    pub fn new(settings: &Settings) -> Result<Self, Finding> {
        let base = settings.api_base.trim_end_matches('/');
        Ok(Self {
            client: settings.network.client_for(base)?,
            token: settings.token().into(),
            base: base.trim_end_matches("/api/v10").into(),
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, route: Route<'_>) -> Result<T, Failure> {
        let answer = self
            .execute(self.request(Method::GET, route).timeout(READ_TIME))
            .await?;
        serde_json::from_value(answer).map_err(unreadable)
    }

    pub async fn delete(&self, route: Route<'_>) -> Result<(), Failure> {
        self.execute(self.request(Method::DELETE, route).timeout(READ_TIME))
            .await?;
        Ok(())
    }

    /// Sends `body`, with `file` as its attachment number 0.
    pub async fn write(
        &self,
        method: Method,
        route: Route<'_>,
        body: &Value,
        file: Option<&File>,
    ) -> Result<Value, Failure> {
        let request = self.request(method, route);
        let Some(file) = file else {
            return self.execute(request.json(body).timeout(WRITE_TIME)).await;
        };
        let attachment = Part::text(file.content.to_string())
            .file_name(file.name.clone())
            .mime_str("text/plain; charset=utf-8")
            .map_err(broken)?;
        let form = Form::new()
            .part("files[0]", attachment)
            .text("payload_json", body.to_string());
        self.execute(request.multipart(form).timeout(UPLOAD_TIME))
            .await
    }

    fn request(&self, method: Method, route: Route<'_>) -> RequestBuilder {
        let authorization = format!("Bot {}", self.token.expose_secret());
        self.client
            .request(method, format!("{}/api/v10/{}", self.base, route.path()))
            .header(header::AUTHORIZATION, authorization)
            // Discord blocks a client that does not name itself in this form.
            .header(header::USER_AGENT, USER_AGENT)
    }

    async fn execute(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let response = request.send().await.map_err(broken)?;
        let status = response.status();
        let header_wait = response
            .headers()
            .get("retry-after")
            .and_then(|wait| wait.to_str().ok()?.parse().ok());
        let global = response.headers().contains_key("x-ratelimit-global");
        let body = response.bytes().await.map_err(broken)?;
        if status.is_success() {
            let body = if body.is_empty() { b"null" } else { &body[..] };
            return serde_json::from_slice(body).map_err(unreadable);
        }
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = body["message"]
            .as_str()
            .unwrap_or_default()
            .replace(self.token.expose_secret(), "<token>");
        let wait = body["retry_after"]
            .as_f64()
            .or(header_wait)
            .and_then(|wait| Duration::try_from_secs_f64(wait).ok());
        Err(Failure {
            status: status.as_u16(),
            code: body["code"].as_u64(),
            description: format!("{status} {}", clip(&message, 200))
                .trim_end()
                .into(),
            wait: (status == 429).then(|| wait.unwrap_or(Duration::from_secs(5))),
            global: global || body["global"] == true,
            reply_refused: body["code"] == REPLY_WITHOUT_HISTORY
                || body["errors"]["message_reference"].is_object(),
        })
    }
}

fn broken(error: reqwest::Error) -> Failure {
    Failure {
        description: network::describe(error),
        ..Failure::default()
    }
}

fn unreadable(error: serde_json::Error) -> Failure {
    Failure {
        description: format!("an unreadable answer: {error}"),
        ..Failure::default()
    }
}

#[derive(Debug, Default)]
pub struct Failure {
    /// Zero when no readable answer came.
    pub status: u16,
    pub code: Option<u64>,
    pub description: String,
    pub wait: Option<Duration>,
    global: bool,
    /// The message would be taken if it were not a reply.
    pub reply_refused: bool,
}

impl Failure {
    /// The same request may succeed later.
    pub fn may_pass(&self) -> bool {
        !(400..500).contains(&self.status) || matches!(self.status, 408 | 429)
    }

    pub fn finding(&self) -> Finding {
        match self.status {
            401 => token_finding(),
            _ => Finding::new(
                format!("Discord cannot be reached: {}", self.description),
                "check the network, `proxy` and `api_base`",
            ),
        }
    }

    /// What it means for a message at `place`.
    pub fn at(self, place: &Place) -> SendError {
        match (self.code, self.wait) {
            // Also: too many edits of an old message, or a message of an earlier bot.
            (Some(UNKNOWN_MESSAGE | 30046 | 50005), _) => SendError::MessageGone,
            (_, Some(time)) => SendError::Wait {
                time,
                whole_bot: self.global,
            },
            // Unknown channel, no access, no permission, or a thread that is archived or locked.
            (Some(10003 | 50001 | MISSING_PERMISSION | THREAD_ARCHIVED | 160005), _)
                if place.topic.is_some() =>
            {
                SendError::TopicGone
            }
            // Also: a person who takes no direct messages.
            (Some(10003 | 50001 | MISSING_PERMISSION | 50007 | 50278), _) => {
                SendError::ChatGone(self.description)
            }
            // A wrong token and a block by Cloudflare say nothing about this message.
            (Some(40333) | None, _) if self.status != 413 => SendError::TryAgain(self.description),
            _ if self.may_pass() || self.status == 401 => SendError::TryAgain(self.description),
            _ => SendError::Refused(self.description),
        }
    }
}

pub fn token_finding() -> Finding {
    Finding::new(
        "Discord refuses the token (401 Unauthorized)",
        "reset the token on the Bot page of the Developer Portal, set it again and restart",
    )
}
