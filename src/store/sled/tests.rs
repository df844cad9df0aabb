//! The contract suite on sled, and what only this backend can show.

use std::{sync::Arc, time::Duration};

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{RestoreMark, SledStore, keys};
use crate::{
    identity::{ChatId, ConversationId, PersonId, RequestId},
    run::RunId,
    store::{
        Store, StoreError, Subject,
        backup::FORMAT,
        contract::{
            contract_tests,
            samples::{in_room, named, stored_run},
            whole::{self, backup_text, restore},
        },
    },
    team::starters,
};

const FIRST_BACKUP: &str = include_str!("../../../tests/fixtures/format-1/backup.jsonl");

fn open() -> (Arc<SledStore>, Store, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let sled = Arc::new(SledStore::open(folder.path()).unwrap());
    (sled.clone(), Store::on(sled), folder)
}

async fn new_store() -> (Store, TempDir) {
    let (_, store, folder) = open();
    (store, folder)
}

contract_tests!(new_store);

fn stored_keys(sled: &SledStore) -> Vec<String> {
    let keys = sled.table.reader().raw("").keys();
    keys.map(|key| String::from_utf8(key.unwrap().to_vec()).unwrap())
        .collect()
}

async fn overwrite(sled: &SledStore, key: &str, value: Value) {
    sled.put(key.to_owned(), value).await.unwrap();
}

#[tokio::test]
async fn expiry_leaves_no_key_behind() {
    let (sled, store, _folder) = open();
    whole::expiry_takes_only_what_is_over(store).await;
    let unended = keys::padded(122);
    let mut left = stored_keys(&sled);
    left.retain(|key| !key.starts_with("meta/") && !key.contains(&unended));
    assert_eq!(left, ["usage/1970-01-01/api/crew/room/p/m"]);
}

#[tokio::test]
async fn a_held_or_newer_store_is_refused() {
    let (sled, store, folder) = open();
    assert!(matches!(
        Store::open(folder.path()),
        Err(StoreError::Locked(_))
    ));
    overwrite(&sled, keys::FORMAT, json!(FORMAT + 1)).await;
    drop((sled, store));
    assert!(matches!(
        Store::open(folder.path()),
        Err(StoreError::Newer { .. })
    ));
}

#[tokio::test]
async fn format_1_is_migrated_when_it_is_opened_or_restored() {
    let (restored, store, _folder) = open();
    restore(&store, FIRST_BACKUP).await.unwrap();
    assert_eq!(restored.table.get(keys::FORMAT).unwrap(), Some(FORMAT));

    let (old, _, folder) = open();
    for line in FIRST_BACKUP.lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        if let Some(key) = line["record"]["key"].as_str() {
            overwrite(&old, key, line["record"]["value"].clone()).await;
        }
    }
    assert_eq!(old.table.get(keys::FORMAT).unwrap(), Some(1));
    drop(old);
    let opened = SledStore::open(folder.path()).unwrap();
    assert_eq!(opened.table.get(keys::FORMAT).unwrap(), Some(FORMAT));
    assert_eq!(stored_keys(&opened), stored_keys(&restored));
}

#[tokio::test]
async fn keys_of_format_1_keep_their_meaning_whatever_a_channel_is_called() {
    let day = "2026-12-25".parse().unwrap();
    for channel in ["telegram", "eu/bot", "100%", "a:b/wait/c"] {
        let (sled, store, _folder) = open();
        let room = ChatId::new(channel, "12");
        let wait = format!("wait/{room}");
        let mut backup = FIRST_BACKUP
            .replace("telegram", channel)
            .replace("approved", "a/team");
        // The fixture has no record of these kinds, so each takes the place of another.
        let added = [
            format!("note/{channel}/{wait}"),
            format!("note/{channel}/logins"),
            format!("moved/{channel}/12"),
            format!("former/{channel}/12"),
        ];
        let listed: Vec<_> = FIRST_BACKUP
            .lines()
            .filter(|line| line.contains("\"listed/"))
            .collect();
        for (old, key) in listed.into_iter().zip(added) {
            backup = backup.replace(
                old,
                &json!({"record": {"key": key, "value": "kept"}}).to_string(),
            );
        }
        restore(&store, &backup).await.unwrap();

        let kept = Some("kept".to_owned());
        assert_eq!(store.note(channel, &wait).await.unwrap(), kept);
        assert_eq!(store.note(channel, "logins").await.unwrap(), kept);
        assert_eq!(store.moved_to(channel, "12").await.unwrap(), kept);
        assert_eq!(store.former_id(channel, "12").await.unwrap(), kept);
        assert_eq!(store.runs_in(&room, 9).await.unwrap()[0].id, RunId(3));
        assert_eq!(
            store
                .usage_of(&PersonId::new(channel, "12"), day)
                .await
                .unwrap()[0]
                .team,
            "a/team"
        );
        assert!(
            store
                .chat_sessions(&ConversationId::new(&room, None))
                .await
                .unwrap()
                .current
                .is_some()
        );
        let input = "500:12:3:1798234478";
        assert!(sled.table.has(&keys::seen(day, channel, input)).unwrap());
        let request = RequestId::of_input(channel, input);
        assert_eq!(
            store.run_for_request(&request).await.unwrap(),
            Some(RunId(3))
        );
        let target = keys::target(channel, "12", "4");
        assert!(sled.table.has(&target).unwrap());
        let indexed = sled.table.get(&(keys::targets_of(RunId(3)) + &target));
        assert_eq!(indexed.unwrap(), Some(target));
        assert_eq!(stored_keys(&sled).len(), FIRST_BACKUP.lines().count() - 2);
    }
}

#[tokio::test]
async fn an_interrupted_restore_refuses_the_start_until_one_has_finished() {
    let (used, _folder) = new_store().await;
    used.seed(starters).await.unwrap();
    let backup = backup_text(&used).await;
    for has_written in [false, true] {
        let (sled, store, folder) = open();
        if has_written {
            overwrite(&sled, keys::RESTORING, json!(null)).await;
            overwrite(&sled, "team/leftover", json!(null)).await;
        } else {
            // A kill runs no destructor.
            std::mem::forget(RestoreMark::leave(folder.path()).unwrap());
        }
        restore(&store, "not a backup").await.unwrap_err();
        let refusal = store.seed(starters).await.unwrap_err().to_string();
        assert!(refusal.contains("interrupted"), "{refusal}");
        restore(&store, &backup).await.unwrap();
        store.seed(starters).await.unwrap();
        assert_eq!(backup_text(&store).await, backup);
    }
}

#[tokio::test]
async fn a_dead_writer_is_trouble_that_a_restart_mends() {
    let (store, _folder) = new_store().await;
    let session = store
        .create_session(String::new(), None, None)
        .await
        .unwrap();
    assert!(store.trouble().is_none() && !store.needs_restart().await);
    let failed = store.update_session(&session.id, |_| panic!("the test kills the writer"));
    assert!(matches!(failed.await, Err(StoreError::Io(_))));
    // This fails only once the thread has let go of its queue.
    let later = store.sign_in(String::new(), Utc::now() + TimeDelta::days(1));
    let later = tokio::time::timeout(Duration::from_secs(30), later).await;
    assert!(matches!(later, Ok(Err(StoreError::Io(_)))));
    assert!(store.trouble().unwrap().contains("writer has stopped"));
    assert!(store.needs_restart().await);
    assert_eq!(store.session(&session.id).await.unwrap(), Some(session));
}

#[tokio::test]
async fn a_damaged_record_hides_no_other() {
    let (sled, store, _folder) = open();
    let teams = store
        .save_teams(vec![named("bad", &[]), named("good", &[])])
        .await
        .unwrap();
    let session = store.session_at(&"chat".into()).await.unwrap();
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
    for key in stored_keys(&sled).iter().filter(is_hit) {
        overwrite(&sled, key, json!(["SECRET"])).await;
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
            store.runs_in(&"room".into(), 9).await.unwrap().len(),
            store.due(None).await.unwrap().len()
        ),
        (2, 2)
    );
    assert_eq!(store.usage_since(Default::default()).await.unwrap(), []);
    assert_ne!(
        store.session_at(&"chat".into()).await.unwrap().id,
        session.id
    );

    for id in 1..=3 {
        store
            .settle(&"room".into(), Subject::Run(RunId(id)), usize::MAX)
            .await
            .unwrap();
    }
    assert_eq!(store.expire_runs(Utc::now()).await.unwrap(), 2);
    store.delete_team(&teams[0].id).await.unwrap();
    store.save_teams(vec![named("bad", &[])]).await.unwrap();
}
