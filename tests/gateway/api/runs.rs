//! `/api/runs`.

use serde_json::{Value, json};

use super::{Stream, assert_says, column, joined, serving};
use crate::rig::{
    gateway::API_TOKEN,
    model::{INPUT_TOKENS, Reply, member, result_of},
};

#[tokio::test]
async fn a_repeated_key_gets_the_same_run_even_after_a_crash() {
    let (mut gateway, model) = serving().await;
    let body = json!({"goal": "go", "mode": "pipeline", "agents": [member("a", json!({}))]});
    for _ in 0..2 {
        let request = gateway
            .request("POST", "/api/runs")
            .bearer_auth(API_TOKEN)
            .header("Idempotency-Key", "k");
        let run: Value = request
            .json(&body)
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap();
        assert_eq!(run["id"], "r1");
        let run = gateway.at_rest("r1").await;
        assert_eq!(
            json!([run["answer"], run["usage"]["input_tokens"]]),
            json!([result_of("a"), INPUT_TOKENS])
        );
        gateway.crash_and_restart().await;
    }
    assert_eq!(model.calls().len(), 1);
}

#[tokio::test]
async fn the_list_is_paged_and_filtered_and_has_no_outputs() {
    let (gateway, model) = serving().await;
    gateway
        .team("good", &["a"], json!({"aliases": ["好"]}))
        .await;
    gateway.team("bad", &["x"], json!({})).await;
    model.rule("x", |_| Reply::error(401, "bad key"));
    for team in ["good", "bad", "good"] {
        gateway.at_rest(&gateway.begin(team, "go").await).await;
    }
    for (query, ids) in [
        ("", json!(["r3", "r2", "r1"])),
        ("limit=1&before=r3", json!(["r2"])),
        ("status=failed", json!(["r2"])),
        ("team=好", json!(["r3", "r1"])),
        ("team=nobody", json!([])),
    ] {
        let runs = gateway.get(&format!("/api/runs?{query}")).await;
        assert_eq!(column(&runs, "id"), ids, "{query}");
        assert!(!runs.to_string().contains(&result_of("a")));
    }
}

#[tokio::test]
async fn events_give_the_trace_once_and_live_text_in_pieces() {
    let (gateway, model) = serving().await;
    gateway.team("crew", &["a", "b"], json!({})).await;
    let gate = model.hold("b");
    let url = format!("/api/runs/{}/events", gateway.begin("crew", "go").await);
    model.called("b", 1).await;
    let mut stream = Stream::of(gateway.request("GET", &url)).await;
    assert_eq!(
        column(&stream.next_named("status").await.data["steps"], "status"),
        json!(["done", "running"])
    );
    let piece = stream.next_named("text").await.data;
    assert_eq!(
        piece,
        json!({"step": "b", "text": result_of("b")[..12], "restart": true})
    );
    gate.open();
    assert_eq!(
        stream.next_named("end").await.data["answer"],
        result_of("b")
    );
    assert_eq!(stream.next().await, None);

    let whole = Stream::of(gateway.request("GET", &url)).await.rest().await;
    assert!(
        joined(&whole, "/kind").starts_with("createdstarted")
            && joined(&whole, "/kind").ends_with("done")
    );
    let resumed = Stream::of(
        gateway
            .request("GET", &url)
            .header("Last-Event-ID", &whole[3].id),
    )
    .await;
    assert_eq!(resumed.rest().await, whole[4..]);
}

#[tokio::test]
async fn a_watcher_does_not_hold_up_a_shutdown() {
    let (mut gateway, model) = serving().await;
    gateway.team("crew", &["a"], json!({})).await;
    let _gate = model.hold("a");
    let url = format!("/api/runs/{}/events", gateway.begin("crew", "go").await);
    let mut stream = Stream::of(gateway.request("GET", &url)).await;
    stream.next_named("text").await;
    assert!(gateway.terminate().await.success());
    assert!(stream.rest().await.iter().all(|event| event.name != "end"));
}

#[tokio::test]
async fn a_run_takes_every_order() {
    let (gateway, model) = serving().await;
    let agents = [
        member("a", json!({"approval": true})),
        member("b", json!({})),
    ];
    gateway
        .team(
            "crew",
            &[],
            json!({"agents": agents, "limits": {"calls": 2}}),
        )
        .await;
    let gate = model.hold("b");
    let id = gateway.begin("crew", "go").await;
    let order = async |status, order: &str, body| {
        gateway
            .expect(status, "POST", &format!("/api/runs/{id}/{order}"), body)
            .await
    };
    let question =
        json!({"id": 0, "member": "a", "text": result_of("a"), "options": [], "approval": true});
    assert_eq!(gateway.at_rest(&id).await["questions"], json!([question]));
    order(409, "continue", Value::Null).await;
    order(422, "answer", Value::Null).await;
    order(200, "steer", json!({"text": "in verse"})).await;
    order(
        200,
        "answer",
        json!({"approve": false, "comment": "too long"}),
    )
    .await;
    let again = model.called("a", 2).await;
    assert!(again.was_told("too long") && again.was_told("in verse"));
    gateway.at_rest(&id).await;
    order(409, "answer", json!({"question": 0, "approve": true})).await;
    order(200, "answer", json!({"approve": true})).await;

    assert_eq!(gateway.at_rest(&id).await["paused_at_limit"], "calls");
    order(200, "continue", Value::Null).await;
    model.called("b", 1).await;
    assert_eq!(
        column(&order(200, "stop", Value::Null).await["steps"], "status"),
        json!(["done", "stopped"])
    );
    order(409, "stop", Value::Null).await;
    gate.open();
    order(422, "retry", json!({"member": "nobody"})).await;
    order(200, "retry", Value::Null).await;
    assert_eq!(gateway.at_rest(&id).await["answer"], result_of("b"));
}

#[tokio::test]
async fn a_members_file_is_served_as_plain_text() {
    let (gateway, model) = serving().await;
    gateway
        .team(
            "crew",
            &[],
            json!({"agents": [member("a", json!({"tools": ["write_file"]}))]}),
        )
        .await;
    model.script(
        "a",
        [Reply::tool(
            "write_file",
            json!({"path": "site/页.html", "content": "<b>hi</b>"}),
        )],
    );
    let run = gateway.at_rest(&gateway.begin("crew", "go").await).await;
    assert_eq!(run["files"], json!(["site/页.html"]));
    let file = gateway
        .request("GET", "/api/runs/r1/files/site/页.html")
        .bearer_auth(API_TOKEN)
        .send()
        .await
        .unwrap();
    assert_eq!(file.headers()["content-type"], "text/plain; charset=utf-8");
    assert_eq!(file.text().await.unwrap(), "<b>hi</b>");
    assert_says(
        &gateway
            .expect(404, "GET", "/api/runs/r1/files/other", Value::Null)
            .await["detail"],
        "other",
    );
}
