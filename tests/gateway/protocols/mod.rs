//! The whole gateway over each of the three model protocols, and the stand-in against the SDKs.

use serde_json::{Value, json};
use tokio::process::Command;

use crate::rig::{
    gateway::Gateway,
    model::{BUILT_IN, INPUT_TOKENS, Model, OUTPUT_TOKENS, PROTOCOLS, Reply, member, result_of},
};

fn write_file() -> Reply {
    Reply::tool("write_file", json!({"path": "a.md", "content": "草稿"})).after_thinking("PRIVATE")
}

/// A started gateway with the team `crew`, whose one member `a` can write files.
async fn crew(model: &Model, protocol: &str) -> Gateway {
    let mut gateway = Gateway::new(model);
    let provider = &mut gateway.config["providers"]["scripted"];
    provider["protocol"] = protocol.into();
    provider["prices"]["usual"] =
        json!({"input": 1e6, "output": 2e6, "cached_input": 1e5, "cache_write": 1.5e6});
    gateway.start().await;
    let agents = [member("a", json!({"tools": ["write_file"]}))];
    gateway.team("crew", &[], json!({"agents": agents})).await;
    gateway
}

#[tokio::test]
async fn a_tool_loop_keeps_its_reasoning_through_a_crash_and_is_billed_for_its_cache() {
    for protocol in PROTOCOLS {
        let model = Model::start().await;
        model.script(
            "a",
            [
                write_file().with_cache(0, 60),
                write_file().with_cache(60, 4),
            ],
        );
        let gate = model.hold("a");
        let mut gateway = crew(&model, protocol).await;
        let run = gateway.begin("crew", "goal").await;
        model.called("a", 3).await;
        gateway.kill();
        gate.open();
        gateway.start().await;

        let run = gateway.at_rest(&run).await;
        assert_eq!(run["answer"], result_of("a"), "{protocol}");
        assert!(!run.to_string().contains("PRIVATE"), "{protocol}");
        let last = model.called("a", 4).await;
        assert_eq!(
            last.body.to_string().matches("PRIVATE").count(),
            2,
            "{protocol}"
        );
        assert_eq!(model.refusals(), [""; 0]);
        assert_eq!(run["usage"]["cached_tokens"], 60, "{protocol}");
    }
}

#[tokio::test]
async fn cached_input_costs_its_own_price() {
    for protocol in PROTOCOLS {
        let model = Model::start().await;
        model.script("a", [Reply::text("done").with_cache(60, 4)]);
        let gateway = crew(&model, protocol).await;
        let run = gateway.begin("crew", "goal").await;
        let usage = &gateway.at_rest(&run).await["usage"];
        assert_eq!(usage["input_tokens"], INPUT_TOKENS, "{protocol}");
        // 6 plain tokens, 60 cached, 4 written and 30 of output.
        assert_eq!(usage["cost"], 6.0 + 6.0 + 6.0 + 60.0, "{protocol}");
    }
}

#[tokio::test]
async fn reasoning_of_another_account_fails_no_run() {
    let model = Model::start().await;
    model.script("a", [write_file()]);
    let gate = model.hold("a");
    let mut gateway = crew(&model, "responses").await;
    let run = gateway.begin("crew", "goal").await;
    model.called("a", 2).await;
    gateway.kill();

    gateway.config["providers"]["scripted"]["api_key"] = "another-key".into();
    model.script("a", [write_file()]);
    gate.open();
    gateway.start().await;
    assert_eq!(gateway.at_rest(&run).await["answer"], result_of("a"));
    assert_eq!(model.refusals().len(), 1, "the old reasoning stays out");
    let last = model.called("a", 4).await;
    assert_eq!(last.body.to_string().matches("PRIVATE").count(), 1);
}

#[tokio::test]
async fn claude_is_sent_no_thinking_from_before_a_summary() {
    let model = Model::start().await;
    let long = json!({"path": "a.md", "content": "word ".repeat(1600)});
    let write = Reply::tool("write_file", long).after_thinking("PRIVATE");
    model.script("a", vec![write; 8]);
    let mut gateway = crew(&model, "anthropic").await;
    gateway.kill();
    gateway.config["providers"]["scripted"]["context_tokens"] = 16_000.into();
    gateway.start().await;

    let run = gateway.begin("crew", "goal").await;
    assert_eq!(gateway.at_rest(&run).await["answer"], result_of("a"));
    assert_eq!(model.refusals(), [""; 0]);
    let last = model.called("a", 9).await;
    assert!(last.was_told(&result_of(BUILT_IN)), "there was a summary");
    assert!(last.was_told("PRIVATE"), "later thinking is kept");
}

#[tokio::test]
#[ignore = "needs Python with the packages openai and anthropic"]
async fn the_official_sdks_read_the_stand_in() {
    let model = Model::start().await;
    let reply = Reply::text("你好, world")
        .after_thinking("Let me see.")
        .and_tool("first", json!({"path": "笔记.md"}))
        .and_tool("second", json!({}))
        .with_cache(50, 10);
    model.rule(BUILT_IN, move |_| reply.clone());
    let expected = json!({
        "text": "你好, world",
        "thinking": "Let me see.",
        "calls": [["first", {"path": "笔记.md"}], ["second", {}]],
        "input_tokens": INPUT_TOKENS,
        "cached_tokens": 50,
        "output_tokens": OUTPUT_TOKENS,
    });
    let python = std::env::var("PYTHON").unwrap_or("python3".into());
    for protocol in PROTOCOLS {
        let output = Command::new(&python)
            .args([
                "-c",
                include_str!("read_with_sdks.py"),
                protocol,
                &model.url,
            ])
            .env("no_proxy", "*")
            .output()
            .await
            .expect("PYTHON names an interpreter");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{protocol}: {errors}");
        let read: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(read, expected, "{protocol}");
    }
}
