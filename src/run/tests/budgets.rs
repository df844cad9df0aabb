//! Limits, and what a run has spent.

use super::*;

#[test]
fn a_run_pauses_at_a_limit_and_continue_grants_the_same_again() {
    // A call reserves over 1,024 tokens and uses 100. A token costs 1.
    for (limits, script, limit) in [
        (
            json!({"calls": 2}),
            "= calling a b \n a: x \n = calling b \n b: x",
            Limit::Calls,
        ),
        (json!({"calls": 2}), "crash \n = calling", Limit::Calls),
        (
            json!({"tokens": 200}),
            "= calling a \n a: x \n = calling b \n b: x",
            Limit::Tokens,
        ),
        (
            json!({"cost": 150}),
            "= calling a \n a: x \n = calling b \n b: x",
            Limit::Cost,
        ),
        (
            json!({"minutes": 5}),
            "wait 5 \n a: > tool {} \n returns x \n finish",
            Limit::Minutes,
        ),
    ] {
        let mut sim = check(
            team(Graph, json!(["a", "b", "c"]), json!({"limits": limits})),
            script,
        );
        assert_eq!(sim.run.phase, Phase::Paused(limit));
        let calls = sim.run.spent.calls;
        sim.play(&format!(
            "crash \n = paused \n = calls {calls} \n /continue \n /continue -> not paused \n finish"
        ));
        assert_eq!(
            sim.run.status() == Status::Done,
            !script.starts_with("crash")
        );
        assert!(sim.run.spent.calls > calls);
    }
}

#[test]
fn a_stop_is_charged_for_the_prompts_that_it_cut_off() {
    let mut sim = check(
        team(Graph, json!(["a", "b", "c"]), json!({})),
        "a: x \n = calling b c",
    );
    let calls = sim.run.agents.iter().filter_map(|agent| agent.call);
    let prompts: u64 = calls.map(|call| call.reserved.input_tokens).sum();
    sim.play("/stop");
    let usage = sim.run.spent.usage;
    assert!(prompts > 0 && usage.estimated);
    assert_eq!(
        (usage.tokens(), usage.cost),
        (100 + prompts, Some(100.0 + prompts as f64))
    );
}

#[test]
fn a_pause_shows_what_there_is() {
    let sim = check(
        team(Council, json!(["a", "b"]), json!({"limits": {"calls": 2}})),
        "finish \n = paused",
    );
    assert!(sim.run.agents.iter().all(|agent| agent.said[0].shown));
}

#[test]
fn people_and_outages_cost_no_minutes() {
    let members = json!([{"id": "a", "approval": true}, "b"]);
    let script = "wait 2 \n a: x \n wait 600 \n /approve \n wait 600 \n crash \n wait 1 \n finish \n = done <b>";
    assert_eq!(
        check(team(Pipeline, members, json!({})), script)
            .run
            .spent
            .time
            .as_secs(),
        180
    );
}

#[test]
fn the_wait_for_a_team_costs_an_assistant_no_minutes() {
    let spec = Spec {
        kind: Kind::Assistant,
        ..spec(team(Pipeline, json!(["a"]), json!({})))
    };
    Sim::start(spec, World::default())
        .play("a: > workflow_run {} \n wait 90 \n returns x \n = calling a");
}

#[test]
fn a_run_that_keeps_going_down_fails() {
    let crashes = "crash \n".repeat(9);
    let script = format!(
        "{crashes} a: x \n {crashes} = running \n crash \n = failed \n /retry \n finish \n = done <b>"
    );
    check(team(Pipeline, json!(["a", "b"]), json!({})), &script);
}
