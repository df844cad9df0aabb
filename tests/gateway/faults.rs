//! A disk that fills, a store that is damaged or has aged, a crash loop, and input past the size limits.

use std::{fs, path::Path, time::Instant};

use chrono::{Datelike, Utc};
use rlimit::{INFINITY, Resource};
use serde_json::{Value, json};

use crate::rig::{
    Platform,
    discord::Discord,
    eventually,
    gateway::{API_TOKEN, Gateway},
    model::{Model, Reply, member, result_of},
    telegram::{OWNER, Telegram},
};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

fn limit(gateway: &Gateway, resource: Resource, most: u64) {
    rlimit::prlimit(
        gateway.process() as i32,
        resource,
        Some((most, INFINITY)),
        None,
    )
    .unwrap();
}

async fn logged(gateway: &Gateway, words: &str, times: usize) {
    eventually(words, || {
        (gateway.log().matches(words).count() >= times).then_some(())
    })
    .await;
}

/// The run's id, or the refusal.
async fn begin_once(gateway: &Gateway, key: usize, goal: &str) -> Result<String, Value> {
    let request = gateway
        .request("POST", "/api/runs")
        .bearer_auth(API_TOKEN)
        .header("idempotency-key", key);
    let response = request
        .json(&json!({"team_name": "crew", "goal": goal}))
        .send()
        .await
        .unwrap();
    let reply: Value = response.json().await.unwrap();
    reply["id"].as_str().map(str::to_owned).ok_or(reply)
}

/// sled appends a small record to its log, and gives a large one a file of its own. They fail in different ways.
#[tokio::test]
async fn a_full_disk_acknowledges_nothing_and_loses_nothing() {
    for (goal_bytes, killed) in [
        (30 * KIB, false),
        (30 * KIB, true),
        (1900 * KIB, false),
        (1900 * KIB, true),
    ] {
        let (model, telegram) = (Model::start().await, Telegram::start().await);
        let mut gateway = Gateway::new(&model);
        gateway.config["channels"]["telegram"] =
            json!({"token": Telegram::TOKEN, "api_base": telegram.url(), "owners": [OWNER]});
        let gate = model.hold("b");
        gateway.start().await;
        gateway
            .team("crew", &["a", "b"], json!({"show": "answer"}))
            .await;
        let mut acknowledged = vec![gateway.begin("crew", "first").await];
        model.called("b", 1).await;

        limit(&gateway, Resource::FSIZE, 1800 * KIB as u64);
        let goal = "x".repeat(goal_bytes);
        while let Ok(run) = begin_once(&gateway, acknowledged.len(), &goal).await {
            acknowledged.push(run);
            assert!(acknowledged.len() < 500, "the disk never filled");
        }
        let again = begin_once(&gateway, acknowledged.len(), &goal)
            .await
            .unwrap_err();
        let health = gateway.get("/api/health").await;
        assert_eq!(health["status"], "degraded");
        for message in [&again["detail"], &health["reason"]] {
            assert!(message.to_string().contains("File too large"), "{message}");
        }
        telegram.say("/team crew meanwhile");
        logged(&gateway, "nothing is acknowledged", 1).await;
        assert_eq!(telegram.account().pending.len(), 1);

        if killed {
            gateway.crash_and_restart().await;
        } else {
            limit(&gateway, Resource::FSIZE, INFINITY);
            logged(&gateway, "listening on", 2).await;
            gateway.find_address().await;
        }
        gate.open();
        for run in &acknowledged {
            assert_eq!(gateway.at_rest(run).await["answer"], result_of("b"));
        }
        let answered = || {
            telegram
                .shown()
                .into_iter()
                .find(|shown| shown.text.contains(&result_of("b")))
        };
        eventually("the message that waited is answered", answered).await;
        assert_eq!(
            model
                .calls_of("a")
                .iter()
                .filter(|call| call.was_told("first"))
                .count(),
            1
        );
    }
}

#[tokio::test]
async fn a_damaged_run_fails_alone_and_says_why() {
    let model = Model::start().await;
    let mut gateway = Gateway::new(&model);
    let gate = model.hold("a");
    gateway.start().await;
    gateway.team("crew", &["a"], json!({})).await;
    let (damaged, whole) = (
        gateway.begin("crew", "one").await,
        gateway.begin("crew", "two").await,
    );
    gateway.kill();
    let store = sled::open(gateway.path("data/store")).unwrap();
    store
        .insert(
            store.scan_prefix("event/").keys().next().unwrap().unwrap(),
            "[{\"at\":",
        )
        .unwrap();
    store.flush().unwrap();
    drop(store);

    gate.open();
    gateway.start().await;
    assert_eq!(gateway.at_rest(&whole).await["answer"], result_of("a"));
    let listed = &gateway.get("/api/runs").await[1];
    assert_eq!(
        (&listed["id"], &listed["status"]),
        (&json!(damaged), &json!("failed"))
    );
    assert!(
        listed["error"].as_str().unwrap().contains("is damaged"),
        "{listed}"
    );
    gateway.cli(&["backup", "saved.jsonl"]).await.ok();
}

#[tokio::test]
async fn a_damaged_file_is_not_taken_for_a_whole_store() {
    let mut gateway = Gateway::dry();
    gateway.start().await;
    gateway.team("early", &["a"], json!({})).await;
    gateway
        .team("late", &["hit-by-the-damage"], json!({}))
        .await;
    assert!(gateway.terminate().await.success());
    let file = gateway.path("data/store/db");
    let mut bytes = fs::read(&file).unwrap();
    let hit = bytes
        .windows(6)
        .position(|window| window == b"hit-by")
        .unwrap();
    bytes[hit] ^= 1;
    fs::write(file, bytes).unwrap();

    for _ in 0..2 {
        gateway
            .cli(&["serve"])
            .await
            .fails_with("the store is damaged");
    }
    fs::remove_file(gateway.path("data/store/written")).unwrap();
    assert!(gateway.cli(&["team", "list"]).await.ok().contains("early"));
}

fn bytes_in(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| bytes_in(&entry.unwrap().path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |file| file.len()),
    }
}

#[tokio::test]
async fn keep_days_frees_disk() {
    let model = Model::start().await;
    let mut gateway = Gateway::new(&model);
    gateway.start().await;
    gateway.team("crew", &["a"], json!({})).await;
    for _ in 0..100 {
        gateway
            .at_rest(&gateway.begin("crew", &"old ".repeat(10 * KIB)).await)
            .await;
    }
    gateway.cli(&["backup", "new.jsonl"]).await.ok();
    gateway.kill();
    let year = Utc::now().year();
    let backup = fs::read_to_string(gateway.path("new.jsonl")).unwrap();
    let aged = backup.replace(&format!("\"{year}-"), &format!("\"{}-", year - 4));
    fs::write(gateway.path("old.jsonl"), aged).unwrap();
    gateway.config["data_dir"] = "aged".into();
    gateway.cli(&["restore", "old.jsonl"]).await.ok();
    let recent = gateway
        .cli(&["--json", "run", "crew", "recent"])
        .await
        .json();

    let before = bytes_in(&gateway.path("aged"));
    gateway.start().await;
    let after = bytes_in(&gateway.path("aged"));
    println!("{before} bytes before, {after} after");
    assert!(after < before / 4, "{before} bytes before, {after} after");
    gateway.crash_and_restart().await;
    let runs = gateway.get("/api/runs").await;
    assert_eq!((&runs[0]["id"], &runs[1]), (&recent["id"], &Value::Null));
    assert_eq!(
        gateway.at_rest(&gateway.begin("crew", "goal").await).await["id"],
        "r102"
    );
}

#[tokio::test]
async fn a_rewrite_that_is_cut_short_loses_nothing() {
    let mut gateway = Gateway::dry();
    gateway.start().await;
    let team = gateway.team("crew", &["a"], json!({})).await;
    for (whole, torn) in [
        ("store", "store.new"),
        ("store.old", "store.new"),
        ("store", "store.old"),
    ] {
        gateway.kill();
        let [whole, torn] = [whole, torn].map(|name| gateway.path("data").join(name));
        fs::rename(gateway.path("data/store"), whole).unwrap();
        fs::create_dir(&torn).unwrap();
        fs::write(torn.join("db"), "torn").unwrap();
        gateway.start().await;
        assert_eq!(
            gateway
                .get(&format!(
                    "/api/agent-teams/{}",
                    team["id"].as_str().unwrap()
                ))
                .await,
            team
        );
        assert!(!torn.exists());
    }
}

#[tokio::test]
async fn a_crash_loop_spares_discords_logins() {
    const STARTS: usize = 30;
    let (discord, mut gateway, began) = (Discord::start().await, Gateway::dry(), Instant::now());
    gateway.config["channels"]["discord"] =
        json!({"token": Discord::TOKEN, "api_base": discord.url()});
    let holding_back = |gateway: &Gateway| gateway.log().matches("many Discord logins").count();
    for _ in 0..STARTS {
        let before = discord.account().logins.len() + holding_back(&gateway);
        gateway.start().await;
        let decided =
            || (discord.account().logins.len() + holding_back(&gateway) > before).then_some(());
        eventually("it logs in or holds back", decided).await;
        gateway.kill();
    }
    let logins = discord.account().logins.len();
    println!("{logins} logins in {STARTS} starts");
    assert!(
        (6..=7 + began.elapsed().as_secs() as usize / 5).contains(&logins),
        "{logins}"
    );
}

#[tokio::test]
async fn each_size_limit_refuses_under_a_cap_on_memory() {
    let model = Model::start().await;
    let mut gateway = Gateway::new(&model);
    gateway.start().await;
    gateway.team("crew", &["a"], json!({})).await;
    limit(
        &gateway,
        Resource::DATA,
        (gateway.status_of("VmData") + 128 * KIB as u64) * KIB as u64,
    );

    let run = |bytes| json!({"team_name": "crew", "goal": "x".repeat(bytes)});
    let crowd: Vec<_> = (0..=200)
        .map(|n| member(&format!("m{n}"), json!({})))
        .collect();
    for (path, body, status, words) in [
        ("/api/runs", run(2 * MIB + 1), 422, "2 MiB"),
        ("/api/agent-teams/", run(8 * MIB), 413, "4 MiB"),
        ("/api/runs", run(57 * MIB), 413, "56 MiB"),
        (
            "/api/agent-teams/",
            json!({"name": "crowd", "agents": crowd}),
            422,
            "200",
        ),
        (
            "/api/agent-teams/",
            json!({"name": "crowd", "agents": vec![json!({"id": "m"}); 200_000]}),
            422,
            "`agents` has more than",
        ),
    ] {
        let refusal = gateway.expect(status, "POST", path, body).await;
        assert!(refusal["detail"].to_string().contains(words), "{refusal}");
    }
    for (reply, words) in [
        ("x".repeat(MIB + 1), "1 MiB"),
        (format!("<think>{}", "x".repeat(17 * MIB)), "16 MiB"),
    ] {
        model.script("a", [Reply::text(reply)]);
        let run = gateway.at_rest(&gateway.begin("crew", "goal").await).await;
        assert!(run["error"].as_str().unwrap().contains(words), "{run}");
    }
    assert_eq!(
        model.calls().len(),
        2,
        "a reply that is too large is not asked for again"
    );

    model.script("a", [Reply::text("x".repeat(MIB))]);
    let largest = gateway
        .at_rest(&gateway.begin("crew", &"x".repeat(2 * MIB)).await)
        .await;
    assert_eq!(largest["answer"].as_str().map(str::len), Some(MIB));
    println!("at most {} KiB resident", gateway.status_of("VmHWM"));
}
