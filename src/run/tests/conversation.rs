//! Recent talk, forwards that come late, and going on from a run.

use serde_json::json;

use super::{Sim, World, script::check, spec, team};
use crate::{
    run::*,
    team::{Mode, Team},
};

fn pipeline() -> Team {
    team(Mode::Pipeline, json!(["a", "b"]), json!({}))
}

fn with_context(context_tokens: u64) -> World {
    let mut world = World::default();
    world.model.context_tokens = context_tokens;
    world
}

#[test]
fn the_oldest_talk_is_the_first_thing_cut_to_fit() {
    let mut spec = spec(pipeline());
    spec.talk = vec![format!("OLD {}", "x".repeat(4000)), "NEW".into()];
    Sim::start(spec.clone(), World::default()).play("= a reads OLD & NEW & background");
    let mut sim = Sim::start(spec, with_context(1000));
    sim.play("= a reads NEW \n = a lacks OLD");
    sim.say("a", &"y".repeat(8000));
    sim.play("= b lacks NEW \n = b reads shortened");
}

#[test]
fn a_filter_that_refuses_the_talk_costs_only_the_talk() {
    let mut spec = spec(pipeline());
    spec.talk = vec!["RUDE".into()];
    let mut sim = Sim::start(spec, World::default());
    let refusal = Event::Failed {
        agent: 0,
        failure: Failure::new(Cause::Filtered, ""),
        usage: Usage::default(),
    };
    let remedy = withhold(&sim.run, &refusal).unwrap();
    sim.happen([refusal.clone(), remedy]);
    sim.play("= calling a \n = a lacks RUDE");
    assert_eq!(withhold(&sim.run, &refusal), None);
}

#[test]
fn a_late_forward_begins_the_first_step_again_in_every_mode() {
    use Mode::*;
    for mode in [Pipeline, Graph, Council, Supervisor, Swarm, Mesh] {
        for before in ["", "finish"] {
            let mut sim = check(team(mode, json!(["a", "b"]), json!({})), before);
            sim.play("/amend FORWARD \n crash");
            let callers = sim.calling();
            assert!(!callers.is_empty(), "{mode:?} after {before:?}");
            for name in callers {
                sim.play(&format!("= {name} reads GOAL & FORWARD"));
            }
            sim.play("finish");
            assert_eq!(sim.run.phase, Phase::Done, "{mode:?} after {before:?}");
        }
    }
    check(
        pipeline(),
        "a: EARLY \n /amend FORWARD \n = calling a \n a: LATE \n = b lacks EARLY
         /stop \n /amend MORE -> has ended",
    );
}

#[test]
fn a_retry_passes_its_note_whatever_the_member_is_called() {
    let members = json!(["a", {"id": "b", "role": "Release manager"}]);
    for name in ["b", "b:", "release MANAGER", "发布经理，"] {
        let mut sim = check(team(Mode::Pipeline, members.clone(), json!({})), "finish");
        sim.play(&format!("/retry {name} BE BRIEF \n = b reads BE BRIEF"));
        assert_eq!(sim.run.notes, ["BE BRIEF".into()]);
    }
    check(
        pipeline(),
        "finish \n /retry nobody at all -> no such member",
    );
}

#[test]
fn a_run_goes_on_with_the_goal_the_notes_the_outputs_and_the_files() {
    let members = json!([{"id": "a", "tools": ["write_file", "read_file"]}, "b"]);
    let crew = team(Mode::Pipeline, members, json!({}));
    let first = check(
        crew.clone(),
        r#"/steer NOTE
           a: > write_file {"path": "draft.md", "content": "DRAFT"}
           a: STEP
           b: RESULT"#,
    );
    let mut spec = spec(crew);
    spec.goal = "SHORTER".into();
    spec.go_on_from(&first.run);
    Sim::start(spec, World::default()).play(
        "= a reads GOAL & NOTE & STEP & RESULT & SHORTER & draft.md \n = a lacks DRAFT
         a: again \n = b reads DRAFT",
    );
}

#[test]
fn a_long_chain_keeps_its_first_goal_and_fits_the_context() {
    let mut sim = check(pipeline(), "finish");
    for round in 0..30 {
        let mut spec = spec(pipeline());
        spec.goal = format!("ROUND{round}.").into();
        spec.go_on_from(&sim.run);
        assert!(spec.continues.len() <= 5);
        sim = Sim::start(spec, with_context(4000));
        assert!(sim.prompt("a").estimate_tokens() <= 3100, "round {round}");
        sim.say("a", &"step ".repeat(3000));
        sim.say("b", &format!("ANSWER{round}.{}", "word ".repeat(3000)));
    }
    sim.play("= b reads GOAL & ROUND29. & ROUND28. & ANSWER28.");
}
