//! The assistant on a real engine and store, with each of the model's replies given by the test.

mod history;
mod tools;

use serde_json::json;

use crate::{
    engine::{
        Watch,
        tests::rig::{Call, Rig, at_rest, from},
    },
    run::{Order, Response, RunId, Status},
    service::Work,
    store::Session,
};

async fn session(rig: &Rig) -> Session {
    rig.services.sessions.current(&"room".into()).await.unwrap()
}

async fn ask_as(rig: &Rig, message: &str, owner: bool) -> Watch {
    let mut request = from("room");
    request.origin.owner = owner;
    request.session = Some(session(rig).await);
    let assistant = super::team(request.session.as_ref());
    let work = Work::Turn {
        assistant: &assistant,
        message: message.into(),
    };
    rig.services.runs.start(work, request).await.unwrap()
}

async fn ask(rig: &Rig, message: &str) -> Watch {
    ask_as(rig, message, false).await
}

/// Plays one whole turn, and returns the request that it made.
async fn converse(rig: &mut Rig, message: &str, answer: &str) -> String {
    let mut turn = ask(rig, message).await;
    let call = rig.call(&[message]).await;
    let request = call.text.clone();
    call.say(answer);
    assert_eq!(at_rest(&mut turn).await.status(), Status::Done);
    request
}

async fn said(rig: &Rig) -> Vec<String> {
    let id = session(rig).await.id;
    let messages = rig
        .services
        .sessions
        .messages(&id, 0, usize::MAX)
        .await
        .unwrap();
    messages
        .iter()
        .map(|message| message.text.to_string())
        .collect()
}

/// Starts a turn that runs a team of one, `solo`, on the goal `TEAMGOAL`. Returns the turn, the
/// team's run and its first call.
async fn delegate(rig: &mut Rig, needs_approval: bool) -> (Watch, Watch, Call) {
    let turn = ask(rig, "go").await;
    let agents = json!([{"id": "solo", "approval": needs_approval}]);
    let arguments = json!({"goal": "TEAMGOAL", "mode": "pipeline", "agents": agents});
    rig.call(&["go"]).await.tool("workflow_run", arguments);
    let call = rig.call(&["You are solo"]).await;
    let team = rig
        .engine
        .watch_stored(RunId(turn.run().id.0 + 1))
        .await
        .unwrap();
    (turn, team, call)
}

const APPROVE: Order = Order::Answer {
    question: None,
    response: Response::Approve,
};

/// A rig whose news nobody waits for.
async fn quiet_rig() -> Rig {
    let mut rig = Rig::new("").await;
    rig.news.close();
    rig
}
