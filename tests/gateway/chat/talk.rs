//! What was said before a request, forwards, and going on from a run.

use serde_json::Value;

use super::*;
use crate::rig::{
    discord::{self as discord_rig, Discord},
    telegram::{GROUP, OWNER as OWNER_ID, chat},
};

on_both! {
    a_group_with_context_gives_its_last_messages_across_a_restart
    a_reply_to_a_finished_card_goes_on_and_thanks_cost_nothing
}

async fn a_group_with_context_gives_its_last_messages_across_a_restart<P: Venue>() {
    let (mut gate, model, platform) = scene::<P>(&["planner"]).await;
    let owner = Person::in_group(&platform, OWNER);
    let friend = Person::in_group(&platform, FRIEND);
    friend.say("UNKEPT");
    owner.ask("/rules context 3").await;
    Person::at(&platform, FRIEND, platform.topic()).say("ELSEWHERE");
    for text in ["ONE", "TWO", "THREE", "FOUR"] {
        friend.say(text);
    }
    owner.ask("/id").await;
    gate.terminate().await;
    restart(&mut gate).await;
    owner.say("@crew decide");
    let call = model.called("planner", 1).await;
    let words = ["UNKEPT", "ELSEWHERE", "ONE", "TWO", "THREE", "FOUR", "/id"];
    let told: Vec<_> = words.into_iter().filter(|it| call.was_told(it)).collect();
    assert_eq!(told, ["TWO", "THREE", "FOUR"]);

    owner.sees_the_end(&result_of("planner")).await;
    owner.say(&format!("{} sum up", P::MENTION));
    let call = model.called(BUILT_IN, 1).await;
    assert!(call.was_told("FOUR") && !call.was_told("THREE"));
    let prompt = call.body.to_string();
    assert_eq!(prompt.matches(&result_of("planner")).count(), 1);
    has(&prompt, &["group chat", "/stop [RUN]", "You cannot"]);
}

#[tokio::test]
async fn a_private_chat_forgets_its_talk_when_it_changes_its_session() {
    let (_gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("MY WORDS");
    owner.sees(&result_of(BUILT_IN)).await;
    owner.say("@crew go");
    let call = model.called("planner", 1).await;
    assert!(call.was_told("MY WORDS") && call.was_told(&result_of(BUILT_IN)));
    owner.ask("/new").await;
    owner.ask("/switch 1").await;
    owner.say("@crew again");
    assert!(!model.called("planner", 2).await.was_told("Recent messages"));
}

#[tokio::test]
async fn a_large_goal_does_not_stay_in_the_session_whole() {
    let (_gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let owner = Person::in_group(&platform, OWNER);
    let diff = "+ one more line of a long change\n".repeat(7500);
    platform.attach("@crew review", "change.diff", diff.as_bytes());
    owner.sees_the_end(&result_of("planner")).await;
    owner.say("@GateBot hi");
    let call = model.called(BUILT_IN, 1).await;
    assert!(call.was_told("change.diff") && call.was_told(&result_of("planner")));
    assert!(call.body["messages"].to_string().len() < 8000);
}

/// Sends or forwards `text`, in this chat and second.
fn send(platform: &Telegram, to: i64, date: i64, text: &str, is_forward: bool) {
    let origin = json!({"type": "hidden_user", "sender_user_name": "Ottoline", "date": 1});
    let origin = if is_forward { origin } else { Value::Null };
    let chat = chat(to);
    platform.write(json!({"text": text, "chat": chat, "date": date, "forward_origin": origin}));
}

#[tokio::test]
async fn forwards_join_their_comment_and_begin_its_first_step_again() {
    let (gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let rest = model.hold("planner");
    let now = chrono::Utc::now().timestamp();
    send(&platform, GROUP, now, "@crew judge", false);
    model.called("planner", 1).await;
    send(&platform, GROUP, now, "FIRST", true);
    send(&platform, GROUP, now + 1, "/clear", true);
    send(&platform, GROUP, now + 5, "@crew TOO LATE", true);
    let owner = Person::in_group(&platform, OWNER);
    owner.ask("/id").await;
    model.aborted("planner").await;
    let is_whole = || model.calls().last().unwrap().was_told("/clear");
    until("the whole task is asked", is_whole).await;
    rest.open();
    owner.sees_the_end(&result_of("planner")).await;

    let prompt = model.calls().pop().unwrap().body.to_string();
    has(&prompt, &["FIRST", "from Ottoline"]);
    assert!(prompt.matches("judge").count() == 1 && !prompt.contains("TOO LATE"));
    assert_eq!(gate.get("/api/runs").await.as_array().unwrap().len(), 1);
    assert_eq!(owner.count("forgotten"), 0);
}

#[tokio::test]
async fn a_forward_is_a_task_for_a_bare_name_and_never_a_command() {
    let (_gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let now = chrono::Utc::now().timestamp();
    send(&platform, GROUP, now, "@crew", false);
    send(&platform, GROUP, now, "THE CLAIM", true);
    assert!(model.called("planner", 1).await.was_told("THE CLAIM"));
    send(&platform, OWNER_ID, now, "/clear", true);
    assert!(model.called(BUILT_IN, 1).await.was_told("not obeyed"));
}

async fn a_reply_to_a_finished_card_goes_on_and_thanks_cost_nothing<P: Venue>() {
    let (gate, model, platform) = scene::<P>(&["planner"]).await;
    gate.team("other", &["critic"], json!({})).await;
    let owner = Person::in_group(&platform, OWNER);
    owner.say("@crew FIRST GOAL");
    let card = owner.sees_the_end(&result_of("planner")).await;
    has(&card.text, &["Reply to this card"]);
    let answer = owner.reads(&result_of("planner")).await;
    owner.reply(&card, "谢谢");
    owner.reply(&answer, "👍");
    owner.reply(&card, "now shorter");
    let call = model.called("planner", 2).await;
    has(
        &call.body.to_string(),
        &["FIRST GOAL", &result_of("planner"), "now shorter"],
    );
    owner.reply(&answer, "@other check it");
    assert!(model.called("critic", 1).await.was_told("FIRST GOAL"));
    assert_eq!(callers(&model), ["planner", "planner", "critic"]);
}

#[tokio::test]
async fn a_lead_keeps_its_workers_for_a_follow_up_and_takes_a_typed_answer() {
    let (gate, model, platform) = scene::<Telegram>(&[]).await;
    let led = json!({"mode": "supervisor", "lead": "boss"});
    gate.team("desk", &["boss", "worker"], led).await;
    let question = Reply::tool("ask_user", json!({"question": "Which topic?"}));
    model.script("boss", [question]);
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@desk go");
    owner.sees("Which topic?").await;
    owner.say("Cats");
    assert!(model.called("boss", 2).await.was_told("Cats"));
    owner.sees_the_end(&result_of("boss")).await;
    owner.reply(&owner.reads(&result_of("boss")).await, "dig deeper");
    let call = model.called("boss", 3).await;
    assert!(call.tools().contains(&"spawn_agent") && call.was_told(&result_of("boss")));
    assert!(model.calls_of(BUILT_IN).is_empty());
}

#[tokio::test]
async fn a_swarms_first_holder_can_still_hand_a_follow_up_on() {
    let (gate, model, platform) = scene::<Telegram>(&[]).await;
    gate.team("desk", &["front", "expert"], json!({"mode": "swarm"}))
        .await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@desk go");
    owner.sees_the_end(&result_of("front")).await;
    owner.reply(&owner.reads(&result_of("front")).await, "and my refund?");
    assert!(
        model
            .called("front", 2)
            .await
            .tools()
            .contains(&"handoff_to_agent")
    );
}

#[tokio::test]
async fn an_approval_is_not_given_by_a_message_that_replies_to_nothing() {
    let (gate, model, platform) = scene::<Telegram>(&[]).await;
    let reviewed = member("planner", json!({"approval": true}));
    gate.team("careful", &[], json!({"agents": [reviewed]}))
        .await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@careful go");
    owner.button("Approve").await;
    owner.say("yes");
    model.called(BUILT_IN, 1).await;
    assert_eq!(gate.at_rest("r1").await["status"], "waiting");
}

#[tokio::test]
async fn a_card_shows_roles_in_its_language_and_no_ids() {
    let (_gate, _model, platform) = scene::<Telegram>(&[]).await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@release-check 看看这个版本");
    let card = owner.card("r1", "已完成").await.text;
    assert!(
        card.contains("风险分析师\n") && !card.contains('('),
        "{card}"
    );
    owner.say("@release-check look at this release");
    let card = owner.card("r2", "done").await.text;
    assert!(
        card.contains("Risk analyst\n") && !card.contains('('),
        "{card}"
    );
}

#[tokio::test]
async fn a_reply_carries_the_part_that_was_selected_also_from_another_chat() {
    let (_gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let whole =
        json!({"message_id": 1, "date": 1, "chat": chat(GROUP), "text": "CHOSEN and the REST"});
    let quote = json!({"text": "CHOSEN", "position": 0});
    platform.write(json!({"text": "@crew why?", "reply_to_message": whole, "quote": quote}));
    let call = model.called("planner", 1).await;
    assert!(call.was_told("CHOSEN") && !call.was_told("REST"));

    let origin = json!({"type": "hidden_user", "sender_user_name": "Ottoline", "date": 1});
    let elsewhere = json!({"origin": origin});
    platform.write(json!({"text": "@crew why?", "external_reply": elsewhere, "quote": quote}));
    let call = model.called("planner", 2).await;
    assert!(call.was_told("CHOSEN") && call.was_told("from Ottoline"));
}

#[tokio::test]
async fn a_reply_carries_a_discord_embed() {
    let (_gate, model, platform) = scene::<Discord>(&["planner"]).await;
    let owner = Person::in_group(&platform, OWNER);
    let mut alert = discord_rig::wire(&owner.reply_to(&owner.say("/id")).await);
    let field = json!({"name": "Host", "value": "db-1", "inline": false});
    alert["embeds"] = json!([{"title": "DISK FULL", "fields": [field]}]);
    platform.write(json!({"content": "@crew why?", "type": 19, "referenced_message": alert}));
    let call = model.called("planner", 1).await;
    assert!(call.was_told("DISK FULL") && call.was_told("db-1"));
}
