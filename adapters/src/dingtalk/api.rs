//! DingTalk's API on its two hosts, and what its failures mean.

use reqwest::{
    Client,
    multipart::{Form, Part},
};
use serde_json::{Value, json};

use crate::{
    File, Finding, SendError, Settings,
    http::{self, AccessToken, Answer},
    json::Lenient,
    outgoing::clip,
};

pub const USUAL_HOST: &str = "https://api.dingtalk.com";
/// Only it takes uploads. Another `api_base` stands for both hosts.
const OLDER_HOST: &str = "https://oapi.dingtalk.com";
pub const MESSAGES: &str = "/v1.0/im/bot/messages/get";
pub const PRESSES: &str = "/v1.0/card/instances/callback";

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

    pub fn robot_code(&self) -> String {
        self.settings.credential("client_id")
    }

    pub async fn token(&self) -> Result<String, SendError> {
        self.token.get(self.new_token()).await
    }

    /// Posts to a path under `/v1.0/`.
    pub async fn call(&self, path: &str, body: &Value) -> Result<Value, SendError> {
        let request = self.client.post(self.url(path)).json(body);
        let request = request.header("x-acs-dingtalk-access-token", self.token().await?);
        let outcome = http::exchange(request).await.and_then(body_of);
        // The next call then begins with one that is safe to repeat, so an outage leaves one send in doubt at most.
        if let Err(SendError::TryAgain(_) | SendError::Unauthorized(_)) = outcome {
            self.token.forget().await;
        }
        outcome
    }

    /// The `endpoint` and the `ticket` for one connection.
    pub async fn open_connection(&self) -> Result<Value, SendError> {
        let topics = [MESSAGES, PRESSES].map(|topic| json!({"type": "CALLBACK", "topic": topic}));
        let body = json!({
            "clientId": self.robot_code(),
            "clientSecret": self.settings.credential("client_secret"),
            "subscriptions": topics,
        });
        let request = self.client.post(self.url("gateway/connections/open"));
        body_of(http::exchange(request.json(&body)).await?)
    }

    /// Gives the id by which a message can name the file.
    pub async fn upload(&self, file: &File) -> Result<String, SendError> {
        let host = match &*self.settings.api_base {
            USUAL_HOST => OLDER_HOST,
            other => other,
        };
        let media = Part::bytes(file.upload_bytes()).file_name(file.name.clone());
        let request = self
            .client
            .post(format!("{host}/media/upload"))
            .query(&[("access_token", self.token().await?)])
            .multipart(Form::new().text("type", "file").part("media", media));
        let answer = http::exchange(request).await?;
        match answer.body["media_id"].filled() {
            Some(id) => Ok(id.into()),
            None => Err(answer.by_status(clip(answer.body["errmsg"].text(), 200).into())),
        }
    }

    async fn new_token(&self) -> Result<(String, u64), SendError> {
        let credentials = json!({
            "appKey": self.robot_code(),
            "appSecret": self.settings.credential("client_secret"),
        });
        let request = self.client.post(self.url("oauth2/accessToken"));
        let answer = http::exchange(request.json(&credentials)).await?;
        let given = body_of(answer).map_err(SendError::of_credentials)?;
        Ok((
            given["accessToken"].id(),
            given["expireIn"].size().unwrap_or(0),
        ))
    }

    fn url(&self, path: &str) -> String {
        format!("{}/v1.0/{path}", self.settings.api_base)
    }
}

fn body_of(answer: Answer) -> Result<Value, SendError> {
    if answer.status.is_success() && answer.body.is_object() {
        return Ok(answer.body);
    }
    let code = answer.body["code"].text();
    let reason = format!("{code} {}", clip(answer.body["message"].text(), 300));
    Err(match code {
        "send.too.fast" => answer.wait(false),
        "system.busy" | "Forbidden.AccessDenied.QpsLimitForAppkeyAndApi" => answer.wait(true),
        "group.disbanded"
        | "invalid.openConversationId"
        | "robot.oto.notExist"
        | "staffId.notExisted" => SendError::ChatGone(reason),
        "InvalidAuthentication"
        | "invalidParameter.token.invalid"
        | "Forbidden.AccessDenied.ApiCountLimitForOrg" => SendError::Unauthorized(reason),
        _ => answer.by_status(reason),
    })
}
