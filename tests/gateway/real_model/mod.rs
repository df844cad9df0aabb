//! The starter teams against a real model server: llama.cpp's, with the model that `to_gguf.py` writes.
//! The answers are poor. What counts is that its streams, usage, stops and refusals are handled.

mod senses;
mod server;
mod tool_calls;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::server::Server;
use crate::rig::gateway::{API_TOKEN, Gateway};

const CONTEXT_TOKENS: usize = 2048;
const MAX_TOKENS: u64 = 48;

async fn events(gateway: &Gateway, run: &str) -> reqwest::Response {
    let request = gateway
        .request("GET", &format!("/api/runs/{run}/events"))
        .bearer_auth(API_TOKEN);
    request
        .timeout(Duration::from_secs(600))
        .send()
        .await
        .unwrap()
}

/// The run once it has ended, and the number of pieces that its text came in.
async fn run(gateway: &Gateway, team: &str, goal: &str) -> (Value, usize) {
    let id = gateway.begin(team, goal).await;
    let pieces = events(gateway, &id)
        .await
        .text()
        .await
        .unwrap()
        .matches("event: text")
        .count();
    let run = gateway.at_rest(&id).await;
    println!(
        "{team}: {} {} {}, {pieces} pieces",
        run["status"], run["error"], run["usage"]
    );
    (run, pieces)
}

#[tokio::test]
#[ignore = "needs llama-server and a model"]
async fn llama_server() {
    let server = Server::start(CONTEXT_TOKENS, &[]).await;
    for protocol in ["openai", "anthropic"] {
        let mut gateway = Gateway::dry();
        gateway.config["model"] = json!({"provider": "llama", "model": "smollm2", "max_tokens": MAX_TOKENS, "temperature": 0.0});
        gateway.config["providers"]["llama"] =
            json!({"protocol": protocol, "api_base": format!("{}/v1", server.url)});
        gateway.start().await;

        for (team, goal, calls) in [
            ("dev-review", "Reverse a string.", 3),
            ("council", "我们该每天发布吗？", 7),
        ] {
            let before = server.tokens_written().await;
            let (run, pieces) = run(&gateway, team, goal).await;
            assert_eq!(
                (&run["status"], &run["usage"]["calls"]),
                (&json!("done"), &json!(calls)),
                "{run}"
            );
            assert_eq!(
                run["usage"]["output_tokens"],
                server.tokens_written().await - before
            );
            assert!(
                pieces > 2 * calls && run["answer"] != "",
                "{pieces} pieces: {run}"
            );
        }

        let long_goal = "Review this plan and tell me what you think. ".repeat(CONTEXT_TOKENS / 4);
        let (refused, _) = run(&gateway, "dev-review", &long_goal).await;
        assert!(
            refused["status"] == "failed" && refused["error"].to_string().contains("context"),
            "{refused}"
        );

        gateway.config["model"]["max_tokens"] = 1500.into();
        gateway.config["providers"]["llama"]["extra_body"] = json!({"ignore_eos": true});
        gateway.crash_and_restart().await;
        let (id, before) = (
            gateway.begin("dev-review", "Count.").await,
            server.tokens_written().await,
        );
        let mut stream = events(&gateway, &id).await;
        while !String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap())
            .contains("event: text")
        {}
        let stopping = Instant::now();
        gateway
            .expect(200, "POST", &format!("/api/runs/{id}/stop"), Value::Null)
            .await;
        server.until_idle().await;
        println!(
            "{protocol}: the server is idle {:?} after a stop",
            stopping.elapsed()
        );
        assert!(server.tokens_written().await - before < 1000);
        assert_eq!(gateway.at_rest(&id).await["status"], "stopped");
    }
}
