//! A scripted model provider that speaks Chat Completions, Responses and Messages.
//!
//! It tells members apart by the system prompt that [`member`] gives them. Without a script, one answers
//! [`result_of`] its id. A caller with no such prompt, such as the assistant, is [`BUILT_IN`].

mod chat;
mod messages;
mod reply;
mod responses;

use std::{
    collections::{HashMap, VecDeque},
    convert::Infallible,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::Body,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

#[allow(
    unused_imports,
    reason = "the benchmark borrows the rig, and counts no tokens"
)]
pub use self::reply::{Gate, INPUT_TOKENS, OUTPUT_TOKENS, Reply};
use super::{eventually, items, merged, read_body, serve};

pub const BUILT_IN: &str = "built-in";
/// As a provider's table names them.
pub const PROTOCOLS: [&str; 3] = ["openai", "responses", "anthropic"];

/// A team's member, with more `fields`.
pub fn member(id: &str, fields: Value) -> Value {
    merged(
        json!({"id": id, "system_prompt": format!("You play «{id}»."), "task": "Do your share."}),
        fields,
    )
}

pub fn result_of(id: &str) -> String {
    format!("The work of {id} is complete")
}

#[derive(Debug, Clone)]
pub struct Call {
    pub member: String,
    /// One of [`PROTOCOLS`].
    pub protocol: &'static str,
    pub key: String,
    pub body: Value,
    /// The gateway hung up before the reply's end.
    pub aborted: bool,
}

impl Call {
    /// Whether the system prompt, a message or a tool's result holds `text`.
    pub fn was_told(&self, text: &str) -> bool {
        let parts = ["system", "messages", "input"];
        parts.iter().any(|part| holds(&self.body[part], text))
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        items(&self.body["tools"])
            .filter_map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str())
            .collect()
    }
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(found) => found.contains(text),
        Value::Object(fields) => fields.values().any(|value| holds(value, text)),
        list => items(list).any(|value| holds(value, text)),
    }
}

type Rule = Box<dyn FnMut(&Call) -> Reply + Send>;

#[derive(Default)]
struct Stage {
    calls: Vec<Call>,
    refusals: Vec<String>,
    scripts: HashMap<String, VecDeque<Reply>>,
    rules: HashMap<String, Rule>,
}

type Shared = Arc<Mutex<Stage>>;

pub struct Model {
    /// Serves as `api_base` for any protocol.
    pub url: String,
    stage: Shared,
    _task: AbortOnDropHandle<()>,
}

impl Model {
    pub async fn start() -> Self {
        let stage = Shared::default();
        let (url, _task) = serve(|_| {
            Router::new().fallback_service(axum::routing::post(answer).with_state(stage.clone()))
        })
        .await;
        Self { url, stage, _task }
    }

    /// The member's next replies, one for each call.
    pub fn script(&self, member: &str, replies: impl IntoIterator<Item = Reply>) {
        self.stage
            .lock()
            .unwrap()
            .scripts
            .entry(member.into())
            .or_default()
            .extend(replies);
    }

    /// How the member replies whenever its script is used up.
    pub fn rule(&self, member: &str, rule: impl FnMut(&Call) -> Reply + Send + 'static) {
        self.stage
            .lock()
            .unwrap()
            .rules
            .insert(member.into(), Box::new(rule));
    }

    /// Makes the member's usual replies wait.
    pub fn hold(&self, member: &str) -> Gate {
        let gate = Gate::default();
        let reply = Reply::text(result_of(member)).held_by(&gate);
        self.rule(member, move |_| reply.clone());
        gate
    }

    pub fn calls(&self) -> Vec<Call> {
        self.stage.lock().unwrap().calls.clone()
    }

    /// Why requests were refused as the real service refuses them. Those are not among the calls.
    pub fn refusals(&self) -> Vec<String> {
        self.stage.lock().unwrap().refusals.clone()
    }

    pub fn calls_of(&self, member: &str) -> Vec<Call> {
        self.calls()
            .into_iter()
            .filter(|call| call.member == member)
            .collect()
    }

    /// Waits for the member's `nth` call, counted from 1.
    pub async fn called(&self, member: &str, nth: usize) -> Call {
        eventually(&format!("call {nth} of {member}"), || {
            self.calls_of(member).into_iter().nth(nth - 1)
        })
        .await
    }

    /// Waits until the gateway has hung up on the member.
    pub async fn aborted(&self, member: &str) {
        let hung_up = || {
            self.calls_of(member)
                .iter()
                .any(|call| call.aborted)
                .then_some(())
        };
        eventually(&format!("a call of {member} is aborted"), hung_up).await
    }
}

/// Marks a call as aborted unless it has passed its gate.
struct Held(Option<(Shared, usize)>);

impl Drop for Held {
    fn drop(&mut self) {
        if let Some((stage, index)) = &self.0 {
            stage.lock().unwrap().calls[*index].aborted = true;
        }
    }
}

async fn read_call(request: Request) -> Call {
    let path = request.uri().path();
    let (protocol, key_header, system_path) = if path.ends_with("/messages") {
        ("anthropic", "x-api-key", "/system")
    } else if path.ends_with("/responses") {
        ("responses", "authorization", "/input/0/content")
    } else {
        ("openai", "authorization", "/messages/0/content")
    };
    let key = request.headers().get(key_header);
    let key = key.map_or("", |key| key.to_str().unwrap());
    let key = key.trim_start_matches("Bearer ").to_owned();
    let (body, _) = read_body(request).await;
    // It is a string, or a list with one block of text.
    let system = body.pointer(system_path).unwrap_or(&Value::Null);
    let system = system.as_str().or(system[0]["text"].as_str());
    let marked = system.and_then(|system| system.split_once("You play «")?.1.split_once('»'));
    Call {
        member: marked.map_or(BUILT_IN, |(id, _)| id).into(),
        protocol,
        key,
        body,
        aborted: false,
    }
}

fn error(status: u16, message: &str) -> Response {
    let error = json!({"type": "error", "error": {"message": message}});
    (StatusCode::from_u16(status).unwrap(), Json(error)).into_response()
}

impl Stage {
    fn reply_to(&mut self, call: &Call) -> Reply {
        if let Some(script) = self.scripts.get_mut(&call.member)
            && let Some(reply) = script.pop_front()
        {
            return reply;
        }
        match self.rules.get_mut(&call.member) {
            Some(rule) => rule(call),
            None => Reply::text(result_of(&call.member)),
        }
    }
}

async fn answer(State(shared): State<Shared>, request: Request) -> Response {
    let call = read_call(request).await;
    let refusal = match call.protocol {
        "anthropic" => messages::refusal(&call.body),
        "responses" => responses::refusal(&call.body, &call.key),
        _ => None,
    };
    let mut stage = shared.lock().unwrap();
    if let Some(refusal) = refusal {
        stage.refusals.push(refusal.into());
        return error(400, refusal);
    }
    let reply = stage.reply_to(&call);
    let index = stage.calls.len();
    let events = match call.protocol {
        "anthropic" => messages::stream(&reply, index, &call.body),
        "responses" => responses::stream(&reply, index, &call.body, &call.key),
        _ => chat::stream(&reply, index, &call.body),
    };
    stage.calls.push(call);
    drop(stage);
    if let Some(status) = reply.status {
        return error(status, &reply.text);
    }

    let mut held = Held(Some((shared, index)));
    let rest = async move {
        if let Some(gate) = reply.gate {
            gate.0.cancelled().await;
        }
        held.0 = None;
        drop(held);
        if reply.cut {
            String::new()
        } else {
            events.after_gate
        }
    };
    let pieces = stream::iter([events.before_gate])
        .chain(stream::once(rest))
        .map(Ok::<_, Infallible>);
    (
        [("content-type", "text/event-stream")],
        Body::from_stream(pieces),
    )
        .into_response()
}
