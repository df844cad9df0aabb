//! The contract of `RunStore` and `UsageStore`.

use super::samples::{append, created_run, in_room, stored_run};
use crate::{
    run::{
        Event, Kind, RunId, Spec, Status,
        tests::{Sim, World},
    },
    store::{Created, Store, StoreError},
};

pub async fn a_run_reads_back_from_any_record_and_is_counted_once(store: Store) {
    let Sim { run, records, .. } = stored_run(&store, in_room(), Some("k"), "a: x\nb: y").await;
    for from in (0..=records.len() + 1).chain([usize::MAX]) {
        assert_eq!(
            store.records(run.id, from).await.unwrap(),
            records.get(from..).unwrap_or_default()
        );
    }
    assert_eq!(store.summary(run.id).await.unwrap(), Some(run.summary()));
    let again = store.create_run(in_room(), Some("k".into())).await.unwrap();
    assert!(matches!(again, Created::Earlier(id) if id == run.id));
    let tally = &store
        .usage_of(&"api".into(), run.updated_at.date_naive())
        .await
        .unwrap()[0];
    assert_eq!((tally.calls, tally.usage.tokens()), (2, 200));
    let day = run.updated_at.date_naive();
    assert_eq!(
        store.usage_since(day).await.unwrap(),
        std::slice::from_ref(tally)
    );
    assert_eq!(
        store.usage_since(day.succ_opt().unwrap()).await.unwrap(),
        []
    );
    assert_eq!(
        store.run_for_request(&"k".into()).await.unwrap(),
        Some(run.id)
    );
    assert_eq!(store.run(run.id).await.unwrap(), Some(run));
}

/// The same run, as another driver would have taken it on from its start.
fn rival_of(sim: &Sim, script: &str) -> Sim {
    let mut rival = Sim::start(in_room(), World::default());
    rival.run.id = sim.run.id;
    rival.play(script);
    rival
}

pub async fn an_append_on_another_event_count_is_a_conflict(store: Store) {
    let mut sim = created_run(&store, in_room(), None).await;
    let started = sim.records.len();
    append(&store, &sim, 1, None).await.unwrap();
    sim.play("a: x");
    append(&store, &sim, started, None).await.unwrap();
    store.fail_event_reads(1);
    assert!(matches!(
        store.run(sim.run.id).await,
        Err(StoreError::Io(_))
    ));

    let ahead = rival_of(&sim, "a: x\nb: y");
    let mut never_created = rival_of(&sim, "");
    never_created.run.id = RunId(99);
    for (why, rival, from) in [
        (
            "other events in the same places",
            &rival_of(&sim, "a: other"),
            started,
        ),
        ("behind", &ahead, started),
        ("an earlier append again", &rival_of(&sim, ""), 1),
        ("a gap", &ahead, sim.records.len() + 1),
        ("no such run", &never_created, 1),
    ] {
        let appended = append(&store, rival, from, None).await;
        assert!(
            matches!(appended, Err(StoreError::Conflict { .. })),
            "{why}: {appended:?}"
        );
    }
    assert_eq!(store.records(sim.run.id, 0).await.unwrap(), sim.records);
    assert_eq!(
        store.summary(sim.run.id).await.unwrap(),
        Some(sim.run.summary())
    );
    assert_eq!(store.run(RunId(99)).await.unwrap(), None);
}

pub async fn of_two_racing_appends_one_wins(store: Store) {
    let created = created_run(&store, in_room(), None).await;
    let first = rival_of(&created, "a: first");
    let second = rival_of(&created, "a: second");
    let winner = match tokio::join!(
        append(&store, &first, 1, None),
        append(&store, &second, 1, None)
    ) {
        (Ok(()), Err(StoreError::Conflict { .. })) => first,
        (Err(StoreError::Conflict { .. }), Ok(())) => second,
        outcomes => panic!("{outcomes:?}"),
    };
    assert_eq!(
        store.records(created.run.id, 1).await.unwrap(),
        winner.records[1..]
    );
}

pub async fn events_that_do_not_fit_are_damage(store: Store) {
    let mut sim = created_run(&store, in_room(), None).await;
    let id = sim.run.id;
    sim.records[1].event = Event::Closed { agent: 9 };
    append(&store, &sim, 1, None).await.unwrap();
    assert!(matches!(
        store.run(id).await,
        Err(StoreError::Damaged { .. })
    ));
    assert_eq!(store.unended_runs().await.unwrap(), [Status::Running]);
    assert_eq!(
        store.unended_summaries().await.unwrap()[0].status,
        Status::Running
    );

    store.abandon(id, "why".into()).await.unwrap();
    let summary = store.summary(id).await.unwrap().unwrap();
    assert_eq!(summary.status, Status::Failed);
    assert_eq!(summary.error.as_deref(), Some("why"));
    assert_eq!(store.open_runs().await.unwrap(), []);
    assert_eq!(store.unended_runs().await.unwrap(), []);
    assert_eq!(store.unended_summaries().await.unwrap(), []);
}

pub async fn runs_are_listed_in_pages(store: Store) {
    for (kind, script) in [
        (Kind::Team, "finish"),
        (Kind::Team, ""),
        (Kind::FollowUp, ""),
        (Kind::Team, "finish"),
    ] {
        stored_run(&store, Spec { kind, ..in_room() }, None, script).await;
    }
    for (before, limit, only, expected) in [
        (None, 9, None, &[4, 2, 1][..]),
        (None, 1, None, &[4]),
        (Some(4), 1, Some(Status::Done), &[1]),
        (Some(0), 9, None, &[]),
        (Some(u64::MAX), 1, None, &[4]),
    ] {
        let page = store.runs(before.map(RunId), limit, move |run| {
            only.is_none_or(|it| it == run.status)
        });
        assert_eq!(
            page.await
                .unwrap()
                .iter()
                .map(|run| run.id.0)
                .collect::<Vec<_>>(),
            expected
        );
    }
    assert_eq!(store.open_runs().await.unwrap(), [RunId(2), RunId(3)]);
    assert_eq!(
        store.runs_in(&"room".into(), 2).await.unwrap()[1].kind,
        Kind::FollowUp
    );
}
