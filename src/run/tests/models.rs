//! What a run does about its model: the date, waits, and a context that is smaller than was known.

use super::*;

fn overflow(sim: &mut Sim, name: &str) {
    let failed = Event::Failed {
        agent: sim.agent(name).id,
        failure: Failure::new(Cause::ContextOverflow, "too long"),
        usage: Usage::default(),
    };
    let refitted = refit(&sim.run, &failed, &sim.world);
    sim.happen(std::iter::once(failed).chain(refitted));
}

#[test]
fn a_new_day_is_added_to_a_prompt_whose_opening_stays() {
    let mut sim = check(
        team(Pipeline, json!(["a"]), json!({})),
        "= a reads Today is Monday",
    );
    let opening = sim.prompt("a").system.clone();
    sim.world.today = "Tuesday";
    sim.play("a: > tool {} \n returns x \n a: > tool {} \n returns y \n crash \n = a reads Today is now Tuesday");
    assert_eq!(sim.prompt("a").system, opening);
}

#[test]
fn the_wait_for_a_provider_costs_no_minutes() {
    let mut sim = check(
        team(
            Pipeline,
            json!(["a", "b"]),
            json!({"limits": {"minutes": 5}}),
        ),
        "wait 1",
    );
    let delay = Delay {
        provider: "p".into(),
        fault: Some(Cause::Unavailable),
    };
    sim.happen([Event::Delayed {
        agent: 0,
        delay: Some(delay),
    }]);
    sim.play("wait 14 \n = running");
    sim.happen([Event::Delayed {
        agent: 0,
        delay: None,
    }]);
    sim.play("wait 1 \n finish \n = done <b>");
    assert_eq!(sim.run.spent.time.as_secs(), 120);
}

#[test]
fn a_prompt_that_was_too_long_is_made_shorter() {
    for learnt_context in [Some(2000), None] {
        let mut sim = Sim::new(team(Pipeline, json!(["a", "b"]), json!({})));
        sim.say("a", &"word ".repeat(4000));
        let refused = sim.prompt("b").estimate_tokens();
        if let Some(tokens) = learnt_context {
            sim.world.model.context_tokens = tokens;
        }
        overflow(&mut sim, "b");
        assert!(sim.prompt("b").estimate_tokens() <= learnt_context.unwrap_or(refused * 3 / 4));
        sim.play("crash \n = b reads shortened to fit \n finish \n = done <b>");
    }
}

#[test]
fn a_prompt_that_cannot_be_made_shorter_fails_at_once() {
    let mut sim = Sim::new(team(Pipeline, json!(["a"]), json!({})));
    overflow(&mut sim, "a");
    sim.play("= failed \n = calls 1");
}

#[test]
fn a_model_that_refuses_every_length_is_given_up_on() {
    let mut sim = Sim::new(team(Pipeline, json!(["a", "b"]), json!({})));
    sim.say("a", &"word ".repeat(40_000));
    while !sim.run.has_ended() {
        overflow(&mut sim, "b");
    }
    sim.play("= failed \n = calls 6");
}
