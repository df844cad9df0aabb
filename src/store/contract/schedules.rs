//! Schedules.

use chrono::Utc;

use super::samples::{address, notice};
use crate::{
    run::{Address, ScheduleId},
    store::{Job, MAX_SCHEDULES_IN_A_CHAT, Receipt, Saved, Schedule, Store, Timing},
};

fn schedule_in(room: &str) -> Schedule {
    Schedule {
        id: ScheduleId::default(),
        timing: Timing::Cron("0 9 * * *".into()),
        timezone: "Asia/Shanghai".into(),
        job: Job::Reminder,
        goal: "喝水\0".into(),
        address: Address {
            room: room.into(),
            ..address()
        },
        is_topic_a_number: false,
        setter: None,
        language: Default::default(),
        created_at: Utc::now(),
        paused: false,
        next_at: Some(Utc::now()),
        track: Default::default(),
    }
}

async fn added(store: &Store, room: &str) -> Schedule {
    let schedule = schedule_in(room);
    let Saved::As(id) = store.add_schedule(schedule.clone(), None).await.unwrap() else {
        panic!("{room} is full")
    };
    Schedule { id, ..schedule }
}

pub async fn a_schedule_changes_together_with_what_its_chat_is_told(store: Store) {
    let mut first = added(&store, "room").await;
    let other = added(&store, "room/other").await;
    first.paused = true;
    let receipt = Receipt {
        request: "pause".into(),
        reply: "Paused".into(),
    };
    let replacing = store.replace_schedule(first.clone(), vec![notice()], Some(receipt));
    assert_eq!(replacing.await.unwrap(), Saved::As(first.id));
    assert_eq!(
        store.schedules(Some(&"room".into())).await.unwrap(),
        [first.clone()]
    );
    assert_eq!(store.schedules(None).await.unwrap(), [first.clone(), other]);
    assert!(store.effect_of(&"pause".into()).await.unwrap().is_some());

    for existed in [true, false] {
        let removing = store.remove_schedule(first.id, vec![notice()], None);
        assert_eq!(removing.await.unwrap(), existed);
    }
    let late = store.replace_schedule(first.clone(), vec![notice()], None);
    late.await.unwrap();
    assert_eq!(store.schedule(first.id).await.unwrap(), None);
    assert_eq!(store.due(None).await.unwrap().len(), 2);
    assert_ne!(added(&store, "room").await.id, first.id);
}

pub async fn a_chat_holds_only_so_many_schedules(store: Store) {
    let mut last = added(&store, "room").await;
    for _ in 1..MAX_SCHEDULES_IN_A_CHAT {
        last = added(&store, "room").await;
    }
    let one_more = store.add_schedule(schedule_in("room"), None);
    assert_eq!(one_more.await.unwrap(), Saved::ChatIsFull);

    let mut moving_in = added(&store, "other").await;
    moving_in.address.room = "room".into();
    let move_in = || store.replace_schedule(moving_in.clone(), Vec::new(), None);
    assert_eq!(move_in().await.unwrap(), Saved::ChatIsFull);
    store
        .remove_schedule(last.id, Vec::new(), None)
        .await
        .unwrap();
    assert_eq!(move_in().await.unwrap(), Saved::As(moving_in.id));
    assert_eq!(store.schedules(Some(&"other".into())).await.unwrap(), []);
}
