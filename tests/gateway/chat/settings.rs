//! Settings that change while the gateway runs.

use serde_json::Value;

use super::*;
use crate::rig::{
    discord::Discord,
    gateway::{MODEL_KEY, signal},
};

const PATH: &str = "/api/settings";

async fn change(gate: &Gateway, patch: Value) -> Value {
    gate.expect(200, "PATCH", PATH, patch).await
}

/// A gateway with no channel, and `crew`, a pipeline of these members.
async fn serving(model: &Model, members: &[&str]) -> Gateway {
    let mut gate = Gateway::new(model);
    gate.start().await;
    gate.team("crew", members, json!({})).await;
    gate
}

/// Runs `crew`, and gives the body of its last call.
async fn next_request(gate: &Gateway, model: &Model) -> Value {
    let run = gate.begin("crew", "go").await;
    assert_eq!(gate.at_rest(&run).await["status"], "done");
    model.calls().pop().unwrap().body
}

async fn doctor(gate: &Gateway) -> String {
    gate.cli(&["doctor"]).await.out
}

#[tokio::test]
async fn a_patch_is_whole_or_not_at_all() {
    let model = Model::start().await;
    let gate = serving(&model, &["a"]).await;
    let before = gate.get(PATH).await;
    assert_eq!(before["values"]["limits"]["calls"], 100);
    has(
        before["sources"]["model.model"].as_str().unwrap(),
        &["config.toml, line"],
    );
    assert!(!before.to_string().contains(MODEL_KEY));
    for (status, mut patch) in [
        (409, json!({"model": {"model": "other"}})),
        (409, json!({"mcp": {"s": {"command": "true"}}})),
        (422, json!({"model": {"temperature": 9}})),
        (422, json!({"tools": {"allow_hosts": ["http://wiki/"]}})),
    ] {
        patch["limits"] = json!({"calls": 7});
        gate.expect(status, "PATCH", PATH, patch).await;
    }
    assert_eq!(gate.get(PATH).await, before);
}

#[tokio::test]
async fn the_command_line_changes_a_setting_with_or_without_a_gateway() {
    let model = Model::start().await;
    let mut gate = serving(&model, &["a"]).await;
    gate.cli(&["config", "set", "model.temperature", "0.25"])
        .await
        .ok();
    assert_eq!(next_request(&gate, &model).await["temperature"], 0.25);
    gate.cli(&["config", "set", "model.model", "other"])
        .await
        .fails_with("config.toml, line");
    gate.cli(&["config", "get", "model.temprature"])
        .await
        .fails_with("the nearest is `temperature`");

    gate.kill();
    gate.cli(&["reload"])
        .await
        .fails_with("no gateway is running");
    assert_eq!(
        gate.cli(&["config", "get", "model.temperature"]).await.ok(),
        "0.25\n"
    );
    gate.cli(&["config", "unset", "model.temperature"])
        .await
        .ok();
    gate.cli_with_input(&["config", "set", "model.max_tokens", "-"], "50\n")
        .await
        .ok();
    has(
        &gate.cli(&["config", "get"]).await.ok(),
        &["[model]", "max_tokens = 50"],
    );
    gate.start().await;
    assert_eq!(
        next_request(&gate, &model).await["temperature"],
        Value::Null
    );
}

#[tokio::test]
async fn a_stored_setting_that_keeps_the_gateway_from_starting_can_be_removed() {
    let model = Model::start().await;
    let mut gate = Gateway::new(&model);
    gate.config["providers"]["spare"] = json!({"api_base": model.url});
    gate.cli(&["config", "set", "model.fallback", "spare/m"])
        .await
        .ok();
    gate.config["providers"]
        .as_object_mut()
        .unwrap()
        .remove("spare");
    gate.cli(&["serve"])
        .await
        .fails_with("config unset 'model.fallback'");
    gate.cli(&["config", "unset", "model.fallback"]).await.ok();
    gate.start().await;
    assert_eq!(
        gate.get(PATH).await["values"]["model"]["fallback"],
        json!([])
    );
}

#[tokio::test]
async fn a_backup_holds_the_stored_settings() {
    let mut gate = Gateway::dry();
    gate.cli(&["config", "set", "limits.calls", "7"]).await.ok();
    gate.cli(&["backup", "all.jsonl"]).await.ok();
    gate.config["data_dir"] = json!("restored");
    gate.cli(&["restore", "all.jsonl"]).await.ok();
    assert_eq!(gate.cli(&["config", "get", "limits.calls"]).await.json(), 7);
}

#[cfg(unix)]
#[tokio::test]
async fn the_file_is_read_again_unless_it_has_a_mistake() {
    let model = Model::start().await;
    let mut gate = serving(&model, &["a"]).await;
    gate.config["model"]["model"] = json!("second");
    has(
        &doctor(&gate).await,
        &["scripted/usual answers", "teamgate reload"],
    );
    signal(gate.process(), "HUP");
    logged(&gate, "the model is scripted/second").await;
    assert_eq!(next_request(&gate, &model).await["model"], "second");

    gate.config["model"] = json!({"provider": "scripted", "model": "third", "temperature": 9});
    gate.cli(&["reload"])
        .await
        .fails_with("`model.temperature` must be from 0 to 2");
    assert_eq!(next_request(&gate, &model).await["model"], "second");

    gate.config["model"]["temperature"] = json!(1);
    gate.config["http"]["listen"] = json!("127.0.0.1:1");
    let reply = gate.cli(&["reload", "--json"]).await.json();
    assert_eq!(reply["needs_restart"], json!(["http.listen"]));
    assert_eq!(next_request(&gate, &model).await["model"], "third");
}

#[tokio::test]
async fn a_call_in_flight_keeps_its_provider_and_the_next_one_has_the_new() {
    let first = Model::start().await;
    let second = Model::start().await;
    let mut gate = Gateway::dry();
    gate.start().await;
    gate.team("crew", &["a", "b"], json!({})).await;
    let own = json!({"api_base": first.url, "api_key": MODEL_KEY});
    change(
        &gate,
        json!({"model": {"model": "own/m"}, "providers": {"own": own}}),
    )
    .await;
    let held = first.hold("a");
    let run = gate.begin("crew", "go").await;
    first.called("a", 1).await;

    let moved = json!({"providers": {"own": {"api_base": second.url}}});
    gate.expect(422, "PATCH", PATH, moved).await;
    change(
        &gate,
        json!({"providers": {"own": {"api_base": second.url, "api_key": "second-key"}}}),
    )
    .await;
    held.open();
    assert_eq!(gate.at_rest(&run).await["answer"], result_of("b"));
    assert_eq!([callers(&first), callers(&second)], [["a"], ["b"]]);
    assert_eq!(second.calls()[0].key, "second-key");
    has(&doctor(&gate).await, &["own/m answers"]);
    has(&gate.cli(&["models", "own"]).await.ok(), &["in use"]);
}

#[tokio::test]
async fn a_higher_limit_lets_in_what_already_waits() {
    let patches: [fn(u8) -> Value; 2] = [
        |most| json!({"limits": {"runs": most}}),
        |most| json!({"providers": {"scripted": {"max_concurrent": most}}}),
    ];
    for at_most in patches {
        let model = Model::start().await;
        let gate = serving(&model, &["a"]).await;
        change(&gate, at_most(1)).await;
        let _held = model.hold("a");
        gate.begin("crew", "one").await;
        gate.begin("crew", "two").await;
        model.called("a", 1).await;
        change(&gate, json!({"keep_days": 5})).await;
        assert_eq!(model.calls().len(), 1);
        change(&gate, at_most(2)).await;
        model.called("a", 2).await;
    }
}

#[tokio::test]
async fn a_bot_comes_and_goes_and_is_sent_what_it_was_owed() {
    let model = Model::start().await;
    let telegram = Telegram::start().await;
    let gate = serving(&model, &["a"]).await;
    let bot =
        json!({"channels": {"telegram": {"token": Telegram::TOKEN, "api_base": telegram.url()}}});
    change(&gate, bot.clone()).await;
    logged(&gate, "/pair ").await;
    let owners = json!({"channels": {"telegram": {"owners": [OWNER]}}});
    change(&gate, owners.clone()).await;
    let owner = Person::in_private(&telegram, OWNER);
    let held = model.hold("a");
    owner.say("/team crew go");
    model.called("a", 1).await;
    owner.sees("r1").await;

    change(&gate, json!({"channels": {"telegram": null}})).await;
    assert_eq!(gate.get("/api/health").await["channels"], json!([]));
    held.open();
    gate.at_rest("r1").await;
    change(&gate, bot).await;
    change(&gate, owners).await;
    owner.sees_the_end(&result_of("a")).await;
    assert_eq!(owner.count(&result_of("a")), 1);
}

#[tokio::test]
async fn only_a_bot_whose_connection_has_changed_reconnects() {
    let (gate, model, discord) = scene::<Discord>(&["a"]).await;
    let owner = Person::in_private(&discord, OWNER);
    let held = model.hold("a");
    owner.say("/team crew go");
    model.called("a", 1).await;
    change(&gate, json!({"limits": {"calls": 50}})).await;
    gate.cli(&["reload"]).await.ok();
    owner.ask("/id").await;
    assert_eq!(discord.account().logins.len(), 1);

    change(
        &gate,
        json!({"channels": {"discord": {"requests_per_second": 40}}}),
    )
    .await;
    until("it logs in again", || discord.account().logins.len() == 2).await;
    held.open();
    owner.sees_the_end(&result_of("a")).await;
    assert_eq!(owner.count(&result_of("a")), 1);
}
