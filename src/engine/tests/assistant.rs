use super::*;
use crate::{service::Work, store::StoredTeam};

async fn ask(rig: &Rig, message: &str, owner: bool) -> Watch {
    let mut request = from("room");
    request.origin.owner = owner;
    request.session = rig.services.sessions.current("room").await.ok();
    let assistant = assistant_team(request.session.as_ref());
    let work = Work::Turn {
        assistant: &assistant,
        message: message.into(),
    };
    rig.services.runs.start(work, request).await.unwrap()
}

#[tokio::test]
async fn turns_run_in_order_and_remember_all_but_a_filtered_message() {
    let mut rig = Rig::new("").await;
    for message in ["ONE", "BAD", "TWO"] {
        ask(&rig, message, false).await;
    }
    rig.call(&["ONE"]).await.say("FIRST");
    let refusal = json!({"error": {"code": "content_filter", "message": "no"}});
    rig.call(&["ONE", "FIRST", "BAD"])
        .await
        .reply
        .send((400, refusal))
        .unwrap();
    let last = rig.call(&["ONE", "FIRST", "TWO", "workflow_run"]).await;
    assert!(!last.text.contains("BAD") && !last.text.contains("manage_team"));
    assert_eq!(rig.engine.store.runs(None, 9, |_| true).await.unwrap(), []);
}

#[tokio::test]
async fn it_runs_a_team_once_even_across_a_restart() {
    let mut rig = Rig::new("limits = { runs = 1, runs_per_chat = 1 }").await;
    rig.engine
        .store
        .save_teams(vec![StoredTeam::new(solo())])
        .await
        .unwrap();
    ask(&rig, "go", false).await;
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
    assert_eq!(
        rig.engine
            .store
            .runs(None, 9, |_| true)
            .await
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test]
async fn an_owner_confirms_every_change_to_a_team() {
    let mut rig = Rig::new("").await;
    let mut watch = ask(&rig, "make a team", true).await;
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
            rig.engine
                .store
                .team_named("t")
                .await
                .unwrap()
                .map(|it| it.team.mode),
            stored
        );
    }

    call.say("done");
    ask(&rig, "me too", false).await;
    rig.call(&["me too"]).await.tool("manage_team", update);
    rig.call(&["no tool named manage_team"]).await;
}
