//! Work that nobody asks for in the moment: schedules, webhooks and memory.

use chrono::{TimeDelta, Utc};

use super::*;

on_both!(a_run_is_posted_to_a_person_who_has_never_written);

async fn a_run_is_posted_to_a_person_who_has_never_written<P: Venue>() {
    let (gate, _model, platform) = scene::<P>(&["a"]).await;
    let run = |to: String| json!({"team_name": "crew", "goal": "G", "deliver_to": to});
    gate.expect(
        422,
        "POST",
        "/api/runs",
        run(format!("{}:{STRANGER}", P::NAME)),
    )
    .await;
    let mut in_no_topic = run(format!("{}:{FRIEND}", P::NAME));
    in_no_topic["topic"] = "news".into();
    gate.expect(422, "POST", "/api/runs", in_no_topic).await;
    gate.expect(
        202,
        "POST",
        "/api/runs",
        run(format!("{}:{FRIEND}", P::NAME)),
    )
    .await;
    Person::in_private(&platform, FRIEND)
        .sees_the_end(&result_of("a"))
        .await;
}

#[tokio::test]
async fn a_reminder_is_saved_on_its_requesters_approval_and_repeating_work_is_not() {
    let (gate, model, platform) = scene::<Telegram>(&["a"]).await;
    let work = json!({"goal": "DIGEST", "cron": "0 9 * * 1-5", "team_name": "crew"});
    let reminder = json!({"goal": "喝水", "cron": "0 15 * * *", "remind": true});
    model.script(
        BUILT_IN,
        [
            Reply::tool("schedule", work),
            Reply::tool("schedule", reminder),
        ],
    );
    let friend = Person::in_private(&platform, FRIEND);
    friend.say("每天三点提醒我喝水");
    let question = friend.button("批准").await;
    assert!(
        model
            .called(BUILT_IN, 2)
            .await
            .was_told("owners and approvers")
    );
    assert_eq!(
        question.text.matches("15:00").count(),
        3,
        "{}",
        question.text
    );
    assert_eq!(gate.get("/api/schedules").await, json!([]));

    friend.press(&question, "批准");
    model.called(BUILT_IN, 3).await;
    has(&friend.ask("/schedules").await, &["s1", "喝水"]);
    gate.expect(204, "POST", "/api/schedules/s1/run", json!({}))
        .await;
    friend.sees("⏰ 喝水").await;
    has(
        &Person::in_private(&platform, OWNER)
            .ask("/schedules delete s1")
            .await,
        &["no schedule s1"],
    );
    friend.ask("/schedules delete s1").await;
    assert_eq!(gate.get("/api/schedules").await, json!([]));
}

#[tokio::test]
async fn a_time_that_passes_while_the_gateway_is_down_runs_once() {
    let (mut gate, model, platform) = scene::<Telegram>(&["a", "b"]).await;
    let held = model.hold("b");
    let at = Utc::now() + TimeDelta::seconds(1);
    let schedule = json!({"at": at, "team_name": "crew", "goal": "G", "deliver_to": format!("telegram:{OWNER}")});
    gate.expect(201, "POST", "/api/schedules", schedule).await;
    restart(&mut gate).await;
    model.called("b", 1).await;
    restart(&mut gate).await;
    held.open();
    let owner = Person::in_private(&platform, OWNER);
    owner.reads(&result_of("b")).await;
    assert_eq!(gate.get("/api/runs").await.as_array().unwrap().len(), 1);
    assert_eq!(owner.count(&result_of("a")), 0);
}

#[tokio::test]
async fn a_scheduled_assistant_is_told_of_no_news_and_its_teams_failure_counts() {
    let (gate, model, _platform) = scene::<Telegram>(&["a"]).await;
    let delegate = || Reply::tool("workflow_run", json!({"team_name": "crew", "goal": "G"}));
    let quiet = || Reply::text("NOTHING_TO_REPORT");
    model.script(
        BUILT_IN,
        [delegate(), quiet(), delegate(), Reply::text("It failed.")],
    );
    model.script("a", [quiet(), Reply::error(400, "refused")]);
    let schedule =
        json!({"cron": "0 9 1 1 *", "goal": "G", "deliver_to": format!("telegram:{OWNER}")});
    gate.expect(201, "POST", "/api/schedules", schedule).await;
    let start = async || gate.api("POST", "/api/schedules/s1/run", json!({})).await;

    start().await;
    assert!(model.called(BUILT_IN, 2).await.was_told("has no news"));
    gate.at_rest("r1").await;
    start().await;
    model.called(BUILT_IN, 4).await;
    gate.at_rest("r3").await;
    // A start first takes in how the one before it ended.
    let _held = model.hold(BUILT_IN);
    start().await;
    assert_eq!(gate.get("/api/schedules").await[0]["failures_in_a_row"], 1);
}

#[tokio::test]
async fn a_hook_takes_githubs_signature_and_its_secret_opens_nothing_else() {
    // The example in GitHub's "Validating webhook deliveries".
    const SECRET: &str = "It's a Secret to Everybody";
    const SIGNATURE: &str =
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let model = Model::start().await;
    let mut gate = Gateway::new(&model);
    gate.config["hooks"] = json!({"ci": {"secret": SECRET, "team": "crew", "task": "TASK"}});
    gate.start().await;
    gate.team("crew", &["a"], json!({})).await;
    let deliver = async |path, body: &'static str| {
        let request = gate
            .request("POST", path)
            .header("X-Hub-Signature-256", SIGNATURE);
        let request = request.header("X-GitHub-Delivery", "1").body(body);
        request.send().await.unwrap().status().as_u16()
    };
    assert_eq!(deliver("/hooks/ci", "Hello, World?").await, 401);
    assert_eq!(deliver("/hooks/other", "Hello, World!").await, 401);
    for _ in 0..2 {
        assert_eq!(deliver("/hooks/ci", "Hello, World!").await, 202);
    }
    let call = model.called("a", 1).await;
    assert!(call.was_told("TASK") && call.was_told("Hello, World!"));
    assert_eq!(gate.get("/api/runs").await.as_array().unwrap().len(), 1);
    let listing = gate.request("GET", "/api/runs").bearer_auth(SECRET).send();
    assert_eq!(listing.await.unwrap().status(), 401);
}

#[tokio::test]
async fn the_chat_is_told_what_the_assistant_remembers_and_forgets() {
    let (_gate, model, platform) = scene::<Telegram>(&["a"]).await;
    let friend = Person::in_private(&platform, FRIEND);
    model.script(
        BUILT_IN,
        [Reply::tool(
            "remember",
            json!({"text": "We deploy on TUESDAY"}),
        )],
    );
    friend.say("note our day");
    has(&friend.sees("Remembered").await.text, &["TUESDAY"]);
    friend.say("/team crew go");
    assert!(
        model
            .called("a", 1)
            .await
            .was_told("[1] We deploy on TUESDAY")
    );
    Person::in_private(&platform, OWNER).say("/team crew go");
    assert!(!model.called("a", 2).await.was_told("TUESDAY"));

    model.called(BUILT_IN, 2).await;
    model.script(BUILT_IN, [Reply::tool("forget", json!({"number": 1}))]);
    friend.say("drop that");
    has(&friend.sees("Forgotten").await.text, &["TUESDAY"]);
    has(&friend.ask("/memory").await, &["Nothing is remembered"]);
}
