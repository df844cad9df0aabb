//! What every channel must do, and what only this one does, against a real store and chat.

use std::sync::Arc;

use teamgate_adapters::{Button, Channel, File, Outgoing, Place, SendError};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::Local;
use crate::{
    chat::Chat,
    identity::SessionId,
    service::tests::wire,
    store::{Line, Store, StoredTeam},
    team::{Member, Mode, Team},
};

async fn open() -> (TempDir, Arc<Local>, Place) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let (services, news) = wire(&store);
    let local = Local::new("web", "console", store.clone(), services.sessions.clone());
    let chat = Chat::new(services, store, vec![local.bot()]);
    tokio::spawn(chat.serve(news, CancellationToken::new()));
    let place = Place {
        topic: Some(local.session().await.unwrap().id.to_string()),
        ..Place::default()
    };
    (folder, local, place)
}

fn message(text: &str, nonce: &str) -> Outgoing {
    Outgoing {
        text: text.into(),
        nonce: nonce.into(),
        ..Outgoing::default()
    }
}

async fn lines(local: &Local) -> Vec<Line> {
    local
        .store
        .lines(&local.session().await.unwrap().id, 1000)
        .await
        .unwrap()
}

#[tokio::test]
async fn sends_once_edits_and_deletes() {
    let (_folder, local, place) = open().await;
    let buttons = vec![Button {
        label: "Stop".into(),
        data: "r1:stop".into(),
    }];
    let first = Outgoing {
        buttons,
        reply_to: Some("9".into()),
        ..message("card", "n1")
    };
    let id = local.send(&place, &first).await.unwrap();
    assert_eq!(local.send(&place, &first).await.unwrap(), id);
    let [line] = &lines(&local).await[..] else {
        panic!("a repeated send must leave one line")
    };
    assert_eq!(
        (&*line.text, line.buttons.len(), line.reply_to),
        ("card", 1, Some(9))
    );

    let file = Some(File {
        name: "结果.md".into(),
        content: "# 全文".into(),
    });
    local
        .edit(
            &place,
            &id,
            &Outgoing {
                file,
                ..message("caption", "")
            },
        )
        .await
        .unwrap();
    let file = Some(("结果.md".into(), "# 全文".into()));
    assert_eq!(
        lines(&local).await,
        [Line {
            text: "caption".into(),
            buttons: Vec::new(),
            file,
            ..line.clone()
        }]
    );

    for _ in 0..2 {
        local.delete(&place, &id).await.unwrap();
    }
    assert_eq!(
        local.edit(&place, &id, &first).await,
        Err(SendError::MessageGone)
    );
}

#[tokio::test]
async fn lines_go_with_their_session() {
    let (_folder, local, place) = open().await;
    let session = &SessionId::named(place.topic.clone().unwrap());
    local.send(&place, &message("one", "n1")).await.unwrap();
    local.store.clear_session(session, None).await.unwrap();
    assert_eq!(lines(&local).await, []);

    local.send(&place, &message("two", "n2")).await.unwrap();
    local.store.delete_session(session).await.unwrap();
    assert_eq!(local.store.lines(session, 9).await.unwrap(), []);
    assert_eq!(
        local.send(&place, &message("late", "n3")).await,
        Err(SendError::TopicGone)
    );
    local
        .send(&Place::default(), &message("late", "n3"))
        .await
        .unwrap();
    assert_eq!(lines(&local).await, []);
}

#[tokio::test]
async fn carries_messages_presses_and_replies_to_the_chat() {
    let (_folder, local, _) = open().await;
    let reviewed = Member {
        id: "writer".into(),
        approval: true,
        ..Member::default()
    };
    local
        .store
        .save_teams(vec![StoredTeam::new(Team::new(
            "crew",
            Mode::Pipeline,
            vec![reviewed],
        ))])
        .await
        .unwrap();
    let session = local.session().await.unwrap();
    let last_at_rest = async || {
        while !local.is_at_rest().await.unwrap() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        lines(&local).await.pop().unwrap()
    };

    local
        .write(&session, "@crew draft it", None, None)
        .await
        .unwrap();
    let question = last_at_rest().await;
    local
        .write(&session, "shorter", Some(question.id), None)
        .await
        .unwrap();
    let again = last_at_rest().await;
    assert!(
        again.id > question.id && again.buttons[0].0.contains("Approve"),
        "{again:?}"
    );
    local
        .press(&session.id, again.id, again.buttons[0].1.clone(), None)
        .await
        .unwrap();
    last_at_rest().await;
    let shown = lines(&local).await;
    assert!(
        shown[1].text.starts_with("**crew** · r1 · done")
            && shown.iter().all(|line| line.buttons.is_empty())
    );

    for _ in 0..40 {
        local.write(&session, "/id", None, None).await.unwrap();
    }
    last_at_rest().await;
    assert_eq!(lines(&local).await.len(), shown.len() + 80);
}
