//! The real gateway, and stand-ins for the services that it talks to, which can fail on demand.

pub mod discord;
pub mod gateway;
pub mod model;
pub mod postgres;
pub mod services;
pub mod telegram;

use std::{
    collections::HashMap,
    sync::{Arc, MutexGuard},
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    extract::{FromRequest, Multipart, Request},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use teamgate_adapters::{
    Button, Channel, Credential, File, Finding, Network, Place, Settings, kind_named,
};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

/// The value of each credential that is no secret.
pub const APP_ID: &str = "app-1";

/// What a test can do on any platform. A person acts in the group, and gets the id of their message.
pub trait Platform: Sized {
    const KIND: &str;
    /// Its secret, which is the value of each of its secret credentials.
    const TOKEN: &str;
    /// The start of the calls that send a message in the group.
    const SEND: &str;
    /// The id of the person who acts.
    const SENDER: &str = "11";

    async fn start() -> Self;
    fn url(&self) -> &str;
    fn desk(&self) -> MutexGuard<'_, Desk>;
    fn group() -> Place;
    fn say(&self, text: &str) -> String;
    fn reply(&self, text: &str, to: &Shown) -> String;
    fn attach(&self, caption: &str, name: &str, content: &[u8]) -> String;
    fn press(&self, message: &Shown, data: &str);

    fn channel(&self) -> Arc<dyn Channel> {
        self.channel_with_secret(Self::TOKEN)
    }

    fn channel_with_secret(&self, secret: &str) -> Arc<dyn Channel> {
        channel_of(Self::KIND, self.url(), secret)
    }

    /// The bot's messages, as a reader sees them now.
    fn shown(&self) -> Vec<Shown> {
        self.desk().shown.clone()
    }

    /// The bodies of the calls whose names start so.
    fn calls(&self, start: &str) -> Vec<Value> {
        self.desk()
            .calls
            .iter()
            .filter(|(name, _)| name.starts_with(start))
            .map(|(_, body)| body.clone())
            .collect()
    }

    /// Spoils the next call whose name starts so.
    fn fail(&self, start: &str, fault: Fault) {
        self.desk().faults.push((start.into(), fault));
    }

    /// From now on, `rule` sees each call's name and body, and may spoil it.
    fn fail_when(&self, rule: impl FnMut(&str, &Value) -> Option<Fault> + Send + 'static) {
        self.desk().rule = Some(Box::new(rule));
    }
}

/// An adapter alone, for the stand-in at `api_base`.
pub fn channel_of(kind: &str, api_base: &str, secret: &str) -> Arc<dyn Channel> {
    let kind = kind_named(kind).unwrap();
    let needed = kind.credentials.iter();
    let credentials = needed.map(|needed| (needed.key, credential(needed, secret).into()));
    let settings = Settings {
        credentials: credentials.collect(),
        api_base: api_base.into(),
        network: Arc::new(Loopback),
    };
    (kind.connect)(settings).unwrap()
}

/// The value that a stand-in with this secret wants.
fn credential(needed: &Credential, secret: &str) -> String {
    match needed.key {
        "app_token" => format!("app-{secret}"),
        _ if needed.is_secret => secret.into(),
        _ => APP_ID.into(),
    }
}

/// The network of a channel that is tested without the gateway.
struct Loopback;

impl Network for Loopback {
    fn client_for(&self, _url: &str) -> Result<reqwest::Client, Finding> {
        Ok(reqwest::Client::builder().no_proxy().build().unwrap())
    }

    fn pause_after(&self, failures: u32) -> Duration {
        Duration::from_millis(250) * failures
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Shown {
    pub id: String,
    pub chat: String,
    pub topic: Option<String>,
    pub reply_to: Option<String>,
    /// Without tags on Telegram, and as it was sent on Discord.
    pub text: String,
    pub buttons: Vec<Button>,
    pub file: Option<File>,
}

#[derive(Debug, Clone)]
pub enum Fault {
    /// A 429 that asks for so many seconds.
    Wait(u64),
    /// A proxy's 502 page.
    ServerError,
    Refuse(u16, Value),
    /// The call takes effect and is never answered.
    Hang,
}

type FaultRule = Box<dyn FnMut(&str, &Value) -> Option<Fault> + Send>;

/// What every stand-in keeps.
#[derive(Default)]
pub struct Desk {
    pub shown: Vec<Shown>,
    pub calls: Vec<(String, Value)>,
    /// Until then, every call gets a server error.
    pub outage_until: Option<Instant>,
    pub faults: Vec<(String, Fault)>,
    rule: Option<FaultRule>,
    pub files: HashMap<String, Vec<u8>>,
}

impl Desk {
    /// Records a call, and returns the fault that waited for it.
    fn receive(&mut self, name: &str, body: &Value) -> Option<Fault> {
        self.calls.push((name.into(), body.clone()));
        if self.outage_until > Some(Instant::now()) {
            return Some(Fault::ServerError);
        }
        match self
            .faults
            .iter()
            .position(|(start, _)| name.starts_with(start))
        {
            Some(at) => Some(self.faults.remove(at).1),
            None => self.rule.as_mut()?(name, body),
        }
    }
}

/// Waits until `found` gives something.
pub async fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(found) = found() {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("never happened: {what}");
}

/// Serves the router that `build` makes for its address, until the handle is dropped.
pub async fn serve(build: impl FnOnce(&str) -> Router) -> (String, AbortOnDropHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let router = build(&url);
    (
        url,
        AbortOnDropHandle::new(tokio::spawn(async {
            axum::serve(listener, router).await.unwrap()
        })),
    )
}

/// A JSON body, or a form's fields as JSON and its file.
async fn read_body(request: Request) -> (Value, Option<File>) {
    if !request
        .headers()
        .get("content-type")
        .is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"))
    {
        let bytes = axum::body::to_bytes(request.into_body(), usize::MAX)
            .await
            .unwrap_or_default();
        return (serde_json::from_slice(&bytes).unwrap_or_default(), None);
    }
    let mut form = Multipart::from_request(request, &()).await.unwrap();
    let (mut fields, mut file) = (json!({}), None);
    while let Some(field) = form.next_field().await.unwrap() {
        let (key, name) = (
            field.name().unwrap().to_owned(),
            field.file_name().map(str::to_owned),
        );
        let text = field.text().await.unwrap();
        match name {
            Some(name) => {
                file = Some(File {
                    name,
                    content: text.into(),
                })
            }
            None if key == "caption" => fields[key] = json!(text),
            None => fields[key] = serde_json::from_str(&text).unwrap_or(json!(text)),
        }
    }
    (fields, file)
}

/// Answers with what `apply` does, unless a fault gets in the way.
async fn respond(
    fault: Option<Fault>,
    flood: fn(u64) -> Value,
    apply: impl Future<Output = (u16, Value)>,
) -> Response {
    let (status, body) = match fault {
        None => apply.await,
        Some(Fault::Wait(seconds)) => (429, flood(seconds)),
        Some(Fault::ServerError) => {
            return (StatusCode::BAD_GATEWAY, "<h1>Bad Gateway</h1>").into_response();
        }
        Some(Fault::Refuse(status, body)) => (status, body),
        Some(Fault::Hang) => {
            apply.await;
            std::future::pending().await
        }
    };
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

/// `base` with the fields of `more`. A null takes a field away.
pub fn merged(mut base: Value, more: Value) -> Value {
    let fields = base.as_object_mut().unwrap();
    fields.extend(more.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    base
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// An id or text as a string, whether it came as one or as a number.
fn string(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(str::to_owned)
        .or_else(|| value.as_i64().map(|number| number.to_string()))
}
