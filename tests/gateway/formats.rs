//! Every version opens the stores and backups of the versions before it.
//!
//! `tests/fixtures/format-N` is never changed once released. A new format adds a folder beside it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;

use crate::rig::{
    Platform, eventually,
    gateway::Gateway,
    model::{BUILT_IN, Model, Reply, member, result_of},
    postgres::Database,
    telegram::{self, OWNER, Telegram},
};

const GUEST: i64 = 12;
const LATEST_FORMAT: u32 = 2;

struct World {
    gateway: Gateway,
    model: Model,
    telegram: Telegram,
}

impl World {
    async fn new() -> Self {
        let (model, telegram) = (Model::start().await, Telegram::start().await);
        let mut gateway = Gateway::new(&model);
        gateway.config["keep_days"] = 0.into();
        gateway.config["channels"]["telegram"] =
            json!({"token": Telegram::TOKEN, "api_base": telegram.url(), "owners": [OWNER]});
        Self {
            gateway,
            model,
            telegram,
        }
    }

    /// Writes in a private chat, and waits for a message that holds `reply`.
    async fn say(&self, person: i64, text: &str, reply: &str) {
        self.telegram.write(
            json!({"text": text, "chat": telegram::chat(person), "from": telegram::user(person)}),
        );
        self.shown(reply).await;
    }

    async fn shown(&self, text: &str) {
        eventually(text, || {
            self.telegram
                .shown()
                .into_iter()
                .find(|shown| shown.text.contains(text))
        })
        .await;
    }
}

fn fixture(format: u32, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/fixtures/format-{format}"))
        .join(name)
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

#[tokio::test]
#[ignore = "writes the fixtures of a new format"]
async fn write_fixtures() {
    assert!(
        !fixture(LATEST_FORMAT, "").exists(),
        "released fixtures stay as they are"
    );
    let mut world = World::new().await;
    let write_file = Reply::tool("write_file", json!({"path": "notes.md", "content": "笔记"}));
    world.model.script("writer", [write_file]);
    let task =
        json!({"subagent_name": "worker", "prompt": "Help.", "name": "worker", "team_name": "all"});
    world.model.script("lead", [Reply::tool("task", task)]);
    world
        .model
        .script(BUILT_IN, [Reply::text("I will remember the walrus")]);
    world.model.hold("slow");
    world.gateway.start().await;

    let World { gateway, model, .. } = &world;
    let writer = member("writer", json!({"tools": ["write_file"]}));
    gateway
        .team(
            "写作",
            &[],
            json!({"agents": [writer], "aliases": ["writing"]}),
        )
        .await;
    gateway
        .team(
            "mesh",
            &["lead", "worker"],
            json!({"mode": "mesh", "lead": "lead"}),
        )
        .await;
    let agents = [
        member("drafter", json!({"approval": true})),
        member("finisher", json!({})),
    ];
    gateway
        .team("approved", &[], json!({"agents": agents}))
        .await;
    gateway
        .team("unfinished", &["quick", "slow"], json!({}))
        .await;
    for team in ["writing", "mesh"] {
        gateway.at_rest(&gateway.begin(team, "目标").await).await;
    }
    world
        .say(OWNER, &format!("/allow {GUEST}"), &GUEST.to_string())
        .await;
    world
        .say(GUEST, "/team approved goal", &result_of("drafter"))
        .await;
    world.say(OWNER, "Hello", "walrus").await;
    while !gateway
        .get("/metrics")
        .await
        .as_str()
        .unwrap()
        .contains("outbox_depth 0")
    {}
    gateway.begin("unfinished", "goal").await;
    model.called("slow", 1).await;

    gateway.cli(&["backup", "backup.jsonl"]).await.ok();
    world.gateway.kill();
    copy(
        &world.gateway.path("data/store"),
        &fixture(LATEST_FORMAT, "store"),
    );
    fs::copy(
        world.gateway.path("backup.jsonl"),
        fixture(LATEST_FORMAT, "backup.jsonl"),
    )
    .unwrap();
}

async fn check_whole(mut world: World) {
    // Telegram would not give the same ids again.
    world.telegram.account().last_update = 1000;
    world.gateway.start().await;
    let World { gateway, model, .. } = &world;
    assert_eq!(
        gateway
            .get("/api/agent-teams/")
            .await
            .as_array()
            .unwrap()
            .len(),
        11
    );

    let done = gateway.get("/api/runs/r1").await;
    assert_eq!(
        (&done["team_name"], &done["goal"]),
        (&json!("写作"), &json!("目标"))
    );
    assert_eq!(
        (&done["answer"], &done["usage"]["calls"]),
        (&json!(result_of("writer")), &json!(2))
    );
    assert_eq!(gateway.get("/api/runs/r1/files/notes.md").await, "笔记");
    assert_eq!(
        gateway.get("/api/runs/r2").await["steps"][1]["output"],
        result_of("worker")
    );

    assert_eq!(gateway.at_rest("r5").await["answer"], result_of("slow"));
    assert_eq!(gateway.get("/api/runs/r3").await["status"], "waiting");
    world.say(GUEST, "/approve", &result_of("finisher")).await;
    assert!(model.calls_of("quick").is_empty() && model.calls_of("drafter").is_empty());

    world.say(OWNER, "Hello again", &result_of(BUILT_IN)).await;
    assert!(model.calls().last().unwrap().was_told("walrus"));
    assert_eq!(
        gateway
            .at_rest(&gateway.begin("writing", "goal").await)
            .await["id"],
        "r7"
    );
    assert!(!gateway.log().contains("ERROR"), "{}", gateway.log());
}

async fn restore_and_check_whole(world: World, format: u32) {
    let backup = fixture(format, "backup.jsonl");
    let restore = ["restore", backup.to_str().unwrap()];
    world.gateway.cli(&restore).await.ok();
    check_whole(world).await;
}

#[tokio::test]
async fn every_store_opens_whole() {
    for format in 1..=LATEST_FORMAT {
        let world = World::new().await;
        copy(&fixture(format, "store"), &world.gateway.path("data/store"));
        check_whole(world).await;
    }
}

#[tokio::test]
async fn every_backup_restores_whole() {
    for format in 1..=LATEST_FORMAT {
        restore_and_check_whole(World::new().await, format).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_restore_that_is_killed_while_it_checks_the_file_refuses_the_start() {
    let world = World::new().await;
    let gateway = &world.gateway;
    // A pipe holds the restore in its check for as long as the test likes.
    let pipe = gateway.path("pipe");
    let made = std::process::Command::new("mkfifo").arg(&pipe).status();
    assert!(made.unwrap().success());
    let mut restore = gateway.spawn_cli(&["restore", "pipe"]);
    let _open_end = tokio::fs::File::create(&pipe).await.unwrap();
    restore.kill().await.unwrap();

    gateway.cli(&["serve"]).await.fails_with("interrupted");
    restore_and_check_whole(world, 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_backup_restores_whole_into_postgres() {
    for format in 1..=LATEST_FORMAT {
        let mut world = World::new().await;
        world.gateway = Database::create().await.node(&world.gateway);
        restore_and_check_whole(world, format).await;
    }
}
