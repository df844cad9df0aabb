//! The contracts of `BlobStore` and `TalkStore`.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};

use super::{
    samples::{named, room, stored_run},
    whole::backup_text,
};
use crate::{
    identity::{ConversationId, SessionId},
    run::{Attachment, tests::spec},
    store::{Remark, Store},
};

pub async fn bytes_are_stored_once_and_go_with_the_last_run_that_names_them(store: Store) {
    let bytes: Arc<[u8]> = (0..200_000u32).map(|n| (n % 251) as u8).collect();
    let mut ended = Vec::new();
    for script in ["/stop", "/stop"] {
        let mut spec = spec(named("crew", &[]).team);
        spec.attachments.push(Attachment {
            blob: Some(store.put_blob(bytes.clone()).await.unwrap()),
            is_waived: true,
            ..Attachment::named("photo.png")
        });
        ended.push(stored_run(&store, spec, None, script).await.run);
    }
    let blob = ended[0].attachments[0].blob.clone().unwrap();
    let unclaimed = store.put_blob([1, 2, 3].into()).await.unwrap();
    let backed_up = backup_text(&store).await.len();
    assert!((bytes.len()..bytes.len() * 3 / 2).contains(&backed_up));

    let sweep = async |cutoff, now| {
        store.expire_runs(cutoff).await.unwrap();
        store.expire_traces(now).await.unwrap();
    };
    sweep(ended[1].created_at, Utc::now()).await;
    assert_eq!(store.run(ended[0].id).await.unwrap(), None);
    assert_eq!(store.blob(&blob).await.unwrap().as_deref(), Some(&*bytes));
    sweep(Utc::now(), Utc::now()).await;
    assert_eq!(store.blob(&blob).await.unwrap(), None);
    assert!(store.blob(&unclaimed).await.unwrap().is_some());
    sweep(Utc::now(), Utc::now() + TimeDelta::days(2)).await;
    assert!(!backup_text(&store).await.contains("blob/"));
}

async fn say(store: &Store, session: &SessionId, text: &str) {
    let remark = Remark {
        request: text.into(),
        at: Utc::now(),
        author: "Ada".into(),
        text: text.into(),
        run: None,
    };
    store.add_remark(session, remark, 2).await.unwrap();
}

async fn kept(store: &Store, session: &SessionId) -> String {
    let remarks = store.remarks(session).await.unwrap();
    remarks.into_iter().map(|remark| remark.text).collect()
}

pub async fn the_last_remarks_are_kept_for_a_day_or_until_their_session_is_left(store: Store) {
    let chat = ConversationId::new(&room(), None);
    let first = store.session_at(&chat).await.unwrap().id;
    for text in ["a", "b", "c", "c"] {
        say(&store, &first, text).await;
    }
    store.expire_traces(Utc::now()).await.unwrap();
    assert_eq!(kept(&store, &first).await, "bc");
    let tomorrow = Utc::now() + TimeDelta::hours(25);
    store.expire_traces(tomorrow).await.unwrap();
    assert_eq!(kept(&store, &first).await, "");

    say(&store, &first, "d").await;
    store.clear_session(&first, None).await.unwrap();
    assert_eq!(kept(&store, &first).await, "");

    say(&store, &first, "e").await;
    let second = store.create_session(String::new(), Some(chat.clone()), None);
    let second = second.await.unwrap().id;
    assert_eq!(kept(&store, &first).await, "");

    say(&store, &second, "f").await;
    store.switch_session(&chat, first, None).await.unwrap();
    assert_eq!(kept(&store, &second).await, "");
}
