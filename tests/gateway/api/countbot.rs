//! The routes that CountBot has: teams, sessions and `send`.

use serde_json::{Value, json};

use super::{Stream, assert_says, column, joined, serving};
use crate::rig::{
    gateway::Gateway,
    model::{BUILT_IN, Reply, member, result_of},
};

const OWN_KEY: &str = "sk-a-key-of-the-teams-own-1234";

async fn session(gateway: &Gateway) -> (String, String) {
    let session = gateway
        .expect(
            200,
            "POST",
            "/api/chat/sessions?name=%E4%BC%9A%E8%AF%9D",
            Value::Null,
        )
        .await;
    assert_eq!(session["name"], "会话");
    let id = session["id"].as_str().unwrap();
    (id.into(), format!("/api/chat/sessions/{id}"))
}

async fn send(gateway: &Gateway, session: &str, message: &str) -> Stream {
    Stream::of(
        gateway
            .request("POST", "/api/chat/send")
            .json(&json!({"session_id": session, "message": message})),
    )
    .await
}

#[tokio::test]
async fn a_team_is_created_changed_and_deleted() {
    let (gateway, _model) = serving().await;
    let agents = [member("a", json!({"tools": ["web_fetch"], "unknown": 1}))];
    let team = gateway
        .team(
            "评审 团队",
            &[],
            json!({"agents": agents, "use_custom_model": true}),
        )
        .await;
    let url = format!("/api/agent-teams/{}", team["id"].as_str().unwrap());
    assert_eq!(team["use_custom_model"], false);
    assert_says(&team["created_at"], "Z");
    assert_eq!(gateway.get("/api/agent-teams").await[0], team);

    let long = json!({"name": "other", "description": "长".repeat(1001)});
    let refused = gateway
        .expect(422, "POST", "/api/agent-teams", long.clone())
        .await;
    assert_eq!(refused["detail"][0]["type"], "string_too_long");
    gateway.expect(200, "PUT", &url, long).await;
    let changed = gateway
        .expect(
            200,
            "PUT",
            &url,
            json!({"name": null, "agents": [{"id": "a"}]}),
        )
        .await;
    assert_eq!(
        (&changed["name"], &changed["agents"][0]["tools"]),
        (&json!("other"), &json!(["web_fetch"]))
    );
    let refused = gateway
        .expect(422, "PUT", &url, json!({"mode": "circle"}))
        .await;
    assert_eq!(refused["detail"][0]["input"], "circle");
    gateway
        .expect(409, "PUT", &url, json!({"name": "council"}))
        .await;

    gateway.expect(204, "DELETE", &url, Value::Null).await;
    for method in ["GET", "PUT", "DELETE"] {
        gateway.expect(404, method, &url, Value::Null).await;
        gateway
            .expect(404, method, &format!("{url}/config"), Value::Null)
            .await;
    }
}

#[tokio::test]
async fn an_import_is_all_or_nothing() {
    let (gateway, _model) = serving().await;
    let old = gateway.team("old", &["a"], json!({})).await;
    let before = gateway.get("/api/agent-teams").await;
    let import = async |status, teams: Value, replace| {
        gateway
            .expect(
                status,
                "POST",
                "/api/agent-teams/import",
                json!({"teams": teams, "replace": replace}),
            )
            .await
    };
    let refused = import(422, json!([{"name": "new"}, {"name": ""}]), true).await;
    assert_eq!(
        refused["detail"][0]["loc"],
        json!(["body", "teams", 1, "name"])
    );
    import(409, json!([{"name": "new"}, {"name": "old"}]), false).await;
    let agents = json!([{"id": "b", "task": "t", "perspective": "p"}, {"id": "c", "task": "t", "perspective": "q"}]);
    import(
        409,
        json!([{"name": "old", "agents": agents}, {"name": "OLD"}]),
        true,
    )
    .await;
    import(422, json!([{"name": "new"}, {"name": "old"}]), true).await;
    assert_eq!(gateway.get("/api/agent-teams").await, before);
    let saved = import(
        201,
        json!([{"name": "new"}, {"name": "Old", "mode": "council", "agents": agents}]),
        true,
    )
    .await;
    assert_eq!(
        (&saved[1]["id"], &saved[1]["mode"]),
        (&old["id"], &json!("council"))
    );
}

#[tokio::test]
async fn a_masked_key_is_kept_only_for_its_own_address() {
    let (gateway, model) = serving().await;
    let team = gateway.team("keyed", &["a"], json!({})).await;
    let url = format!("/api/agent-teams/{}/config", team["id"].as_str().unwrap());
    let own = json!({"api_key": OWN_KEY, "api_base": model.url, "temperature": 0, "thinking_enabled": false});
    gateway.expect(200, "PUT", &url, own).await;
    let read = gateway.get(&url).await["model_settings"].clone();
    assert_eq!(
        (&read["api_key"], &read["thinking_enabled"]),
        (&json!("****1234"), &json!(false))
    );

    for (key, value) in [
        ("api_base", json!(format!("{}/other", model.url))),
        ("api_base", json!("")),
        ("provider", json!("openai")),
        ("api_key", json!("****9999")),
        ("api_key", json!([OWN_KEY])),
        ("api_key", json!(987654321)),
    ] {
        let mut changed = read.clone();
        changed[key] = value;
        let problem = &gateway.expect(422, "PUT", &url, changed).await["detail"][0];
        assert_eq!(
            (&problem["loc"], &problem["input"]),
            (&json!(["body", "api_key"]), &Value::Null)
        );
    }
    gateway.expect(200, "PUT", &url, read).await;
    let id = gateway.begin("keyed", "go").await;
    let run = gateway.at_rest(&id).await;
    let call = model.called("a", 1).await;
    assert_eq!(
        (
            &*call.key,
            call.body.get("temperature"),
            call.body.get("max_tokens")
        ),
        (OWN_KEY, None, None)
    );
    let trace = gateway.get(&format!("/api/runs/{id}/events")).await;
    assert!(!format!("{run}{trace}").contains(OWN_KEY));

    gateway.expect(200, "DELETE", &url, Value::Null).await;
    let reset = gateway.get(&url).await;
    assert_eq!(
        (
            &reset["use_custom_model"],
            &reset["model_settings"]["api_key"]
        ),
        (&json!(false), &json!(""))
    );
}

#[tokio::test]
async fn a_sessions_blocks_are_replaced_one_by_one() {
    let (gateway, model) = serving().await;
    let (id, url) = session(&gateway).await;
    let url = url + "/config";
    let both = json!({"model": {"model": "own"}, "persona": {"tone": "专业直接", "heartbeat": {"quiet_end": 9}}});
    gateway.expect(200, "PUT", &url, both).await;
    gateway
        .expect(
            200,
            "PUT",
            &url,
            json!({"model_config": {"max_tokens": 5}, "persona": null}),
        )
        .await;
    for (bad, loc) in [
        (
            json!({"model_config": {"temperature": 9}}),
            json!(["body", "model_config", "temperature"]),
        ),
        (
            json!({"model": {}, "persona": {"ai_name": 1}}),
            json!(["body", "persona", "ai_name"]),
        ),
        (
            json!({"model": format!(r#"{{"api_key": "{OWN_KEY}"}}"#)}),
            json!(["body", "model"]),
        ),
    ] {
        let refused = gateway.expect(422, "PUT", &url, bad).await;
        assert_eq!(refused["detail"][0]["loc"], loc);
        assert!(!refused.to_string().contains(OWN_KEY));
    }
    let config = gateway.get(&url).await;
    let (settings, heartbeat) = (
        &config["model_config"],
        &config["persona_config"]["heartbeat"],
    );
    assert_eq!(
        json!([settings["model"], settings["max_tokens"]]),
        json!(["usual", 5])
    );
    assert_eq!(
        json!([heartbeat["quiet_start"], heartbeat["quiet_end"]]),
        json!([21, 9])
    );
    assert_eq!(config["global_defaults"]["model"]["api_key"], "");
    send(&gateway, &id, "hello").await.rest().await;
    assert!(model.called(BUILT_IN, 1).await.was_told("专业直接"));

    gateway
        .expect(200, "PUT", &url, json!({"model": {"provider": "nobody"}}))
        .await;
    gateway
        .expect(
            503,
            "POST",
            "/api/chat/send",
            json!({"session_id": id, "message": "hello"}),
        )
        .await;
    gateway.expect(200, "DELETE", &url, Value::Null).await;
    assert_eq!(gateway.get(&url).await["use_custom_config"], false);
}

#[tokio::test]
async fn the_assistant_streams_and_its_messages_are_kept() {
    let (gateway, model) = serving().await;
    let (id, url) = session(&gateway).await;
    let gate = model.hold(BUILT_IN);
    let mut stream = send(&gateway, &id, "first").await;
    let (start, opening) = (
        stream.next_named("start").await,
        stream.next_named("message").await,
    );
    gate.open();
    let rest = stream.rest().await;
    assert_eq!(
        joined(&[opening], "/content") + &joined(&rest, "/content"),
        result_of(BUILT_IN)
    );
    send(&gateway, &id, "second").await.rest().await;

    let messages = gateway.get(&format!("{url}/messages")).await;
    assert_eq!(
        column(&messages, "role"),
        json!(["user", "assistant", "user", "assistant"])
    );
    assert_eq!(start.data["message_id"], messages[0]["id"].to_string());
    assert_eq!(
        rest.last().unwrap().data["message_id"],
        messages[1]["id"].to_string()
    );
    assert_eq!(
        gateway
            .get(&format!("{url}/messages?limit=1&offset=1"))
            .await[0]["content"],
        "second"
    );

    let first = format!("{url}/messages/{}", messages[0]["id"]);
    gateway.expect(200, "DELETE", &first, Value::Null).await;
    gateway.expect(404, "DELETE", &first, Value::Null).await;
    gateway
        .expect(200, "DELETE", &format!("{url}/messages"), Value::Null)
        .await;
    assert_eq!(gateway.get(&format!("{url}/messages")).await, json!([]));
    assert_eq!(
        gateway.expect(200, "DELETE", &url, Value::Null).await,
        json!({"success": true})
    );
    gateway.expect(404, "GET", &url, Value::Null).await;
}

#[tokio::test]
async fn send_carries_what_a_team_shows_and_says_why_it_ends() {
    let (gateway, model) = serving().await;
    let (id, _) = session(&gateway).await;
    gateway.team("steps", &["a", "b"], json!({})).await;
    gateway
        .team("quiet", &["a", "b"], json!({"show": "answer"}))
        .await;
    gateway.team("broken", &["a", "x"], json!({})).await;
    gateway
        .team("short", &["a", "b"], json!({"limits": {"calls": 1}}))
        .await;
    model.rule("x", |_| Reply::error(401, "bad key"));
    let [a, b] = ["a", "b"].map(result_of);
    for (message, opening, last) in [
        (
            "/team steps go",
            format!("## a\n\n{a}\n\n## b\n\n{b}"),
            "done",
        ),
        ("@quiet go", b.clone(), "done"),
        ("/team broken go", format!("## a\n\n{a}"), "error"),
        (
            "/team short go",
            format!("## a\n\n{a}\n\nRun r4 is paused at its limit `calls = 1`"),
            "done",
        ),
        ("/help", String::new(), "done"),
    ] {
        let events = send(&gateway, &id, message).await.rest().await;
        let text = joined(&events, "/content");
        assert!(
            text.starts_with(&opening) && !text.is_empty(),
            "{message}: {text}"
        );
        assert_eq!(
            (&*events[0].name, &*events.last().unwrap().name),
            ("start", last),
            "{message}"
        );
    }
}
