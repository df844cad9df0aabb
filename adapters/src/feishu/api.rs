//! Feishu's open API, and what its failures mean.

use std::time::Duration;

use reqwest::{
    Client, Method, RequestBuilder,
    multipart::{Form, Part},
};
use serde_json::{Value, json};

use crate::{
    File, Finding, SendError, Settings,
    http::{self, AccessToken, Answer},
    json::Lenient,
    outgoing::clip,
};

const TOKEN_EXPIRED: i64 = 99991663;
const APP_TOO_FAST: i64 = 99991400;

pub struct Api {
    pub settings: Settings,
    client: Client,
    token: AccessToken,
}

impl Api {
    pub fn new(settings: Settings) -> Result<Self, Finding> {
        Ok(Self {
            client: settings.network.client_for(&settings.api_base)?,
            settings,
            token: AccessToken::default(),
        })
    }

    /// A request with the token, for a path under `/open-apis/`.
    pub async fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, SendError> {
        let token = self.token.get(self.new_token()).await?;
        let url = format!("{}/open-apis/{path}", self.settings.api_base);
        Ok(self.client.request(method, url).bearer_auth(token))
    }

    /// Gives the answer's `data`.
    pub async fn read(&self, path: &str) -> Result<Value, SendError> {
        let request = self.request(Method::GET, path).await?;
        Ok(self.call(request).await?["data"].take())
    }

    /// Gives the answer's `data`.
    pub async fn write(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Value, SendError> {
        let request = self.request(method, path).await?.json(body);
        Ok(self.call(request).await?["data"].take())
    }

    /// The app's bot, with its `open_id` and `app_name`.
    pub async fn bot(&self) -> Result<Value, SendError> {
        let request = self.request(Method::GET, "bot/v3/info").await?;
        Ok(self.call(request).await?["bot"].take())
    }

    /// Gives the key by which a message can name the file.
    pub async fn upload(&self, file: &File) -> Result<String, SendError> {
        let form = Form::new()
            .text("file_type", "stream")
            .text("file_name", file.name.clone())
            .part(
                "file",
                Part::bytes(file.upload_bytes()).file_name(file.name.clone()),
            );
        let request = self.request(Method::POST, "im/v1/files").await?;
        Ok(self.call(request.multipart(form)).await?["data"]["file_key"].id())
    }

    /// The address for one connection. It holds a ticket.
    pub async fn socket_address(&self) -> Result<String, SendError> {
        let credentials = json!({
            "AppID": self.settings.credential("app_id"),
            "AppSecret": self.settings.credential("app_secret"),
        });
        let url = format!("{}/callback/ws/endpoint", self.settings.api_base);
        let request = self.client.post(url).json(&credentials);
        Ok(self.call(request).await?["data"]["URL"].id())
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value, SendError> {
        let answer = http::exchange(request).await?;
        match answer.body["code"].whole() {
            Some(0) => Ok(answer.body),
            Some(TOKEN_EXPIRED) => {
                self.token.forget().await;
                Err(SendError::NotSent(reason(&answer)))
            }
            _ => Err(error_of(&answer)),
        }
    }

    async fn new_token(&self) -> Result<(String, u64), SendError> {
        let credentials = json!({
            "app_id": self.settings.credential("app_id"),
            "app_secret": self.settings.credential("app_secret"),
        });
        let base = &self.settings.api_base;
        let url = format!("{base}/open-apis/auth/v3/tenant_access_token/internal");
        let answer = http::exchange(self.client.post(url).json(&credentials)).await?;
        match answer.body["tenant_access_token"].filled() {
            Some(token) => Ok((token.into(), answer.body["expire"].size().unwrap_or(0))),
            None => Err(error_of(&answer).of_credentials()),
        }
    }
}

fn reason(answer: &Answer) -> String {
    let code = answer.body["code"].id();
    format!("{} {code}", clip(answer.body["msg"].text(), 300))
}

fn error_of(answer: &Answer) -> SendError {
    let reason = reason(answer);
    match answer.body["code"].whole().unwrap_or_default() {
        APP_TOO_FAST => SendError::Wait {
            time: answer
                .wait_in("x-ogw-ratelimit-reset")
                .unwrap_or(Duration::from_secs(1)),
            whole_bot: true,
        },
        // Too fast in this chat, or the message is still being sent.
        230020 | 230049 => answer.wait(false),
        230011 | 231003 | 230031 => SendError::MessageGone,
        230019 | 230071 => SendError::TopicGone,
        230002 | 232009 | 230013 => SendError::ChatGone(reason),
        230099 => SendError::BadFormatting,
        // The month's calls are used up, or the app has no bot.
        99991403 | 230006 => SendError::Unauthorized(reason),
        _ => answer.by_status(reason),
    }
}
