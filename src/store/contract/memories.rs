//! The contract of `MemoryStore`.

use futures_util::future::join_all;

use super::samples::notice;
use crate::{
    identity::{ChatId, PersonId},
    store::{Effect, MAX_MEMORIES, Memory, NewMemory, Receipt, Store, Telling},
};

async fn add(store: &Store, chat: Option<&ChatId>, text: &str, telling: Telling) -> Option<Memory> {
    let new = NewMemory {
        chat: chat.cloned(),
        text: text.into(),
        by: PersonId::operator(),
    };
    store.add_memory(new, telling).await.unwrap()
}

fn telling(request: &str) -> Telling {
    Telling {
        receipt: Some(Receipt {
            request: request.into(),
            reply: "done".into(),
        }),
        notice: Some(notice()),
    }
}

pub async fn a_chat_numbers_its_own_facts_and_never_twice(store: Store) {
    let chat = ChatId::new("bot", "1");
    let other = ChatId::new("bot", "1/2");
    let first = add(&store, Some(&chat), "first", telling("add"))
        .await
        .unwrap();
    let second = add(&store, Some(&chat), "second\0", Telling::default())
        .await
        .unwrap();
    let elsewhere = add(&store, Some(&other), "other", Telling::default())
        .await
        .unwrap();
    let shared = add(&store, None, "shared", Telling::default())
        .await
        .unwrap();
    assert_eq!(
        [&first, &second, &elsewhere, &shared].map(|memory| memory.number),
        [1, 2, 1, 1]
    );
    assert_eq!(
        store.memories(Some(&chat), 1).await.unwrap(),
        std::slice::from_ref(&second)
    );
    assert_eq!(store.memories(None, 0).await.unwrap(), [shared]);
    assert_eq!(store.all_memories().await.unwrap().len(), 4);
    assert_eq!(store.memory(&elsewhere.id).await.unwrap(), Some(elsewhere));
    let effect = store.effect_of(&"add".into()).await.unwrap();
    assert_eq!(
        effect,
        Some(Effect::Changed {
            reply: "done".into()
        })
    );

    assert!(
        store
            .remove_memory(&second, telling("remove"))
            .await
            .unwrap()
    );
    assert!(
        !store
            .remove_memory(&second, telling("again"))
            .await
            .unwrap()
    );
    assert_eq!(store.effect_of(&"again".into()).await.unwrap(), None);
    assert_eq!(store.due(None).await.unwrap().len(), 2);
    assert_eq!(store.memory(&second.id).await.unwrap(), None);
    assert_eq!(store.memory_numbered(Some(&chat), 2).await.unwrap(), None);

    let third = add(&store, Some(&chat), "third", Telling::default())
        .await
        .unwrap();
    assert_eq!(third.number, 3);
    assert_eq!(
        store.memories(Some(&chat), 0).await.unwrap(),
        [first, third]
    );
    assert_eq!(store.memory_state(Some(&chat)).await.unwrap().count, 2);
}

pub async fn a_full_chat_takes_no_fact_until_one_goes(store: Store) {
    let chat = ChatId::new("bot", "1");
    let adding = (0..MAX_MEMORIES + 3).map(|_| add(&store, Some(&chat), "x", Telling::default()));
    let added: Vec<_> = join_all(adding).await.into_iter().flatten().collect();
    assert_eq!(added.len(), MAX_MEMORIES);
    assert_eq!(
        add(&store, Some(&chat), "x", telling("refused")).await,
        None
    );
    assert_eq!(store.effect_of(&"refused".into()).await.unwrap(), None);
    assert!(add(&store, None, "x", Telling::default()).await.is_some());

    store
        .remove_memory(&added[0], Telling::default())
        .await
        .unwrap();
    assert!(
        add(&store, Some(&chat), "x", Telling::default())
            .await
            .is_some()
    );
}
