//! The commands that look at runs and steer them, and the limits that they meet.

use super::*;
use crate::rig::gateway::MODEL_KEY;

on_both! {
    only_its_starter_or_an_owner_stops_a_run
    a_failure_is_one_notice_and_retry_goes_on_from_it
    a_pause_names_its_limit_and_is_lifted
    help_ids_status_and_usage_are_told
}

async fn only_its_starter_or_an_owner_stops_a_run<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner", "coder"]).await;
    let rest = model.hold("coder");
    let [owner, friend, bystander] =
        [OWNER, FRIEND, STRANGER].map(|id| Person::in_group(&platform, id));
    friend.say("@crew go");
    let card = friend.button("Stop").await;
    model.called("coder", 1).await;
    bystander.press(&card, "Stop");
    bystander.reads("Only the person who started r1").await;
    has(
        &bystander.ask("/stop r1").await,
        &["Only the person who started r1"],
    );
    assert!(!model.calls_of("coder")[0].aborted);

    owner.press(&card, "Stop");
    model.aborted("coder").await;
    let receipt = friend.card("r1", "stopped").await;
    friend.sees(&result_of("planner")).await;
    rest.open();
    friend.press(&receipt, "Retry");
    friend.sees(&result_of("coder")).await;
    assert_eq!(callers(&model), ["planner", "coder", "coder"]);
}

async fn a_failure_is_one_notice_and_retry_goes_on_from_it<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner", "coder"]).await;
    model.script(
        "coder",
        [Reply::error(401, &format!("Provider's words {MODEL_KEY}"))],
    );
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    has(
        &owner.sees("❌ r1 failed").await.text,
        &["coder", "refused the key"],
    );
    owner.say("/details r1");
    let shown = owner.file("r1.md").await.content.to_string() + &owner.screen();
    assert!(
        !shown.contains("Provider's words") && !shown.contains(MODEL_KEY),
        "{shown}"
    );

    owner.say("/RETRY");
    owner.sees(&result_of("coder")).await;
    assert_eq!(callers(&model), ["planner", "coder", "coder"]);
    assert_eq!(
        (
            owner.count("❌ r1 failed"),
            owner.count(&result_of("planner"))
        ),
        (1, 1)
    );
}

async fn a_pause_names_its_limit_and_is_lifted<P: Venue>() {
    let (gate, model, platform) = scene::<P>(&[]).await;
    gate.team(
        "thrifty",
        &["one", "two", "three"],
        json!({"limits": {"calls": 1}, "show": "answer"}),
    )
    .await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@thrifty go");
    let pause = owner.button("Continue").await;
    has(&pause.text, &["r1", "calls"]);
    assert_eq!(
        (owner.count(&result_of("one")), model.calls().len()),
        (1, 1)
    );
    owner.press(&pause, "Continue");
    model.called("two", 1).await;
    assert_eq!(gate.at_rest("r1").await["status"], "paused");
    owner.say("/continue");
    model.called("three", 1).await;
    assert_eq!(gate.at_rest("r1").await["status"], "done");
}

async fn help_ids_status_and_usage_are_told<P: Venue>() {
    let (gate, model, platform) = scene::<P>(&["planner"]).await;
    let (friend, owner) = (
        Person::in_private(&platform, FRIEND),
        Person::in_private(&platform, OWNER),
    );
    friend.say("@crew tidy up");
    for word in ["/help", "/h", "/start"] {
        has(&owner.ask(word).await, &["/team", "/stop", "/persona"]);
    }
    model.called("planner", 1).await;
    gate.at_rest("r1").await;
    has(&friend.ask("/id").await, &[FRIEND, &friend.place.chat]);
    has(
        &friend.ask("/status").await,
        &["r1", "crew", "done", "tidy up"],
    );
    has(
        &friend.ask("/usage").await,
        &["calls 1", "tokens 100", "4999900"],
    );
    has(&owner.ask("/status").await, &["no run in this chat"]);
    has(&owner.ask("/details r1").await, &["no run r1 in this chat"]);
}

#[tokio::test]
async fn retry_with_a_member_redoes_it_and_what_follows() {
    let (gate, model, platform) = scene::<Telegram>(&["one", "two", "three"]).await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    model.called("three", 1).await;
    gate.at_rest("r1").await;
    has(&owner.ask("/retry").await, &["Nothing failed"]);
    has(
        &owner.ask("/retry r1 four").await,
        &["No such member", "three"],
    );
    owner.say("/retry TWO");
    model.called("three", 2).await;
    assert_eq!(callers(&model), ["one", "two", "three", "two", "three"]);
}

#[tokio::test]
async fn stop_means_the_run_replied_to_or_else_the_senders_latest() {
    let (gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    model.hold("planner");
    let (owner, friend) = (
        Person::in_group(&platform, OWNER),
        Person::in_group(&platform, FRIEND),
    );
    friend.say("@crew first");
    let card = friend.reads("crew · r1").await;
    friend.say("@crew second");
    owner.say("@crew third");
    model.called("planner", 3).await;
    let statuses = async || {
        let runs = gate.get("/api/runs").await;
        runs.as_array()
            .unwrap()
            .iter()
            .rev()
            .map(|run| run["status"].clone())
            .collect::<Vec<_>>()
    };
    friend.reply_to(&friend.reply(&card, "/cancel")).await;
    assert_eq!(statuses().await, ["stopped", "running", "running"]);
    friend.ask("/stop").await;
    assert_eq!(statuses().await, ["stopped", "stopped", "running"]);
}

#[tokio::test]
async fn stop_ends_a_run_that_is_still_fetching_its_file() {
    let (gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    model.hold("planner");
    let owner = Person::in_group(&platform, OWNER);
    platform.fail("getfile", Fault::ServerError);
    platform.attach("@crew go", "slow.txt", b"text");
    has(&owner.ask("/stop").await, &["r1 is stopped"]);

    platform.fail("getfile", Fault::Hang);
    platform.attach("@crew go", "stuck.txt", b"text");
    has(&owner.ask("/stop").await, &["r2 is stopped"]);
    assert_eq!(gate.get("/api/runs").await.as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn later_runs_queue_and_say_so_until_twenty_wait() {
    let (mut gate, model, platform) = prepare::<Telegram>().await;
    gate.config["limits"] = json!({"runs_per_chat": 1});
    restart(&mut gate).await;
    gate.team("crew", &["planner"], json!({})).await;
    let rest = model.hold("planner");
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew task 0.");
    owner.say("@crew task 1.");
    owner.card("r2", "queued").await;
    for number in 2..=20 {
        owner.say(&format!("@crew task {number}."));
    }
    has(&owner.ask("@crew one too many").await, &["Too many"]);
    assert_eq!(model.calls().len(), 1);
    rest.open();
    model.called("planner", 21).await;
    assert!(
        model
            .calls()
            .iter()
            .enumerate()
            .all(|(number, call)| call.was_told(&format!("task {number}.")))
    );
}

#[tokio::test]
async fn the_daily_allowance_binds_all_but_owners() {
    let (mut gate, model, platform) = prepare::<Telegram>().await;
    gate.config["limits"] = json!({"daily_tokens": 100});
    restart(&mut gate).await;
    gate.team("crew", &["planner"], json!({})).await;
    let (owner, friend) = (
        Person::in_private(&platform, OWNER),
        Person::in_private(&platform, FRIEND),
    );
    for (person, run) in [(&friend, "r1"), (&owner, "r2")] {
        person.say("@crew go");
        person.sees(&result_of("planner")).await;
        gate.at_rest(run).await;
    }
    for request in ["@crew more", "just talk", "/retry planner"] {
        has(
            &friend.ask(request).await,
            &["allowance", "daily_tokens", "resets when"],
        );
    }
    owner.say("@crew more");
    model.called("planner", 3).await;
}
