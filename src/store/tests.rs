use std::{fs::File, sync::Arc};

use chrono::{TimeDelta, Utc};
use serde_json::json;
use teamgate_adapters::{Body, Incoming};
use tempfile::TempDir;

use super::*;
use crate::{
    run::{
        Address, Kind, RunId, Spec, Status,
        tests::{Sim, World, spec, team},
    },
    team::{Mode, Team, starters},
};

fn open() -> (Store, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Store::open(folder.path()).unwrap(), folder)
}

fn named(name: &str, aliases: &[&str]) -> StoredTeam {
    StoredTeam::new(team(
        Mode::Pipeline,
        json!(["a", "b"]),
        json!({"name": name, "aliases": aliases}),
    ))
}

fn address() -> Address {
    Address {
        room: "room".into(),
        ..Address::default()
    }
}

fn in_room() -> Spec {
    let mut spec = spec(named("crew", &[]).team);
    spec.origin.address = Some(address());
    spec
}

fn keys(store: &Store) -> Vec<String> {
    store
        .db
        .raw("")
        .keys()
        .map(|key| String::from_utf8(key.unwrap().to_vec()).unwrap())
        .collect()
}

async fn overwrite(store: &Store, key: &str, value: serde_json::Value) {
    let key = key.to_owned();
    let written = store.write::<_, StoreError>(move |tx| {
        tx.put(&key, &value);
        Ok(())
    });
    written.await.unwrap();
}

/// Stores a run that has played `script`. Each append is made twice, as after a failed flush.
async fn stored_run(store: &Store, spec: Spec, request: Option<&str>, script: &str) -> Sim {
    let Created::New(run) = store
        .create_run(spec.clone(), request.map(Into::into))
        .await
        .unwrap()
    else {
        panic!("the request is not new")
    };
    let mut sim = Sim::start(spec, World::default());
    (sim.run.id, sim.run.created_at, sim.records[0].at) = (run.id, run.created_at, run.created_at);
    let mut saved = 1;
    for line in [""].into_iter().chain(script.lines()) {
        sim.play(line);
        for _ in 0..2 {
            store
                .append(Arc::new(sim.run.clone()), sim.records[saved..].into(), None)
                .await
                .unwrap();
        }
        saved = sim.records.len();
    }
    sim
}

#[tokio::test]
async fn names_are_unique_and_a_save_is_all_or_nothing() {
    let (store, _folder) = open();
    let dev = store
        .save_teams(vec![named("Dev", &["评审"])])
        .await
        .unwrap()
        .remove(0);
    let before = keys(&store);
    for clash in [
        named("ＤＥＶ", &[]),
        named("x", &["评审"]),
        named("NEW", &[]),
    ] {
        let saved = store.save_teams(vec![named("new", &[]), clash]).await;
        assert!(matches!(saved, Err(TeamError::NameTaken(_))), "{saved:?}");
        assert_eq!(keys(&store), before);
    }
    assert_eq!(store.team_named("评审").await.unwrap().as_ref(), Some(&dev));
    assert_eq!(store.names().await.unwrap().nearest("dev"), ["Dev"]);

    let retire = |stored: &mut StoredTeam| {
        (stored.team.name, stored.team.is_active) = ("old".into(), false);
        Ok(())
    };
    store.update_team(&dev.id, retire).await.unwrap();
    assert!(store.names().await.unwrap().nearest("dev").is_empty());
    store
        .save_teams(vec![named("dev", &["alias"])])
        .await
        .unwrap();
    assert_eq!(
        (
            store.teams().await.unwrap().len(),
            store.active_teams(9).await.unwrap().len()
        ),
        (2, 1)
    );
}

#[tokio::test]
async fn a_deleted_starter_stays_deleted() {
    let (store, _folder) = open();
    store.seed(starters).await.unwrap();
    let teams = store.teams().await.unwrap();
    assert_eq!(
        teams
            .iter()
            .map(|stored| stored.team.clone())
            .collect::<Vec<_>>(),
        starters()
    );
    for stored in &teams {
        store.delete_team(&stored.id).await.unwrap();
    }
    store.seed(starters).await.unwrap();
    assert_eq!(keys(&store), [FORMAT_KEY]);
    assert!(matches!(
        store.delete_team(&teams[0].id).await,
        Err(TeamError::NotFound(_))
    ));
}

#[tokio::test]
async fn a_run_reads_back_from_any_record_and_is_counted_once() {
    let (store, _folder) = open();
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
        .usage_of("api", run.updated_at.date_naive())
        .await
        .unwrap()[0];
    assert_eq!((tally.calls, tally.usage.tokens()), (2, 200));
    assert_eq!(store.run(run.id).await.unwrap(), Some(run));
}

#[tokio::test]
async fn runs_are_listed_in_pages() {
    let (store, _folder) = open();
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
        store.runs_in("room", 2).await.unwrap()[1].kind,
        Kind::FollowUp
    );
}

#[tokio::test]
async fn a_chat_has_its_own_sessions() {
    let (store, _folder) = open();
    let (first, same) =
        tokio::try_join!(store.session_at("chat"), store.session_at("chat")).unwrap();
    assert_eq!(first, same);
    let second = store
        .create_session("two".into(), Some("chat".into()))
        .await
        .unwrap();
    assert_eq!(store.session_at("chat").await.unwrap(), second);
    store
        .switch_session("chat", first.id.clone())
        .await
        .unwrap();
    for (run, asked, reply) in [(RunId(1), "q1", "a1"), (RunId(2), "q2", "a2")] {
        let (session, answer) = (first.id.clone(), Some(reply.into()));
        let exchange = Exchange {
            session,
            run,
            asked: asked.into(),
            answer,
            summary: None,
        };
        store
            .write(|tx| sessions::remember(tx, exchange))
            .await
            .unwrap();
    }
    let page = store.messages(&first.id, 1, 2).await.unwrap();
    assert_eq!(
        page.iter()
            .map(|it| (it.by_user, &*it.text))
            .collect::<Vec<_>>(),
        [(false, "a1"), (true, "q2")]
    );
    assert_eq!(
        store
            .sessions(0, 9)
            .await
            .unwrap()
            .iter()
            .map(|it| &it.name)
            .collect::<Vec<_>>(),
        ["q1", "two"]
    );

    assert!(store.delete_message(&first.id, page[0].id).await.unwrap());
    assert!(!store.delete_message(&second.id, page[1].id).await.unwrap());
    assert!(store.clear_session(&first.id).await.unwrap());
    assert_eq!(store.messages(&first.id, 0, 9).await.unwrap(), []);
    assert!(store.delete_session(&first.id).await.unwrap());
    assert_ne!(store.session_at("chat").await.unwrap().id, first.id);
}

fn incoming() -> Incoming {
    let (place, sender, message) = Default::default();
    Incoming {
        id: "7".into(),
        place,
        sender,
        sent_at: Utc::now(),
        message,
        body: Body::Pressed("x".into()),
    }
}

#[tokio::test]
async fn input_is_taken_once_and_a_chat_is_owed_its_posts_until_they_are_settled() {
    let (store, _folder) = open();
    let (run, incoming) = (
        stored_run(&store, in_room(), None, "finish").await.run,
        incoming(),
    );
    let input = store
        .store_input("bot".into(), incoming.clone())
        .await
        .unwrap()
        .unwrap();
    assert_eq!(store.inputs().await.unwrap(), std::slice::from_ref(&input));
    let notice = Notice {
        address: address(),
        text: "hi".into(),
        file: None,
        about: None,
    };
    store
        .finish_inputs(vec![input.number], vec![notice])
        .await
        .unwrap();
    assert_eq!(
        store
            .store_input("bot".into(), incoming.clone())
            .await
            .unwrap(),
        None
    );
    assert_eq!(store.inputs().await.unwrap(), []);
    assert!(
        store
            .store_input("other".into(), incoming)
            .await
            .unwrap()
            .is_some()
    );

    let (notice, subject) = (Subject::Notice(1), Subject::Run(run.id));
    for (settled, events, left) in [
        (subject, run.events - 1, &[notice, subject][..]),
        (notice, 0, &[subject]),
        (subject, run.events, &[]),
    ] {
        store.settle("room", settled, events).await.unwrap();
        assert_eq!(
            store
                .due(Some("room"))
                .await
                .unwrap()
                .iter()
                .map(|due| due.subject)
                .collect::<Vec<_>>(),
            left
        );
    }
}

#[tokio::test]
async fn expiry_takes_only_what_is_over_and_leaves_no_key_behind() {
    let (store, _folder) = open();
    let run = stored_run(&store, in_room(), Some("k"), "finish").await.run;
    let (subject, later) = (Subject::Run(run.id), Utc::now() + TimeDelta::days(40));
    let sent = Sent {
        place: Default::default(),
        id: "9".into(),
        shows: 0,
    };
    store
        .save_delivery(
            subject,
            Delivery::default(),
            Some(("bot".into(), sent, Target::Card(run.id))),
        )
        .await
        .unwrap();
    store
        .note_undelivered(address(), subject, "gone".into())
        .await
        .unwrap();
    store
        .save_stranger("bot", Stranger::default())
        .await
        .unwrap();
    store.store_input("bot".into(), incoming()).await.unwrap();
    store.finish_inputs(vec![1], Vec::new()).await.unwrap();
    assert_eq!(
        store.expire_runs(later).await.unwrap(),
        0,
        "it has yet to be delivered"
    );
    store.settle("room", subject, run.events).await.unwrap();
    assert_eq!(store.expire_runs(run.created_at).await.unwrap(), 0);

    let batch = (0..120).map(|_| stored_run(&store, spec(run.team().clone()), None, "/stop"));
    futures_util::future::join_all(batch).await;
    assert_eq!(store.expire_runs(later).await.unwrap(), 121);
    store.expire_traces(later).await.unwrap();
    assert_eq!(
        keys(&store),
        [
            "meta/freed",
            "meta/inputs",
            COUNTER_KEY,
            "usage/1970-01-01/api/crew"
        ]
    );
    stored_run(&store, spec(run.team().clone()), None, "").await;
    assert_eq!(
        store.expire_runs(later).await.unwrap(),
        0,
        "it has not ended"
    );
}

#[tokio::test]
async fn a_backup_is_restored_whole_or_not_at_all() {
    let (store, folder) = open();
    store.seed(starters).await.unwrap();
    let run = stored_run(&store, in_room(), None, "a: 一\\n二").await.run;
    let path = folder.path().join("backup");
    let records = store.backup(File::create(&path).unwrap()).await.unwrap();
    let whole = std::fs::read_to_string(&path).unwrap();
    let restore = async |store: &Store, text: &str| {
        std::fs::write(&path, text).unwrap();
        store
            .restore(File::open(&path).unwrap())
            .await
            .map_err(|error| error.to_string())
    };
    assert!(
        restore(&store, &whole)
            .await
            .unwrap_err()
            .contains("holds data")
    );

    let (fresh, _folder) = open();
    for (text, why) in [
        ("", "not a teamgate backup"),
        (&whole[..whole.len() - 4], "not a line"),
        (&whole[..whole.rfind("{\"end\"").unwrap()], "incomplete"),
        (
            &whole.replacen("\"format\":1", "\"format\":2", 1),
            "newer teamgate",
        ),
    ] {
        assert!(
            restore(&fresh, text).await.unwrap_err().contains(why),
            "{why}"
        );
        assert!(keys(&fresh).is_empty());
    }
    overwrite(&fresh, backup::RESTORING_KEY, json!(null)).await;
    assert!(fresh.check_whole().is_err());
    assert!(
        fresh
            .seed(starters)
            .await
            .unwrap_err()
            .to_string()
            .contains("interrupted")
    );
    assert_eq!(
        restore(&fresh, &whole.replace('\n', "\r\n")).await,
        Ok(records)
    );
    assert_eq!(
        (keys(&fresh), fresh.run(run.id).await.unwrap()),
        (keys(&store), Some(run))
    );
}

#[tokio::test]
async fn a_held_or_newer_store_is_refused() {
    let (store, folder) = open();
    assert!(matches!(
        Store::open(folder.path()),
        Err(StoreError::Locked(_))
    ));
    overwrite(&store, FORMAT_KEY, json!(FORMAT + 1)).await;
    drop(store);
    // sled's own threads let go of the lock a moment later.
    let opened = std::iter::repeat_with(|| Store::open(folder.path()).err());
    let refusal = opened
        .take(100_000)
        .find(|error| !matches!(error, Some(StoreError::Locked(_))));
    assert!(matches!(refusal, Some(Some(StoreError::Newer(2)))));
}

#[tokio::test]
async fn a_damaged_record_hides_no_other() {
    let (store, _folder) = open();
    let teams = store
        .save_teams(vec![named("bad", &[]), named("good", &[])])
        .await
        .unwrap();
    let session = store.session_at("chat").await.unwrap();
    for request in ["one", "two", "three"] {
        stored_run(&store, in_room(), Some(request), "finish").await;
    }
    let is_hit = |key: &&String| {
        key.contains(&teams[0].id)
            || key.starts_with("session/")
            || key.starts_with("usage/")
            || key.starts_with("requested/")
            || !key.starts_with("event/") && key.ends_with("000000000001")
            || key.starts_with("event/000000000001/")
    };
    for key in keys(&store).iter().filter(is_hit) {
        overwrite(&store, key, json!(["SECRET"])).await;
    }
    let error = store.run(RunId(1)).await.unwrap_err().to_string();
    assert!(
        error.contains("damaged") && !error.contains("SECRET"),
        "{error}"
    );
    assert_eq!(store.teams().await.unwrap(), teams[1..]);
    assert_eq!(store.active_teams(9).await.unwrap().len(), 1);
    assert_eq!(store.runs(None, 9, |_| true).await.unwrap().len(), 2);
    assert_eq!(
        (
            store.runs_in("room", 9).await.unwrap().len(),
            store.due(None).await.unwrap().len()
        ),
        (2, 2)
    );
    assert_eq!(store.usage_since(Default::default()).await.unwrap(), []);
    assert_ne!(store.session_at("chat").await.unwrap().id, session.id);

    for id in 1..=3 {
        store
            .settle("room", Subject::Run(RunId(id)), usize::MAX)
            .await
            .unwrap();
    }
    assert_eq!(store.expire_runs(Utc::now()).await.unwrap(), 2);
    store.delete_team(&teams[0].id).await.unwrap();
    store.save_teams(vec![named("bad", &[])]).await.unwrap();
}

#[tokio::test]
async fn an_import_replaces_by_name_and_never_by_alias() {
    let (store, _folder) = open();
    store.seed(starters).await.unwrap();
    let old = store.teams().await.unwrap().remove(0);
    let import = async |name: &str| {
        store
            .import_teams(vec![Team::new(name, Default::default(), Vec::new())], true)
            .await
    };
    assert!(matches!(
        import(&old.team.aliases[0]).await,
        Err(TeamError::NameTaken(_))
    ));
    assert_eq!(import(&old.team.name).await.unwrap()[0].id, old.id);
}
