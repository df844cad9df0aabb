//! Which key a call is made with.

use serde_json::Value;

use super::*;
use crate::rig::gateway::MODEL_KEY;

async fn configure(gate: &Gateway, team: &Value, settings: Value) {
    let path = format!("/api/agent-teams/{}/config", team["id"].as_str().unwrap());
    gate.expect(200, "PUT", &path, settings).await;
}

/// The key and the model of the latest call.
fn latest(model: &Model) -> String {
    let call = model.calls().pop().unwrap();
    format!("{} {}", call.key, call.body["model"].as_str().unwrap())
}

#[tokio::test]
async fn a_session_keeps_its_key_for_the_same_provider_alone() {
    let (mut gate, model, telegram) = prepare::<Telegram>().await;
    gate.config["providers"]["second"] =
        json!({"protocol": "openai", "api_base": model.url, "api_key": "second-key"});
    restart(&mut gate).await;
    let owner = Person::in_private(&telegram, OWNER);
    owner.ask("/new").await;
    let sessions = gate.get("/api/chat/sessions").await;
    let path = format!(
        "/api/chat/sessions/{}/config",
        sessions[0]["id"].as_str().unwrap()
    );
    gate.expect(200, "PUT", &path, json!({"model": {"api_key": "own-key"}}))
        .await;
    gate.team("crew", &["a"], json!({})).await;
    for (turn, (choice, expected)) in [
        ("scripted other", "own-key other"),
        ("second other", "second-key other"),
    ]
    .into_iter()
    .enumerate()
    {
        owner.ask(&format!("/model {choice}")).await;
        owner.say("/team crew go");
        model.called("a", turn + 1).await;
        assert_eq!(latest(&model), expected);
    }
}

#[tokio::test]
async fn a_teams_key_does_not_follow_the_default_provider() {
    let model = Model::start().await;
    let elsewhere = Model::start().await;
    let mut gate = Gateway::new(&model);
    gate.config["providers"]["second"] =
        json!({"protocol": "openai", "api_base": elsewhere.url, "api_key": "second-key"});
    gate.start().await;
    let team = gate.team("crew", &["a"], json!({})).await;
    configure(&gate, &team, json!({"api_key": "own-key"})).await;
    for (provider, called, expected) in [
        ("second", &elsewhere, "second-key usual"),
        ("scripted", &model, "own-key usual"),
    ] {
        gate.config["model"]["provider"] = json!(provider);
        gate.crash_and_restart().await;
        gate.at_rest(&gate.begin("crew", "go").await).await;
        assert_eq!(latest(called), expected);
    }
}

#[tokio::test]
async fn a_retry_uses_the_key_and_models_that_are_set_now() {
    let model = Model::start().await;
    model.rule("a", |_| Reply::error(401, "wrong key"));
    let mut gate = Gateway::new(&model);
    gate.start().await;
    let team = gate.team("crew", &["a"], json!({})).await;
    let path = format!("/api/agent-teams/{}", team["id"].as_str().unwrap());
    configure(&gate, &team, json!({"api_key": "wrong", "model": "old"})).await;
    let run = gate.begin("crew", "go").await;
    assert_eq!(gate.at_rest(&run).await["status"], "failed");
    let retried = async |gate: &Gateway| {
        gate.api("POST", &format!("/api/runs/{run}/retry"), json!({}))
            .await;
        gate.at_rest(&run).await;
        latest(&model)
    };

    configure(&gate, &team, json!({"api_key": "mended", "model": "new"})).await;
    assert_eq!(retried(&gate).await, "mended new");

    let agents = [member("a", json!({"model": {"model": "own"}}))];
    gate.expect(
        200,
        "PUT",
        &path,
        json!({"name": "renamed", "agents": agents}),
    )
    .await;
    gate.api("DELETE", &format!("{path}/config"), json!({}))
        .await;
    assert_eq!(retried(&gate).await, format!("{MODEL_KEY} own"));

    gate.api("DELETE", &path, json!({})).await;
    gate.crash_and_restart().await;
    assert_eq!(retried(&gate).await, format!("{MODEL_KEY} own"));
}
