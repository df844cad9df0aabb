//! Calls to the Bot API. teloxide shapes the requests, but they are sent from here: its own sender sleeps
//! 10 s on a server error and hides the status of a refusal.

use std::time::Duration;

use reqwest::{
    Client, RequestBuilder, Url,
    multipart::{Form, Part},
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use teloxide_core::{requests::Payload, types::ResponseParameters};

use crate::{File, Finding, SendError, Settings, network, outgoing::clip};

const CALL_TIME: Duration = Duration::from_secs(20);
const UPLOAD_TIME: Duration = Duration::from_secs(60);

pub struct Api {
    client: Client,
    base: Url,
    token: SecretString,
}

impl Api {
    pub fn new(settings: &Settings) -> Result<Self, Finding> {
        let client = settings.network.client_for(&settings.api_base)?;
        let base = Url::parse(&settings.api_base).map_err(|error| {
            Finding::new(format!("api_base: {error}"), "write it as https://host")
        })?;
        Ok(Self {
            client,
            base,
            token: settings.token().into(),
        })
    }

    pub async fn call<P: Payload + Serialize, T: DeserializeOwned>(
        &self,
        payload: &P,
    ) -> Result<T, Failure> {
        self.call_within(payload, CALL_TIME).await
    }

    pub async fn call_within<P: Payload + Serialize, T: DeserializeOwned>(
        &self,
        payload: &P,
        time: Duration,
    ) -> Result<T, Failure> {
        self.execute(self.post(P::NAME).json(payload).timeout(time))
            .await
    }

    /// Sends `fields` with a file that they know as `attach://document`.
    pub async fn upload<T: DeserializeOwned>(
        &self,
        method: &str,
        fields: Value,
        file: &File,
    ) -> Result<T, Failure> {
        // Telegram reads a file name as it stands, so a Chinese one must not be percent-encoded.
        let mut form = Form::new().percent_encode_noop();
        for (name, value) in fields
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
        {
            form = form.text(
                name.clone(),
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned),
            );
        }
        let form = form.part(
            "document",
            Part::text(file.content.to_string()).file_name(file.name.clone()),
        );
        self.execute(self.post(method).multipart(form).timeout(UPLOAD_TIME))
            .await
    }

    pub async fn download(&self, path: &str, max_bytes: u64) -> Result<Vec<u8>, SendError> {
        let bot = format!("bot{}", self.token.expose_secret());
        network::download(
            &self.client,
            self.url(["file", &bot].into_iter().chain(path.split('/'))),
            max_bytes,
        )
        .await
    }

    fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    fn post(&self, method: &str) -> RequestBuilder {
        self.client
            .post(self.url([&format!("bot{}", self.token.expose_secret()), method]))
    }

    async fn execute<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        #[derive(Deserialize)]
        struct Success<T> {
            result: T,
        }
        let broken = |error| Failure {
            description: network::describe(error),
            ..Failure::default()
        };
        let response = request.send().await.map_err(broken)?;
        let status = response.status();
        let body = response.bytes().await.map_err(broken)?;
        if let Ok(Success { result }) = serde_json::from_slice(&body) {
            return Ok(result);
        }
        let refusal: Value = serde_json::from_slice(&body).unwrap_or_default();
        let description = match refusal["description"].as_str() {
            Some(description) if self.token.expose_secret().is_empty() => {
                clip(description, 300).to_owned()
            }
            Some(description) => clip(
                &description.replace(self.token.expose_secret(), "<token>"),
                300,
            )
            .to_owned(),
            None => format!("an unreadable answer with status {status}"),
        };
        // Any other status without Telegram's own body comes from something in between.
        let code = refusal["error_code"]
            .as_u64()
            .or([413, 429].into_iter().find(|&code| status == code as u16));
        Err(Failure {
            code,
            description,
            parameters: ResponseParameters::deserialize(&refusal["parameters"]).ok(),
        })
    }
}

#[derive(Debug, Default)]
pub struct Failure {
    /// Missing when Telegram itself did not answer.
    pub code: Option<u64>,
    pub description: String,
    parameters: Option<ResponseParameters>,
}

impl Failure {
    pub fn says(&self, phrases: &[&str]) -> bool {
        let description = self.description.to_lowercase();
        phrases.iter().any(|phrase| description.contains(phrase))
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self.parameters {
            Some(ResponseParameters::RetryAfter(seconds)) => Some(seconds.duration()),
            _ => (self.code == Some(429)).then_some(Duration::from_secs(5)),
        }
    }

    pub fn finding(&self) -> Finding {
        match self.code {
            Some(401 | 404) => Finding::new(
                format!("Telegram refuses the token ({})", self.description),
                "copy the token from @BotFather again and restart",
            ),
            Some(409) if self.says(&["webhook"]) => webhook_finding(),
            Some(409) => Finding::new(
                "conflict: another program is polling with this Telegram token",
                "stop the other instance, or give each its own bot",
            ),
            _ => Finding::new(
                format!("Telegram cannot be reached: {}", self.description),
                "check the network, `proxy` and `api_base`",
            ),
        }
    }
}

pub fn webhook_finding() -> Finding {
    Finding::new(
        "conflict: this Telegram bot has a webhook, which takes all its messages",
        "if nothing else needs it, open https://api.telegram.org/bot<token>/deleteWebhook",
    )
}

impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        const FORMATTING: &[&str] = &[
            "entities",
            "entity",
            "wrong http url",
            "unsupported url protocol",
        ];
        const MESSAGE: &[&str] = &[
            "to edit not found",
            "can't be edited",
            "message_id_invalid",
            "no text in the message to edit",
        ];
        const TOPIC: &[&str] = &[
            "thread not found",
            "topic_closed",
            "topic_deleted",
            "topic_id_invalid",
        ];
        const CHAT: &[&str] = &[
            "chat not found",
            "no write access",
            "rights to send a message",
            "rights to send text",
            "chat_write_forbidden",
            "chat_restricted",
            "channel_private",
            "peer_id_invalid",
            "was deactivated",
        ];
        if let Some(time) = failure.retry_after() {
            return Self::Wait {
                time,
                whole_bot: false,
            };
        }
        match (failure.code, &failure.parameters) {
            (_, Some(ResponseParameters::MigrateToChatId(chat))) => {
                Self::ChatMoved(chat.to_string())
            }
            (Some(400), _) if failure.says(FORMATTING) => Self::BadFormatting,
            (Some(400), _) if failure.says(MESSAGE) => Self::MessageGone,
            (Some(400), _) if failure.says(TOPIC) => Self::TopicGone,
            (Some(400), _) if failure.says(CHAT) => Self::ChatGone(failure.description),
            (Some(403), _) if !failure.says(&["document"]) => Self::ChatGone(failure.description),
            (Some(400 | 403 | 413), _) => Self::Refused(failure.description),
            _ => Self::TryAgain(failure.description),
        }
    }
}
