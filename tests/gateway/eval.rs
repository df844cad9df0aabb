//! `teamgate eval`, with a scripted model on both sides and as the judge.

use serde_json::{Value, json};

use crate::rig::{
    gateway::Gateway,
    model::{BUILT_IN, Call, Model, Reply, result_of},
};

async fn scene(tasks: &str) -> (Gateway, Model) {
    let model = Model::start().await;
    let mut gateway = Gateway::new(&model);
    // A call costs 0.1.
    gateway.config["providers"]["scripted"]["prices"] =
        json!({"usual": {"input": 1000.0, "output": 1000.0}});
    std::fs::write(gateway.path("tasks"), tasks).unwrap();
    gateway.start().await;
    gateway.team("crew", &["a", "b"], json!({})).await;
    (gateway, model)
}

async fn evaluate(gateway: &Gateway, flags: &[&str]) -> Value {
    let ended = gateway
        .cli(&[&["eval", "crew", "tasks", "--json"], flags].concat())
        .await;
    serde_json::from_str(&ended.out).unwrap_or_else(|_| panic!("{ended:?}"))
}

fn counts(report: &Value) -> [u64; 4] {
    ["wins", "ties", "losses", "errors"].map(|key| report[key].as_u64().unwrap())
}

/// The single call says "alone", and the judge prefers the team in either order.
fn rival_and_judge(call: &Call) -> Reply {
    let text = call.body.to_string();
    Reply::text(match text.find(&result_of("b")).zip(text.find("ALONE")) {
        Some((team, rival)) if team < rival => "VERDICT: A",
        Some(_) => "VERDICT: B",
        None => "ALONE",
    })
}

#[tokio::test]
async fn a_pattern_or_else_the_judge_decides_and_no_run_is_listed() {
    let tasks = [
        json!({"task": "one", "expect": "ALONE"}).to_string(),
        json!({"task": "two", "expect": "."}).to_string(),
        "three".into(),
    ];
    let (gateway, model) = scene(&tasks.join("\n")).await;
    model.rule(BUILT_IN, rival_and_judge);
    let report = evaluate(&gateway, &[]).await;
    assert_eq!(counts(&report), [1, 1, 1, 0]);
    assert_eq!(
        ["team", "rival", "judge"].map(|side| &report[side]["calls"]),
        [6, 3, 2]
    );
    assert_eq!(gateway.get("/api/runs").await, json!([]));

    let page = gateway
        .get(&format!("/evals/{}", report["id"].as_str().unwrap()))
        .await;
    let page = page.as_str().unwrap();
    assert!(
        page.contains("ALONE")
            && page.contains(&result_of("b"))
            && page.contains("too few to tell"),
        "{page}"
    );
}

#[tokio::test]
async fn the_same_command_pays_only_for_what_failed_or_was_not_reached() {
    let task = json!({"task": "go", "expect": result_of("b")}).to_string();
    let (gateway, model) = scene(&[&*task; 3].join("\n")).await;
    model.script(BUILT_IN, [Reply::error(400, "no")]);
    model.rule(BUILT_IN, rival_and_judge);
    let report = evaluate(&gateway, &["--max-cost", "0.45"]).await;
    assert_eq!(counts(&report), [1, 0, 0, 1]);
    assert_eq!(report["pending"], 1);

    let report = evaluate(&gateway, &[]).await;
    assert_eq!(counts(&report), [3, 0, 0, 0]);
    assert_eq!(report["rival"]["calls"], 4, "the failed call counts too");
    assert_eq!(
        [model.calls_of("a").len(), model.calls_of(BUILT_IN).len()],
        [3, 4]
    );

    evaluate(&gateway, &["--fresh"]).await;
    assert_eq!(model.calls_of("a").len(), 6);
}

#[tokio::test]
async fn a_judge_that_cannot_be_called_is_refused_before_any_call() {
    let (gateway, model) = scene("go").await;
    gateway
        .cli(&["eval", "crew", "tasks", "--judge", "nobody/large"])
        .await
        .fails_with("provider/model");
    assert!(model.calls().is_empty());
}
