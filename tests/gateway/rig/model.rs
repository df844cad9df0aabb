//! A scripted model provider that speaks OpenAI's and Anthropic's protocols.
//!
//! It tells members apart by the system prompt that [`member`] gives them. Without a script, one answers
//! [`result_of`] its id. A caller with no such prompt, such as the assistant, is [`BUILT_IN`].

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
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{eventually, items, merged, read_body, serve};

pub const BUILT_IN: &str = "built-in";
/// What every whole reply reports.
pub const INPUT_TOKENS: u64 = 70;
pub const OUTPUT_TOKENS: u64 = 30;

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
    pub anthropic: bool,
    pub key: String,
    pub body: Value,
    /// The gateway hung up before the reply's end.
    pub aborted: bool,
}

impl Call {
    /// Whether the system prompt, a message or a tool's result holds `text`.
    pub fn was_told(&self, text: &str) -> bool {
        holds(&self.body["system"], text) || holds(&self.body["messages"], text)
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

/// Holds streams open, halfway through their text, until it is opened.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }
}

#[derive(Clone, Default)]
pub struct Reply {
    text: String,
    calls: Vec<(String, Value)>,
    gate: Option<Gate>,
    status: Option<u16>,
    cut: bool,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::default().and_tool(name, arguments)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self {
            status: Some(status),
            ..Self::text(message)
        }
    }

    pub fn and_tool(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.into(), arguments));
        self
    }

    /// The stream ends halfway through the text.
    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }

    pub fn held_by(self, gate: &Gate) -> Self {
        Self {
            gate: Some(gate.clone()),
            ..self
        }
    }
}

type Rule = Box<dyn FnMut(&Call) -> Reply + Send>;

#[derive(Default)]
struct Stage {
    calls: Vec<Call>,
    scripts: HashMap<String, VecDeque<Reply>>,
    rules: HashMap<String, Rule>,
}

type Shared = Arc<Mutex<Stage>>;

pub struct Model {
    /// Serves as `api_base` for either protocol.
    pub url: String,
    stage: Shared,
    _task: AbortOnDropHandle<()>,
}

impl Model {
    pub async fn start() -> Self {
        let stage = Shared::default();
        let (url, _task) =
            serve(|_| Router::new().fallback(answer).with_state(stage.clone())).await;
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

async fn answer(State(shared): State<Shared>, request: Request) -> Response {
    let anthropic = request.uri().path().ends_with("/messages");
    let key = request.headers().get(if anthropic {
        "x-api-key"
    } else {
        "authorization"
    });
    let key = key
        .map_or("", |key| key.to_str().unwrap())
        .trim_start_matches("Bearer ")
        .to_owned();
    let (body, _) = read_body(request).await;
    let system = if anthropic {
        &body["system"]
    } else {
        &body["messages"][0]["content"]
    };
    let marked = system
        .as_str()
        .and_then(|system| system.split_once("You play «")?.1.split_once('»'));
    let call = Call {
        member: marked.map_or(BUILT_IN, |(id, _)| id).into(),
        anthropic,
        key,
        body,
        aborted: false,
    };

    let mut stage = shared.lock().unwrap();
    let reply = (stage
        .scripts
        .get_mut(&call.member)
        .and_then(VecDeque::pop_front))
    .or_else(|| stage.rules.get_mut(&call.member).map(|rule| rule(&call)))
    .unwrap_or_else(|| Reply::text(result_of(&call.member)));
    let index = stage.calls.len();
    stage.calls.push(call);
    drop(stage);
    if let Some(status) = reply.status {
        let error = json!({"type": "error", "error": {"message": reply.text}});
        return (StatusCode::from_u16(status).unwrap(), Json(error)).into_response();
    }

    let (start, rest) = if anthropic {
        as_anthropic(&reply, index)
    } else {
        as_openai(&reply, index)
    };
    let mut held = Held(Some((shared, index)));
    let rest = async move {
        if let Some(gate) = reply.gate {
            gate.0.cancelled().await;
        }
        held.0 = None;
        drop(held);
        if reply.cut { String::new() } else { rest }
    };
    let pieces = stream::once(async { start })
        .chain(stream::once(rest))
        .map(Ok::<_, Infallible>);
    (
        [("content-type", "text/event-stream")],
        Body::from_stream(pieces),
    )
        .into_response()
}

fn halves(text: &str) -> (&str, &str) {
    text.split_at(text.floor_char_boundary(text.len() / 2))
}

/// The stream before and after the gate.
fn as_openai(reply: &Reply, index: usize) -> (String, String) {
    let chunk = |delta: Value, finish: Option<&str>| {
        format!(
            "data: {}\n\n",
            json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
        )
    };
    let (first, second) = halves(&reply.text);
    let mut rest = chunk(json!({"content": second}), None);
    for (n, (name, arguments)) in reply.calls.iter().enumerate() {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let call = json!({"index": n, "id": format!("call_{index}_{n}"), "type": "function", "function": function});
        rest += &chunk(json!({"tool_calls": [call]}), None);
    }
    rest += &chunk(
        json!({}),
        Some(if reply.calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        }),
    );
    let usage = json!({"choices": [], "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}});
    (
        chunk(json!({"role": "assistant", "content": first}), None),
        format!("{rest}data: {usage}\n\ndata: [DONE]\n\n"),
    )
}

fn as_anthropic(reply: &Reply, index: usize) -> (String, String) {
    let event = |kind: &str, fields: Value| {
        format!(
            "event: {kind}\ndata: {}\n\n",
            merged(json!({"type": kind}), fields)
        )
    };
    let open = |n: usize, block: Value| {
        event(
            "content_block_start",
            json!({"index": n, "content_block": block}),
        )
    };
    let add =
        |n: usize, delta: Value| event("content_block_delta", json!({"index": n, "delta": delta}));
    let close = |n: usize| event("content_block_stop", json!({"index": n}));
    let (first, second) = halves(&reply.text);
    let message =
        json!({"role": "assistant", "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}});
    let start = event("message_start", json!({"message": message}))
        + &open(0, json!({"type": "text", "text": ""}))
        + &add(0, json!({"type": "text_delta", "text": first}));
    let mut rest = add(0, json!({"type": "text_delta", "text": second})) + &close(0);
    for (n, (name, arguments)) in (1..).zip(&reply.calls) {
        rest += &open(
            n,
            json!({"type": "tool_use", "id": format!("toolu_{index}_{n}"), "name": name, "input": {}}),
        );
        rest += &add(
            n,
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
        );
        rest += &close(n);
    }
    let reason = if reply.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    let end = json!({"delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}});
    (
        start,
        rest + &event("message_delta", end) + &event("message_stop", json!({})),
    )
}
