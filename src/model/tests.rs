//! One suite for all three protocols, against a loopback server.

use std::{collections::VecDeque, convert::Infallible, net::SocketAddr, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::ConnectInfo,
    http::{HeaderMap, Response, Uri},
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::*;
use crate::{
    config::{Price, Protocol},
    run::{Cause, Message, Usage},
    secret::Secret,
};

const PROTOCOLS: [Protocol; 3] = [Protocol::Openai, Protocol::Responses, Protocol::Anthropic];
const KEY: &str = "k3y-0123456789wxyz";

fn parse_config(text: &str) -> Config {
    Config::parse(text, "/".as_ref(), &|_| None).unwrap()
}

pub fn provider(id: &str, protocol: Protocol, base: &str, key: Option<&str>) -> (String, Provider) {
    let provider = Provider {
        protocol,
        protocol_is_configured: true,
        api_base: Some(base.into()),
        api_key: key.map(Secret::new),
        key_variable: Some("THE_KEY"),
        default_models: vec![format!("{id}-default")],
        max_concurrent: 1,
        first_token_timeout: Duration::from_secs(180),
        idle_timeout: Duration::from_secs(90),
        extra_body: Default::default(),
        prices: [(
            "m".into(),
            Price {
                input: 1e6,
                output: 2e6,
                ..Price::default()
            },
        )]
        .into(),
        ..parse_config("providers.custom_openai.context_tokens = 1000").providers["custom_openai"]
            .clone()
    };
    (id.into(), provider)
}

pub fn default_model(provider: &str) -> config::Model {
    let (model, fallback) = (Some("m".into()), vec![("spare".into(), None)]);
    config::Model {
        provider: provider.into(),
        model,
        temperature: Some(0.5),
        patience: Duration::ZERO,
        fallback,
        ..parse_config("").model
    }
}

pub fn events(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect()
}

enum Step {
    Say(&'static str),
    /// Some text, and then the body ends.
    Break,
    /// The body stays open after this text, whole or not, and drops the sender when it closes.
    Linger(bool, oneshot::Sender<()>),
    Refuse(u16, Value),
    /// `max_tokens` is spent before any text.
    Exhaust,
}
use Step::*;

fn body(protocol: Protocol, text: &str, whole: bool) -> String {
    let (head, tail) = match protocol {
        Protocol::Openai => (
            events(&[json!({"choices": [{"delta": {"content": text}}]})]),
            events(&[
                json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}),
            ]) + "data: [DONE]\n\n",
        ),
        Protocol::Responses => (
            events(&[json!({"type": "response.output_text.delta", "delta": text})]),
            events(&[
                json!({"type": "response.completed", "response": {"usage": {"input_tokens": 100, "output_tokens": 20}}}),
            ]),
        ),
        Protocol::Anthropic => (
            events(&[
                json!({"type": "message_start", "message": {"usage": {"input_tokens": 100}}}),
                json!({"type": "content_block_delta", "delta": {"text": text}}),
            ]),
            events(&[json!({"type": "message_stop", "usage": {"output_tokens": 20}})]),
        ),
    };
    if whole { head + &tail } else { head }
}

fn exhausted(protocol: Protocol) -> String {
    events(&[match protocol {
        Protocol::Openai => json!({"choices": [{"finish_reason": "length"}]}),
        Protocol::Responses => {
            json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": "max_output_tokens"}}})
        }
        Protocol::Anthropic => {
            json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}})
        }
    }])
}

fn protocol_at(path: &str) -> Protocol {
    match path {
        "/v1/chat/completions" => Protocol::Openai,
        "/v1/responses" => Protocol::Responses,
        "/v1/messages" => Protocol::Anthropic,
        other => panic!("a request for {other}"),
    }
}

struct Seen {
    protocol: Protocol,
    key: String,
    body: Value,
    peer: SocketAddr,
}

struct Rig {
    models: Models,
    base: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    _server: AbortOnDropHandle<()>,
}

impl Rig {
    async fn new(protocol: Protocol, steps: impl IntoIterator<Item = Step>) -> Self {
        let steps = Arc::new(Mutex::new(VecDeque::from_iter(steps)));
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let handler =
            async move |ConnectInfo(peer), uri: Uri, headers: HeaderMap, Json(request)| {
                let protocol = protocol_at(uri.path());
                let key = headers.get("x-api-key").or(headers.get("authorization"));
                let key = key
                    .map_or("", |key| key.to_str().unwrap())
                    .replace("Bearer ", "");
                log.lock().push(Seen {
                    protocol,
                    key,
                    body: request,
                    peer,
                });
                let response = Response::builder()
                    .header("retry-after-ms", "1")
                    .header("location", "/moved");
                match steps.lock().pop_front().expect("a step for each request") {
                    Say(text) => response.body(Body::from(body(protocol, text, true))),
                    Exhaust => response.body(exhausted(protocol).into()),
                    Break => response.body(body(protocol, "half", false).into()),
                    Refuse(status, error) => response
                        .status(status)
                        .body(json!({"error": error}).to_string().into()),
                    Linger(whole, open) => {
                        let stream =
                            stream::iter([body(protocol, "ok", whole)]).chain(stream::pending());
                        response.body(Body::from_stream(stream.map(move |text| {
                            let _open = &open;
                            Ok::<_, Infallible>(text)
                        })))
                    }
                }
                .unwrap()
            };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}/v1", listener.local_addr().unwrap());
        let app = Router::new()
            .fallback(handler)
            .into_make_service_with_connect_info::<SocketAddr>();
        let server = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        let providers = [("main", KEY), ("spare", "spare-key")];
        let providers = providers.map(|(id, key)| provider(id, protocol, &base, Some(key)));
        let models = Models::of(default_model("main"), providers.into());
        let models = Models {
            first_pause: Duration::from_millis(1),
            ..models
        };
        Self {
            models,
            base,
            seen,
            _server: AbortOnDropHandle::new(server),
        }
    }

    /// Also checks that a watcher ends up with just the reply's text.
    async fn call(&self, run: Option<&ModelChoice>) -> Outcome {
        let mut shown = String::new();
        let mut watch = |delta: Delta| match delta {
            Delta::Text(text) => shown.push_str(text),
            Delta::Restart => shown.clear(),
            Delta::Began | Delta::Delayed(_) => {}
        };
        let prompt = Prompt {
            messages: vec![Message::User("hi".into())],
            ..Prompt::default()
        };
        let outcome = self
            .models
            .call(
                Layers { run, member: None },
                &prompt,
                Patience::default(),
                &mut watch,
            )
            .await;
        assert_eq!(
            shown,
            outcome.result.as_ref().map_or("", |reply| &reply.text)
        );
        outcome
    }

    fn seen<T>(&self, part: impl Fn(&Seen) -> T) -> Vec<T> {
        self.seen.lock().iter().map(part).collect()
    }
}

fn refuse(status: u16, message: &str) -> Step {
    Refuse(status, json!({"message": message}))
}

#[tokio::test]
async fn each_failure_is_retried_passed_on_or_final() {
    for protocol in PROTOCOLS {
        let busy = |times| (0..times).map(|_| refuse(503, "busy"));
        for (steps, requests, expected) in [
            (
                vec![
                    refuse(429, "slow down"),
                    Break,
                    Say(" "),
                    refuse(529, ""),
                    Say("ok"),
                ],
                5,
                Ok("main/m"),
            ),
            (
                busy(5).chain([Say("ok")]).collect(),
                6,
                Ok("spare/spare-default"),
            ),
            (busy(10).collect(), 10, Err(Cause::Unavailable)),
            (
                vec![refuse(401, "no"), Say("ok")],
                2,
                Ok("spare/spare-default"),
            ),
            (
                vec![refuse(429, "insufficient_quota"), refuse(401, "no")],
                2,
                Err(Cause::Quota),
            ),
            (
                vec![refuse(401, "no"), refuse(400, "content_filter")],
                2,
                Err(Cause::Filtered),
            ),
            (
                vec![refuse(400, "prompt is too long")],
                1,
                Err(Cause::ContextOverflow),
            ),
            (
                vec![refuse(400, "temperature"), refuse(400, "temperature")],
                2,
                Err(Cause::Rejected),
            ),
            (vec![refuse(307, "")], 1, Err(Cause::Rejected)),
            (vec![Exhaust, Say("ok")], 2, Ok("spare/spare-default")),
        ] {
            let rig = Rig::new(protocol, steps).await;
            let result = rig.call(None).await.result;
            assert_eq!(
                result
                    .as_ref()
                    .map(|it| it.model.as_str())
                    .map_err(|it| it.cause),
                expected
            );
            assert_eq!(
                rig.seen(|_| ()).len(),
                requests,
                "{protocol:?} {expected:?}"
            );
        }
    }
}

#[tokio::test]
async fn usage_covers_every_attempt_and_the_connection_is_reused() {
    for protocol in PROTOCOLS {
        let rig = Rig::new(protocol, [Say("ok"), Break, Say("ok")]).await;
        let exact = Usage {
            input_tokens: 100,
            output_tokens: 20,
            cost: Some(140.0),
            ..Usage::default()
        };
        assert_eq!(rig.call(None).await.usage, exact);
        let usage = rig.call(None).await.usage;
        assert!(
            usage.estimated && usage.input_tokens > 100 && usage.output_tokens == 21,
            "{usage:?}"
        );
        assert!(
            rig.seen(|it| it.peer)
                .windows(2)
                .all(|pair| pair[0] == pair[1])
        );
    }
}

#[tokio::test]
async fn a_refused_parameter_is_dropped_and_remembered() {
    for protocol in PROTOCOLS {
        let rig = Rig::new(
            protocol,
            [
                refuse(400, "`temperature` is deprecated"),
                Say("a"),
                Say("b"),
            ],
        )
        .await;
        assert!(rig.call(None).await.result.is_ok() && rig.call(None).await.result.is_ok());
        assert_eq!(
            rig.seen(|it| it.body["temperature"].as_f64()),
            [Some(0.5), None, None]
        );
    }
}

#[tokio::test]
async fn a_protocol_that_is_not_configured_follows_the_model_and_the_server() {
    use Protocol::{Openai, Responses};
    let needs_responses = || {
        refuse(
            400,
            "Function tools with reasoning_effort are not supported. To use function tools, use /v1/responses",
        )
    };
    for (is_configured, refusals, expected) in [
        (
            false,
            vec![needs_responses()],
            vec![Openai, Responses, Responses],
        ),
        (
            false,
            vec![
                needs_responses(),
                refuse(404, "Not Found"),
                needs_responses(),
            ],
            vec![Openai, Responses, Openai, Openai, Openai],
        ),
        (true, vec![needs_responses()], vec![Openai, Openai, Openai]),
    ] {
        let mut rig = Rig::new(Openai, refusals.into_iter().chain([Say("a"), Say("b")])).await;
        rig.models
            .providers
            .get_mut("main")
            .unwrap()
            .protocol_is_configured = is_configured;
        for _ in 0..2 {
            assert_eq!(rig.call(None).await.result.unwrap().model, "main/m");
        }
        assert_eq!(rig.seen(|it| it.protocol), expected);
    }
}

#[tokio::test]
async fn a_key_stays_with_its_address_and_out_of_failures() {
    for protocol in PROTOCOLS {
        let steps = [
            Say("ok"),
            refuse(401, "no"),
            Say("ok"),
            refuse(401, &format!("bad key {KEY}.")),
        ];
        let rig = Rig::new(protocol, steps).await;
        let mut run = ModelChoice {
            api_base: Some(rig.base.clone()),
            ..ModelChoice::default()
        };
        rig.call(Some(&run)).await.result.unwrap();
        run.api_key = Some(Secret::new("own"));
        rig.call(Some(&run)).await.result.unwrap();
        let verdict = rig.models.try_out(Layers::default()).await;
        let survey::Verdict::Fails(failure) = verdict else {
            panic!("{verdict:?}")
        };
        assert_eq!(failure.detail, "main/m: HTTP 401: bad key [secret].");
        assert_eq!(rig.seen(|it| it.key.clone()), ["", "own", "spare-key", KEY]);
    }
}

#[tokio::test]
async fn a_stream_left_open_is_closed() {
    for protocol in PROTOCOLS {
        let ((first, first_closed), (second, second_closed)) =
            (oneshot::channel(), oneshot::channel());
        let rig = Rig::new(
            protocol,
            [Linger(true, first), Linger(false, second), Say("ok")],
        )
        .await;
        rig.call(None).await.result.unwrap();
        first_closed.await.unwrap_err();

        let (prompt, began) = (Prompt::default(), tokio::sync::Notify::new());
        let mut watch = |_: Delta| began.notify_one();
        tokio::select! {
            outcome = rig.models.call(Layers::default(), &prompt, Patience::default(), &mut watch) => panic!("{outcome:?}"),
            () = began.notified() => assert!(rig.models.slots["main"].try_take().is_some()),
        }
        second_closed.await.unwrap_err();
        let verdict = rig.models.try_out(Layers::default()).await;
        assert!(matches!(verdict, survey::Verdict::Answers), "{verdict:?}");
    }
}
