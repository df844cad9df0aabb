//! `workflow_run` and `manage_team`.

use super::*;
use crate::{run::tests::team, store::StoredTeam, team::Mode};

#[tokio::test]
async fn it_runs_a_team_once_even_across_a_restart() {
    let mut rig = Rig::new("limits = { runs = 1, runs_per_chat = 1 }").await;
    rig.store
        .save_teams(vec![StoredTeam::new(team(
            Mode::Pipeline,
            json!(["a"]),
            json!({}),
        ))])
        .await
        .unwrap();
    ask(&rig, "go").await;
    let inline = json!([{"id": "inline", "tools": ["web_fetch"], "model": {"model": "DEAR"}}]);
    rig.call(&["crew"])
        .await
        .tool("workflow_run", json!({"goal": "G"}));
    rig.call(&["give team_name"])
        .await
        .tool("workflow_run", json!({"goal": "G", "team_name": "crow"}));
    rig.call(&["did you mean crew"])
        .await
        .tool("workflow_run", json!({"goal": "G", "agents": inline}));
    rig.call(&["need a mode"]).await.tool(
        "workflow_run",
        json!({"goal": "G", "agents": inline, "mode": "graph"}),
    );
    let cut_off = rig.call(&["You are inline"]).await;
    assert!(!cut_off.text.contains("web_fetch") && !cut_off.text.contains("DEAR"));
    rig.restart().await;
    rig.news.close();
    rig.call(&["You are inline"]).await.say("RESULT");
    rig.call(&["Run r2 is done", "RESULT"]).await;
    assert_eq!(rig.store.runs(None, 9, |_| true).await.unwrap().len(), 1);
}

#[tokio::test]
async fn an_owner_confirms_every_change_to_a_team() {
    let mut rig = Rig::new("").await;
    let mut watch = ask_as(&rig, "make a team", true).await;
    let create = json!({"action": "create", "name": "t", "agents": [{"id": "a"}]});
    let update =
        json!({"action": "update", "name": "T", "mode": "council", "model": {"model": "big"}});
    let deny = Order::Answer {
        question: None,
        response: Response::Deny {
            comment: String::new(),
        },
    };
    let mut call = rig.call(&["manage_team"]).await;
    for (arguments, ruling, result, stored) in [
        (&update, None, "no team named", None),
        (&create, Some(deny), "denied", None),
        (&create, Some(APPROVE), "/team t ", Some(Mode::Pipeline)),
        (&create, None, "exists", Some(Mode::Pipeline)),
        (
            &json!({"action": "update", "name": "t", "model": {"api_key": "k"}}),
            None,
            "never taken",
            Some(Mode::Pipeline),
        ),
        (&update, Some(APPROVE), "/team T ", Some(Mode::Council)),
        (
            &json!({"action": "show", "name": "t"}),
            None,
            "# model: ",
            Some(Mode::Council),
        ),
    ] {
        call.tool("manage_team", arguments.clone());
        if let Some(ruling) = ruling {
            let run = at_rest(&mut watch).await;
            assert!(
                run.open_questions()
                    .next()
                    .unwrap()
                    .1
                    .text
                    .contains(r#"name = "t""#)
            );
            rig.order(&watch, ruling).await;
        }
        call = rig.call(&[result]).await;
        assert_eq!(
            rig.store
                .team_named("t")
                .await
                .unwrap()
                .map(|it| it.team.mode),
            stored
        );
    }

    call.say("done");
    ask(&rig, "me too").await;
    rig.call(&["me too"]).await.tool("manage_team", update);
    rig.call(&["no tool named manage_team"]).await;
}

#[tokio::test]
async fn its_team_stops_with_a_turn_and_goes_on_with_it() {
    let mut rig = quiet_rig().await;
    let (mut turn, team, mut call) = delegate(&mut rig, false).await;
    for _ in 0..2 {
        assert_eq!(
            rig.order(&turn, Order::Stop).await.status(),
            Status::Stopped
        );
        assert_eq!(team.run().status(), Status::Stopped);
        drop(call);
        rig.order(&turn, Order::Retry { member: None }).await;
        call = rig.call(&["You are solo"]).await;
    }
    call.say("RESULT");
    rig.call(&["Run r2 is done", "RESULT"]).await.say("There.");
    assert_eq!(at_rest(&mut turn).await.status(), Status::Done);
}

#[tokio::test]
async fn it_may_say_nothing_after_its_team_whose_answer_the_session_keeps() {
    let mut rig = quiet_rig().await;
    let (mut turn, _team, call) = delegate(&mut rig, false).await;
    call.say("RESULT");
    rig.call(&["Run r2 is done"]).await.say("");
    assert_eq!(at_rest(&mut turn).await.status(), Status::Done);
    assert_eq!(said(&rig).await, ["go", "RESULT"]);
    assert!(converse(&mut rig, "shorter", "ok").await.contains("RESULT"));
}

#[tokio::test]
async fn it_may_not_say_nothing_where_no_team_has_run() {
    let mut rig = quiet_rig().await;
    ask(&rig, "go").await;
    rig.call(&[])
        .await
        .tool("workflow_run", json!({"goal": "G"}));
    rig.call(&["give team_name"]).await.say("");
    rig.call(&["give team_name"]).await;
}

#[tokio::test]
async fn its_tools_pass_the_same_gate_as_any_other() {
    let mut rig = Rig::new("tools.approve = ['workflow_run']").await;
    let mut turn = ask(&rig, "go").await;
    let loose = json!({"goal": 42, "mode": "Pipeline", "agents": r#"[{"id": "solo"}]"#, "cross_review": "false"});
    rig.call(&[]).await.tool("workflow_run", loose);
    let waiting = at_rest(&mut turn).await;
    let (_, question) = waiting.open_questions().next().unwrap();
    assert!(
        question.text.contains(r#""cross_review":false"#),
        "{}",
        question.text
    );
    rig.order(&turn, APPROVE).await;
    rig.call(&["You are solo", "42"]).await;
}

#[tokio::test]
async fn its_tools_are_all_known_to_the_doctor() {
    let mut rig = quiet_rig().await;
    ask_as(&rig, "hello", true).await;
    let request: serde_json::Value = serde_json::from_str(&rig.call(&[]).await.text).unwrap();
    let tools = request["tools"].as_array().unwrap().iter();
    let mut offered: Vec<_> = tools
        .map(|tool| tool["function"]["name"].as_str().unwrap())
        .collect();
    let mut known = [&crate::tools::ASSISTANT_TOOLS[..], &["web_fetch"]].concat();
    offered.sort_unstable();
    known.sort_unstable();
    assert_eq!(offered, known);
}

#[tokio::test]
async fn a_change_to_a_team_is_shown_as_a_difference_and_a_team_can_be_deleted() {
    let mut rig = quiet_rig().await;
    let crew = team(Mode::Pipeline, json!(["a", "b", "c"]), json!({}));
    rig.services.teams.create(crew).await.unwrap();
    let mut turn = ask_as(&rig, "change it", true).await;
    let update =
        json!({"action": "update", "name": "crew", "aliases": ["gang"], "limits": {"calls": 7}});
    rig.call(&[]).await.tool("manage_team", update);
    let shown = at_rest(&mut turn).await.questions[0].0.text.clone();
    assert!(
        shown.contains("+aliases = [\"gang\"]") && shown.contains("+calls = 7"),
        "{shown}"
    );
    assert!(!shown.contains("ROLE:b"), "{shown}");
    rig.order(&turn, APPROVE).await;

    let delete = json!({"action": "delete", "name": "gang"});
    rig.call(&["Saved"]).await.tool("manage_team", delete);
    at_rest(&mut turn).await;
    assert!(rig.services.teams.named("gang").await.unwrap().is_some());
    rig.order(&turn, APPROVE).await;
    rig.call(&["Deleted"]).await;
    assert!(rig.services.teams.named("crew").await.unwrap().is_none());
}
