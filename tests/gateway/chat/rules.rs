//! A chat's rules, and who decides in it.

use serde_json::Value;

use super::*;

on_both!(an_owner_is_asked_in_private_and_one_answer_settles_both);

async fn set_rules<P: Venue>(gate: &Gateway, rules: Value) {
    let patch = json!({"chats": {format!("{}:{}", P::NAME, P::group().chat): rules}});
    gate.expect(200, "PATCH", "/api/settings", patch).await;
}

async fn an_owner_is_asked_in_private_and_one_answer_settles_both<P: Venue>() {
    let (mut gate, model, platform) = prepare::<P>().await;
    gate.config["tools"] = json!({"approve": ["write_file"]});
    restart(&mut gate).await;
    let agents = [member("a", json!({"tools": ["write_file"]}))];
    gate.team("crew", &[], json!({"agents": agents})).await;
    model.script(
        "a",
        [Reply::tool(
            "write_file",
            json!({"path": "a.md", "content": "HEADLINE"}),
        )],
    );
    let asker = Person::in_group(&platform, STRANGER);
    let owner = Person::in_private(&platform, OWNER);

    asker.say("/team crew go");
    let in_group = asker.button("Approve").await;
    has(
        &owner.button("Approve").await.text,
        &["HEADLINE", STRANGER, &P::group().chat],
    );
    asker.press(&in_group, "Approve");
    has(
        &asker.sees("Only an owner or an approver").await.text,
        &[OWNER],
    );
    assert_eq!(model.calls().len(), 1);

    restart(&mut gate).await;
    owner.press(&owner.button("Approve").await, "Approve");
    asker.sees(&result_of("a")).await;
    for person in [&asker, &owner] {
        assert!(person.sees("approved").await.buttons.is_empty());
        assert_eq!(person.count("wants to use"), 1);
    }
}

#[tokio::test]
async fn the_list_of_teams_holds_on_every_path() {
    let (gate, model, platform) = scene::<Telegram>(&["a"]).await;
    gate.team("help", &["fixer"], json!({})).await;
    let asker = Person::in_private(&platform, FRIEND);
    asker.say("/team crew go");
    let result = asker.reads(&result_of("a")).await;
    let patch = json!({"chats": {"telegram:*": {"teams": ["help"]}}});
    gate.expect(200, "PATCH", "/api/settings", patch).await;

    has(&asker.ask("/retry r1 a").await, &["do not allow"]);
    has(
        &asker.reply_to(&asker.reply(&result, "why so?")).await.text,
        &["do not allow"],
    );
    has(&asker.ask("/team crew go").await, &["No such team"]);
    let made_up = json!({"goal": "G", "mode": "pipeline", "agents": [{"id": "x"}]});
    let calls = Reply::tool("workflow_run", json!({"goal": "G", "team_name": "crew"}))
        .and_tool("workflow_run", made_up);
    model.script(BUILT_IN, [calls]);
    asker.say("run them");
    let after = model.called(BUILT_IN, 2).await;
    assert!(after.was_told("no active team named"));
    assert!(!after.body["tools"].to_string().contains("crew"));
    assert_eq!(callers(&model), ["a", BUILT_IN, BUILT_IN]);
}

#[tokio::test]
async fn an_approver_rules_on_anothers_run_but_leaves_its_questions() {
    let (gate, model, platform) = scene::<Telegram>(&["a"]).await;
    set_rules::<Telegram>(&gate, json!({"approvers": [FRIEND]})).await;
    gate.team(
        "tight",
        &["b", "c"],
        json!({"limits": {"calls": 1}, "show": "answer"}),
    )
    .await;
    gate.team(
        "careful",
        &[],
        json!({"agents": [member("d", json!({"approval": true}))]}),
    )
    .await;
    let asker = Person::in_group(&platform, STRANGER);
    let approver = Person::in_group(&platform, FRIEND);

    asker.say("/team tight go");
    asker.sees("paused at its limit").await;
    has(
        &asker.ask("/continue").await,
        &["Only an owner or an approver", FRIEND],
    );
    approver.say("/continue");
    model.called("c", 1).await;

    asker.say("/team careful go");
    asker.button("Approve").await;
    approver.say("/approve");
    approver.sees("Only the person who started r2").await;
    asker.say("/approve");
    until("the requester's approval counts", || {
        asker.count("approved") == 1
    })
    .await;
}

#[tokio::test]
async fn an_owner_changes_a_rule_unless_the_file_sets_it() {
    let (mut gate, _model, platform) = prepare::<Telegram>().await;
    gate.config["chats"] = json!({format!("telegram:{OWNER}"): {"receipts": false}});
    restart(&mut gate).await;
    let owner = Person::in_private(&platform, OWNER);
    for (command, expected) in [
        ("/rules receipts on", "config.toml"),
        ("/rules mentions sometimes", "does not fit"),
        ("/rules team council", "There is no rule"),
        (
            "/rules teams council, nobody",
            "No team has this name yet: nobody",
        ),
        ("/rules", "teams: council, nobody"),
        ("/rules teams default", "teams: not set"),
    ] {
        has(&owner.ask(command).await, &[expected]);
    }
    has(
        &Person::in_private(&platform, FRIEND).ask("/rules").await,
        &["Only an owner"],
    );
}
