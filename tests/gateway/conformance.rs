//! What every channel must do, as far as its limits say that it can. A new channel adds one line at the end.

use std::time::Duration;

use chrono::Utc;
use teamgate_adapters::{
    Body, Button, Buttons, File, Incoming, Outgoing, Repeats, SendError, Status, markdown,
};

use crate::{
    host::{Recorder, listening, text, written},
    rig::{Fault, Platform, eventually, services::StandIn},
};

/// Without the mention that some platforms need in a group.
fn words(input: &Incoming) -> String {
    let written = written(input);
    let mention = format!("@{} ", written.bot_name);
    written.text.trim_start_matches(&mention).into()
}

async fn words_of(host: &Recorder, count: usize) -> Vec<String> {
    host.input(count - 1).await;
    host.record().inputs.iter().map(words).collect()
}

fn most_buttons(buttons: Buttons) -> usize {
    match buttons {
        Buttons::None => 0,
        Buttons::InMessage(most) | Buttons::Apart(most) => most,
    }
}

async fn hands_over_messages_in_order<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let texts: Vec<_> = (0..700)
        .map(|number| format!("第{number}条\n  😀"))
        .collect();
    let ids: Vec<_> = texts.iter().map(|text| platform.say(text)).collect();
    assert_eq!(words_of(&host, 700).await, texts);
    let first = host.input(0).await;
    assert_eq!(first.place, P::group());
    assert_eq!(first.message.clone().unwrap_or_default(), ids[0]);
    assert_eq!((&*first.sender.id, first.sender.is_bot), (P::SENDER, false));
    // WeCom tells no person's name, and DingTalk not the bot's.
    assert!(first.sender.name == "User 11" || P::KIND == "wecom");
    assert!(written(&first).bot_name == "GateBot" || P::KIND == "dingtalk");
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
    assert_eq!(words_of(&host, 2).await, ["one", "two"]);
}

async fn reads_replies_and_files<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let channel = host.channel();
    let id = channel.send(&P::group(), &text("card")).await.unwrap();
    platform.reply("faster", &platform.shown()[0]);
    let quoted = written(&host.input(0).await).reply_to.clone().unwrap();
    assert_eq!((&quoted.message, &*quoted.text), (&id, "card"));
    assert_eq!(quoted.by_this_bot, !id.is_empty());

    platform.attach("", "笔记.txt", b"0123456789");
    let message = written(&host.input(1).await).clone();
    let file = &message.attachments[0];
    assert!(file.name == "笔记.txt" || P::KIND == "wecom");
    assert!(file.size.is_none_or(|size| size == 10));
    assert_eq!(channel.download(file, 10).await.unwrap(), b"0123456789");
    assert!(matches!(
        channel.download(file, 9).await,
        Err(SendError::Refused(_))
    ));
}

async fn shows_as_many_buttons_as_it_declares_and_reads_a_press<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let channel = host.channel();
    let most = most_buttons(channel.limits(&P::group()).buttons);
    let button = |number| Button {
        label: format!("No. {number}"),
        data: format!("{number:064}"),
    };
    let message = Outgoing {
        buttons: (0..most).map(button).collect(),
        ..text("card")
    };
    channel.send(&P::group(), &message).await.unwrap();
    let shown = &platform.shown()[0];
    assert_eq!((&*shown.text, &shown.buttons), ("card", &message.buttons));

    if let Some(last) = message.buttons.last() {
        platform.press(shown, &last.data);
        let press = host.input(0).await;
        assert_eq!(press.body, Body::Pressed(last.data.clone()));
        assert_eq!((press.place, &*press.sender.id), (P::group(), P::SENDER));
        assert!(press.message.is_none_or(|id| id == shown.id));
    }
}

async fn sends_edits_and_deletes<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let channel = host.channel();
    let place = P::group();
    let limits = channel.limits(&place);
    let file = Some(File {
        name: "结果.md".into(),
        content: "# 全文".into(),
    });
    let with_file = Outgoing {
        file: file.clone(),
        ..text("caption")
    };
    channel.send(&place, &with_file).await.unwrap();
    assert_eq!(platform.shown()[0].file, file);
    let has_caption = platform.shown()[0].text == "caption";
    assert_eq!(has_caption, limits.files_in_messages);

    let button = Button {
        label: "Stop".into(),
        data: "stop".into(),
    };
    let heading = Outgoing {
        buttons: vec![button; most_buttons(limits.buttons).min(1)],
        reply_to: Some("9".into()),
        nonce: "n1".into(),
        ..text("heading")
    };
    let id = channel.send(&place, &heading).await.unwrap();
    let latest = || platform.shown().pop().unwrap();
    assert_eq!((latest().id, &*latest().text), (id.clone(), "heading"));
    if !limits.edits {
        return;
    }

    let plain = Outgoing {
        plain: true,
        ..text("a<b")
    };
    for _ in 0..2 {
        channel.edit(&place, &id, &plain).await.unwrap();
    }
    assert_eq!((&*latest().text, latest().buttons.len()), ("a<b", 0));
    if limits.files_in_messages {
        channel.edit(&place, &id, &with_file).await.unwrap();
        assert_eq!((&*latest().text, latest().file), ("caption", file));
    }
    for _ in 0..2 {
        channel.delete(&place, &id).await.unwrap();
    }
    assert_eq!(platform.shown().len(), 1);
    assert_eq!(
        channel.edit(&place, &id, &text("late")).await,
        Err(SendError::MessageGone)
    );
}

async fn repeats_a_send_as_it_declares<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let channel = host.channel();
    let place = P::group();
    let message = Outgoing {
        nonce: "n1".into(),
        ..text("once")
    };
    let since = Utc::now();
    match channel.limits(&place).repeats {
        Repeats::Merged | Repeats::MergedFor(_) => {
            let id = channel.send(&place, &message).await;
            assert_eq!(channel.send(&place, &message).await, id);
        }
        Repeats::InHistory => {
            assert_eq!(channel.find_sent(&place, &message, since).await, Ok(None));
            let id = channel.send(&place, &message).await.unwrap();
            assert_eq!(
                channel.find_sent(&place, &message, since).await,
                Ok(Some(id))
            );
        }
        Repeats::Doubled => drop(channel.send(&place, &message).await.unwrap()),
    }
    assert_eq!(platform.shown().len(), 1);
}

async fn takes_every_part_of_a_long_result<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let channel = host.channel();
    let place = P::group();
    let limits = channel.limits(&place);
    let source =
        "**结论：**a<b \"😀\" ".repeat(1500) + "\n\n```c\n" + &"  if (x < y) {}\n".repeat(2000);
    for part in markdown::split(&source, limits.markup, limits.max_length) {
        channel.send(&place, &text(&part.formatted)).await.unwrap();
    }
    let screen: String = platform
        .shown()
        .into_iter()
        .map(|shown| shown.text)
        .collect();
    assert_eq!(screen.matches("a<b").count(), 1500);
    assert_eq!(screen.matches("  if (x < y) {}").count(), 2000);
    let too_long = text(&"x".repeat(limits.max_length * 4));
    assert!(matches!(
        channel.send(&place, &too_long).await,
        Err(SendError::Refused(_))
    ));
}

async fn makes_one_attempt<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let channel = host.channel();
    let place = P::group();
    platform.fail(P::SEND, Fault::Wait(7));
    let error = channel.send(&place, &text("a")).await.unwrap_err();
    let tells_no_time = ["dingtalk", "wecom", "onebot"].contains(&P::KIND);
    let waits = matches!(error, SendError::Wait { time, .. } if time == Duration::from_secs(7));
    assert!(waits || tells_no_time && error.may_pass(), "{error}");
    platform.fail(P::SEND, Fault::ServerError);
    assert!(
        channel
            .send(&place, &text("a"))
            .await
            .unwrap_err()
            .may_pass()
    );
    assert_eq!(
        (platform.calls(P::SEND).len(), platform.shown().len()),
        (2, 0)
    );

    platform.fail(P::SEND, Fault::Hang);
    let send = tokio::spawn(async move { channel.send(&place, &text("b")).await });
    eventually("the send takes effect", || platform.shown().pop()).await;
    tokio::time::pause();
    let error = send.await.unwrap().unwrap_err();
    assert!(
        matches!(&error, SendError::TryAgain(why) if !why.contains("SECRET")),
        "{error}"
    );
}

async fn names_a_wrong_secret_without_showing_it<P: Platform>() {
    let platform = P::start().await;
    let host = Recorder::default();
    let pasted = platform.channel_with_secret(&format!(" “{}\u{200b}”\r\n", P::TOKEN));
    let listening = host.listen(pasted.clone());
    host.connected().await;
    assert_eq!(pasted.check().await, Ok(Vec::new()));
    drop(listening);

    let channel = platform.channel_with_secret("500:SECRET-wrong");
    let _task = host.listen(channel.clone());
    for finding in [host.down().await, channel.check().await.unwrap_err()] {
        let names_it = finding.problem.contains("token") || finding.problem.contains("secret");
        assert!(
            names_it && !format!("{finding:?}").contains("SECRET"),
            "{finding:?}"
        );
    }
}

/// Only Telegram and Discord publish their exact limit, want a press answered, and let a test hurry their pulse.
async fn keeps_to_the_finer_rules<P: Platform>() {
    let (platform, host, _task) = listening::<P>().await;
    let channel = platform.channel();
    let place = P::group();
    let too_long = text(&"x".repeat(channel.limits(&place).max_length + 1));
    assert!(matches!(
        channel.send(&place, &too_long).await,
        Err(SendError::Refused(_))
    ));

    let reply = Outgoing {
        reply_to: Some("9".into()),
        ..text("card")
    };
    channel.send(&place, &reply).await.unwrap();
    assert_eq!(platform.shown()[0].reply_to.as_deref(), Some("9"));
    platform.press(&platform.shown()[0], "stop:1");
    let answers = || {
        let mut answers = platform.calls("answercallbackquery");
        answers.pop().or(platform.calls("POST interactions").pop())
    };
    eventually("the press is answered", answers).await;

    platform.attach("see", "a.txt", b"0123456789");
    let captioned = written(&host.input(1).await).clone();
    assert_eq!(
        (&*captioned.text, captioned.attachments[0].size),
        ("see", Some(10))
    );
    let is_alive = || {
        host.record()
            .statuses
            .contains(&Status::Alive)
            .then_some(())
    };
    eventually("a sign of life", is_alive).await;
}

macro_rules! conformance {
    ($name:ident: $platform:ty $(, $own:ident)?) => {
        conformance!(@ $name: $platform,
            hands_over_messages_in_order keeps_input_while_the_store_refuses reads_replies_and_files
            shows_as_many_buttons_as_it_declares_and_reads_a_press sends_edits_and_deletes
            repeats_a_send_as_it_declares takes_every_part_of_a_long_result makes_one_attempt
            names_a_wrong_secret_without_showing_it $($own)?);
    };
    (@ $name:ident: $platform:ty, $($test:ident)+) => {
        mod $name {
            $(#[tokio::test]
            async fn $test() {
                super::$test::<$platform>().await;
            })+
        }
    };
}

conformance!(telegram: crate::rig::telegram::Telegram, keeps_to_the_finer_rules);
conformance!(discord: crate::rig::discord::Discord, keeps_to_the_finer_rules);
conformance!(feishu: super::StandIn<crate::rig::services::Feishu>);
conformance!(slack: super::StandIn<crate::rig::services::Slack>);
conformance!(matrix: super::StandIn<crate::rig::services::Matrix>);
conformance!(dingtalk: super::StandIn<crate::rig::services::DingTalk>);
conformance!(wecom: super::StandIn<crate::rig::services::WeCom>);
conformance!(onebot: super::StandIn<crate::rig::services::OneBot>);
