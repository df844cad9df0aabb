//! The HTTP routes, through the real binary. Here: what all of them share.

mod attachments;
mod clients;
mod conversations;
mod countbot;
mod runs;

use reqwest::Response;
use serde_json::{Value, json};

use crate::rig::{
    eventually,
    gateway::{API_TOKEN, Gateway},
    items,
    model::{INPUT_TOKENS, Model, Reply, member},
};

async fn serving() -> (Gateway, Model) {
    let model = Model::start().await;
    let mut gateway = Gateway::new(&model);
    gateway.start().await;
    (gateway, model)
}

/// Server-sent events, read one at a time.
struct Stream {
    response: Response,
    unread: Vec<u8>,
}

#[derive(Debug, PartialEq)]
struct Event {
    name: String,
    id: String,
    data: Value,
}

impl Stream {
    async fn of(request: reqwest::RequestBuilder) -> Self {
        let response = request.bearer_auth(API_TOKEN).send().await.unwrap();
        assert_eq!(
            response.headers()["content-type"],
            "text/event-stream",
            "{:?}",
            response.status()
        );
        Self {
            response,
            unread: Vec::new(),
        }
    }

    async fn next(&mut self) -> Option<Event> {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let block = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            let field = |name| {
                block
                    .lines()
                    .find_map(|line| line.strip_prefix(name))
                    .unwrap_or_default()
            };
            if !field("data: ").is_empty() {
                let data = serde_json::from_str(field("data: "))
                    .unwrap_or_else(|_| field("data: ").into());
                return Some(Event {
                    name: field("event: ").into(),
                    id: field("id: ").into(),
                    data,
                });
            }
        }
    }

    async fn next_named(&mut self, name: &str) -> Event {
        loop {
            let event = self
                .next()
                .await
                .unwrap_or_else(|| panic!("the stream ended without `{name}`"));
            if event.name == name {
                return event;
            }
        }
    }

    async fn rest(mut self) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}

/// The texts that the events have at a JSON pointer, put together.
fn joined(events: &[Event], pointer: &str) -> String {
    events
        .iter()
        .filter_map(|event| event.data.pointer(pointer)?.as_str())
        .collect()
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(
        text.as_str().is_some_and(|text| text.contains(words)),
        "{text} lacks {words:?}"
    );
}

#[tokio::test]
async fn every_documented_route_exists_and_only_health_is_open() {
    let (gateway, _model) = serving().await;
    let document = gateway.get("/api/openapi.json").await;
    let mut routes = vec![
        ("POST".to_owned(), "/mcp".to_owned()),
        ("GET".into(), "/api/openapi.json".into()),
    ];
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path = path.replace("{message_id}", "1").replace(['{', '}'], "");
        routes.extend(
            methods
                .as_object()
                .unwrap()
                .keys()
                .map(|method| (method.to_uppercase(), path.clone())),
        );
    }
    assert!(routes.len() > 35, "{routes:?}");
    for (method, path) in routes {
        let (status, reply) = gateway.api(&method, &path, Value::Null).await;
        assert!(
            status < 500 && status != 405 && reply["detail"] != "Not Found",
            "{method} {path}: {reply}"
        );
        for request in [
            gateway.request(&method, &path),
            gateway.request(&method, &path).bearer_auth("wrong"),
        ] {
            let expected = if path == "/api/health" { 200 } else { 401 };
            assert_eq!(
                request.send().await.unwrap().status(),
                expected,
                "{method} {path}"
            );
        }
    }
    let text = document.to_string();
    for reference in text.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(
            document["components"]["schemas"][name].is_object(),
            "the schema {name} is missing"
        );
    }
}

#[tokio::test]
async fn trust_loopback_admits_only_direct_local_requests() {
    let (mut gateway, _model) = serving().await;
    let refused: Value = gateway
        .request("GET", "/api/runs")
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    assert_says(&refused["detail"], "trust_loopback");

    gateway.config["http"]["trust_loopback"] = true.into();
    gateway.crash_and_restart().await;
    for (header, value, status) in [
        ("accept", "*/*", 200),
        (
            "authorization",
            "Bearer any-key-that-a-client-insists-on",
            200,
        ),
        ("host", "localhost:8000", 200),
        ("host", "[::1]", 200),
        ("origin", &gateway.url, 200),
        ("host", "localhost.example", 401),
        ("host", "127.0.0.1.example", 401),
        ("origin", "http://localhost:3000", 401),
        ("origin", "null", 401),
        ("forwarded", "for=192.0.2.1", 401),
        ("x-forwarded-host", "gateway.example", 401),
        ("x-real-ip", "192.0.2.1", 401),
    ] {
        let request = || gateway.request("GET", "/api/runs").header(header, value);
        assert_eq!(
            request().send().await.unwrap().status(),
            status,
            "{header}: {value}"
        );
        assert_eq!(
            request()
                .bearer_auth(API_TOKEN)
                .send()
                .await
                .unwrap()
                .status(),
            200,
            "{header}: {value}"
        );
    }
}

#[tokio::test]
async fn bad_requests_are_refused_in_one_shape() {
    let (gateway, _model) = serving().await;
    let too_large = format!(r#"{{"name": "{}"}}"#, "x".repeat(4 << 20));
    let long_goal = format!(
        r#"{{"team_name": "council", "goal": "{}"}}"#,
        "x".repeat(3 << 20)
    );
    let teams = "POST /api/agent-teams";
    for (route, body, status, loc) in [
        ("GET /api/nothing", "", 404, Value::Null),
        ("GET /api/runs/nope/", "", 404, Value::Null),
        ("PATCH /api/runs", "", 405, Value::Null),
        ("POST /api/health", "", 405, Value::Null),
        (teams, too_large.as_str(), 413, Value::Null),
        ("POST /mcp", &too_large, 413, Value::Null),
        (teams, "{", 422, json!(["body"])),
        (teams, "[]", 422, json!(["body"])),
        (teams, "", 422, json!(["body", "name"])),
        (
            teams,
            r#"{"name": "x", "mode": "circle"}"#,
            422,
            json!(["body", "mode"]),
        ),
        (
            teams,
            r#"{"name": "x", "agents": [{"id": "a", "role": null}]}"#,
            422,
            json!(["body", "agents", 0, "role"]),
        ),
        (
            teams,
            r#"{"name": "x", "agents": [{"id": "a"}, {"id": "A"}]}"#,
            422,
            json!(["body", "agents", 1, "id"]),
        ),
        (
            teams,
            "\u{feff}{\"name\": \"ＣＯＵＮＣＩＬ\"}",
            409,
            Value::Null,
        ),
        (
            "GET /api/runs/?limit=-1",
            "",
            422,
            json!(["query", "limit"]),
        ),
        (
            "GET /api/runs?status=asleep",
            "",
            422,
            json!(["query", "status"]),
        ),
        (
            "POST /api/chat/sessions",
            r#"{"name": "s"}"#,
            422,
            json!(["query", "name"]),
        ),
        (
            "DELETE /api/chat/sessions/s/messages/one",
            "",
            422,
            json!(["path"]),
        ),
        ("GET /api/agent-teams/%ff", "", 422, json!(["path"])),
        (
            "POST /api/runs",
            r#"{"goal": 1}"#,
            422,
            json!(["body", "goal"]),
        ),
        (
            "POST /api/runs",
            r#"{"goal": "g", "session_id": 1}"#,
            422,
            json!(["body", "session_id"]),
        ),
        (
            "POST /api/runs",
            r#"{"goal": "g"}"#,
            422,
            json!(["body", "team_name"]),
        ),
        (
            "POST /api/runs",
            r#"{"goal": "g", "agents": [{"id": "a"}]}"#,
            422,
            json!(["body", "mode"]),
        ),
        ("POST /api/runs", &long_goal, 422, json!(["body", "goal"])),
        (
            "POST /api/runs",
            r#"{"goal": "g", "team_name": "nobody"}"#,
            404,
            Value::Null,
        ),
        (
            "POST /api/runs",
            r#"{"goal": "g", "team_name": "council", "session_id": "s"}"#,
            404,
            Value::Null,
        ),
        (
            "POST /api/chat/send",
            r#"{"session_id": "s", "message": " "}"#,
            400,
            Value::Null,
        ),
        (
            "POST /api/chat/send",
            r#"{"session_id": "s", "message": "hi"}"#,
            404,
            Value::Null,
        ),
    ] {
        let (method, path) = route.split_once(' ').unwrap();
        let request = gateway
            .request(method, path)
            .bearer_auth(API_TOKEN)
            .body(body.to_owned());
        let response = request.send().await.unwrap();
        let (found, reply) = (
            response.status().as_u16(),
            response.json::<Value>().await.unwrap(),
        );
        assert_eq!(
            (found, &reply["detail"][0]["loc"]),
            (status, &loc),
            "{route} {body:.80}: {reply}"
        );
        assert_eq!(
            reply["detail"].is_string(),
            status != 422,
            "{route}: {reply}"
        );
    }
}

#[tokio::test]
async fn health_names_a_channel_that_is_down() {
    // The provider's stand-in is no Telegram, so no poll completes.
    let model = Model::start().await;
    let mut gateway = Gateway::dry();
    gateway.start().await;
    let health = gateway.get("/api/health").await;
    assert_eq!(
        health,
        json!({"status": "ok", "version": env!("CARGO_PKG_VERSION"), "channels": [], "reason": null})
    );

    gateway.config["channels"]["telegram"] =
        json!({"token": "1:secret-of-the-bot", "api_base": model.url});
    gateway.crash_and_restart().await;
    eventually("the first poll fails", || {
        gateway.log().find("telegram is down")
    })
    .await;
    let health = gateway.get("/api/health").await;
    assert_eq!(
        (&health["status"], &health["channels"][0]["healthy"]),
        (&json!("degraded"), &json!(false))
    );
    assert_says(&health["reason"], "telegram");
    assert!(!health.to_string().contains("secret-of-the-bot"));
    assert_says(
        &gateway.get("/metrics").await,
        "teamgate_channel_up{channel=\"telegram\"} 0\n",
    );
}

#[tokio::test]
async fn metrics_count_runs_calls_and_rate_limits() {
    let (gateway, model) = serving().await;
    gateway.team("plain", &["a"], json!({})).await;
    gateway
        .team(
            "asking",
            &[],
            json!({"agents": [member("b", json!({"approval": true}))]}),
        )
        .await;
    model.script("a", [Reply::error(429, "slow down")]);
    for team in ["plain", "asking"] {
        gateway.at_rest(&gateway.begin(team, "go").await).await;
    }
    let metrics = gateway.get("/metrics").await;
    for line in [
        "runs{status=\"running\"} 0",
        "runs{status=\"waiting\"} 1",
        "runs_ended_total{status=\"done\"} 1",
        "model_calls_total 2",
        &format!("tokens_total{{direction=\"input\"}} {}", 2 * INPUT_TOKENS),
        "first_text_seconds_bucket{le=\"+Inf\"} 2",
        "provider_rate_limits_total 1",
        "outbox_depth 0",
    ] {
        assert_says(&metrics, &format!("\nteamgate_{line}\n"));
    }
}

/// One field of each item of a list.
fn column(list: &Value, field: &str) -> Value {
    items(list).map(|item| item[field].clone()).collect()
}
