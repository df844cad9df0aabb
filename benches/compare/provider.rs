//! An OpenAI-style provider that costs next to nothing. The model's name says what it replies.

use std::{
    convert::Infallible,
    iter::{once, repeat_n},
    time::{Duration, Instant},
};

use anyhow::Result;
use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
    routing::post,
};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

pub const TOKEN: &str = "word";
pub const PACED_TOKENS: usize = 200;
pub const PACE: Duration = Duration::from_millis(20);
const CALLS_IN_A_TURN: usize = 64;
const LONG_PIECE: &str = "A few words of text. ";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Script {
    /// One token, at once.
    Instant,
    /// [`PACED_TOKENS`] tokens, one every [`PACE`].
    Paced,
    /// So many bytes, as fast as they are read.
    Long(usize),
    /// A mesh's lead first writes to the member `reader`. Every other reply is one token.
    Mail { count: usize, bytes: usize },
    /// A supervisor starts so many workers, as many a turn as it may. Every other reply is one token.
    Workers(usize),
}

impl Script {
    pub fn model(self) -> String {
        json!(self).to_string()
    }
}

pub struct Provider {
    pub api_base: String,
    /// When the latest request had come in whole.
    pub asked: watch::Receiver<Instant>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Provider {
    pub fn start() -> Result<Self> {
        let (note, asked) = watch::channel(Instant::now());
        let router = Router::new().route("/v1/chat/completions", post(complete));
        let (url, _server) =
            crate::serve(router.layer(DefaultBodyLimit::disable()).with_state(note))?;
        Ok(Self {
            api_base: url + "/v1",
            asked,
            _server,
        })
    }
}

#[derive(Deserialize)]
struct Request {
    model: String,
    #[serde(default)]
    stream: bool,
    messages: Vec<Value>,
}

impl Request {
    /// `None` unless a supervisor asks.
    fn workers_started(&self) -> Option<usize> {
        let system = self.messages[0]["content"].as_str()?;
        let results = self.messages.iter().filter(|it| it["role"] == "tool");
        system
            .contains("You supervise workers")
            .then(|| results.count())
    }

    fn opens_a_mesh(&self) -> bool {
        self.messages[0]["content"]
            .as_str()
            .is_some_and(|system| system.contains("You are `main`"))
            && self
                .messages
                .iter()
                .all(|message| message["role"] != "assistant")
    }
}

async fn complete(State(asked): State<watch::Sender<Instant>>, body: Bytes) -> Response {
    asked.send_replace(Instant::now());
    let request: Request = serde_json::from_slice(&body).expect("a chat completion request");
    if !request.stream {
        let choice = json!({"index": 0, "message": {"role": "assistant", "content": TOKEN}, "finish_reason": "stop"});
        return Json(envelope("chat.completion", choice, usage())).into_response();
    }
    let text = |text: &str| chunk(json!({"content": text}), None);
    let body = match serde_json::from_str(&request.model).expect("a script for a model's name") {
        Script::Paced => paced(text(TOKEN)),
        Script::Long(bytes) => at_once(
            repeat_n(text(LONG_PIECE), bytes.div_ceil(LONG_PIECE.len())),
            "stop",
        ),
        Script::Mail { count, bytes } if request.opens_a_mesh() => {
            at_once((0..count).map(|index| mail(index, bytes)), "tool_calls")
        }
        Script::Workers(count)
            if let Some(started) = request.workers_started()
                && started < count =>
        {
            let turn = 0..CALLS_IN_A_TURN.min(count - started);
            let arguments = json!({"task": "Do a part.", "blueprint_id": "worker"});
            at_once(
                turn.map(|index| tool_call(index, "spawn_agent", &arguments)),
                "tool_calls",
            )
        }
        Script::Instant | Script::Mail { .. } | Script::Workers(_) => {
            at_once(once(text(TOKEN)), "stop")
        }
    };
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}

fn at_once(pieces: impl Iterator<Item = Bytes>, reason: &str) -> Body {
    once(opening())
        .chain(pieces)
        .chain(once(ending(reason)))
        .collect::<Vec<_>>()
        .concat()
        .into()
}

/// A token that is late does not delay the next, as a model does not wait for its reader.
fn paced(token: Bytes) -> Body {
    let start = tokio::time::Instant::now();
    let tokens = stream::iter(1..=PACED_TOKENS as u32).then(move |number| {
        let token = token.clone();
        async move {
            tokio::time::sleep_until(start + PACE * number).await;
            token
        }
    });
    let pieces = stream::iter([opening()])
        .chain(tokens)
        .chain(stream::iter([ending("stop")]));
    Body::from_stream(pieces.map(Ok::<_, Infallible>))
}

fn mail(index: usize, bytes: usize) -> Bytes {
    let content = format!("{index}: {}", LONG_PIECE.repeat(bytes / LONG_PIECE.len()));
    let arguments = json!({"type": "message", "recipient": "reader", "content": content});
    tool_call(index, "send_message", &arguments)
}

fn tool_call(index: usize, name: &str, arguments: &Value) -> Bytes {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    let call = json!({"index": index, "id": format!("call_{index}"), "type": "function", "function": function});
    chunk(json!({"tool_calls": [call]}), None)
}

fn opening() -> Bytes {
    chunk(json!({"role": "assistant", "content": ""}), None)
}

fn ending(reason: &str) -> Bytes {
    [&chunk(json!({}), Some(reason))[..], b"data: [DONE]\n\n"]
        .concat()
        .into()
}

fn chunk(delta: Value, reason: Option<&str>) -> Bytes {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": reason});
    let usage = reason.map_or(Value::Null, |_| usage());
    format!(
        "data: {}\n\n",
        envelope("chat.completion.chunk", choice, usage)
    )
    .into()
}

fn envelope(object: &str, choice: Value, usage: Value) -> Value {
    json!({"id": "chatcmpl-1", "object": object, "created": 1, "model": "bench", "choices": [choice], "usage": usage})
}

fn usage() -> Value {
    json!({"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20})
}
