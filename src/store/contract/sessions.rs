//! The contract of `SessionStore` and `TranscriptStore`.

use super::samples::{append, created_run, in_room};
use crate::{
    run::NewSummary,
    store::{Exchange, Line, Session, Store},
};

pub async fn a_conversation_has_its_own_sessions(store: Store) {
    let chat = "chat".into();
    let (first, same) = tokio::try_join!(store.session_at(&chat), store.session_at(&chat)).unwrap();
    assert_eq!(first, same);
    let second = store
        .create_session("two".into(), Some("chat".into()), None)
        .await
        .unwrap();
    assert_eq!(store.session_at(&"chat".into()).await.unwrap(), second);
    store
        .switch_session(&"chat".into(), first.id.clone(), None)
        .await
        .unwrap();
    let entered = store.session_at(&"chat".into()).await.unwrap();
    assert_eq!(entered.id, first.id);
    assert!(entered.entered_at > Some(first.created_at));
    let listed = store.chat_sessions(&"chat".into()).await.unwrap();
    assert_eq!(listed.all, [first.id.clone(), second.id.clone()]);
    assert!(
        store
            .chat_sessions(&"other".into())
            .await
            .unwrap()
            .all
            .is_empty()
    );

    let renamed = store.update_session(&first.id, |session| session.name = "one".into());
    let renamed = renamed.await.unwrap().unwrap();
    assert_eq!(renamed.name, "one");
    assert_eq!(
        store.sessions(0, 9).await.unwrap(),
        [renamed, second.clone()]
    );
    assert_eq!(store.sessions(1, usize::MAX).await.unwrap(), [second]);

    assert!(store.delete_session(&first.id).await.unwrap());
    assert!(!store.delete_session(&first.id).await.unwrap());
    assert_eq!(store.update_session(&first.id, |_| {}).await.unwrap(), None);
    assert_ne!(store.session_at(&"chat".into()).await.unwrap().id, first.id);
}

/// Stores a run that adds an exchange, twice as after an outage.
async fn add_exchange(store: &Store, session: &Session, asked: &str, summary_through: Option<u64>) {
    let sim = created_run(store, in_room(), None).await;
    let exchange = Exchange {
        asked: Some(asked.into()),
        answer: Some(format!("re: {asked}").into()),
        summary: summary_through.map(|through| NewSummary {
            text: "SUMMARY".into(),
            through,
            messages: 1,
        }),
        ..Exchange::empty(session.id.clone(), sim.run.id)
    };
    for _ in 0..2 {
        append(store, &sim, 1, Some(exchange.clone()))
            .await
            .unwrap();
    }
}

pub async fn a_run_adds_its_exchange_once(store: Store) {
    let session = store
        .create_session(String::new(), None, None)
        .await
        .unwrap();
    let reread = async || store.session(&session.id).await.unwrap().unwrap();
    add_exchange(&store, &session, "q1", None).await;
    let first = store.messages(&session.id, 0, 9).await.unwrap()[0].id;
    add_exchange(&store, &session, "q2", Some(first)).await;
    assert_eq!(reread().await.name, "q1");
    assert_eq!(reread().await.summary.as_deref(), Some("SUMMARY"));
    assert_eq!(store.messages(&session.id, 0, 9).await.unwrap().len(), 4);
    let page = store.messages(&session.id, 1, 2).await.unwrap();
    let said: Vec<_> = page.iter().map(|it| (it.by_user, &*it.text)).collect();
    assert_eq!(said, [(false, "re: q1"), (true, "q2")]);

    assert!(store.delete_message(&session.id, page[0].id).await.unwrap());
    assert!(!store.delete_message(&session.id, page[0].id).await.unwrap());
    assert!(store.clear_session(&session.id, None).await.unwrap());
    assert_eq!(store.messages(&session.id, 0, 9).await.unwrap(), []);
    add_exchange(&store, &session, "q3", Some(first)).await;
    assert_eq!(
        reread().await.summary,
        None,
        "it stands for cleared messages"
    );

    store.delete_session(&session.id).await.unwrap();
    add_exchange(&store, &session, "q4", None).await;
    assert_eq!(store.messages(&session.id, 0, 9).await.unwrap(), []);
}

pub async fn a_line_is_added_once_and_goes_with_its_session(store: Store) {
    let session = store
        .create_session(String::new(), None, None)
        .await
        .unwrap()
        .id;
    let line = |text: &str| Line {
        text: text.into(),
        ..Line::default()
    };
    let add = async |nonce: &str| store.add_line(&session, nonce, line(nonce)).await.unwrap();
    let first = add("one").await.unwrap();
    assert_eq!(add("one").await.as_ref(), Some(&first));
    let next = store.next_line().await.unwrap();
    let second = add("NUL \0").await.unwrap();
    assert!(first.id < next && next <= second.id);
    assert_eq!(
        store.lines(&session, 1).await.unwrap(),
        std::slice::from_ref(&second)
    );

    assert!(
        store
            .edit_line(&session, first.id, line("new"))
            .await
            .unwrap()
    );
    let edited = Line {
        text: "new".into(),
        ..first
    };
    store.remove_line(&session, second.id).await.unwrap();
    assert!(
        !store
            .edit_line(&session, second.id, line("new"))
            .await
            .unwrap()
    );
    assert_eq!(
        store.lines(&session, 9).await.unwrap(),
        std::slice::from_ref(&edited)
    );

    store.delete_session(&session).await.unwrap();
    assert_eq!(store.line(&session, edited.id).await.unwrap(), None);
    assert_eq!(add("three").await, None);
}
