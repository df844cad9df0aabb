//! `kill -9` loses no request and doubles no result.

use super::*;

on_both! {
    a_killed_run_goes_on_in_the_same_messages
    a_kill_between_sending_and_hearing_back_leaves_one_result
    a_kill_while_the_heading_is_sent_leaves_at_worst_a_spare_heading
}

async fn a_killed_run_goes_on_in_the_same_messages<P: Venue>() {
    let (mut gate, model, platform) = scene::<P>(&["planner", "coder"]).await;
    model.script(
        "coder",
        [Reply::text("Abandoned ".repeat(4)).held_by(&Gate::default())],
    );
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    owner.sees("Abandoned").await;
    restart(&mut gate).await;
    owner.sees_the_end(&result_of("coder")).await;
    assert_eq!(callers(&model), ["planner", "coder", "coder"]);
    let counts =
        [&result_of("planner"), &result_of("coder"), "Abandoned"].map(|text| owner.count(text));
    assert_eq!((counts, owner.messages().len()), ([1, 1, 0], 3));
}

/// Kills the gateway while it waits to hear of the first request that holds `text`. Returns the messages at the end.
async fn kill_while_sending<P: Venue>(text: &'static str) -> usize {
    let (mut gate, model, platform) = scene::<P>(&["planner"]).await;
    platform.fail_when(move |_, body| body.to_string().contains(text).then_some(Fault::Hang));
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    until("the request", || {
        platform
            .calls("")
            .iter()
            .any(|body| body.to_string().contains(text))
    })
    .await;
    gate.at_rest("r1").await;
    gate.kill();
    platform.fail_when(|_, _| None);
    restart(&mut gate).await;
    owner.sees_the_end(&result_of("planner")).await;
    owner.ask("/id").await;
    assert_eq!(
        (owner.count(&result_of("planner")), model.calls().len()),
        (1, 1)
    );
    owner.messages().len() - 1
}

async fn a_kill_between_sending_and_hearing_back_leaves_one_result<P: Venue>() {
    assert_eq!(kill_while_sending::<P>("is complete").await, 2);
}

async fn a_kill_while_the_heading_is_sent_leaves_at_worst_a_spare_heading<P: Venue>() {
    let (heading, spares) = if P::NAME == "telegram" {
        ("planner</b> · r1", 1)
    } else {
        ("planner** · r1", 0)
    };
    assert_eq!(kill_while_sending::<P>(heading).await, 2 + spares);
}

#[tokio::test]
async fn a_kill_at_the_acknowledgement_loses_no_message() {
    let (mut gate, _model, platform) = scene::<Telegram>(&["planner"]).await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    while !platform.account().pending.is_empty() {
        tokio::task::yield_now().await;
    }
    restart(&mut gate).await;
    owner.sees_the_end(&result_of("planner")).await;
    assert_eq!(
        (owner.count(&result_of("planner")), owner.count("r2")),
        (1, 0)
    );
}

#[tokio::test]
async fn a_redelivered_message_runs_once_and_a_repeated_one_twice() {
    let (mut gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    let update = platform.account().pending[0].clone();
    owner.sees_the_end(&result_of("planner")).await;
    gate.kill();
    platform.push(update);
    owner.say("@crew go");
    restart(&mut gate).await;
    owner.card("r2", "done").await;
    until("both results", || owner.count(&result_of("planner")) == 2).await;
    assert_eq!((owner.count("r3"), model.calls().len()), (0, 2));
}
