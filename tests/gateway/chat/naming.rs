//! Naming a team, and what comes with the message.

use chrono::{TimeDelta, Utc};

use super::{venue::Message, *};

on_both! {
    teams_are_listed_and_described_without_a_run
    a_team_is_named_as_people_type_it
    other_group_talk_gets_silence_and_a_reason_in_the_log
    an_old_command_gets_a_notice_and_no_run
    a_quoted_message_joins_the_goal
    the_parts_of_a_paste_are_one_task
}

async fn teams_are_listed_and_described_without_a_run<P: Venue>() {
    let (gate, model, platform) = scene::<P>(&["planner"]).await;
    gate.team(
        "alpha squad",
        &["scout"],
        json!({"mode": "council", "description": "Looks ahead"}),
    )
    .await;
    gate.team("sleeping", &["sleeper"], json!({"is_active": false}))
        .await;
    let owner = Person::in_private(&platform, OWNER);
    let list = owner.ask("/team").await;
    has(&list, &["crew", "alpha squad", "council", "Looks ahead"]);
    assert!(!list.contains("sleeping"));
    has(
        &owner.ask("/team alpha squad").await,
        &["scout", "/team alpha squad"],
    );
    has(
        &owner.ask("/team alpha sqaud do it").await,
        &["No such team", "alpha squad"],
    );
    has(&owner.ask("/team sleeping do it").await, &["No such team"]);
    assert!(model.calls().is_empty());
}

async fn a_team_is_named_as_people_type_it<P: Venue>() {
    let (gate, model, platform) = scene::<P>(&["planner"]).await;
    gate.team("评审", &["short"], json!({})).await;
    gate.team("评审小队", &["long"], json!({"aliases": ["Design Desk"]}))
        .await;
    let after_mention = format!("{} /team 评审 ", P::MENTION);
    let forms = [
        ("/team 评审小队", "long"),
        ("/TEAM@gatebot\n评审\n", "short"),
        ("请＠评审小队　", "long"),
        ("／team　design desk：", "long"),
        (&after_mention, "short"),
    ];
    let owner = Person::in_group(&platform, OWNER);
    for (index, (form, member)) in forms.into_iter().enumerate() {
        let task = format!("看看{index} ＡＢ\n    indented");
        owner.say(&format!("{form}{task}"));
        let call = eventually(form, || model.calls().into_iter().nth(index)).await;
        assert!(
            call.member == member && call.was_told(&task),
            "{form}: {call:?}"
        );
    }
}

async fn other_group_talk_gets_silence_and_a_reason_in_the_log<P: Venue>() {
    let (gate, model, platform) = scene::<P>(&["planner"]).await;
    let owner = Person::in_group(&platform, OWNER);
    let talk = [
        "lunch?",
        "/team@OtherBot crew go",
        "ask a@crew.example",
        "@crewmate go",
        "`@crew go`",
        "/dice",
    ];
    for text in talk {
        owner.say(text);
    }
    platform.post(Message {
        by_a_bot: true,
        ..owner.message("@crew go")
    });
    owner.ask("/id").await;
    assert_eq!((owner.messages().len(), model.calls().len()), (1, 0));
    assert_eq!(gate.log().matches("ignored: ").count(), talk.len() + 1);

    owner.say(&format!("{} hello", P::MENTION));
    let call = model.called(BUILT_IN, 1).await;
    assert!(call.was_told("hello") && !call.was_told("lunch") && !gate.log().contains("lunch"));
}

async fn an_old_command_gets_a_notice_and_no_run<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner"]).await;
    let owner = Person::in_private(&platform, OWNER);
    let sent = |minutes, text| {
        platform.post(Message {
            sent_at: Utc::now() - TimeDelta::minutes(minutes),
            ..owner.message(text)
        })
    };
    has(
        &owner.reply_to(&sent(61, "@crew stale")).await.text,
        &["over an hour old"],
    );
    sent(58, "@crew fresh");
    assert!(model.called("planner", 1).await.was_told("fresh"));
}

async fn a_quoted_message_joins_the_goal<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner"]).await;
    let owner = Person::in_group(&platform, OWNER);
    let quoted = owner.reply_to(&owner.say("/id")).await;
    owner.reply(&quoted, "@crew explain");
    let call = model.called("planner", 1).await;
    assert!(call.was_told("explain") && call.was_told("Your id"));
}

async fn the_parts_of_a_paste_are_one_task<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner"]).await;
    let owner = Person::in_group(&platform, OWNER);
    let paste: Vec<char> = format!("@crew {}", "一二三四五六七".repeat(P::MAX_LENGTH / 3))
        .chars()
        .collect();
    for part in paste.chunks(P::MAX_LENGTH) {
        owner.say(&String::from_iter(part));
    }
    owner.ask("/id").await;
    assert!(
        model
            .called("planner", 1)
            .await
            .was_told(&String::from_iter(&paste[6..]))
    );
    assert_eq!(callers(&model), ["planner"]);
}

#[tokio::test]
async fn the_gateway_speaks_the_language_of_the_message_unless_one_is_configured() {
    let (mut gate, _model, platform) = scene::<Telegram>(&["planner"]).await;
    let owner = Person::in_private(&platform, OWNER);
    has(&owner.ask("/team 没有 看看").await, &["没有这个团队"]);
    owner.say("@crew 看看这个");
    owner.card("r1", "已完成").await;

    let friend = Person::in_private(&platform, FRIEND);
    let from = json!({"id": 12, "first_name": "Li", "language_code": "zh-hans"});
    let id = platform
        .write(json!({"text": "/status", "from": from, "chat": {"id": 12, "type": "private"}}));
    has(&friend.reply_to(&id).await.text, &["还没有运行记录"]);

    gate.config["language"] = json!("zh");
    restart(&mut gate).await;
    has(
        &friend.ask("/team nosuch do it now").await,
        &["没有这个团队"],
    );
}
