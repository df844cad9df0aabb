//! What every channel must do. A new channel adds one line at the end.

use std::time::Duration;

use teamgate_adapters::{Body, Button, File, Outgoing, SendError, Status, markdown};

use crate::{
    host::{Recorder, listening, text, written},
    rig::{Fault, Platform, eventually},
};

async fn hands_over_messages_in_order<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let texts: Vec<_> = (0..700)
        .map(|number| format!("第{number}条\n  😀"))
        .collect();
    let ids: Vec<_> = texts.iter().map(|text| platform.say(text)).collect();
    assert_eq!(host.texts(700).await, texts);
    let first = host.input(0).await;
    assert_eq!(
        (&first.place, first.message.as_ref()),
        (&P::group(), Some(&ids[0]))
    );
    assert_eq!(
        (&*first.sender.id, &*first.sender.name, first.sender.is_bot),
        ("11", "User 11", false)
    );
    assert_eq!(written(&first).bot_name, "GateBot");
    assert!(host.record().statuses.contains(&Status::Alive));
}

async fn keeps_input_while_the_store_refuses<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    host.record().store_is_broken = true;
    platform.say("one");
    platform.say("two");
    eventually("a second offer", || {
        (host.record().refusals > 1).then_some(())
    })
    .await;
    host.record().store_is_broken = false;
    assert_eq!(host.texts(2).await, ["one", "two"]);
}

async fn reads_replies_presses_and_files<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let channel = platform.channel();
    let buttons = vec![Button {
        label: "Stop".into(),
        data: "stop:1".into(),
    }];
    let id = channel
        .send(
            &P::group(),
            &Outgoing {
                buttons,
                ..text("card")
            },
        )
        .await
        .unwrap();
    platform.reply("faster", &platform.shown()[0]);
    let quoted = written(&host.input(0).await).reply_to.clone().unwrap();
    assert_eq!(
        (&quoted.message, &*quoted.text, quoted.by_this_bot),
        (&id, "card", true)
    );

    platform.press(&platform.shown()[0], "stop:1");
    let press = host.input(1).await;
    assert_eq!(
        (press.body, press.message, press.place),
        (Body::Pressed("stop:1".into()), Some(id), P::group())
    );
    let answers = || {
        platform
            .calls("answercallbackquery")
            .into_iter()
            .chain(platform.calls("POST interactions"))
            .next()
    };
    eventually("the press is answered", answers).await;

    platform.attach("see", "笔记.txt", b"0123456789");
    let message = written(&host.input(2).await).clone();
    let file = &message.attachments[0];
    assert_eq!(
        (&*message.text, &*file.name, file.size),
        ("see", "笔记.txt", Some(10))
    );
    assert_eq!(channel.download(file, 10).await.unwrap(), b"0123456789");
    assert!(matches!(
        channel.download(file, 9).await,
        Err(SendError::Refused(_))
    ));
}

async fn sends_edits_and_deletes<P: Platform>() {
    let platform = P::start().await;
    let (channel, place) = (platform.channel(), P::group());
    let buttons: Vec<_> = (0..25)
        .map(|n| Button {
            label: format!("No. {n}"),
            data: format!("{n:064}"),
        })
        .collect();
    let heading = Outgoing {
        buttons: buttons.clone(),
        reply_to: Some("9".into()),
        nonce: "n1".into(),
        ..text("heading")
    };
    let id = channel.send(&place, &heading).await.unwrap();
    let shown = &platform.shown()[0];
    assert_eq!(
        (
            &shown.id,
            &*shown.text,
            &shown.buttons,
            shown.reply_to.as_deref()
        ),
        (&id, "heading", &buttons, Some("9"))
    );

    for _ in 0..2 {
        channel
            .edit(
                &place,
                &id,
                &Outgoing {
                    plain: true,
                    ..text("a<b")
                },
            )
            .await
            .unwrap();
    }
    assert_eq!(
        (
            &*platform.shown()[0].text,
            platform.shown()[0].buttons.len()
        ),
        ("a<b", 0)
    );

    let file = Some(File {
        name: "结果.md".into(),
        content: "# 全文".into(),
    });
    let with_file = Outgoing {
        file: file.clone(),
        ..text("caption")
    };
    channel.edit(&place, &id, &with_file).await.unwrap();
    channel.send(&place, &with_file).await.unwrap();
    let shown: Vec<_> = platform
        .shown()
        .into_iter()
        .map(|shown| (shown.text, shown.file))
        .collect();
    assert_eq!(shown, vec![("caption".to_owned(), file); 2]);

    for _ in 0..2 {
        channel.delete(&place, &id).await.unwrap();
    }
    assert_eq!(platform.shown().len(), 1);
    assert_eq!(
        channel.edit(&place, &id, &text("late")).await,
        Err(SendError::MessageGone)
    );
}

async fn takes_every_part_of_a_long_result<P: Platform>() {
    let platform = P::start().await;
    let (channel, place) = (platform.channel(), P::group());
    let limits = channel.limits(&place);
    let source = "**结论：**a<b 😀 ".repeat(400) + "\n\n```c\n" + &"  if (x < y) {}\n".repeat(600);
    for part in markdown::split(&source, limits.markup, limits.max_length) {
        channel.send(&place, &text(&part.formatted)).await.unwrap();
    }
    let screen: String = platform
        .shown()
        .into_iter()
        .map(|shown| shown.text)
        .collect();
    assert_eq!(
        (
            screen.matches("a<b").count(),
            screen.matches("  if (x < y) {}").count()
        ),
        (400, 600)
    );
    let too_long = text(&"x".repeat(limits.max_length + 1));
    assert!(matches!(
        channel.send(&place, &too_long).await,
        Err(SendError::Refused(_))
    ));
}

async fn makes_one_attempt<P: Platform>() {
    let platform = P::start().await;
    let (channel, place) = (platform.channel(), P::group());
    platform.fail(P::SEND, Fault::Wait(7));
    let wait = SendError::Wait {
        time: Duration::from_secs(7),
        whole_bot: false,
    };
    assert_eq!(channel.send(&place, &text("a")).await, Err(wait));
    platform.fail(P::SEND, Fault::ServerError);
    assert!(matches!(
        channel.send(&place, &text("a")).await,
        Err(SendError::TryAgain(_))
    ));
    assert_eq!(
        (platform.calls(P::SEND).len(), platform.shown().len()),
        (2, 0)
    );

    let id = channel.send(&place, &text("a")).await.unwrap();
    platform.fail(P::EDIT, Fault::Hang);
    let edit = tokio::spawn(async move { channel.edit(&place, &id, &text("b")).await });
    eventually("the edit takes effect", || {
        (platform.shown()[0].text == "b").then_some(())
    })
    .await;
    tokio::time::pause();
    let error = edit.await.unwrap().unwrap_err();
    assert!(
        matches!(&error, SendError::TryAgain(why) if !why.contains("SECRET")),
        "{error}"
    );
}

async fn names_a_wrong_token_without_showing_it<P: Platform>() {
    let (platform, host) = (P::start().await, Recorder::default());
    let pasted = platform.channel_with_secret(&format!(" “{}\u{200b}”\r\n", P::TOKEN));
    assert_eq!(pasted.check().await, Ok(Vec::new()));
    let channel = platform.channel_with_secret("500:SECRET-wrong");
    let _task = host.listen(channel.clone());
    for finding in [host.down().await, channel.check().await.unwrap_err()] {
        assert!(
            finding.problem.contains("token") && !format!("{finding:?}").contains("SECRET"),
            "{finding:?}"
        );
    }
}

macro_rules! conformance {
    ($name:ident: $platform:ty) => {
        conformance!($name: $platform,
            hands_over_messages_in_order keeps_input_while_the_store_refuses reads_replies_presses_and_files
            sends_edits_and_deletes takes_every_part_of_a_long_result makes_one_attempt
            names_a_wrong_token_without_showing_it);
    };
    ($name:ident: $platform:ty, $($test:ident)+) => {
        mod $name {
            $(#[tokio::test]
            async fn $test() {
                super::$test::<$platform>().await;
            })+
        }
    };
}

conformance!(telegram: crate::rig::telegram::Telegram);
conformance!(discord: crate::rig::discord::Discord);
