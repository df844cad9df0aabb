//! What a turn knows of its session, and what that costs in the store.

use chrono::{TimeDelta, Utc};

use super::*;

const SUMMARISING: &str = "You condense";

fn refuse(call: Call) {
    let refusal = json!({"error": {"code": "content_filter", "message": "no"}});
    call.reply.send((400, refusal)).unwrap();
}

/// Plays a turn against a filter that refuses `BAD`. Returns the request that passed.
async fn converse_filtered(rig: &mut Rig, message: &str, refusals: usize) -> String {
    let mut turn = ask(rig, message).await;
    for _ in 0..refusals {
        refuse(rig.call(&["BAD"]).await);
    }
    let call = rig.call(&[message]).await;
    let request = call.text.clone();
    assert!(!request.contains("BAD"), "{request}");
    call.say("fine");
    assert_eq!(at_rest(&mut turn).await.status(), Status::Done);
    request
}

/// Plays a turn with as many summaries as it asks for. Returns their requests.
async fn converse_summarising(rig: &mut Rig, message: &str, answer: &str) -> Vec<String> {
    let mut turn = ask(rig, message).await;
    let mut summaries = Vec::new();
    let mut call = rig.call(&[]).await;
    while call.text.contains(SUMMARISING) {
        summaries.push(call.text.clone());
        call.say(&"DIGEST ".repeat(400));
        call = rig.call(&[]).await;
    }
    call.say(answer);
    at_rest(&mut turn).await;
    summaries
}

#[tokio::test]
async fn turns_run_in_order_and_a_refused_message_costs_no_history() {
    let mut rig = quiet_rig().await;
    for message in ["ONE", "BAD", "TWO"] {
        ask(&rig, message).await;
    }
    rig.call(&["ONE"]).await.say("FIRST");
    for marks in [&["ONE", "FIRST", "BAD"][..], &["ONE", "BAD"], &["BAD"]] {
        refuse(rig.call(marks).await);
    }
    let last = rig.call(&["ONE", "FIRST", "TWO", "workflow_run"]).await;
    assert!(!last.text.contains("BAD") && !last.text.contains("manage_team"));
    last.say("SECOND");

    let refused = rig.engine.watch_stored(RunId(2)).await.unwrap();
    rig.order(&refused, Order::Retry { member: None }).await;
    rig.call(&["ONE", "FIRST", "BAD"]).await;
}

#[tokio::test]
async fn a_session_goes_on_without_the_answer_that_a_filter_refuses() {
    let mut rig = quiet_rig().await;
    converse(&mut rig, "FACT", "NOTED").await;
    converse(&mut rig, "QUESTION", "BAD").await;
    for (message, refusals) in [("NEXT", 1), ("LATER", 0)] {
        let request = converse_filtered(&mut rig, message, refusals).await;
        assert!(
            ["FACT", "NOTED", "QUESTION"]
                .iter()
                .all(|kept| request.contains(kept))
        );
    }
    assert!(
        said(&rig).await.contains(&"BAD".into()),
        "people can still read it"
    );
}

#[tokio::test]
async fn a_filter_may_also_object_to_an_older_answer_or_a_question() {
    for (question, answer, refusals) in [("FACT", "BAD", 2), ("BAD", "NOTED", 3)] {
        let mut rig = quiet_rig().await;
        converse(&mut rig, question, answer).await;
        converse(&mut rig, "ONE", "FIRST").await;
        converse_filtered(&mut rig, "NEXT", refusals).await;
        let request = converse_filtered(&mut rig, "LATER", 0).await;
        assert!(request.contains("NEXT"));
        assert_eq!(request.contains("FACT"), question == "FACT");
    }
}

#[tokio::test]
async fn a_fact_outlasts_many_short_messages() {
    let mut rig = quiet_rig().await;
    converse(&mut rig, "FACT", "ok").await;
    for number in 0..105 {
        assert!(
            converse(&mut rig, &format!("m{number}"), "ok")
                .await
                .contains("FACT")
        );
    }
}

#[tokio::test]
async fn a_long_session_is_summarised_whole_and_stores_under_five_times_what_was_said() {
    const TURNS: usize = 240;
    let mut rig = quiet_rig().await;
    let mut summaries = String::new();
    for number in 0..TURNS {
        let message = format!("Q{number:03}.{}", "q".repeat(595));
        summaries.extend(converse_summarising(&mut rig, &message, &"a".repeat(600)).await);
    }
    let known = summaries + &converse(&mut rig, "last", "ok").await;
    assert!(known.contains("DIGEST"));
    for number in 0..TURNS {
        assert_eq!(
            known.matches(&format!("Q{number:03}.")).count(),
            1,
            "message {number}"
        );
    }
    let backup = tempfile::tempfile().unwrap();
    rig.store.backup(backup.try_clone().unwrap()).await.unwrap();
    let bytes_a_turn = backup.metadata().unwrap().len() as usize / TURNS;
    assert!(bytes_a_turn < 5 * 1200, "{bytes_a_turn}");
}

#[tokio::test]
async fn a_turn_keeps_its_history_across_a_restart_less_what_was_deleted() {
    let mut rig = quiet_rig().await;
    converse(&mut rig, "SECRET", "FIRST").await;
    ask(&rig, "TWO").await;
    let _cut_off = rig.call(&["SECRET", "FIRST", "TWO"]).await;
    let id = session(&rig).await.id;
    assert!(rig.services.sessions.delete_message(&id, 2).await.unwrap());
    rig.restart().await;
    assert!(!rig.call(&["FIRST", "TWO"]).await.text.contains("SECRET"));
}

#[tokio::test]
async fn a_turn_waits_for_a_history_that_cannot_be_read() {
    let mut rig = quiet_rig().await;
    ask(&rig, "ONE").await;
    let _queued = ask(&rig, "TWO").await;
    let first = rig.call(&["ONE"]).await;
    rig.store.fail_event_reads(1);
    first.say("FIRST");
    rig.call(&["ONE", "FIRST", "TWO"]).await;
}

#[tokio::test]
async fn the_session_learns_a_late_answer_even_after_a_summary() {
    for filler in ["short".to_owned(), "long ".repeat(30_000)] {
        let mut rig = quiet_rig().await;
        let (_turn, mut team, call) = delegate(&mut rig, true).await;
        call.say("RESULT");
        rig.call(&["needs the user's answer"])
            .await
            .say("It asks you.");
        converse_summarising(&mut rig, "tell me", &filler).await;
        let summaries = converse_summarising(&mut rig, "more", "ok").await;
        assert_eq!(summaries.is_empty(), filler == "short");

        rig.order(&team, APPROVE).await;
        assert_eq!(at_rest(&mut team).await.status(), Status::Done);
        assert!(converse(&mut rig, "well?", "ok").await.contains("RESULT"));
    }
}

#[tokio::test]
async fn an_expired_run_leaves_a_note_in_place_of_its_answer() {
    let mut rig = quiet_rig().await;
    let mut request = from("room");
    request.origin.address = None;
    request.session = Some(session(&rig).await);
    let solo = crate::run::tests::team(crate::team::Mode::Pipeline, json!(["a"]), json!({}));
    let mut team = rig.start(&solo, "GOAL", request).await.unwrap();
    rig.call(&["GOAL"]).await.say("RESULT");
    at_rest(&mut team).await;
    assert_eq!(said(&rig).await, ["@crew GOAL", "RESULT"]);

    let tomorrow = Utc::now() + TimeDelta::days(1);
    assert_eq!(rig.store.expire_runs(tomorrow).await.unwrap(), 1);
    let note = "(Run r1 has expired, and its answer is no longer kept.)";
    assert_eq!(said(&rig).await, ["@crew GOAL", note]);
    assert!(converse(&mut rig, "well?", "ok").await.contains(note));
}
