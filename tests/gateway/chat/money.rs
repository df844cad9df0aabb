//! Caps in money, the budget that a turn shares, and what the owners hear.

use super::*;
use crate::rig::model::OUTPUT_TOKENS;

/// A gateway on which each call reserves a dollar, and costs one.
async fn priced(members: &[&str]) -> (Gateway, Model, Telegram) {
    let (mut gate, model, platform) = prepare().await;
    gate.config["model"]["max_tokens"] = json!(OUTPUT_TOKENS);
    let price = json!({"input": 0.0, "output": 1e6 / OUTPUT_TOKENS as f64});
    gate.config["providers"]["scripted"]["prices"] = json!({"usual": price});
    restart(&mut gate).await;
    gate.team("crew", members, json!({})).await;
    (gate, model, platform)
}

async fn set_daily_cost(gate: &Gateway, dollars: f64) {
    let patch = json!({"limits": {"daily_cost": dollars}});
    gate.expect(200, "PATCH", "/api/settings", patch).await;
}

#[tokio::test]
async fn parallel_runs_stop_at_the_cap_across_a_kill_and_go_on_when_it_is_raised() {
    let (mut gate, model, platform) = priced(&["a"]).await;
    set_daily_cost(&gate, 3.0).await;
    let held = model.hold("a");
    let mut runs = Vec::new();
    for _ in 0..8 {
        runs.push(gate.begin("crew", "go").await);
    }
    model.called("a", 3).await;
    held.open();
    assert_eq!(
        gate.at_rest(&runs[7]).await["paused_at_limit"],
        "daily_cost"
    );
    let owner = Person::in_private(&platform, OWNER);
    owner.reads("of $3 is reached").await;

    restart(&mut gate).await;
    let refusal = gate
        .expect(
            429,
            "POST",
            &format!("/api/runs/{}/continue", runs[7]),
            json!({}),
        )
        .await;
    has(refusal["detail"].as_str().unwrap(), &["daily_cost"]);
    has(&owner.ask("/team crew go").await, &["daily_cost"]);
    has(
        &owner.ask("/usage").await,
        &["The gateway today: calls 3", "of a cap of $3"],
    );
    assert_eq!(model.calls().len(), 3);
    assert_eq!(owner.count("of $3 is reached"), 1);

    set_daily_cost(&gate, 100.0).await;
    model.called("a", 8).await;
    for run in &runs {
        assert_eq!(gate.at_rest(run).await["status"], "done");
    }
    let rows = gate.get("/api/usage?by=model").await;
    assert_eq!(rows[0]["key"], "scripted/usual");
    assert_eq!(rows[0]["calls"], 8);
    has(
        &gate.cli(&["usage", "--by", "team"]).await.ok(),
        &["crew", "8.0000"],
    );
}

#[tokio::test]
async fn queued_runs_do_not_take_a_person_past_their_allowance() {
    let (mut gate, model, platform) = prepare::<Telegram>().await;
    gate.config["limits"] = json!({"daily_tokens": 200, "runs_per_chat": 1});
    restart(&mut gate).await;
    gate.team("crew", &["a"], json!({})).await;
    let held = model.hold("a");
    let friend = Person::in_private(&platform, FRIEND);
    for _ in 0..4 {
        friend.say("/team crew go");
    }
    friend.card("r4", "queued").await;
    held.open();
    assert_eq!(gate.at_rest("r4").await["paused_at_limit"], "daily_tokens");
    assert_eq!(model.calls().len(), 2);
}

#[tokio::test]
async fn the_teams_of_one_turn_share_its_budget() {
    let (mut gate, model, platform) = prepare::<Telegram>().await;
    gate.config["limits"] = json!({"calls": 7});
    restart(&mut gate).await;
    gate.team("crew", &["a", "b"], json!({"show": "answer"}))
        .await;
    model.rule(BUILT_IN, |_| {
        Reply::tool("workflow_run", json!({"goal": "G", "team_name": "crew"}))
    });
    let friend = Person::in_private(&platform, FRIEND);
    friend.say("keep going");
    model.called(BUILT_IN, 1).await;
    assert_eq!(gate.at_rest("r1").await["status"], "paused");
    assert_eq!(model.calls().len(), 7);
}

#[tokio::test]
async fn a_total_says_that_it_leaves_out_unpriced_calls() {
    let (gate, _model, _platform) = priced(&["a"]).await;
    let agents = [
        member("a", json!({})),
        member("b", json!({"model": {"model": "unheard-of"}})),
    ];
    gate.team("mixed", &[], json!({"agents": agents})).await;
    let run = gate.at_rest(&gate.begin("mixed", "go").await).await;
    assert_eq!(run["usage"]["unpriced_calls"], 1);
    has(
        &gate.cli(&["usage"]).await.ok(),
        &["1.0000 *", "no known price: 1"],
    );
}
