//! What the starter team `research` takes for nine long pages.

use axum::{Router, extract::Path, response::Html, routing::get};
use serde_json::json;

use crate::rig::{
    gateway::Gateway,
    model::{BUILT_IN, Call, Model, Reply},
    serve,
};

const PAGES_EACH: usize = 3;

/// About 15,000 tokens of article, and 4,000 of menu.
async fn page(Path(number): Path<usize>) -> Html<String> {
    let menu = "<li><a href='/elsewhere'>Another page of this site</a></li>".repeat(300);
    let text =
        "<p>The survey of that year, which covered every district, found the same again.</p>"
            .repeat(750);
    Html(format!(
        "<nav><ul>{menu}</ul></nav><article><p>SOURCE{number}</p>{text}</article>"
    ))
}

/// Does as each member's prompt asks, with one page in each turn, and writes 1,000 tokens as its result.
fn play(call: &Call, site: &str) -> Reply {
    let messages = call.body["messages"].as_array().unwrap().iter();
    let turns = messages
        .filter(|message| message["role"] == "assistant")
        .count();
    let spawn = |member: &str, task: &str, inputs: &[&str]| json!({"blueprint_id": member, "task": task, "inputs": inputs, "is_answer": member == "writer"});
    if call.was_told("You lead a small research team") {
        return match turns {
            0 => (0..3).fold(Reply::default(), |reply, part| {
                reply.and_tool(
                    "spawn_agent",
                    spawn("researcher", &format!("PART{part}"), &[]),
                )
            }),
            1 => Reply::tool("spawn_agent", spawn("analyst", "Analyse", &["researcher"])),
            _ => Reply::tool(
                "spawn_agent",
                spawn("writer", "Write", &["researcher", "analyst"]),
            ),
        };
    }
    match (0..3).find(|part| call.was_told(&format!("PART{part}"))) {
        Some(part) if turns < PAGES_EACH => Reply::tool(
            "web_fetch",
            json!({"url": format!("{site}/{}", part * PAGES_EACH + turns)}),
        ),
        _ => Reply::text("find ".repeat(800)),
    }
}

#[tokio::test]
async fn nine_long_pages_take_under_100_000_tokens() {
    let (site, _server) = serve(|_| Router::new().route("/{number}", get(page))).await;
    let model = Model::start().await;
    model.rule(BUILT_IN, move |call| play(call, &site));
    let mut gate = Gateway::new(&model);
    gate.config["tools"] = json!({"allow_hosts": ["127.0.0.1"]});
    gate.start().await;
    let run = gate
        .at_rest(&gate.begin("research", "What did the surveys find?").await)
        .await;
    assert_eq!(
        run["answer"].as_str().unwrap().trim(),
        "find ".repeat(800).trim()
    );

    let calls = model.calls();
    for number in 0..3 * PAGES_EACH {
        assert!(
            calls
                .iter()
                .any(|call| call.was_told(&format!("SOURCE{number}")))
        );
    }
    let sent: usize = calls
        .iter()
        .map(|call| call.body.to_string().len() / 4)
        .sum();
    let tokens = sent + 5 * 1000;
    println!("{} calls, about {tokens} tokens", calls.len());
    assert!(tokens < 100_000, "{tokens}");
}
