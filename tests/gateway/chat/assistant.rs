//! The assistant and its sessions.

use super::*;
use crate::rig::model::Call;

on_both! {
    messages_that_arrive_while_it_answers_are_answered_in_order
    each_chat_and_topic_has_its_own_session
    a_team_that_it_runs_has_its_own_card
    a_team_is_saved_only_once_an_owner_confirms
}

/// Has the assistant answer `Reply N.` to its Nth call.
fn count_replies(model: &Model) {
    let mut calls = 0;
    model.rule(BUILT_IN, move |_| {
        calls += 1;
        Reply::text(format!("Reply {calls}."))
    });
}

/// The call that answers `text`, once its turn has ended.
async fn talk<P: Venue>(gate: &Gateway, model: &Model, person: &Person<'_, P>, text: &str) -> Call {
    person.say(text);
    let is_turn = |call: &Call| call.was_told(text) && !call.tools().is_empty();
    let call = eventually(text, || model.calls().into_iter().find(is_turn)).await;
    // No test makes more runs than calls.
    for run in 1..=model.calls().len() {
        if gate
            .api("GET", &format!("/api/runs/r{run}"), json!(null))
            .await
            .0
            == 200
        {
            gate.at_rest(&format!("r{run}")).await;
        }
    }
    call
}

async fn messages_that_arrive_while_it_answers_are_answered_in_order<P: Venue>() {
    let (mut gate, model, platform) = scene::<P>(&[]).await;
    model.script(
        BUILT_IN,
        [Reply::text("Abandoned ".repeat(4)).held_by(&Gate::default())],
    );
    count_replies(&model);
    let owner = Person::in_private(&platform, OWNER);
    for text in ["first", "second", "third"] {
        owner.say(text);
    }
    owner.sees("Abandoned").await;
    owner.ask("/id").await;
    assert_eq!(model.calls().len(), 1);
    restart(&mut gate).await;
    owner.sees("Reply 3.").await;
    let screen = owner.screen();
    let replies: Vec<_> = screen
        .lines()
        .filter(|line| line.starts_with("Reply") || line.contains("Abandoned"))
        .collect();
    assert_eq!(replies, ["Reply 1.", "Reply 2.", "Reply 3."]);
    let last = model.called(BUILT_IN, 4).await;
    let history = last.body["messages"].as_array().unwrap()[1..]
        .iter()
        .map(|message| message["content"].clone());
    assert_eq!(
        history.collect::<Vec<_>>(),
        ["first", "Reply 1.", "second", "Reply 2.", "third"]
    );
}

async fn each_chat_and_topic_has_its_own_session<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&[]).await;
    count_replies(&model);
    let (group, topic) = (
        Person::in_group(&platform, FRIEND),
        Person::at(&platform, FRIEND, platform.topic()),
    );
    group.say(&format!("{} apples", P::MENTION));
    let answer = group.sees("Reply 1.").await;
    topic.say(&format!("{} pears", P::MENTION));
    assert_eq!(topic.sees("Reply 2.").await.topic, topic.place.topic);
    Person::in_private(&platform, FRIEND).say("plums");
    model.called(BUILT_IN, 3).await;
    group.reply(&answer, "and then?");
    model.called(BUILT_IN, 4).await;
    let told = |call: &Call| {
        ["apples", "pears", "plums"]
            .into_iter()
            .filter(|word| call.was_told(word))
            .collect()
    };
    let told: Vec<String> = model.calls().iter().map(told).collect();
    assert_eq!(told, ["apples", "pears", "plums", "apples"]);
    assert!(!model.calls()[0].tools().contains(&"manage_team"));
}

async fn a_team_that_it_runs_has_its_own_card<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner"]).await;
    let run = Reply::tool(
        "workflow_run",
        json!({"team_name": "crew", "goal": "plan a trip"}),
    );
    model.script(BUILT_IN, [run, Reply::text("There you are")]);
    // Both runs end while the chat is held up, so their posts are all due at once.
    let mut first = true;
    platform.fail_when(move |_, body| {
        (body.to_string().contains('…') && std::mem::take(&mut first)).then_some(Fault::Wait(1))
    });
    let owner = Person::in_private(&platform, OWNER);
    let request = owner.say("get me a plan");
    owner.sees("There you are").await;
    assert_eq!(owner.card("r2", "done").await.reply_to, Some(request));
    assert!(
        model
            .called(BUILT_IN, 2)
            .await
            .was_told(&result_of("planner"))
    );
    until("no placeholder is left", || owner.messages().len() == 3).await;
    let screen = owner.screen();
    assert!(
        screen.find(&result_of("planner")).unwrap() < screen.find("There you are").unwrap(),
        "{screen}"
    );
}

async fn a_team_is_saved_only_once_an_owner_confirms<P: Venue>() {
    let (mut gate, model, platform) = scene::<P>(&[]).await;
    let team =
        json!({"action": "create", "name": "contracts", "agents": [member("lawyer", json!({}))]});
    model.script(BUILT_IN, [Reply::tool("manage_team", team)]);
    let (owner, friend) = (
        Person::in_group(&platform, OWNER),
        Person::in_group(&platform, FRIEND),
    );
    owner.say(&format!("{} make me a team", P::MENTION));
    let question = owner.button("Approve").await;
    has(&question.text, &["contracts", "lawyer"]);
    restart(&mut gate).await;
    friend.press(&question, "Approve");
    until("the refusal", || {
        friend
            .messages()
            .iter()
            .any(|it| it.reply_to.as_ref() == Some(&question.id))
    })
    .await;
    assert!(
        !gate
            .get("/api/agent-teams/")
            .await
            .to_string()
            .contains("contracts")
    );
    owner.press(&question, "Approve");
    model.called(BUILT_IN, 2).await;
    owner.say("@contracts check this");
    model.called("lawyer", 1).await;
}

#[tokio::test]
async fn sessions_are_started_listed_switched_and_cleared() {
    let (gate, model, platform) = scene::<Telegram>(&[]).await;
    let (owner, friend) = (
        Person::in_private(&platform, OWNER),
        Person::in_private(&platform, FRIEND),
    );
    talk(&gate, &model, &owner, "apples").await;
    owner.say("/new");
    assert!(
        !talk(&gate, &model, &owner, "pears")
            .await
            .was_told("apples")
    );
    has(&owner.ask("/l").await, &["1. apples", "2. pears"]);
    assert!(!friend.ask("/list").await.contains("apples"));
    has(&friend.ask("/switch 2").await, &["no such session"]);
    owner.say("/s 1");
    let call = talk(&gate, &model, &owner, "plums").await;
    assert!(call.was_told("apples") && !call.was_told("pears"));

    let rest = model.hold(BUILT_IN);
    owner.say("figs");
    has(&owner.ask("/clear").await, &["forgotten"]);
    rest.open();
    let call = talk(&gate, &model, &owner, "dates").await;
    assert!(!call.was_told("apples") && !call.was_told("figs"));
}

#[tokio::test]
async fn a_sessions_model_serves_its_teams_and_its_persona_does_not() {
    let (gate, model, platform) = scene::<Telegram>(&["planner"]).await;
    let rules = json!({"chats": {"telegram:*": {"approvers": [FRIEND]}}});
    gate.expect(200, "PATCH", "/api/settings", rules).await;
    let owner = Person::in_private(&platform, OWNER);
    let friend = Person::in_private(&platform, FRIEND);
    has(&friend.ask("/model").await, &["scripted/usual"]);
    has(
        &friend.ask("/model nowhere big").await,
        &["not set up", "scripted"],
    );
    has(
        &owner.ask("/m scripted special").await,
        &["scripted/special"],
    );
    owner.ask("/persona 像海盗一样").await;
    has(&owner.ask("/persona").await, &["像海盗一样"]);
    talk(&gate, &model, &owner, "ahoy").await;
    talk(&gate, &model, &friend, "greetings").await;
    owner.say("@crew go");
    model.called("planner", 1).await;
    let used = |call: Call| {
        (
            call.body["model"].as_str().unwrap().to_owned(),
            call.was_told("像海盗一样"),
        )
    };
    let expected = [("special", true), ("usual", false), ("special", false)]
        .map(|(name, told)| (name.into(), told));
    assert_eq!(
        model.calls().into_iter().map(used).collect::<Vec<_>>(),
        expected
    );
}

#[tokio::test]
async fn a_long_history_is_summarised_and_the_summary_stays_out_of_the_chat() {
    let (mut gate, model, platform) = prepare::<Telegram>().await;
    gate.config["providers"]["scripted"]["context_tokens"] = json!(8000);
    restart(&mut gate).await;
    model.rule(BUILT_IN, |call| {
        Reply::text(if call.tools().is_empty() {
            "The gist"
        } else {
            "Noted"
        })
    });
    let friend = Person::in_private(&platform, FRIEND);
    for chapter in 0..4 {
        talk(
            &gate,
            &model,
            &friend,
            &format!("chapter {chapter} {}", "字".repeat(1500)),
        )
        .await;
    }
    let call = talk(&gate, &model, &friend, "what came first?").await;
    assert!(call.was_told("The gist") && !call.was_told("chapter 0"));
    until("five answers", || friend.count("Noted") == 5).await;
    assert_eq!(friend.count("gist"), 0);
}

#[tokio::test]
async fn a_filtered_message_does_not_stay_in_the_history() {
    let (gate, model, platform) = scene::<Telegram>(&[]).await;
    let owner = Person::in_private(&platform, OWNER);
    talk(&gate, &model, &owner, "apples").await;
    model.rule(BUILT_IN, |call: &Call| {
        if call.was_told("forbidden fruit") {
            Reply::error(400, "refused by the content filtering policy")
        } else {
            Reply::text(result_of(BUILT_IN))
        }
    });
    owner.say("forbidden fruit");
    owner.sees("content was refused").await;
    let call = talk(&gate, &model, &owner, "pears").await;
    assert!(call.was_told("apples") && !call.was_told("forbidden fruit"));
}

#[tokio::test]
async fn stop_ends_the_answer_and_the_next_message_is_served() {
    let (gate, model, platform) = scene::<Telegram>(&[]).await;
    model.script(
        BUILT_IN,
        [Reply::text("On and on").held_by(&Gate::default())],
    );
    let owner = Person::in_private(&platform, OWNER);
    owner.say("ramble");
    model.called(BUILT_IN, 1).await;
    owner.say("/stop");
    model.aborted(BUILT_IN).await;
    talk(&gate, &model, &owner, "briefly now").await;
    owner.sees(&result_of(BUILT_IN)).await;
}
