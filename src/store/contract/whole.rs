//! The contract of `Backend` itself: expiry and backups.

use std::fs::{self, File};

use chrono::{TimeDelta, Utc};

use super::samples::{address, in_room, input, stored_run};
use crate::{
    run::tests::spec,
    store::{Delivery, Result, Sent, Store, StoreError, Stranger, Subject, Target, backup::FORMAT},
    team::starters,
};

pub async fn expiry_takes_only_what_is_over(store: Store) {
    let run = stored_run(&store, in_room(), Some("k"), "finish").await.run;
    let subject = Subject::Run(run.id);
    let later = Utc::now() + TimeDelta::days(40);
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
        .save_stranger("bot", Stranger::default(), None)
        .await
        .unwrap();
    store.store_input(input("bot", "7")).await.unwrap();
    store.finish_inputs(vec![1], Vec::new()).await.unwrap();
    assert_eq!(
        store.expire_runs(later).await.unwrap(),
        0,
        "it has yet to be delivered"
    );
    store
        .settle(&"room".into(), subject, run.events)
        .await
        .unwrap();
    assert_eq!(store.expire_runs(run.created_at).await.unwrap(), 0);

    store.expire_traces(Utc::now()).await.unwrap();
    assert_eq!(store.undelivered(9).await.unwrap()[0].reason, "gone");
    assert_eq!(
        store.target("bot", "", "9").await.unwrap(),
        Some(Target::Card(run.id))
    );

    let batch = (0..120).map(|_| stored_run(&store, spec(run.team().clone()), None, "/stop"));
    futures_util::future::join_all(batch).await;
    assert_eq!(store.expire_runs(later).await.unwrap(), 121);
    store.expire_traces(later).await.unwrap();
    assert_eq!(store.run(run.id).await.unwrap(), None);
    assert_eq!(store.run_for_request(&"k".into()).await.unwrap(), None);
    assert_eq!(store.target("bot", "", "9").await.unwrap(), None);
    assert_eq!(store.undelivered(9).await.unwrap(), []);
    assert_eq!(store.strangers("bot").await.unwrap(), []);

    stored_run(&store, spec(run.team().clone()), None, "").await;
    assert_eq!(
        store.expire_runs(later).await.unwrap(),
        0,
        "it has not ended"
    );
}

/// Restores a backup with this text.
pub async fn restore(store: &Store, text: &str) -> Result<u64> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), text).unwrap();
    store.restore(File::open(file.path()).unwrap()).await
}

pub async fn backup_text(store: &Store) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    store.backup(file.reopen().unwrap()).await.unwrap();
    fs::read_to_string(file.path()).unwrap()
}

pub async fn a_backup_is_restored_whole_or_not_at_all(used: Store, fresh: Store) {
    used.seed(starters).await.unwrap();
    let run = stored_run(&used, in_room(), None, "a: 一\\n二").await.run;
    let whole = backup_text(&used).await;
    assert!(matches!(
        restore(&used, &whole).await,
        Err(StoreError::HoldsData)
    ));

    let newer = whole.replacen(&format!("\"format\":{FORMAT}"), "\"format\":99", 1);
    for (text, why) in [
        ("", "not a teamgate backup"),
        (&whole[..whole.len() - 4], "not a line"),
        (&whole[..whole.rfind("{\"end\"").unwrap()], "incomplete"),
        (&newer, "newer teamgate"),
    ] {
        let refusal = restore(&fresh, text).await.unwrap_err().to_string();
        assert!(refusal.contains(why), "{refusal}");
        assert!(fresh.is_new().await.unwrap());
        assert_eq!(fresh.teams().await.unwrap(), []);
    }
    let records = restore(&fresh, &whole.replace('\n', "\r\n")).await.unwrap();
    assert_eq!(records as usize, whole.lines().count() - 2);
    assert_eq!(backup_text(&fresh).await, whole);
    assert_eq!(fresh.run(run.id).await.unwrap(), Some(run));
}
