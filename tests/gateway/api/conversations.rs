//! What chat front ends send to `/v1` beside a goal: chores, and answers to a team's questions.

use serde_json::{Value, json};

use super::{Stream, column, joined, serving};
use crate::rig::{
    gateway::Gateway,
    model::{BUILT_IN, Model, Reply, member, result_of},
};

/// A request whose messages are the user's and the assistant's in turn.
fn request(team: &str, turns: &[&str], stream: bool) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    let message = |(role, text)| json!({"role": role, "content": text});
    let messages: Vec<_> = roles.zip(turns).map(message).collect();
    json!({"model": team, "messages": messages, "stream": stream})
}

async fn streamed(gateway: &Gateway, turns: &[&str]) -> String {
    let posting = gateway.request("POST", "/v1/chat/completions");
    let chunks = Stream::of(posting.json(&request("crew", turns, true))).await;
    joined(&chunks.rest().await, "/choices/0/delta/content")
}

async fn asking(agents: Value) -> (Gateway, Model) {
    let model = Model::start().await;
    let mut gateway = Gateway::new(&model);
    gateway.config["http"]["ask_in_stream"] = true.into();
    gateway.start().await;
    gateway.team("crew", &[], json!({"agents": agents})).await;
    (gateway, model)
}

#[tokio::test]
async fn a_title_takes_one_bare_call_and_is_no_listed_run() {
    let (gateway, model) = serving().await;
    gateway.team("crew", &["a", "b"], json!({})).await;
    let prompt = "### Task:\nGive this chat a title.\n<chat_history>\nUSER: hi\n</chat_history>";
    let path = "/v1/chat/completions";
    let reply = gateway
        .expect(200, "POST", path, request("crew", &[prompt], false))
        .await;
    assert_eq!(
        reply["choices"][0]["message"]["content"],
        result_of(BUILT_IN)
    );
    let calls = model.calls();
    assert!(calls.len() == 1 && calls[0].was_told(prompt) && calls[0].tools().is_empty());
    assert_eq!(gateway.get("/api/runs").await, json!([]));
    gateway
        .expect(404, "POST", path, request("nobody", &[prompt], false))
        .await;
}

#[tokio::test]
async fn each_conversation_answers_its_own_question_once() {
    let (mut gateway, model) = asking(json!([member("a", json!({"tools": ["ask_user"]}))])).await;
    let ask = || {
        Reply::tool(
            "ask_user",
            json!({"question": "Which branch?", "options": ["main", "next"]}),
        )
    };
    model.script("a", [ask(), ask()]);
    let question = streamed(&gateway, &["go"]).await;
    assert!(
        question.contains("Which branch?\n\n- main\n- next"),
        "{question}"
    );
    let other = streamed(&gateway, &["go"]).await;
    gateway.crash_and_restart().await;

    for _ in 0..2 {
        assert_eq!(
            streamed(&gateway, &["go", &question, "the oldest"]).await,
            result_of("a")
        );
    }
    assert!(model.called("a", 3).await.was_told("the oldest"));
    assert_eq!(model.calls().len(), 3);
    assert_eq!(
        column(&gateway.get("/api/runs").await, "status"),
        json!(["waiting", "done"])
    );

    // An answer that was edited afterwards, and a message that only mentions a question, start runs of their own.
    streamed(&gateway, &["go", &question, "the newest"]).await;
    streamed(&gateway, &["go", "See (r2/0)", "main"]).await;
    let statuses = column(&gateway.get("/api/runs").await, "status");
    assert_eq!(statuses, json!(["done", "done", "waiting", "done"]));

    let unstreamed = request("crew", &["go", &other, "main"], false);
    let reply = gateway
        .expect(200, "POST", "/v1/chat/completions", unstreamed)
        .await;
    assert_eq!(reply["id"], "chatcmpl-r2");
}

#[tokio::test]
async fn only_a_plain_yes_approves() {
    let (gateway, model) = asking(json!([
        member("a", json!({"approval": true})),
        member("b", json!({}))
    ]))
    .await;
    let first = streamed(&gateway, &["go"]).await;
    assert!(
        first.contains(&result_of("a")) && first.contains("approve"),
        "{first}"
    );
    let second = streamed(&gateway, &["go", &first, "yes, but shorter"]).await;
    assert!(model.called("a", 2).await.was_told("but shorter") && model.calls_of("b").is_empty());
    let answer = streamed(
        &gateway,
        &["go", &first, "yes, but shorter", &second, "Yes"],
    )
    .await;
    assert_eq!(answer, result_of("b"));
}
