//! How a run reaches its chat, also when the platform refuses.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use super::*;
use crate::rig::telegram::{GROUP, refusal};

on_both! {
    a_run_streams_into_the_topic_that_it_was_asked_in
    a_long_result_is_split_and_loses_nothing
    a_very_long_result_comes_as_a_file
    when_the_file_is_refused_the_text_still_arrives
    workspace_files_come_with_the_answer
    a_deleted_message_is_posted_again
    a_deleted_topic_sends_the_result_to_the_chat
    a_chat_that_is_gone_is_given_up
    a_flood_wait_is_obeyed_and_holds_up_nothing_else
}

async fn a_run_streams_into_the_topic_that_it_was_asked_in<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner", "coder"]).await;
    let rest = Gate::default();
    model.script(
        "planner",
        [Reply::text("First half. Second half").held_by(&rest)],
    );
    let owner = Person::at(&platform, OWNER, platform.topic());
    let request = owner.say("/team crew build it");
    let (draft, card) = (owner.sees("First half").await, owner.button("Stop").await);
    has(&card.text, &["crew", "r1", "planner", "coder"]);
    assert_eq!(
        (card.reply_to, owner.count("Second half")),
        (Some(request), 0)
    );

    rest.open();
    let receipt = owner.sees_the_end(&result_of("coder")).await;
    has(
        &receipt.text,
        &["✅ planner", "✅ coder", "calls 2", "tokens 200"],
    );
    assert_eq!((receipt.id, receipt.buttons.len()), (card.id, 0));
    let messages = owner.messages();
    has(&messages[1].text, &["planner", "First half. Second half"]);
    has(&messages[2].text, &["coder", &result_of("coder")]);
    assert_eq!((messages.len(), &messages[1].id), (3, &draft.id));
    assert!(
        messages
            .iter()
            .all(|message| message.topic == owner.place.topic)
    );
}

/// Numbered paragraphs that fill about so many messages.
fn paragraphs<P: Venue>(messages: f64) -> Vec<String> {
    let count = (messages * P::MAX_LENGTH as f64) as usize / 100;
    (0..count)
        .map(|number| format!("第{number:04}段{}", "文".repeat(92)))
        .collect()
}

async fn a_long_result_is_split_and_loses_nothing<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["writer"]).await;
    let lines = paragraphs::<P>(2.3);
    model.script("writer", [Reply::text(lines.join("\n\n"))]);
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    owner.sees_the_end(&lines[lines.len() - 1]).await;
    assert_eq!(
        owner
            .screen()
            .lines()
            .filter(|line| line.starts_with('第'))
            .collect::<Vec<_>>(),
        lines
    );
    assert_eq!(owner.messages().len(), 4);
}

async fn a_very_long_result_comes_as_a_file<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["writer"]).await;
    let text = paragraphs::<P>(5.5).join("\n\n");
    model.script("writer", [Reply::text(&text)]);
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    assert_eq!(*owner.file(".md").await.content, text);
    owner.card("r1", "done").await;
    assert_eq!((owner.count("第0000段"), owner.messages().len()), (1, 3));
}

async fn when_the_file_is_refused_the_text_still_arrives<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["writer"]).await;
    let lines = paragraphs::<P>(5.2);
    model.script("writer", [Reply::text(lines.join("\n\n"))]);
    platform.fail_when(|call, body| P::is_upload(call, body).then(P::file_refused));
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    owner.sees("refused the file r1-writer.md").await;
    owner.sees_the_end(&lines[lines.len() - 1]).await;
    assert_eq!(
        owner
            .screen()
            .lines()
            .filter(|line| line.starts_with('第'))
            .collect::<Vec<_>>(),
        lines
    );
}

async fn workspace_files_come_with_the_answer<P: Venue>() {
    let (gate, model, platform) = scene::<P>(&[]).await;
    gate.team(
        "desk",
        &[],
        json!({"agents": [member("writer", json!({"tools": ["write_file"]}))]}),
    )
    .await;
    let file = |path| json!({"path": path, "content": "正文"});
    model.script(
        "writer",
        [Reply::tool("write_file", file("a.md")).and_tool("write_file", file("稿.md"))],
    );
    let mut first = true;
    platform.fail_when(move |call, body| {
        (P::is_upload(call, body) && std::mem::take(&mut first)).then(P::file_refused)
    });
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@desk go");
    assert_eq!(&*owner.file("稿.md").await.content, "正文");
    has(
        &owner.screen(),
        &[&result_of("writer"), "refused the file a.md"],
    );
}

async fn a_deleted_message_is_posted_again<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner"]).await;
    let rest = model.hold("planner");
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    owner.sees("The work").await;
    platform.desk().shown.clear();
    rest.open();
    owner.sees_the_end(&result_of("planner")).await;
    assert_eq!(
        (owner.count(&result_of("planner")), owner.messages().len()),
        (1, 2)
    );
}

async fn a_deleted_topic_sends_the_result_to_the_chat<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner"]).await;
    let rest = model.hold("planner");
    let owner = Person::at(&platform, OWNER, platform.topic());
    owner.say("@crew go");
    let topic = owner.sees("The work").await.topic;
    platform.fail_when(move |call, body| {
        (P::addressee(call, body).is_some_and(|to| Some(to) == topic)).then(P::topic_gone)
    });
    platform.desk().shown.clear();
    rest.open();
    assert_eq!(owner.sees(&result_of("planner")).await.topic, None);
}

async fn a_chat_that_is_gone_is_given_up<P: Venue>() {
    let (gate, _model, platform) = scene::<P>(&["planner", "coder"]).await;
    let attempts = Arc::new(Mutex::new(0));
    let counted = attempts.clone();
    platform.fail_when(move |call, body| {
        let is_gone = P::addressee(call, body) == Some(P::group().chat);
        *counted.lock().unwrap() += usize::from(is_gone);
        is_gone.then(P::chat_gone)
    });
    Person::in_group(&platform, OWNER).say("@crew go");
    logged(&gate, "cannot be delivered").await;
    let friend = Person::in_private(&platform, FRIEND);
    friend.say("@crew go");
    friend.card("r2", "done").await;
    assert_eq!(gate.at_rest("r1").await["status"], "done");
    assert_eq!(*attempts.lock().unwrap(), 1);
}

async fn a_flood_wait_is_obeyed_and_holds_up_nothing_else<P: Venue>() {
    const WAIT: u64 = 5;
    let (mut gate, _model, platform) = scene::<P>(&["planner"]).await;
    let times = Arc::new(Mutex::new(Vec::new()));
    let noted = times.clone();
    platform.fail_when(move |call, body| {
        P::addressee(call, body).filter(|to| *to == P::group().chat)?;
        let mut times = noted.lock().unwrap();
        times.push(Instant::now());
        (times.len() == 1).then_some(Fault::Wait(WAIT))
    });
    let owner = Person::in_group(&platform, OWNER);
    owner.say("@crew go");
    logged(&gate, "asks for a wait").await;
    assert_eq!(gate.at_rest("r1").await["status"], "done");
    Person::in_private(&platform, FRIEND).ask("/id").await;
    restart(&mut gate).await;

    owner.sees_the_end(&result_of("planner")).await;
    let times = times.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(WAIT));
    assert_eq!(owner.count(&result_of("planner")), 1);
}

#[tokio::test]
async fn all_chats_of_a_bot_share_its_budget() {
    let (mut gate, _model, platform) = prepare::<Telegram>().await;
    gate.config["channels"]["telegram"]["requests_per_second"] = json!(1);
    restart(&mut gate).await;
    let start = Instant::now();
    for id in [OWNER, FRIEND, STRANGER] {
        Person::in_private(&platform, id).ask("/id").await;
    }
    assert!(start.elapsed() >= Duration::from_secs(2));
}

#[tokio::test]
async fn refused_formatting_is_sent_again_as_plain_text() {
    let (_gate, model, platform) = scene::<Telegram>(&["writer"]).await;
    model.script("writer", [Reply::text("**结论：**a<b")]);
    platform.fail_when(|_, body| {
        let is_bold = body["text"].as_str()?.contains("<b>结论：</b>");
        is_bold.then(|| refusal(400, "Bad Request: can't parse entities: Unexpected end tag"))
    });
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    owner.sees_the_end("结论").await;
    let last = platform
        .calls("edit")
        .into_iter()
        .rfind(|body| body.to_string().contains("结论"))
        .unwrap();
    assert_eq!(
        (owner.count("结论：a<b"), last.get("parse_mode")),
        (1, None)
    );
}

#[tokio::test]
async fn a_deleted_request_still_gets_its_card() {
    let (_gate, _model, platform) = scene::<Telegram>(&["planner"]).await;
    platform.fail_when(|_, body| {
        body.get("reply_parameters")
            .map(|_| refusal(400, "Bad Request: message to be replied not found"))
    });
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    assert_eq!(
        owner.sees_the_end(&result_of("planner")).await.reply_to,
        None
    );
}

#[tokio::test]
async fn a_migrated_group_is_followed_and_stays_admitted() {
    let (_gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let rest = model.hold("planner");
    let before = Person::in_group(&platform, STRANGER);
    before.say("@crew go");
    before.sees("The work").await;
    platform.fail_when(|_, body| {
        let moved =
            json!({"ok": false, "error_code": 400, "parameters": {"migrate_to_chat_id": -9}});
        (body["chat_id"] == GROUP).then_some(Fault::Refuse(400, moved))
    });
    rest.open();
    let after = Person::at(
        &platform,
        STRANGER,
        teamgate_adapters::Place {
            chat: "-9".into(),
            ..Default::default()
        },
    );
    after.sees(&result_of("planner")).await;
    has(&after.ask("/status").await, &["r1", "done"]);
}

#[tokio::test]
async fn only_the_answer_is_posted_where_the_team_says_so() {
    let (gate, _model, platform) = scene::<Telegram>(&[]).await;
    gate.team("quiet", &["planner", "coder"], json!({"show": "answer"}))
        .await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@quiet go");
    owner.sees_the_end(&result_of("coder")).await;
    assert_eq!(
        (
            owner.count(&result_of("planner")),
            owner.count(&result_of("coder"))
        ),
        (0, 1)
    );
    owner.say("/details");
    has(
        &owner.file("r1.md").await.content,
        &[&result_of("planner"), &result_of("coder")],
    );
}
