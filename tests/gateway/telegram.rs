//! What is particular to the Telegram channel.

use std::time::Duration;

use serde_json::json;
use teamgate_adapters::{Body, Place, SendError, Status};

use crate::{
    host::{Recorder, listening, text, written},
    rig::{
        Fault, Platform, eventually,
        telegram::{GROUP, OWNER, Telegram, chat, refusal, user},
    },
};

async fn all_acknowledged(telegram: &Telegram) {
    eventually("the acknowledgement", || {
        telegram.account().pending.is_empty().then_some(())
    })
    .await;
}

#[tokio::test]
async fn restores_the_text_as_it_was_typed() {
    let entity = |kind, offset, length| json!({"type": kind, "offset": offset, "length": length, "language": "c", "url": "https://e.example"});
    let cases = [
        ("😀 @ops go", vec![entity("code", 3, 4)], "😀 `@ops` go"),
        ("a`b", vec![entity("code", 0, 3)], "`` a`b ``"),
        ("see\nx;", vec![entity("pre", 4, 2)], "see\n```c\nx;\n```"),
        (
            "thisnow",
            vec![entity("code", 4, 3), entity("text_link", 0, 4)],
            "this (https://e.example)`now`",
        ),
        ("new", vec![entity("hologram", 0, 3)], "new"),
        ("😀", vec![entity("code", 1, 1), entity("code", 0, 9)], "😀"),
    ];
    let (telegram, host, _task) = listening::<Telegram>().await;
    for (text, entities, _) in &cases {
        telegram.write(json!({"text": text, "entities": entities}));
    }
    assert_eq!(host.texts(cases.len()).await, cases.map(|case| case.2));
}

#[tokio::test]
async fn skips_odd_updates_and_follows_ids_that_start_over() {
    let (telegram, host, _task) = listening::<Telegram>().await;
    telegram.account().last_update = 9000;
    telegram.push(json!({"hologram": {}}));
    telegram.push(json!({"message": {"chat": 7}}));
    telegram.push(json!({"edited_message": {"text": "edited"}}));
    telegram.write(json!({"new_chat_title": "Title"}));
    telegram.say("one");
    all_acknowledged(&telegram).await;
    telegram.account().last_update = 0;
    telegram.say("two");
    assert_eq!(host.texts(2).await, ["one", "two"]);
}

#[tokio::test]
async fn tells_places_and_senders_apart() {
    let (telegram, host, _task) = listening::<Telegram>().await;
    let opening =
        json!({"message_id": 55, "date": 1, "chat": chat(GROUP), "forum_topic_created": {}});
    telegram.write(
        json!({"text": "a", "message_thread_id": 55, "is_topic_message": true, "reply_to_message": opening}),
    );
    telegram.write(json!({"text": "x".repeat(4000), "message_thread_id": 55}));
    telegram.write(json!({"chat": chat(OWNER), "photo": [{}], "media_group_id": "1"}));
    telegram.write(json!({"text": "a", "from": user(500), "sender_chat": chat(GROUP)}));
    telegram.write(json!({"text": "a", "sender_chat": chat(-5), "is_automatic_forward": true}));
    telegram.write(json!({"migrate_to_chat_id": -9}));
    telegram.write(json!({"chat": chat(-9), "migrate_from_chat_id": GROUP}));
    host.input(6).await;
    let inputs = host.record().inputs.clone();
    assert_eq!(
        (
            inputs[0].place.topic.as_deref(),
            &written(&inputs[0]).reply_to
        ),
        (Some("55"), &None)
    );
    assert!(
        inputs[1].place.topic.is_none()
            && written(&inputs[1]).may_continue
            && !written(&inputs[0]).may_continue
    );
    let album = written(&inputs[2]);
    assert!(
        inputs[2].place.private && album.may_continue && album.attachments[0].name == "photo.jpg"
    );
    assert_eq!(
        (&inputs[3].sender.id, inputs[3].sender.is_bot),
        (&GROUP.to_string(), false)
    );
    assert!(inputs[4].sender.is_bot);
    for moved in &inputs[5..] {
        assert_eq!(
            (&moved.place, &moved.body),
            (&Telegram::group(), &Body::Moved("-9".into()))
        );
    }
    telegram
        .channel()
        .send(&inputs[0].place, &text("answer"))
        .await
        .unwrap();
    assert_eq!(telegram.shown()[0].topic.as_deref(), Some("55"));
}

#[tokio::test]
async fn sorts_refusals() {
    let gone = "Forbidden: bot was blocked by the user";
    let no_files = "Bad Request: not enough rights to send documents to the chat";
    let moved = json!({"ok": false, "error_code": 400, "parameters": {"migrate_to_chat_id": -9}});
    let cases = [
        (
            refusal(400, "Bad Request: can't parse entities: Unexpected end tag"),
            SendError::BadFormatting,
        ),
        (
            refusal(400, "Bad Request: ENTITIES_TOO_LONG"),
            SendError::BadFormatting,
        ),
        (
            refusal(400, "Bad Request: message thread not found"),
            SendError::TopicGone,
        ),
        (
            refusal(400, "Bad Request: TOPIC_CLOSED"),
            SendError::TopicGone,
        ),
        (refusal(403, gone), SendError::ChatGone(gone.into())),
        (refusal(400, no_files), SendError::Refused(no_files.into())),
        (
            refusal(500, Telegram::TOKEN),
            SendError::TryAgain("<token>".into()),
        ),
        (Fault::Refuse(400, moved), SendError::ChatMoved("-9".into())),
    ];
    let telegram = Telegram::start().await;
    for (fault, expected) in cases {
        telegram.fail("send", fault);
        let place = Place {
            topic: Some("55".into()),
            ..Telegram::group()
        };
        assert_eq!(
            telegram.channel().send(&place, &text("a")).await,
            Err(expected)
        );
    }
}

#[tokio::test]
async fn explains_a_rival_and_privacy_mode_and_recovers() {
    let (telegram, host) = (Telegram::start().await, Recorder::default());
    telegram.account().privacy_mode = true;
    telegram.fail(
        "getupdates",
        refusal(409, "Conflict: terminated by other getUpdates request"),
    );
    telegram.fail("getupdates", Fault::ServerError);
    telegram.fail("setmycommands", Fault::Hang);
    let _task = host.listen(telegram.channel());
    assert!(host.down().await.problem.contains("another program"));
    assert!(host.connected().await[0].fix.contains("/setprivacy"));
    telegram.say("one");
    assert_eq!(host.texts(1).await, ["one"]);
    assert_eq!(host.record().statuses.last(), Some(&Status::Alive));
}

#[tokio::test]
async fn leaves_a_webhook_alone() {
    let (telegram, host) = (Telegram::start().await, Recorder::default());
    telegram.account().webhook = "https://e.example/hook".into();
    let _task = host.listen(telegram.channel());
    assert!(host.down().await.fix.contains("deleteWebhook"));
    assert_eq!(telegram.channel().check().await, Err(host.down().await));
    assert!(telegram.calls("deletewebhook").is_empty());
}

#[tokio::test]
async fn fills_the_menu_in_both_languages() {
    let (telegram, _host, _task) = listening::<Telegram>().await;
    let chinese = eventually("both menus", || {
        telegram.calls("setmycommands").get(1).cloned()
    })
    .await;
    assert_eq!(chinese["language_code"], "zh");
    assert_eq!(
        chinese["commands"][0],
        json!({"command": "team", "description": "执行"})
    );
}

#[tokio::test]
async fn makes_an_overdue_poll_again() {
    let (telegram, host, _task) = listening::<Telegram>().await;
    eventually("the long poll", || {
        telegram.calls("getupdates").get(1).cloned()
    })
    .await;
    telegram.fail("getupdates", Fault::Hang);
    telegram.say("one");
    all_acknowledged(&telegram).await;
    telegram.say("two");
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(56)).await;
    tokio::time::resume();
    assert_eq!(host.texts(2).await, ["one", "two"]);
}
