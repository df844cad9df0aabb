//! Starting and closing the gateway.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::rig::{
    Platform,
    discord::Discord,
    eventually,
    gateway::{Gateway, MODEL_KEY},
    model::{Model, PROTOCOLS, Reply, result_of},
    telegram::Telegram,
};

#[tokio::test]
async fn sigterm_loses_no_run_on_any_protocol() {
    for protocol in PROTOCOLS {
        let model = Model::start().await;
        let mut gateway = Gateway::new(&model);
        gateway.config["providers"]["scripted"]["protocol"] = protocol.into();
        model.script("a", [Reply::tool("no_such_tool", json!({}))]);
        let gate = model.hold("b");
        gateway.start().await;
        gateway.team("crew", &["a", "b"], json!({})).await;
        let run = gateway.begin("crew", "goal").await;
        let call = model.called("b", 1).await;
        assert_eq!((call.protocol, &*call.key), (protocol, MODEL_KEY));
        assert!(!call.tools().contains(&"web_fetch"));
        assert!(gateway.terminate().await.success());
        assert!(
            gateway.log().contains("scripted/usual")
                && !gateway.log().contains("did not end in time")
        );

        gate.open();
        gateway.start().await;
        assert_eq!(gateway.at_rest(&run).await["answer"], result_of("b"));
        assert_eq!(
            (model.calls_of("a").len(), model.calls_of("b").len()),
            (2, 2)
        );
    }
}

#[tokio::test]
async fn the_api_token_is_made_once_and_kept_private() {
    let mut gateway = Gateway::dry();
    gateway.config["http"] = json!({"listen": "127.0.0.1:0"});
    gateway.start().await;
    let file = gateway.path("data/token");
    let token = fs::read_to_string(&file).unwrap();
    assert_eq!(
        fs::metadata(&file).unwrap().permissions().mode() & 0o777,
        0o600
    );
    gateway.crash_and_restart().await;
    assert_eq!(
        gateway
            .request("GET", "/api/runs")
            .bearer_auth(token.trim())
            .send()
            .await
            .unwrap()
            .status(),
        200
    );
    gateway.cli(&["team", "list"]).await.ok();
    assert!(gateway.log().contains("dry run") && !gateway.log().contains(token.trim()));
}

#[tokio::test]
async fn a_start_that_cannot_work_says_why() {
    let mut first = Gateway::dry();
    first.start().await;
    first
        .cli(&[])
        .await
        .fails_with("another teamgate is already running");

    let mut second = Gateway::dry();
    second.config["http"]["listen"] = first.url.trim_start_matches("http://").into();
    second.cli(&["serve"]).await.fails_with("already in use");

    let mut reserved = Gateway::dry();
    reserved.config["channels"]["web"] =
        json!({"kind": "telegram", "token": Telegram::TOKEN, "api_base": first.url});
    reserved.cli(&["serve"]).await.fails_with("choose another");

    let newer = Gateway::dry();
    let store = sled::open(newer.path("data/store")).unwrap();
    store.insert("meta/format", "99").unwrap();
    store.flush().unwrap();
    drop(store);
    newer.cli(&["serve"]).await.fails_with("newer teamgate");
}

#[tokio::test]
async fn no_log_level_shows_a_secret() {
    let (model, telegram, discord) = (
        Model::start().await,
        Telegram::start().await,
        Discord::start().await,
    );
    let mut gateway = Gateway::new(&model);
    gateway.env.push((
        "RUST_LOG",
        "trace,serenity=trace,tungstenite=trace,reqwest=trace".into(),
    ));
    gateway.config["channels"] = json!({
        "telegram": {"token": Telegram::TOKEN, "api_base": telegram.url()},
        "discord": {"token": Discord::TOKEN, "api_base": discord.url()},
    });
    gateway.start().await;
    gateway.cli(&["run", "dev-review", "goal"]).await.ok();
    eventually("both bots ask to be paired", || {
        (gateway.log().matches("/pair").count() >= 2).then_some(())
    })
    .await;
    assert!(gateway.terminate().await.success());
    // Dropping the gateway looks for the secrets.
    assert!(!gateway.log().contains('\u{1b}'));
}
