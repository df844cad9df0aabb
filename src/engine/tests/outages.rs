//! What the engine makes of a store that is slow, out, or ahead of it.

use std::future::{pending, ready};

use futures_util::poll;

use super::*;
use crate::{
    run::{Record, Run, RunId},
    store::StoreError,
};

/// A run as a kill leaves it, just after it was stored.
async fn stored_run(rig: &Rig, goal: &str) -> Run {
    let mut spec = spec(solo());
    spec.goal = goal.into();
    match rig.engine.store.create_run(spec, None).await.unwrap() {
        Created::New(run) => *run,
        Created::Earlier(_) | Created::Elsewhere(_) => panic!("there was no request"),
    }
}

async fn final_status(rig: &Rig, id: RunId) -> Status {
    let mut watch = rig.engine.watch_stored(id).await.unwrap();
    at_rest(&mut watch).await.status()
}

#[tokio::test]
async fn a_passing_read_error_at_the_start_fails_no_run_and_holds_up_no_other() {
    let mut rig = Rig::new("").await;
    let first = stored_run(&rig, "FIRST").await;
    let second = stored_run(&rig, "SECOND").await;
    rig.engine.store.fail_event_reads(1);
    rig.restart().await;
    let mut calls = [rig.call(&[]).await, rig.call(&[]).await];
    calls.sort_by_key(|call| call.text.contains("SECOND"));
    for (call, run) in calls.into_iter().zip([first, second]) {
        assert!(call.text.contains(&*run.spec.goal));
        call.say("x");
        assert_eq!(final_status(&rig, run.id).await, Status::Done);
    }
}

#[tokio::test]
async fn a_lasting_outage_leaves_the_run_for_the_next_start() {
    let mut rig = Rig::new("").await;
    let run = stored_run(&rig, "GOAL").await;
    rig.engine.store.fail_event_reads(usize::MAX);
    rig.restart().await;
    soon(rig.engine.shut_down()).await;
    assert_eq!(rig.engine.store.open_runs().await.unwrap(), [run.id]);

    rig.engine.store.fail_event_reads(0);
    rig.restart().await;
    rig.call(&["GOAL"]).await.say("x");
    assert_eq!(final_status(&rig, run.id).await, Status::Done);
}

#[tokio::test]
async fn a_run_that_is_stored_is_driven_even_if_reading_it_back_fails() {
    let mut rig = Rig::new("").await;
    rig.engine.store.fail_event_reads(2);
    let started = rig.start(&solo(), "GOAL", from("room")).await;
    assert!(matches!(started, Err(StartError::Store(StoreError::Io(_)))));
    rig.call(&["GOAL"]).await.say("x");
    assert_eq!(final_status(&rig, RunId(1)).await, Status::Done);
}

#[tokio::test]
async fn after_a_conflict_the_stored_events_hold() {
    let mut rig = Rig::new("").await;
    let mut watch = rig.start(&solo(), "GOAL", from("room")).await.unwrap();
    let call = rig.call(&["GOAL"]).await;

    // Another writer extends the run while the call is in flight.
    let mut ahead = Run::clone(&watch.run());
    let record = Record {
        at: Utc::now(),
        event: Event::Interrupted { crashed: false },
        request: None,
    };
    ahead.apply(&record).unwrap();
    rig.engine
        .store
        .append(ahead.into(), [record].into(), None, Vec::new())
        .await
        .unwrap();

    call.say("VOID");
    rig.call(&["GOAL"]).await.say("KEPT");
    let run = at_rest(&mut watch).await;
    assert_eq!(run.answer_text().as_deref(), Some("KEPT"));
    assert_eq!(
        rig.engine.store.run(run.id).await.unwrap().as_ref(),
        Some(&*run)
    );
}

#[tokio::test]
async fn loading_a_run_holds_up_only_that_run() {
    let registry = live::Registry::default();
    let loaded = |id| ready(Ok(Some(Run::new(id, spec(solo()).into(), Utc::now()))));
    let mut slow = Box::pin(registry.watch(RunId(1), pending()));
    assert!(poll!(&mut slow).is_pending());
    let mut same = Box::pin(registry.watch(RunId(1), loaded(RunId(1))));
    assert!(poll!(&mut same).is_pending());

    let other = soon(registry.watch(RunId(2), loaded(RunId(2)))).await;
    assert_eq!(other.unwrap().unwrap().run().id, RunId(2));
    drop(slow);
    assert_eq!(soon(same).await.unwrap().unwrap().run().id, RunId(1));
}
