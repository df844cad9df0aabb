//! `support` and `research` with a model that is just large enough to call tools: SmolLM2-1.7B-Instruct.

use std::time::Duration;

use axum::Router;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::server::Server;
use crate::rig::gateway::Gateway;

const TEMPLATE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/gateway/real_model/smollm2_tools.jinja"
);
const CONTEXT_TOKENS: usize = 3072;
const PAGE: &str = "The Harbour Library opens at 9:30.";

/// The run once it has ended or reached a limit. Of all that it asks to fetch, only `page` is allowed.
async fn attend(gateway: &Gateway, team: &str, goal: &str, page: &str) -> Value {
    let route = format!("/api/runs/{}", gateway.begin(team, goal).await);
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let run = gateway.get(&route).await;
        let question = &run["questions"][0];
        if let Some(text) = question["text"].as_str() {
            let mut answer = json!({"question": question["id"]});
            if question["approval"] == true {
                let is_page =
                    text.contains(&format!("\"{page}\"")) && text.matches("://").count() == 1;
                answer["approve"] = is_page.into();
            } else {
                answer["text"] = "Go on as you think best.".into();
            }
            gateway
                .expect(200, "POST", &format!("{route}/answer"), answer)
                .await;
        } else if run["status"] != "queued" && run["status"] != "running" {
            let id = run["id"].as_str().unwrap();
            println!("{}", gateway.cli(&["runs", id]).await.ok());
            return gateway.cli(&["runs", id, "--json"]).await.json();
        }
    }
}

fn has_entry(run: &Value, kind: &str, to: &str) -> bool {
    let mut trace = run["trace"].as_array().unwrap().iter();
    trace.any(|entry| {
        entry["kind"] == kind && entry["to"].as_str().is_some_and(|it| it.starts_with(to))
    })
}

#[tokio::test]
#[ignore = "needs llama-server and a model"]
async fn teams_call_tools() {
    let server = Server::start(
        CONTEXT_TOKENS,
        &["--jinja", "--chat-template-file", TEMPLATE],
    )
    .await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let page = format!("http://{}/hours", listener.local_addr().unwrap());
    let site = Router::new().fallback(async || PAGE);
    let _site = AbortOnDropHandle::new(tokio::spawn(async { axum::serve(listener, site).await }));

    let mut gateway = Gateway::dry();
    gateway.config["model"] =
        json!({"provider": "llama_cpp", "max_tokens": 100, "temperature": 0.0});
    gateway.config["providers"]["llama_cpp"] =
        json!({"api_base": format!("{}/v1", server.url), "first_token_timeout": "10m"});
    gateway.config["tools"] = json!({"approve": ["web_fetch"], "allow_hosts": ["127.0.0.1"]});
    gateway.config["limits"] = json!({"calls": 5});
    gateway.start().await;

    let goal = "I was charged twice. Call handoff_to_agent to hand me to billing.";
    let support = attend(&gateway, "support", goal, &page).await;
    let goal = format!(
        "Call spawn_agent once, for a researcher, with this task: Call web_fetch on {page}"
    );
    let research = attend(&gateway, "research", &goal, &page).await;

    assert!(has_entry(&support, "spawned", "billing"), "{support}");
    assert!(has_entry(&research, "spawned", "researcher"), "{research}");
    for run in [&support, &research] {
        assert!(
            run["status"] == "done" || run["status"] == "paused",
            "{run}"
        );
    }
    let listed = gateway.cli(&["models", "llama_cpp", "--json"]).await.json();
    let mut models = listed["models"].as_array().unwrap().iter();
    assert!(
        models.any(|model| model["context_tokens"] == CONTEXT_TOKENS),
        "{listed}"
    );
}
