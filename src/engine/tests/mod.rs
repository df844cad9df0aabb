mod outages;
pub mod rig;

use chrono::Utc;
use futures_util::future::join_all;
use serde_json::json;

use self::rig::*;
use super::*;
use crate::{
    run::{
        Event, Order, Origin, Response, Status,
        tests::{Sim, World, spec, team},
    },
    service::{OrderError, Request, Runs, StartError},
    store::Created,
    team::{Mode, Team, starters},
};

const APPROVE: Order = Order::Answer {
    question: None,
    response: Response::Approve,
};

fn solo() -> Team {
    team(Mode::Pipeline, json!(["a"]), json!({}))
}

fn status(watch: &Watch) -> Status {
    watch.run().status()
}

#[tokio::test]
async fn a_chat_queues_twenty_runs_in_order_and_refuses_more() {
    let mut rig = Rig::new("limits.runs_per_chat = 1").await;
    let mut runs = Vec::new();
    for number in 0..21 {
        runs.push(
            rig.start(&solo(), &format!("G{number}."), from("busy"))
                .await
                .unwrap(),
        );
    }
    assert!(runs[1..].iter().all(|run| status(run) == Status::Queued));
    assert!(matches!(
        rig.start(&solo(), "G", from("busy")).await,
        Err(StartError::QueueFull)
    ));
    let first = rig.call(&["G0."]).await;
    rig.start(&solo(), "ELSEWHERE", from("other"))
        .await
        .unwrap();
    rig.call(&["ELSEWHERE"]).await.say("x");

    assert_eq!(
        rig.order(&runs[1], Order::Stop).await.status(),
        Status::Stopped
    );
    assert_eq!(
        rig.order(&runs[1], Order::Retry { member: None })
            .await
            .status(),
        Status::Queued
    );
    first.say("x");
    for number in (2..21).chain([1]) {
        rig.call(&[&format!("G{number}.")]).await.say("x");
    }
    assert_eq!(at_rest(&mut runs[1]).await.status(), Status::Done);
}

#[tokio::test]
async fn a_run_that_waits_for_a_person_holds_no_place() {
    let mut rig = Rig::new("limits.runs = 1").await;
    let reviewed = team(
        Mode::Pipeline,
        json!([{"id": "a", "approval": true}, "b"]),
        json!({}),
    );
    let mut first = rig.start(&reviewed, "FIRST", from("one")).await.unwrap();
    assert_eq!(
        status(&rig.start(&solo(), "SECOND", from("two")).await.unwrap()),
        Status::Queued
    );
    rig.call(&["FIRST"]).await.say("x");
    let second = rig.call(&["SECOND"]).await;
    assert_eq!(rig.order(&first, APPROVE).await.status(), Status::Queued);
    second.say("x");
    rig.call(&["FIRST", "ROLE:b"]).await.say("end");
    assert_eq!(
        at_rest(&mut first).await.answer_text().as_deref(),
        Some("end")
    );
}

#[tokio::test]
async fn a_request_is_obeyed_once_and_a_stop_closes_the_connection() {
    let mut rig = Rig::new("").await;
    let (team, request) = (
        solo(),
        Request {
            key: Some("k".into()),
            ..from("room")
        },
    );
    let runs = join_all((0..4).map(|_| rig.start(&team, "G", request.clone()))).await;
    assert!(
        runs.iter()
            .all(|run| run.as_ref().unwrap().run().id == RunId(1))
    );
    let mut call = rig.call(&[]).await;
    assert_eq!(rig.news.recv().await, request.origin.address);

    let (note, retry) = (
        Order::Steer { note: "n".into() },
        Order::Retry { member: None },
    );
    for (order, key) in [
        (&note, "1"),
        (&note, "1"),
        (&Order::Stop, "2"),
        (&retry, "3"),
        (&Order::Stop, "2"),
    ] {
        rig.services
            .runs
            .order(RunId(1), &request.origin, order.clone(), Some(key.into()))
            .await
            .unwrap();
    }
    let run = rig.engine.store.run(RunId(1)).await.unwrap().unwrap();
    assert_eq!((run.notes.len(), run.status()), (1, Status::Running));
    soon(call.reply.closed()).await;
    let missing = rig
        .services
        .runs
        .order(RunId(2), &request.origin, Order::Stop, None)
        .await;
    assert!(matches!(missing, Err(OrderError::NoSuchRun(_))));
}

#[tokio::test(flavor = "multi_thread")]
async fn orders_that_race_a_driver_are_all_stored_and_nothing_stays_in_memory() {
    let rig = Rig::new(DRY).await;
    let reviewed = team(
        Mode::Pipeline,
        json!([{"id": "a", "approval": true}]),
        json!({}),
    );
    let request = Request {
        origin: Origin::default(),
        ..from("")
    };
    let mut watch = rig.start(&reviewed, "G", request).await.unwrap();
    let id = at_rest(&mut watch).await.id;
    drop(watch);
    let steer = async |runs: Runs| {
        for _ in 0..15 {
            runs.order(
                RunId(1),
                &Origin::default(),
                Order::Steer { note: "n".into() },
                None,
            )
            .await
            .unwrap();
        }
    };
    for task in soon(join_all(
        (0..3).map(|_| tokio::spawn(steer(rig.services.runs.clone()))),
    ))
    .await
    {
        task.unwrap();
    }
    let run = rig
        .services
        .runs
        .order(id, &Origin::default(), APPROVE, None)
        .await
        .unwrap();
    assert_eq!((run.notes.len(), run.status()), (45, Status::Done));
    assert_eq!(
        rig.engine.store.run(id).await.unwrap().as_ref(),
        Some(&*run)
    );

    drop(rig.services);
    drop(rig.assistant_tools);
    rig.engine.drivers.close();
    soon(rig.engine.drivers.wait()).await;
    assert_eq!(
        (Arc::strong_count(&run), Arc::strong_count(&rig.engine)),
        (1, 1)
    );
}

#[tokio::test]
async fn a_killed_run_goes_on_and_one_that_cannot_be_read_fails_alone() {
    let mut rig = Rig::new("").await;
    let spec = spec(team(Mode::Pipeline, json!(["a", "b"]), json!({})));
    for damaged in [true, false] {
        let Ok(Created::New(run)) = rig.engine.store.create_run(spec.clone(), None).await else {
            panic!()
        };
        let mut sim = Sim::start(spec.clone(), World::default());
        sim.say("a", "KEPT");
        sim.run.id = run.id;
        if damaged {
            sim.records[1].event = Event::Closed { agent: 9 };
        }
        rig.engine
            .store
            .append(sim.run.into(), sim.records[1..].into(), None, Vec::new())
            .await
            .unwrap();
    }
    rig.restart().await;
    rig.call(&["ROLE:b", "KEPT"]).await.say("end");
    let run = at_rest(&mut rig.engine.watch(RunId(2)).await.unwrap().unwrap()).await;
    assert_eq!((run.status(), run.spent.calls), (Status::Done, 3));
    assert_eq!(
        rig.engine
            .store
            .summary(RunId(1))
            .await
            .unwrap()
            .unwrap()
            .status,
        Status::Failed
    );
    assert_eq!(rig.engine.store.open_runs().await.unwrap(), []);
}

#[tokio::test]
async fn after_a_shutdown_a_member_goes_on_while_another_waits_for_a_person() {
    let mut rig = Rig::new("").await;
    let team = team(
        Mode::Graph,
        json!([{"id": "a", "approval": true}, "b"]),
        json!({}),
    );
    let mut watch = rig.start(&team, "G", from("room")).await.unwrap();
    let mut calls = [rig.call(&[]).await, rig.call(&[]).await];
    calls.sort_by_key(|call| call.text.contains("ROLE:b"));
    let [a, _b] = calls;
    a.say("x");
    while watch.read(|progress| progress.run.questions.is_empty()) {
        soon(watch.changed_after(std::time::Duration::ZERO)).await;
    }
    rig.restart().await;
    rig.call(&["ROLE:b"]).await.say("y");
    assert_eq!(
        at_rest(&mut rig.engine.watch(RunId(1)).await.unwrap().unwrap())
            .await
            .status(),
        Status::Waiting
    );
    assert_eq!(rig.order(&watch, APPROVE).await.status(), Status::Done);
}

#[tokio::test]
async fn unread_news_holds_up_neither_a_start_nor_a_shutdown() {
    let mut rig = Rig::new("").await;
    for room in ["a", "b", "c"] {
        rig.start(&solo(), "G", from(room)).await.unwrap();
    }
    rig.restart().await;
    assert_eq!(rig.engine.meters.calls.get(), 3);
    soon(rig.engine.shut_down()).await;
}

#[tokio::test]
async fn the_daily_allowance_binds_all_but_owners() {
    let mut rig = Rig::new("limits.daily_tokens = 100").await;
    let mut watch = rig.start(&solo(), "G", from("room")).await.unwrap();
    rig.call(&[]).await.say("x");
    let run = at_rest(&mut watch).await;
    let redo = Order::Retry {
        member: Some("a".into()),
    };
    let refused = rig.start(&solo(), "G", from("other")).await;
    assert!(
        matches!(refused, Err(StartError::Cap(cap)) if cap.limit == crate::run::Limit::DailyTokens)
    );
    let refused = rig
        .services
        .runs
        .order(run.id, &run.spec.origin, redo, None)
        .await;
    assert!(matches!(refused, Err(OrderError::Cap(_))));
    let mut by_an_owner = from("other");
    by_an_owner.origin.owner = true;
    assert!(rig.start(&solo(), "G", by_an_owner).await.is_ok());
}

#[tokio::test]
async fn what_cannot_run_is_refused() {
    let rig = Rig::new(DRY).await;
    for (team, goal, why) in [
        (
            Team {
                is_active: false,
                ..solo()
            },
            "G",
            "no active team",
        ),
        (
            Team {
                agents: Vec::new(),
                ..solo()
            },
            "G",
            "no members",
        ),
        (solo(), " \n", "empty"),
        (solo(), &"x".repeat((2 << 20) + 1), "2 MiB"),
    ] {
        assert!(
            rig.start(&team, goal, from("room"))
                .await
                .err()
                .unwrap()
                .to_string()
                .contains(why),
            "{why}"
        );
    }
}

#[tokio::test]
async fn every_starter_team_makes_a_dry_run() {
    let rig = Rig::new(DRY).await;
    let play = async |team: Team| {
        let run = at_rest(&mut rig.start(&team, "GOAL", from(&team.name)).await.unwrap()).await;
        assert_eq!(
            (run.status(), run.spent.usage.tokens()),
            (Status::Done, 0),
            "{}",
            team.name
        );
        assert!(run.agents.len() > 1 && run.answer_text().unwrap().contains("Dry run"));
    };
    join_all(starters().into_iter().map(play)).await;
}
