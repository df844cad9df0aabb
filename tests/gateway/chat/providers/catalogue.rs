//! Default models, prices and contexts that nobody configured, and what `models` and `doctor` say of them.

use axum::{Json, Router, routing::get};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::*;
use crate::rig::model::{Call, INPUT_TOKENS, OUTPUT_TOKENS};

/// Not yet started, and with nothing but DeepSeek's key.
fn with_only_a_key(model: &Model) -> Gateway {
    let mut gateway = Gateway::dry();
    gateway.config["providers"]["deepseek"] = json!({"api_base": model.url, "api_key": "k"});
    gateway
}

fn lacks_first_default(call: &Call) -> Reply {
    if call.body["model"] == "deepseek-flash" {
        Reply::error(404, "The model does not exist")
    } else {
        Reply::text("OK")
    }
}

fn models_asked(model: &Model) -> Vec<Value> {
    model
        .calls()
        .iter()
        .map(|call| call.body["model"].clone())
        .collect()
}

/// Each of the doctor's checks of a model, as `name status detail`.
async fn model_checks(gateway: &Gateway) -> Vec<String> {
    let report: Value =
        serde_json::from_str(&gateway.cli(&["doctor", "--json"]).await.out).unwrap();
    let checks = report["checks"].as_array().unwrap().iter();
    let checks = checks.filter(|check| check["name"].as_str().unwrap().contains("model"));
    checks
        .map(|check| {
            ["name", "status", "detail"]
                .map(|field| check[field].as_str().unwrap())
                .join(" ")
        })
        .collect()
}

fn assert_begin_with(checks: &[String], expected: &[&str]) {
    assert_eq!(checks.len(), expected.len(), "{checks:#?}");
    for (check, beginning) in checks.iter().zip(expected) {
        assert!(check.starts_with(beginning), "{checks:#?}");
    }
}

#[tokio::test]
async fn the_next_default_takes_over_at_the_catalogues_price() {
    let model = Model::start().await;
    model.rule("a", lacks_first_default);
    let mut gateway = with_only_a_key(&model);
    gateway.start().await;
    gateway.team("t", &["a"], json!({})).await;
    gateway.at_rest(&gateway.begin("t", "go").await).await;
    let run = gateway.at_rest(&gateway.begin("t", "go").await).await;

    assert_eq!(
        models_asked(&model),
        ["deepseek-flash", "deepseek-v4-pro", "deepseek-v4-pro"]
    );
    assert!(
        gateway
            .log()
            .contains("default model deepseek-flash, so deepseek-v4-pro is used")
    );
    let listed = gateway.cli(&["models", "DeepSeek", "--json"]).await.json();
    let mut models = listed["models"].as_array().unwrap().iter();
    let prices = &models.find(|it| it["model"] == "deepseek-v4-pro").unwrap()["prices"];
    let cost = INPUT_TOKENS as f64 * prices["input"].as_f64().unwrap()
        + OUTPUT_TOKENS as f64 * prices["output"].as_f64().unwrap();
    assert!(
        (run["usage"]["cost"].as_f64().unwrap() * 1e6 - cost).abs() < 1e-6,
        "{run}"
    );
}

#[tokio::test]
async fn a_model_that_somebody_named_is_not_replaced() {
    let model = Model::start().await;
    model.rule("a", lacks_first_default);
    let mut gateway = with_only_a_key(&model);
    gateway.config["model"]["model"] = "deepseek-flash".into();
    gateway.start().await;
    gateway.team("t", &["a"], json!({})).await;
    let run = gateway.at_rest(&gateway.begin("t", "go").await).await;
    assert_eq!(run["status"], "failed");
    assert_eq!(models_asked(&model), ["deepseek-flash"]);
}

#[tokio::test]
async fn models_lists_the_catalogue_and_a_servers_own() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let api_base = format!("http://{}/v1", listener.local_addr().unwrap());
    let list = async || Json(json!({"data": [{"id": "local-7b", "max_model_len": 12345}]}));
    let routes = Router::new().route("/v1/models", get(list));
    let _server =
        AbortOnDropHandle::new(tokio::spawn(async { axum::serve(listener, routes).await }));
    let mut gateway = Gateway::dry();
    gateway.config["providers"]["vllm"] = json!({"api_base": api_base});

    let all = gateway.cli(&["models"]).await.ok();
    for shown in [
        "deepseek-flash",
        "LiteLLM",
        "`yi` is reported to have closed",
    ] {
        assert!(all.contains(shown), "{all}");
    }
    assert!(
        !all.contains("deepseek-chat") && !all.contains("local-7b"),
        "{all}"
    );
    let own = gateway.cli(&["models", "vllm"]).await.ok();
    assert!(
        own.contains("local-7b  12345") && !own.contains("deepseek"),
        "{own}"
    );
    gateway
        .cli(&["models", "deepsek"])
        .await
        .fails_with("the nearest is `deepseek`");
}

#[tokio::test]
async fn doctor_tries_the_models_of_chats_and_for_vision() {
    let model = Model::start().await;
    let mut gateway = Gateway::new(&model);
    gateway.config["model"]["vision"] = json!("scripted/eye");
    gateway.config["chats"]["telegram:*"] =
        json!({"model": "scripted/own", "models": ["scripted/spare"]});
    let expected = [
        "model ok",
        "model.vision ok scripted/eye",
        r#"chats."telegram:*".model ok scripted/own"#,
        r#"chats."telegram:*".models ok scripted/spare"#,
    ];
    assert_begin_with(&model_checks(&gateway).await, &expected);
}

#[tokio::test]
async fn doctor_tries_each_model_in_use_once_with_a_tool() {
    let model = Model::start().await;
    model.rule(BUILT_IN, |call: &Call| {
        match call.body["model"].as_str().unwrap() {
            "wordy" if !call.tools().is_empty() => {
                Reply::error(400, "wordy does not support tools")
            }
            "absent" => Reply::error(404, "The model does not exist"),
            _ => Reply::text("OK"),
        }
    });
    let mut gateway = Gateway::new(&model);
    gateway.config["providers"]["deepseek"] = json!({"api_base": model.url, "api_key": "k"});
    gateway.config["model"]["fallback"] = json!(["deepseek/deepseek-chat", "scripted/absent"]);
    gateway.start().await;
    let member = crate::rig::model::member("a", json!({"model": {"model": "wordy"}}));
    let team = gateway.team("t", &[], json!({"agents": [member]})).await;
    let route = format!("/api/agent-teams/{}/config", team["id"].as_str().unwrap());
    gateway
        .expect(200, "PUT", &route, json!({"model": "teams-own"}))
        .await;

    let expected = [
        "model ok scripted/usual answers",
        "teams.t.model ok scripted/teams-own answers",
        "teams.t.a.model warning scripted/wordy refuses tools",
        "model.fallback ok deepseek/deepseek-chat answers",
        "model.fallback warning deepseek/deepseek-chat was retired",
        "model.fallback warning scripted/absent",
    ];
    assert_begin_with(&model_checks(&gateway).await, &expected);
    let with_tool = model
        .calls()
        .iter()
        .filter(|call| !call.tools().is_empty())
        .count();
    assert_eq!(with_tool, 5);
    gateway.terminate().await;
    assert_begin_with(&model_checks(&gateway).await, &expected);
}
