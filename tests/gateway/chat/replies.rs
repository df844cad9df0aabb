//! People in the loop: questions, approvals, steering and follow-ups.

use super::*;

on_both! {
    a_question_outlives_a_restart_and_the_first_answer_wins
    a_reply_answers_a_question
    an_approval_takes_a_comment_and_an_old_button_approves_nothing
    a_reply_to_the_card_steers_and_one_to_a_result_asks_its_author
}

async fn asking_team(gate: &Gateway, model: &Model) {
    gate.team(
        "desk",
        &["boss", "worker"],
        json!({"mode": "supervisor", "lead": "boss"}),
    )
    .await;
    let question = json!({"question": "Which topic?", "options": ["Cats", "Dogs"]});
    model.script("boss", [Reply::tool("ask_user", question)]);
}

async fn a_question_outlives_a_restart_and_the_first_answer_wins<P: Venue>() {
    let (mut gate, model, platform) = scene::<P>(&[]).await;
    asking_team(&gate, &model).await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@desk go");
    let question = owner.button("Dogs").await;
    restart(&mut gate).await;
    owner.press(&question, "Dogs");
    model.called("boss", 2).await;
    owner.press(&question, "Cats");
    owner.sees("has been answered").await;
    let answered = owner.sees("✅ Dogs").await;
    assert_eq!((answered.id, answered.buttons.len()), (question.id, 0));
    assert_eq!(
        model.calls()[1].body["messages"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["content"],
        "Dogs"
    );
    assert_eq!((model.calls().len(), owner.count("Which topic?")), (2, 1));
}

async fn a_reply_answers_a_question<P: Venue>() {
    let (gate, model, platform) = scene::<P>(&[]).await;
    asking_team(&gate, &model).await;
    let (friend, bystander) = (
        Person::in_group(&platform, FRIEND),
        Person::in_group(&platform, STRANGER),
    );
    friend.say("@desk go");
    let question = friend.sees("Which topic?").await;
    has(
        &bystander
            .reply_to(&bystander.reply(&question, "Snakes"))
            .await
            .text,
        &["Only the person"],
    );
    friend.reply(&question, "Whatever @desk likes");
    let call = model.called("boss", 2).await;
    assert!(call.was_told("Whatever @desk likes") && !call.was_told("Snakes"));
}

async fn an_approval_takes_a_comment_and_an_old_button_approves_nothing<P: Venue>() {
    let (gate, model, platform) = scene::<P>(&[]).await;
    let agents = [
        member("planner", json!({"approval": true})),
        member("coder", json!({})),
    ];
    gate.team("careful", &[], json!({"agents": agents, "show": "answer"}))
        .await;
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@careful go");
    let first = owner.button("Approve").await;
    assert_eq!(owner.count(&result_of("planner")), 1);
    owner.say("/deny make it shorter");
    assert!(model.called("planner", 2).await.was_told("make it shorter"));
    assert_eq!(gate.at_rest("r1").await["status"], "waiting");
    owner.press(&first, "Approve");
    owner.sees("has been answered").await;
    assert!(model.calls_of("coder").is_empty());
    owner.say("/approve");
    model.called("coder", 1).await;
}

async fn a_reply_to_the_card_steers_and_one_to_a_result_asks_its_author<P: Venue>() {
    let (_gate, model, platform) = scene::<P>(&["planner", "coder"]).await;
    let rest = Gate::default();
    model.script(
        "planner",
        [
            Reply::text("A fine plan").held_by(&rest),
            Reply::text("Because it scales"),
        ],
    );
    let owner = Person::in_private(&platform, OWNER);
    owner.say("@crew go");
    let card = owner.reads("r1 · running").await;
    has(
        &owner
            .reply_to(&owner.reply(&card, "use Postgres"))
            .await
            .text,
        &["Noted"],
    );
    rest.open();
    assert!(model.called("coder", 1).await.was_told("use Postgres"));

    owner.reply(&owner.sees("A fine plan").await, "why so?");
    has(&owner.sees("Because it scales").await.text, &["planner"]);
    let call = model.called("planner", 2).await;
    assert!(call.was_told("why so?") && call.was_told("A fine plan"));
    assert_eq!(callers(&model), ["planner", "coder", "planner"]);
}
