//! Teams for OpenAI's and MCP's clients.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Stream, assert_says, column, joined, serving};
use crate::rig::{
    gateway::{API_TOKEN, Gateway},
    items, merged,
    model::{INPUT_TOKENS, OUTPUT_TOKENS, Reply, member, result_of},
};

fn completion(gateway: &Gateway, team: &str, fields: Value) -> RequestBuilder {
    let body = json!({"model": team, "messages": [{"role": "user", "content": "go"}]});
    gateway
        .request("POST", "/v1/chat/completions")
        .json(&merged(body, fields))
}

fn mcp(gateway: &Gateway, method: &str, params: Value) -> RequestBuilder {
    let request = gateway
        .request("POST", "/mcp")
        .header("accept", "application/json, text/event-stream");
    request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

fn workflow_run(gateway: &Gateway, arguments: Value) -> RequestBuilder {
    mcp(
        gateway,
        "tools/call",
        json!({"name": "workflow_run", "arguments": arguments, "_meta": {"progressToken": 7}}),
    )
}

async fn reply(request: RequestBuilder) -> (u16, Value) {
    let response = request.bearer_auth(API_TOKEN).send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

async fn mcp_result(request: RequestBuilder) -> Value {
    Stream::of(request).await.rest().await.pop().unwrap().data["result"].take()
}

#[tokio::test]
async fn a_completion_is_the_answer_streamed_or_not() {
    let (gateway, model) = serving().await;
    gateway
        .team(
            "小队",
            &[],
            json!({"agents": [member("a", json!({"tools": ["list_files"]}))]}),
        )
        .await;
    gateway
        .team("idle", &["a"], json!({"is_active": false}))
        .await;
    let models = column(&gateway.get("/v1/models").await["data"], "id");
    assert!(items(&models).any(|id| id == "小队") && items(&models).all(|id| id != "idle"));

    let messages = json!([
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
        {"role": "assistant", "content": "An earlier answer"},
        {"role": "user", "content": [{"type": "text", "text": "Part one"}, {"type": "text", "text": "Part two"}]},
    ]);
    let (_, whole) = reply(completion(&gateway, "小队", json!({"messages": messages}))).await;
    assert_eq!(whole["choices"][0]["message"]["content"], result_of("a"));
    assert_eq!(whole["usage"]["total_tokens"], INPUT_TOKENS + OUTPUT_TOKENS);
    let call = model.called("a", 1).await;
    assert!(
        ["Be brief", "An earlier answer", "Part one\nPart two"]
            .iter()
            .all(|text| call.was_told(text))
    );

    // What it says beside a tool call is no part of the answer.
    model.script(
        "a",
        [Reply::text("Let me look").and_tool("list_files", json!({}))],
    );
    let streamed = json!({"stream": true, "stream_options": {"include_usage": true}});
    let chunks = Stream::of(completion(&gateway, "小队", streamed))
        .await
        .rest()
        .await;
    assert_eq!(joined(&chunks, "/choices/0/delta/content"), result_of("a"));
    let [.., finish, usage, done] = &chunks[..] else {
        panic!("{chunks:?}")
    };
    assert_eq!(
        json!([
            finish.data["choices"][0]["finish_reason"],
            usage.data["usage"]["prompt_tokens"],
            done.data
        ]),
        json!(["stop", 2 * INPUT_TOKENS, "[DONE]"])
    );
}

#[tokio::test]
async fn errors_have_openais_shape_and_name_the_run() {
    let (gateway, model) = serving().await;
    gateway.team("broken", &["x"], json!({})).await;
    gateway
        .team("short", &["a", "b"], json!({"limits": {"calls": 1}}))
        .await;
    gateway
        .team(
            "asking",
            &[],
            json!({"agents": [member("a", json!({"approval": true}))]}),
        )
        .await;
    model.rule("x", |_| Reply::error(401, "bad key"));
    let picture = json!({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]});
    for (team, fields, status, code, words) in [
        ("broken", json!({}), 502, "run_failed", "Run r1 failed"),
        (
            "short",
            json!({}),
            409,
            "run_paused",
            "/api/runs/r2/continue",
        ),
        (
            "asking",
            json!({}),
            409,
            "run_waiting",
            "/api/runs/r3/answer",
        ),
        (
            "brokn",
            json!({}),
            404,
            "model_not_found",
            "did you mean broken",
        ),
        (
            "short",
            json!({"messages": []}),
            400,
            "value_error",
            "no message from the user",
        ),
        (
            "short",
            picture,
            400,
            "value_error",
            "neither text nor a file",
        ),
    ] {
        let (found, reply) = reply(completion(&gateway, team, fields)).await;
        assert_eq!(
            (found, &reply["error"]["code"]),
            (status, &json!(code)),
            "{reply}"
        );
        assert_says(&reply["error"]["message"], words);
    }
    let chunks = Stream::of(completion(&gateway, "asking", json!({"stream": true})))
        .await
        .rest()
        .await;
    assert_eq!(joined(&chunks, "/error/code"), "run_waiting");
    assert_eq!(
        column(&gateway.get("/api/runs?limit=2").await, "status"),
        json!(["waiting", "waiting"])
    );

    let refused = gateway.request("GET", "/v1/models").send().await.unwrap();
    assert_eq!(refused.headers()["x-should-retry"], "false");
    assert_eq!(
        refused.json::<Value>().await.unwrap()["error"]["code"],
        "invalid_api_key"
    );
}

#[tokio::test]
async fn a_client_that_hangs_up_stops_its_run() {
    let (gateway, model) = serving().await;
    let requests = [
        ("whole", completion(&gateway, "whole", json!({}))),
        (
            "streamed",
            completion(&gateway, "streamed", json!({"stream": true})),
        ),
        (
            "tool",
            workflow_run(&gateway, json!({"team_name": "tool", "goal": "go"})),
        ),
    ];
    for (number, (name, request)) in (1..).zip(requests) {
        gateway.team(name, &[name], json!({})).await;
        let _gate = model.hold(name);
        tokio::select! {
            _ = async { request.bearer_auth(API_TOKEN).send().await.unwrap().text().await } => panic!("{name} ended"),
            _ = model.called(name, 1) => {}
        }
        model.aborted(name).await;
        assert_eq!(
            gateway.at_rest(&format!("r{number}")).await["status"],
            "stopped"
        );
    }
}

#[tokio::test]
async fn an_mcp_client_lists_and_runs_teams() {
    let (gateway, model) = serving().await;
    gateway.team("crew", &["a", "b"], json!({})).await;
    let tools =
        mcp_result(mcp(&gateway, "tools/list", json!({})).header("host", "gateway.example")).await;
    assert_eq!(
        column(&tools["tools"], "name"),
        json!(["workflow_run", "list_teams"])
    );
    let teams = mcp_result(mcp(&gateway, "tools/call", json!({"name": "list_teams"}))).await;
    assert_says(&teams["content"][0]["text"], "\"crew\"");

    let gate = model.hold("a");
    let mut stream = Stream::of(workflow_run(
        &gateway,
        json!({"team_name": "crew", "goal": "go", "mode": ""}),
    ))
    .await;
    let progress = stream.next().await.unwrap().data["params"].take();
    assert_eq!(
        json!([progress["progressToken"], progress["message"]]),
        json!([7, "Run r1\na: running"])
    );
    gate.open();
    assert_eq!(
        joined(&stream.rest().await, "/result/content/0/text"),
        result_of("b")
    );

    for (arguments, words) in [
        (json!({"goal": "go"}), "team_name"),
        (json!({"team_name": "crew"}), "`goal`"),
    ] {
        let refused = mcp_result(workflow_run(&gateway, arguments)).await;
        assert_eq!(refused["isError"], true);
        assert_says(&refused["content"][0]["text"], words);
    }
}
