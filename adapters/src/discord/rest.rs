//! Discord's REST API. serenity builds each request, but it is sent from here: serenity's own sender either
//! ignores the API base or hides the wait of a 429.

use std::time::Duration;

use reqwest::Client;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serenity::{
    builder::CreateAttachment,
    http::{LightMethod, Multipart, MultipartUpload, Request, Route},
};

use crate::{File, Finding, Place, SendError, Settings, network, outgoing::clip};

pub const UNKNOWN_MESSAGE: u64 = 10008;
pub const MISSING_PERMISSION: u64 = 50013;
pub const THREAD_ARCHIVED: u64 = 50083;
pub const THREAD_EXISTS: u64 = 160004;
const REPLY_WITHOUT_HISTORY: u64 = 160002;

pub struct Rest {
    client: Client,
    pub authorization: SecretString,
    base: String,
}

impl Rest {
    pub fn new(settings: &Settings) -> Result<Self, Finding> {
        Ok(Self {
            client: settings.client(&settings.api_base)?,
            authorization: format!("Bot {}", settings.token()).into(),
            base: settings
                .api_base
                .trim_end_matches('/')
                .trim_end_matches("/api/v10")
                .into(),
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, route: Route<'_>) -> Result<T, Failure> {
        self.execute(Request::new(route, LightMethod::Get)).await
    }

    pub async fn write(
        &self,
        method: LightMethod,
        route: Route<'_>,
        body: &Value,
        file: Option<&File>,
    ) -> Result<Value, Failure> {
        let request = Request::new(route, method);
        let request = match file {
            None => request.body(Some(body.to_string().into())),
            Some(file) => request.multipart(Some(Multipart {
                upload: MultipartUpload::Attachments(vec![CreateAttachment::bytes(
                    file.content.as_bytes(),
                    &file.name,
                )]),
                fields: Vec::new(),
                payload_json: Some(body.to_string()),
            })),
        };
        self.execute_within(
            request,
            Duration::from_secs(if file.is_some() { 60 } else { 20 }),
        )
        .await
    }

    pub async fn execute<T: DeserializeOwned>(&self, request: Request<'_>) -> Result<T, Failure> {
        self.execute_within(request, Duration::from_secs(10)).await
    }

    async fn execute_within<T: DeserializeOwned>(
        &self,
        request: Request<'_>,
        time: Duration,
    ) -> Result<T, Failure> {
        let unanswered = |description| Failure {
            description,
            ..Failure::default()
        };
        let broken = |error| unanswered(network::describe(error));
        let authorization = self.authorization.expose_secret();
        let request = request.build(&self.client, authorization, Some(&self.base));
        let request = request.map_err(|error| unanswered(error.to_string()))?;
        let response = request.timeout(time).send().await.map_err(broken)?;
        let status = response.status();
        let header_wait = response
            .headers()
            .get("retry-after")
            .and_then(|wait| wait.to_str().ok()?.parse().ok());
        let global = response.headers().contains_key("x-ratelimit-global");
        let body = response.bytes().await.map_err(broken)?;
        if status.is_success() {
            let body = if body.is_empty() { b"null" } else { &body[..] };
            return serde_json::from_slice(body)
                .map_err(|error| unanswered(format!("an unreadable answer: {error}")));
        }
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = body["message"]
            .as_str()
            .unwrap_or_default()
            .replace(&authorization["Bot ".len()..], "<token>");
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
