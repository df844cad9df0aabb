//! Several real processes on one real PostgreSQL database.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::rig::{
    Platform, eventually,
    gateway::{API_TOKEN, Gateway, signal},
    model::{Gate, Model, Reply, member, result_of},
    postgres::{Database, crash_server},
    telegram::{self, Telegram},
};

const MEMBERS: [&str; 3] = ["a", "b", "c"];

struct Scene {
    first: Gateway,
    second: Gateway,
    model: Model,
    telegram: Telegram,
}

impl Scene {
    /// Only the first node serves, with the bot and the pipeline `crew`.
    async fn start(limits: Value) -> Self {
        let model = Model::start().await;
        let telegram = Telegram::start().await;
        let mut settings = Gateway::new(&model);
        settings.config["limits"] = limits;
        settings.config["providers"]["scripted"]["prices"] =
            json!({"usual": {"input": 1000.0, "output": 1000.0}});
        settings.config["channels"]["telegram"] = json!({
            "token": Telegram::TOKEN, "api_base": telegram.url(),
            "owners": [telegram::OWNER], "allow_chats": [telegram::GROUP],
        });
        let database = Database::create().await;
        let mut first = database.node(&settings);
        first.start().await;
        first.team("crew", &MEMBERS, json!({})).await;
        Self {
            first,
            second: database.node(&settings),
            model,
            telegram,
        }
    }

    /// The first node has the bot and a run, whose second call waits for the gate.
    async fn in_mid_run() -> (Self, Gate) {
        let mut scene = Self::start(json!({})).await;
        let gate = scene.hold_the_second_call().await;
        (scene, gate)
    }

    async fn hold_the_second_call(&mut self) -> Gate {
        let gate = Gate::default();
        self.model
            .script("b", [Reply::text(result_of("b")).held_by(&gate)]);
        self.telegram.say("/team crew go");
        self.model.called("b", 1).await;
        self.add_second().await;
        gate
    }

    async fn add_second(&mut self) {
        self.second.start().await;
        while self.first.get("/api/health").await["nodes"][1].is_null() {
            sleep(Duration::from_millis(20)).await;
        }
    }

    fn times_shown(&self, member: &str) -> usize {
        let shown = self.telegram.shown();
        shown
            .iter()
            .filter(|message| message.text.contains(&result_of(member)))
            .count()
    }

    async fn each_result_is_shown_once(&self, callers: &[&str]) {
        eventually("every result is shown", || {
            MEMBERS
                .iter()
                .all(|id| self.times_shown(id) > 0)
                .then_some(())
        })
        .await;
        assert_eq!(self.second.at_rest("r1").await["status"], "done");
        assert_eq!(MEMBERS.map(|id| self.times_shown(id)), [1, 1, 1]);
        let calls: Vec<_> = self
            .model
            .calls()
            .into_iter()
            .map(|call| call.member)
            .collect();
        assert_eq!(calls, callers);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_node_finishes_the_run_after_a_kill() {
    let (mut scene, _gate) = Scene::in_mid_run().await;
    scene.first.kill();
    scene.each_result_is_shown_once(&["a", "b", "b", "c"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_node_finishes_the_run_after_a_shutdown() {
    let (mut scene, _gate) = Scene::in_mid_run().await;
    assert!(scene.first.terminate().await.success());
    scene.each_result_is_shown_once(&["a", "b", "b", "c"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_that_wakes_from_a_freeze_writes_nothing() {
    let (scene, gate) = Scene::in_mid_run().await;
    signal(scene.first.process(), "STOP");
    // The takeover needs longer than `eventually` waits.
    sleep(Duration::from_secs(20)).await;
    scene.each_result_is_shown_once(&["a", "b", "b", "c"]).await;
    gate.open();
    signal(scene.first.process(), "CONT");
    eventually("it starts anew", || {
        (scene.first.log().matches("listening on").count() == 2).then_some(())
    })
    .await;
    scene.each_result_is_shown_once(&["a", "b", "b", "c"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_that_wakes_from_a_freeze_does_not_retry_its_stalled_call() {
    let mut scene = Scene::start(json!({})).await;
    scene.first.config["providers"]["scripted"]["idle_timeout"] = json!("10s");
    scene.first.crash_and_restart().await;
    let _gate = scene.hold_the_second_call().await;
    signal(scene.first.process(), "STOP");
    sleep(Duration::from_secs(20)).await;
    scene.each_result_is_shown_once(&["a", "b", "b", "c"]).await;
    // With the database away, it cannot learn at once that it was replaced.
    tokio::join!(crash_server(), async {
        signal(scene.first.process(), "CONT")
    });
    sleep(Duration::from_secs(2)).await;
    assert_eq!(scene.model.calls().len(), 4);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_crash_of_the_database_repeats_no_call() {
    let (scene, gate) = Scene::in_mid_run().await;
    tokio::join!(crash_server(), async { gate.open() });
    scene.each_result_is_shown_once(&MEMBERS).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn any_node_stops_a_run_and_answers_one() {
    let (scene, _gate) = Scene::in_mid_run().await;
    let stopped = scene
        .second
        .expect(200, "POST", "/api/runs/r1/stop", json!({}))
        .await;
    assert_eq!(stopped["status"], "stopped");
    scene.model.aborted("b").await;

    let agents =
        json!({"agents": [member("d", json!({"approval": true})), member("e", json!({}))]});
    scene.second.team("checked", &[], agents).await;
    let run = scene.first.begin("checked", "go").await;
    assert_eq!(scene.second.at_rest(&run).await["status"], "waiting");
    scene
        .second
        .expect(
            200,
            "POST",
            &format!("/api/runs/{run}/answer"),
            json!({"approve": true}),
        )
        .await;
    assert_eq!(scene.first.at_rest(&run).await["answer"], result_of("e"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_limit_on_runs_holds_for_all_nodes_together() {
    let mut scene = Scene::start(json!({"runs": 1})).await;
    scene.add_second().await;
    let gate = scene.model.hold("a");
    let working = scene.first.begin("crew", "one").await;
    scene.model.called("a", 1).await;
    let waiting = scene.second.begin("crew", "two").await;
    sleep(Duration::from_secs(1)).await;
    assert_eq!(scene.model.calls().len(), 1);
    gate.open();
    for run in [working, waiting] {
        assert_eq!(scene.first.at_rest(&run).await["status"], "done");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_cap_holds_for_all_nodes_together_until_any_of_them_raises_it() {
    let mut scene = Scene::start(json!({})).await;
    scene.add_second().await;
    // A call costs 0.1.
    let cap = |dollars| json!({"limits": {"daily_cost": dollars}});
    for node in [&scene.first, &scene.second] {
        node.expect(200, "PATCH", "/api/settings", cap(0.4)).await;
    }
    let done = scene.first.begin("crew", "one").await;
    assert_eq!(scene.first.at_rest(&done).await["status"], "done");
    let capped = scene.second.begin("crew", "two").await;
    assert_eq!(scene.first.at_rest(&capped).await["status"], "paused");
    assert_eq!(scene.model.calls().len(), 4);

    scene
        .first
        .expect(200, "PATCH", "/api/settings", cap(10.0))
        .await;
    scene.model.called("c", 2).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nodes_that_start_at_once_set_the_database_up_once() {
    let database = Database::create().await;
    let mut nodes = [(); 3].map(|()| database.node(&Gateway::dry()));
    futures_util::future::join_all(nodes.iter_mut().map(Gateway::start)).await;
    while nodes[0].get("/api/health").await["nodes"][2].is_null() {
        sleep(Duration::from_millis(20)).await;
    }
    let mut alone = Gateway::dry();
    alone.start().await;
    let count = |teams: Value| teams.as_array().unwrap().len();
    assert_eq!(
        count(nodes[1].get("/api/agent-teams").await),
        count(alone.get("/api/agent-teams").await)
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn verify_full_takes_only_a_trusted_certificate() {
    let database = Database::create().await;
    let mut node = Gateway::dry();
    node.config["store"] = json!({"url": database.url() + "?sslmode=verify-full"});
    node.cli(&["team", "list"]).await.fails_with("certificate");
    let certificate = std::env::var("TEAMGATE_TEST_POSTGRES_CERTIFICATE").unwrap();
    node.env = vec![("SSL_CERT_FILE", certificate)];
    assert!(node.cli(&["team", "list"]).await.ok().contains("council"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_run_that_is_taken_over_does_not_block_those_that_wait() {
    let mut scene = Scene::start(json!({"runs": 1})).await;
    let gate = scene.model.hold("a");
    let working = scene.first.begin("crew", "one").await;
    scene.model.called("a", 1).await;
    scene.add_second().await;
    let waiting = scene.second.begin("crew", "two").await;
    assert!(scene.first.terminate().await.success());
    gate.open();
    for run in [working, waiting] {
        assert_eq!(scene.second.at_rest(&run).await["status"], "done");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_watcher_on_another_node_gets_the_text_so_far() {
    let (scene, _gate) = Scene::in_mid_run().await;
    for _ in 0..3 {
        let request = scene.second.request("GET", "/api/runs/r1/events");
        let mut events = request.bearer_auth(API_TOKEN).send().await.unwrap();
        let mut heard = String::new();
        while !heard.contains("event: text") {
            heard += &String::from_utf8_lossy(&events.chunk().await.unwrap().unwrap());
        }
        drop(events);
        sleep(Duration::from_millis(20)).await;
    }
}
