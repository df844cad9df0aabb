//! Discord's own ways in, and channels that are in trouble.

use super::*;
use crate::rig::discord::{BOT_ROLE, Discord, refusal};

#[tokio::test]
async fn the_slash_command_completes_and_runs_a_team() {
    let (_gate, model, discord) = scene::<Discord>(&["planner"]).await;
    let answer = async |call: String| eventually(&call, || discord.calls(&call).pop()).await;
    let choices = answer(discord.slash("team", &[("name", "CRE")], Some("name"))).await;
    assert_eq!(choices["data"]["choices"][0]["value"], "crew");
    answer(discord.slash("team", &[("name", "crew"), ("task", "build it")], None)).await;
    let owner = Person::in_group(&discord, OWNER);
    owner.sees(&result_of("planner")).await;
    assert!(model.calls()[0].was_told("build it"));

    discord.write(
        json!({"content": format!("<@&{BOT_ROLE}> /team crew again"), "mention_roles": [BOT_ROLE]}),
    );
    assert!(model.called("planner", 2).await.was_told("again"));
}

#[tokio::test]
async fn earlier_results_go_into_a_thread_whose_missed_replies_are_read_at_start() {
    let (mut gate, model, discord) = scene::<Discord>(&["planner", "coder"]).await;
    let owner = Person::in_group(&discord, OWNER);
    owner.say("@crew go");
    let card = owner.sees_the_end(&result_of("coder")).await;
    let (plan, code) = (
        owner.sees(&result_of("planner")).await,
        owner.sees(&result_of("coder")).await,
    );
    assert_eq!((plan.topic.as_ref(), code.topic), (Some(&card.id), None));

    gate.kill();
    let thread = teamgate_adapters::Place {
        topic: plan.topic.clone(),
        ..Discord::group()
    };
    model.script("planner", [Reply::text("Because it scales")]);
    Person::at(&discord, OWNER, thread).reply(&plan, "why so?");
    restart(&mut gate).await;
    assert_eq!(owner.sees("Because it scales").await.topic, plan.topic);
}

#[tokio::test]
async fn without_the_right_to_open_a_thread_results_go_to_the_channel() {
    let (_gate, _model, discord) = scene::<Discord>(&["planner", "coder"]).await;
    discord.fail_when(|call, _| call.ends_with("/threads").then(|| refusal(403, 50013)));
    let owner = Person::in_group(&discord, OWNER);
    owner.say("@crew go");
    assert_eq!(owner.sees(&result_of("planner")).await.topic, None);
}

#[tokio::test]
async fn a_request_that_was_missed_while_down_is_handled_once() {
    let (mut gate, model, discord) = scene::<Discord>(&["planner"]).await;
    let owner = Person::in_group(&discord, OWNER);
    owner.say("@crew before");
    owner.sees_the_end(&result_of("planner")).await;
    gate.kill();
    owner.say("@crew missed");
    restart(&mut gate).await;
    assert!(model.called("planner", 2).await.was_told("missed"));
    gate.at_rest("r2").await;
    restart(&mut gate).await;
    assert_eq!(
        (
            owner.ask("/status").await.lines().count(),
            model.calls().len()
        ),
        (2, 2)
    );
}

async fn a_wrong_token_is_named_while_the_other_channel_works<Good: Venue, Bad: Venue>() {
    let (mut gate, _model, good) = prepare::<Good>().await;
    let bad = Bad::start().await;
    gate.config["channels"][Bad::NAME] =
        json!({"token": "500：wrong and\nsecret", "api_base": bad.url()});
    restart(&mut gate).await;
    logged(&gate, "refuses the token").await;
    has(&Person::in_private(&good, OWNER).ask("/id").await, &[OWNER]);
    let health = gate.api("GET", "/api/health", json!(null)).await.1;
    assert_eq!(health["status"], "degraded");
    has(
        &health["channels"].to_string(),
        &[Bad::NAME, "refuses the token"],
    );
}

#[tokio::test]
async fn a_wrong_discord_token_leaves_telegram_working() {
    a_wrong_token_is_named_while_the_other_channel_works::<Telegram, Discord>().await;
}

#[tokio::test]
async fn a_wrong_telegram_token_leaves_discord_working() {
    a_wrong_token_is_named_while_the_other_channel_works::<Discord, Telegram>().await;
}

#[tokio::test]
async fn what_hides_group_messages_is_explained_with_its_fix() {
    let (mut gate, _model, discord) = prepare::<Discord>().await;
    let telegram = Telegram::start().await;
    gate.config["channels"]["telegram"] =
        json!({"token": Telegram::TOKEN, "api_base": telegram.url()});
    (
        discord.account().content_intent_off,
        telegram.account().privacy_mode,
    ) = (true, true);
    gate.start().await;
    logged(&gate, "/setprivacy").await;
    logged(&gate, "switch on Message Content Intent").await;
    has(
        &Person::in_private(&discord, OWNER).ask("/id").await,
        &[OWNER],
    );
}
