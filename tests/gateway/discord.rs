//! What is particular to the Discord channel.

use std::time::Duration;

use serde_json::{Value, json};
use teamgate_adapters::{File, Outgoing, Place, SendError, Status};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    host::{Recorder, listening, text, written},
    rig::{
        Fault, Platform,
        discord::{BOT_ROLE, Discord, MESSAGE_CONTENT, PRIVATE, ROLE, refusal, user},
        eventually,
    },
};

async fn call(discord: &Discord, name: &str) -> Value {
    eventually(name, || discord.calls(name).pop()).await
}

async fn disconnected(discord: &Discord) {
    eventually("the socket closes", || {
        (!discord.is_connected()).then_some(())
    })
    .await;
}

#[tokio::test]
async fn turns_mentions_into_names() {
    let cases = [
        ("<@500> hi <@!500>", "@GateBot hi @GateBot"),
        ("<@&501>go", "@GateBot go"),
        ("请<@&502>看看", "请@Reviewers看看"),
        ("<@12> <@13>", "@User 12 @ops"),
        ("<@14> <@&0> <@", "<@14> <@&0> <@"),
    ];
    let (discord, host, _task) = listening::<Discord>().await;
    let mut nicknamed = user("13");
    nicknamed["member"] = json!({"nick": "ops", "roles": []});
    for (content, _) in cases {
        discord.write(json!({"content": content, "mentions": [user("12"), nicknamed], "mention_roles": [BOT_ROLE, ROLE]}));
    }
    assert_eq!(host.texts(cases.len()).await, cases.map(|case| case.1));
}

#[tokio::test]
async fn knows_threads_and_private_chats_and_skips_the_rest() {
    let (discord, host, _task) = listening::<Discord>().await;
    let channel = discord.channel();
    let card = channel
        .send(&Discord::group(), &text("card"))
        .await
        .unwrap();
    let thread = channel
        .open_thread(&Discord::group(), &card, &"长".repeat(200))
        .await
        .unwrap();
    assert_eq!(
        channel
            .open_thread(&Discord::group(), &card, "")
            .await
            .as_ref(),
        Ok(&thread)
    );
    channel.send(&thread, &text("inside")).await.unwrap();
    assert_eq!(discord.shown()[1].topic.as_ref(), Some(&card));

    discord
        .account()
        .dispatch("MESSAGE_CREATE", json!({"id": []}));
    discord.write(json!({"content": "a thread's title", "type": 18}));
    discord.write(json!({"content": "a", "channel_id": card}));
    discord.write(json!({"content": "b", "channel_id": PRIVATE}));
    assert_eq!(host.input(0).await.place, thread);
    assert_eq!(
        host.input(1).await.place,
        Place {
            chat: PRIVATE.into(),
            private: true,
            ..Place::default()
        }
    );
}

#[tokio::test]
async fn serves_slash_commands() {
    let (discord, host, _task) = listening::<Discord>().await;
    let commands = call(&discord, "PUT applications").await;
    assert_eq!(
        (
            &commands[0]["options"][0]["autocomplete"],
            &commands[1]["name"]
        ),
        (&json!(true), &json!("stop"))
    );

    let choices = call(
        &discord,
        &discord.slash("team", &[("name", "评")], Some("name")),
    )
    .await["data"]["choices"]
        .take();
    assert_eq!(
        (choices.as_array().unwrap().len(), &choices[0]["value"]),
        (25, &json!("评0"))
    );

    let echo = call(
        &discord,
        &discord.slash("team", &[("task", "go"), ("name", "评审")], None),
    )
    .await["data"]
        .take();
    assert_eq!(
        echo,
        json!({"content": "/team 评审 go", "allowed_mentions": {"parse": []}, "flags": 4})
    );
    let request = host.input(0).await;
    assert_eq!(
        (&*written(&request).text, &request.message),
        ("/team 评审 go", &None)
    );

    host.record().admits_nobody = true;
    assert_eq!(
        call(&discord, &discord.slash("stop", &[], None)).await["data"]["flags"],
        68
    );

    host.record().store_is_broken = true;
    assert_eq!(
        call(&discord, &discord.slash("stop", &[("text", "r1")], None)).await["type"],
        5
    );
    host.record().store_is_broken = false;
    assert_eq!(
        call(&discord, "PATCH webhooks").await["content"],
        "/stop r1"
    );
}

#[tokio::test]
async fn a_repeated_nonce_leaves_one_message_with_the_latest_text() {
    let discord = Discord::start().await;
    for words in ["one", "one", "two"] {
        discord
            .channel()
            .send(
                &Discord::group(),
                &Outgoing {
                    nonce: "n".into(),
                    ..text(words)
                },
            )
            .await
            .unwrap();
    }
    assert_eq!(
        (
            discord.shown().len(),
            &*discord.shown()[0].text,
            discord.calls("PATCH").len()
        ),
        (1, "two", 1)
    );
}

#[tokio::test]
async fn sorts_refusals() {
    let (group, thread) = (
        Discord::group(),
        Place {
            topic: Some("80".into()),
            ..Discord::group()
        },
    );
    let (words, file) = (
        text("a"),
        Outgoing {
            file: Some(File {
                name: "a".into(),
                content: "a".into(),
            }),
            ..text("a")
        },
    );
    let global = Fault::Refuse(429, json!({"retry_after": 0.5, "global": true}));
    let forbidden = || "403 Forbidden Refused".to_owned();
    let cases = [
        (
            &group,
            &words,
            global,
            Err(SendError::Wait {
                time: Duration::from_millis(500),
                whole_bot: true,
            }),
        ),
        (
            &group,
            &words,
            refusal(403, 50013),
            Err(SendError::ChatGone(forbidden())),
        ),
        (
            &group,
            &file,
            refusal(403, 50013),
            Err(SendError::Refused(forbidden())),
        ),
        (
            &group,
            &words,
            refusal(403, 40333),
            Err(SendError::TryAgain(forbidden())),
        ),
        (
            &thread,
            &words,
            refusal(404, 10003),
            Err(SendError::TopicGone),
        ),
        (
            &thread,
            &words,
            refusal(403, 160005),
            Err(SendError::TopicGone),
        ),
        (
            &group,
            &Outgoing {
                reply_to: Some("9".into()),
                ..text("a")
            },
            refusal(400, 160002),
            Ok(()),
        ),
    ];
    let discord = Discord::start().await;
    for (place, message, fault, expected) in cases {
        discord.fail("POST", fault);
        assert_eq!(
            discord.channel().send(place, message).await.map(drop),
            expected
        );
    }
}

#[tokio::test]
async fn connects_without_the_content_intent() {
    for logins in [1, 2] {
        let (discord, host) = (Discord::start().await, Recorder::default());
        discord.account().content_intent_off = true;
        if logins == 2 {
            discord.fail("GET oauth2", Fault::ServerError);
        }
        let _task = host.listen(discord.channel());
        assert!(host.connected().await[0].problem.contains("intent"));
        let intents = discord.account().logins.clone();
        assert_eq!(
            (intents.len(), intents[logins - 1] & MESSAGE_CONTENT),
            (logins, 0)
        );
    }
}

#[tokio::test]
async fn resumes_a_dropped_socket_and_catches_up_after_a_lost_session() {
    let (discord, host, _task) = listening::<Discord>().await;
    discord.drop_socket();
    discord.say("one");
    assert_eq!(
        (host.texts(1).await, discord.account().logins.len()),
        (vec!["one".into()], 1)
    );
    discord.end_session();
    discord.say("two");
    assert_eq!(
        (host.texts(2).await, discord.account().logins.len()),
        (vec!["one".into(), "two".into()], 2)
    );

    host.record().statuses.clear();
    eventually("a heartbeat", || {
        host.record()
            .statuses
            .contains(&Status::Alive)
            .then_some(())
    })
    .await;
}

/// A channel that listens to a Discord which asks for a heartbeat every 200 ms.
async fn listening_with_quick_heartbeats() -> (Discord, Recorder, AbortOnDropHandle<()>) {
    let discord = Discord::start().await;
    discord.account().heartbeat_interval = Some(200);
    let host = Recorder::default();
    let task = host.listen(discord.channel());
    host.connected().await;
    (discord, host, task)
}

#[tokio::test]
async fn resumes_when_a_heartbeat_goes_unanswered() {
    let (discord, host, _task) = listening_with_quick_heartbeats().await;
    discord.say("one");
    eventually("a heartbeat with the last event's number", || {
        discord
            .account()
            .heartbeats
            .contains(&json!(2))
            .then_some(())
    })
    .await;
    discord.account().ignores_heartbeats = true;
    let code = eventually("the bot hangs up", || discord.account().close_codes.pop()).await;
    assert!(code != 1000 && code != 1001, "{code} ends the session");
    discord.account().ignores_heartbeats = false;
    discord.say("two");
    assert_eq!(host.texts(2).await, ["one", "two"]);
    assert_eq!(discord.account().logins.len(), 1);
}

#[tokio::test]
async fn heartbeats_go_on_while_the_store_holds_up_a_flood() {
    let (discord, host, _task) = listening_with_quick_heartbeats().await;
    host.record().store_is_broken = true;
    let texts: Vec<_> = (0..400).map(|number| number.to_string()).collect();
    for text in &texts {
        discord.say(text);
    }
    eventually("heartbeats behind a full queue", || {
        let heartbeats = &discord.account().heartbeats;
        let held_up = heartbeats
            .iter()
            .filter(|number| number.as_u64() > Some(256));
        (held_up.count() >= 4).then_some(())
    })
    .await;
    host.record().store_is_broken = false;
    assert_eq!(host.texts(400).await, texts);
}

#[tokio::test]
async fn resumes_when_discord_asks_for_it_or_closes() {
    let (discord, host, _task) = listening::<Discord>().await;
    let ends = [json!({"op": 7}), json!({"op": 9, "d": true}), json!(4000)];
    for (earlier, end) in ends.into_iter().enumerate() {
        discord.account().send(end);
        discord.say("meanwhile");
        host.input(earlier).await;
        assert_eq!(discord.account().resumes, earlier + 1);
    }
    assert_eq!(discord.account().logins.len(), 1);
    assert!(
        !host
            .record()
            .statuses
            .iter()
            .any(|status| matches!(status, Status::Down(_)))
    );
}

#[tokio::test]
async fn a_close_code_can_end_the_session() {
    for (code, problem) in [(4004, "token"), (4009, "session"), (4011, "4011")] {
        let (discord, host, _task) = listening::<Discord>().await;
        discord.account().send(json!(code));
        assert!(host.down().await.problem.contains(problem), "{code}");
        if code == 4009 {
            eventually("a new login", || {
                (discord.account().logins.len() == 2).then_some(())
            })
            .await;
        }
        assert_eq!(discord.account().resumes, 0);
    }
}

#[tokio::test]
async fn reads_at_start_what_it_missed_in_known_chats() {
    let (discord, host, task) = listening::<Discord>().await;
    discord.say("before");
    eventually("the chat is known", || {
        host.record().kept.get("chats").cloned()
    })
    .await;
    drop(task);
    disconnected(&discord).await;
    host.record().inputs.clear();

    discord.write(json!({"content": "in an unknown chat", "channel_id": PRIVATE}));
    let missed: Vec<_> = (0..150).map(|number| number.to_string()).collect();
    for text in &missed {
        discord.say(text);
    }
    discord.fail("GET channels/70/messages", Fault::ServerError);
    let _task = host.listen(discord.channel());
    assert_eq!(host.texts(150).await, missed);
    assert_eq!(host.input(0).await.place, Discord::group());
}

#[tokio::test]
async fn an_outage_while_catching_up_hides_no_message() {
    let (discord, host, _task) = listening::<Discord>().await;
    discord.say("before");
    eventually("the chat is known", || {
        host.record().kept.get("chats").cloned()
    })
    .await;
    (0..4).for_each(|_| discord.fail("GET channels/70/messages", Fault::ServerError));
    discord.end_session();
    discord.say("missed");
    eventually("a new session", || {
        (discord.account().logins.len() == 2).then_some(())
    })
    .await;
    discord.say("live");
    assert_eq!(host.texts(3).await[..3], ["before", "live", "missed"]);
}

#[tokio::test]
async fn a_crash_loop_slows_its_logins() {
    let (discord, host) = (Discord::start().await, Recorder::default());
    for _ in 0..6 {
        let _task = host.listen(discord.channel());
        host.connected().await;
        assert!(
            !host
                .record()
                .statuses
                .iter()
                .any(|status| matches!(status, Status::Down(_)))
        );
    }
    let _task = host.listen(discord.channel());
    assert!(host.down().await.problem.contains("many Discord logins"));
    assert_eq!(discord.account().logins.len(), 6);
}

#[tokio::test]
async fn leaves_the_last_logins_of_the_day() {
    let (discord, host) = (Discord::start().await, Recorder::default());
    discord.account().logins = vec![0; 950];
    let _task = host.listen(discord.channel());
    assert!(host.down().await.problem.contains("only 50"));
    assert_eq!(discord.account().logins.len(), 950);
}
