//! The contract of `InboxStore`, `OutboxStore`, `AccessStore`, `ChannelStore` and `KnownChatStore`.

use chrono::{TimeDelta, Utc};

use super::samples::{address, in_room, input, notice, room, stored_run};
use crate::store::{
    Admissions, Delivery, KnownChat, Sent, Store, Stranger, Subject, Target,
    outbox::MAX_NOTICES_IN_A_CHAT,
};

pub async fn input_is_taken_once(store: Store) {
    let take = async |channel: &str| store.store_input(input(channel, "7")).await.unwrap();
    let first = take("bot").await.unwrap();
    let second = take("other").await.unwrap();
    let waiting = store.inputs().await.unwrap();
    let numbers: Vec<_> = waiting.iter().map(|input| input.number).collect();
    assert_eq!(numbers, [first, second]);
    assert_eq!(waiting[0].channel, "bot");
    assert_eq!(waiting[0].incoming, input("bot", "7").incoming);

    store
        .finish_inputs(vec![first], vec![notice()])
        .await
        .unwrap();
    assert_eq!(take("bot").await, None);
    assert_eq!(store.inputs().await.unwrap(), waiting[1..]);
    assert_eq!(store.due(None).await.unwrap()[0].notice, Some(notice()));
}

pub async fn a_chat_is_owed_its_posts_until_they_are_settled(store: Store) {
    let run = stored_run(&store, in_room(), None, "finish").await.run;
    store
        .finish_inputs(Vec::new(), vec![notice()])
        .await
        .unwrap();
    let of_notice = Subject::Notice(1);
    let of_run = Subject::Run(run.id);
    let delivery = Delivery {
        topic_gone: true,
        ..Delivery::default()
    };
    for subject in [of_notice, of_run] {
        store
            .save_delivery(subject, delivery.clone(), None)
            .await
            .unwrap();
    }
    for (settled, events, left) in [
        (of_run, run.events - 1, &[of_notice, of_run][..]),
        (of_notice, 0, &[of_run]),
        (of_run, run.events, &[]),
    ] {
        store.settle(&room(), settled, events).await.unwrap();
        let due = store.due(Some(&room())).await.unwrap();
        let subjects: Vec<_> = due.iter().map(|due| due.subject).collect();
        assert_eq!(subjects, left);
    }
    assert_eq!(store.delivery(of_run).await.unwrap(), delivery);
    assert_eq!(
        store.delivery(of_notice).await.unwrap(),
        Delivery::default()
    );
}

pub async fn a_chat_is_owed_only_so_many_notices(store: Store) {
    for count in [MAX_NOTICES_IN_A_CHAT - 1, 1, 1] {
        store
            .finish_inputs(Vec::new(), vec![notice(); count])
            .await
            .unwrap();
    }
    assert_eq!(store.due(None).await.unwrap().len(), MAX_NOTICES_IN_A_CHAT);
}

pub async fn a_channel_keeps_its_own_people_and_notes(store: Store) {
    let admit = |admissions: &mut Admissions| admissions.users.insert("1".into());
    assert!(store.update_admissions("bot", admit, None).await.unwrap());
    assert!(!store.update_admissions("bot", admit, None).await.unwrap());
    assert!(store.admissions("bot").await.unwrap().users.contains("1"));
    assert_eq!(
        store.admissions("other").await.unwrap(),
        Admissions::default()
    );

    let early = Stranger {
        id: "1".into(),
        ..Stranger::default()
    };
    let late = Stranger {
        id: "2".into(),
        asked_at: Utc::now(),
        ..Stranger::default()
    };
    for stranger in [&early, &late] {
        store
            .save_stranger("bot", stranger.clone(), None)
            .await
            .unwrap();
    }
    assert_eq!(store.stranger("bot", "2").await.unwrap(), late);
    assert_eq!(store.strangers("bot").await.unwrap(), [late, early]);
    assert_eq!(store.strangers("other").await.unwrap(), []);

    store
        .move_chat("bot", "old".into(), "new".into())
        .await
        .unwrap();
    assert_eq!(store.moved_to("bot", "old").await.unwrap().unwrap(), "new");
    assert_eq!(store.former_id("bot", "new").await.unwrap().unwrap(), "old");
    assert_eq!(store.moved_to("other", "old").await.unwrap(), None);

    store.save_note("bot", "offset", "7".into()).await.unwrap();
    assert_eq!(store.note("bot", "offset").await.unwrap().unwrap(), "7");
    assert_eq!(store.note("other", "offset").await.unwrap(), None);
}

pub async fn a_sign_in_ends_with_its_time_or_a_sign_out(store: Store) {
    let hour = TimeDelta::hours(1);
    store
        .sign_in("new".into(), Utc::now() + hour)
        .await
        .unwrap();
    store
        .sign_in("old".into(), Utc::now() - hour)
        .await
        .unwrap();
    assert!(store.is_signed_in("new").await.unwrap());
    assert!(!store.is_signed_in("old").await.unwrap());
    store.sign_out("new".into()).await.unwrap();
    assert!(!store.is_signed_in("new").await.unwrap());
}

/// Each is the start of another, or what an escape might make of another.
const SIMILAR_IDS: [&str; 8] = ["", "/", "a", "a/", "a/b", "a%2Fb", "a:b", "a/n"];

pub async fn ids_that_differ_share_nothing(store: Store) {
    let mut runs = Vec::new();
    for id in SIMILAR_IDS {
        let mut spec = in_room();
        spec.origin.person = id.into();
        spec.origin.address.as_mut().unwrap().room = id.into();
        runs.push(stored_run(&store, spec, Some(id), "a: x").await.run);
        for last in SIMILAR_IDS {
            let stranger = Stranger {
                id: last.into(),
                name: id.into(),
                ..Stranger::default()
            };
            store.save_stranger(id, stranger, None).await.unwrap();
            store
                .save_note(id, last, format!("{id} {last}"))
                .await
                .unwrap();
            assert!(store.store_input(input(id, last)).await.unwrap().is_some());
        }
    }
    for (id, run) in SIMILAR_IDS.into_iter().zip(&runs) {
        assert_eq!(
            store.runs_in(&id.into(), 99).await.unwrap(),
            [run.summary()]
        );
        assert_eq!(store.due(Some(&id.into())).await.unwrap().len(), 1);
        assert_eq!(
            store.run_for_request(&id.into()).await.unwrap(),
            Some(run.id)
        );
        let tallies = store
            .usage_of(&id.into(), run.updated_at.date_naive())
            .await;
        assert_eq!(tallies.unwrap().len(), 1);
        let strangers = store.strangers(id).await.unwrap();
        assert_eq!(strangers.len(), SIMILAR_IDS.len());
        assert!(strangers.iter().all(|stranger| stranger.name == id));
        for last in SIMILAR_IDS {
            assert_eq!(
                store.note(id, last).await.unwrap(),
                Some(format!("{id} {last}"))
            );
        }
    }

    let mut sent = Sent {
        place: Default::default(),
        id: "c".into(),
        shows: 0,
    };
    sent.place.chat = "a/b".into();
    let new = ("bot".into(), sent, Target::Card(runs[0].id));
    let saved = store.save_delivery(Subject::Run(runs[0].id), Delivery::default(), Some(new));
    saved.await.unwrap();
    assert!(store.target("bot", "a/b", "c").await.unwrap().is_some());
    assert_eq!(store.target("bot", "a", "b/c").await.unwrap(), None);
    assert_eq!(store.target("bot/a", "b", "c").await.unwrap(), None);
}

pub async fn a_private_chat_is_found_by_its_person(store: Store) {
    let chat = KnownChat {
        channel: "matrix".into(),
        place: address().place,
        title: "Ada".into(),
        person: Some("@ada:a/b".into()),
        language: None,
    };
    store.save_known_chat(&room(), chat.clone()).await.unwrap();
    let found = store.private_chat("matrix", "@ada:a/b").await.unwrap();
    assert_eq!(found.as_ref(), Some(&chat));
    assert_eq!(store.private_chat("other", "@ada:a/b").await.unwrap(), None);
    assert_eq!(store.known_chats().await.unwrap(), [chat]);
}
