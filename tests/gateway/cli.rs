//! The command line, with and without a server on the same store.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::rig::{
    Platform,
    gateway::{Ended, Gateway, signal},
    model::{Model, Reply, member, result_of},
    telegram::Telegram,
};

/// Runs `check` without a server and with one. The pipeline `crew` has the members `a` and `b`.
async fn both_ways(check: impl AsyncFn(&Gateway, &Model)) {
    for serving in [false, true] {
        let (mut gateway, model) = with_crew().await;
        if serving {
            gateway.start().await;
        }
        check(&gateway, &model).await;
    }
}

async fn with_crew() -> (Gateway, Model) {
    let model = Model::start().await;
    let gateway = Gateway::new(&model);
    let crew = json!({"name": "crew", "agents": [member("a", json!({})), member("b", json!({}))]});
    gateway
        .cli_with_input(&["team", "import", "-"], &crew.to_string())
        .await
        .ok();
    (gateway, model)
}

/// A command whose arguments hold no space.
async fn typed(gateway: &Gateway, line: &str) -> Ended {
    gateway.cli(&line.split(' ').collect::<Vec<_>>()).await
}

fn line_of(id: &str) -> String {
    result_of(id) + "\n"
}

#[tokio::test]
async fn run_prints_only_the_answer_and_no_escape_sequence() {
    both_ways(async |gateway, model| {
        model.script("b", [Reply::text("答案\u{1b}]0;title\u{7}")]);
        let ended = gateway
            .cli_with_input(&["run", "crew", "-"], "\u{feff}first\r\nsecond\r\n")
            .await;
        assert!(
            ended.err.contains("a: done") && !ended.err.contains('\u{1b}'),
            "{ended:?}"
        );
        assert_eq!(ended.ok(), "答案]0;title\n");
        let run = typed(gateway, "--json runs r1").await.json();
        assert_eq!(
            (&run["goal"], &run["trace"][0]["kind"]),
            (&json!("first\nsecond"), &json!("created"))
        );
        let trace = typed(gateway, "runs 1").await.ok();
        assert!(
            trace.contains(&result_of("a")) && !trace.contains('\u{1b}'),
            "{trace}"
        );
        assert!(
            typed(gateway, "runs")
                .await
                .ok()
                .contains("r1   done    crew")
        );

        typed(gateway, "run crow x")
            .await
            .fails_with("did you mean crew");
        typed(gateway, "run crew -").await.fails_with("empty");
        typed(gateway, "runs r9").await.fails_with("not found");
    })
    .await;
}

#[tokio::test]
async fn a_run_that_cannot_go_on_says_which_command_does() {
    both_ways(async |gateway, model| {
        model.script("b", [Reply::error(400, "no such model")]);
        let failed = typed(gateway, "run crew x").await;
        assert!(failed.err.contains("no such model"), "{failed:?}");
        failed.fails_with("teamgate runs retry r1");
        assert_eq!(typed(gateway, "runs retry r1").await.ok(), line_of("b"));
        assert_eq!(model.calls_of("a").len(), 1);

        typed(gateway, "team update crew --limit calls=1")
            .await
            .ok();
        let paused = typed(gateway, "run crew x").await;
        assert!(
            paused.code == Some(3) && paused.err.contains("limit on calls"),
            "{paused:?}"
        );
        paused.fails_with("teamgate runs continue r2");
        assert_eq!(typed(gateway, "runs continue r2").await.ok(), line_of("b"));

        typed(gateway, "team update crew --limit calls=").await.ok();
        typed(gateway, "team member update crew a --approval")
            .await
            .ok();
        typed(gateway, "run crew x")
            .await
            .fails_with("teamgate runs answer r3 --approve");
        assert_eq!(
            typed(gateway, "runs answer r3 --deny be shorter")
                .await
                .code,
            Some(3)
        );
        assert!(model.calls_of("a").last().unwrap().was_told("be shorter"));
        assert_eq!(
            typed(gateway, "runs answer r3 --approve").await.ok(),
            line_of("b")
        );
    })
    .await;
}

#[tokio::test]
async fn ctrl_c_stops_the_run() {
    both_ways(async |gateway, model| {
        model.hold("a");
        let command = gateway.spawn_cli(&["run", "crew", "x"]);
        model.called("a", 1).await;
        signal(command.id().unwrap(), "INT");
        assert_eq!(Ended::of(command).await.code, Some(130));
        model.aborted("a").await;
        assert_eq!(
            typed(gateway, "runs --json").await.json()[0]["status"],
            "stopped"
        );
    })
    .await;
}

#[tokio::test]
async fn teams_members_and_models_are_managed() {
    both_ways(async |gateway, _| {
        for line in [
            "team create --name 评审小队 --mode graph --aliases jury --limit calls=9",
            "team member add jury a --role Writer",
            "team member add jury --id b --depends-on a --condition-node a --condition-text yes",
            "team member add jury c --depends-on a，b",
            "team member update 小队 a --new-id first --task write",
            "team update JURY --inactive --no-cross-review --limit tokens=5000",
        ] {
            typed(gateway, line).await.ok();
        }
        let team = typed(gateway, "team show jury --json").await.json();
        assert_eq!(
            team["agents"][1]["condition"],
            json!({"type": "output_contains", "node": "first", "text": "yes"})
        );
        assert_eq!(team["agents"][2]["depends_on"], json!(["first", "b"]));
        assert_eq!(
            (&team["limits"], &team["is_active"]),
            (&json!({"calls": 9, "tokens": 5000}), &json!(false))
        );
        let agents = &typed(gateway, "team member delete jury first --json")
            .await
            .json()["agents"];
        assert_eq!(
            (&agents[0]["condition"], &agents[1]["depends_on"]),
            (&Value::Null, &json!(["b"]))
        );

        let key = "sk-a-key-of-one-team-0042";
        let set = gateway
            .cli_with_input(
                &["team", "model", "jury", "--model", "own", "--api-key", "-"],
                key,
            )
            .await
            .ok();
        assert!(
            set.contains("own") && set.contains("****0042") && !set.contains(key),
            "{set}"
        );
        assert!(!typed(gateway, "team export").await.ok().contains(key));
        assert_eq!(
            typed(gateway, "team model jury --reset --json")
                .await
                .json()["use_custom_model"],
            false
        );

        for (line, words) in [
            ("team create crew", "taken"),
            ("team update crew", "nothing to change"),
            ("team update crew --limit cals=1", "expected calls"),
            ("team member add crew c --depends-on a", "only in a graph"),
            ("team member update jury b --depends-on c", "cycle"),
            ("team member delete crew z", "it has: a, b"),
            ("team show 评审", "several teams"),
            ("team delete cre", "did you mean crew"),
        ] {
            typed(gateway, line).await.fails_with(words);
        }
        typed(
            gateway,
            &format!("team delete {}", &team["id"].as_str().unwrap()[..8]),
        )
        .await
        .ok();
        typed(gateway, "team show jury").await.fails_with("no team");
        assert_eq!(
            typed(gateway, "team create mine --template article --json")
                .await
                .json()["mode"],
            "mesh"
        );
    })
    .await;
}

#[tokio::test]
async fn an_export_imports_as_the_same_teams() {
    let (gateway, _model) = with_crew().await;
    let before = typed(&gateway, "team export").await.json();
    for format in ["json", "toml"] {
        let file = format!("all.{format}");
        fs::write(
            gateway.path(&file),
            gateway
                .cli(&["team", "export", "--format", format])
                .await
                .ok(),
        )
        .unwrap();
        gateway
            .cli(&["team", "import", &file])
            .await
            .fails_with("--replace");
        gateway
            .cli(&["team", "import", &file, "--replace"])
            .await
            .ok();
        assert_eq!(typed(&gateway, "team export").await.json(), before);
    }
}

#[tokio::test]
async fn with_no_setup_a_run_is_a_labelled_dry_run() {
    let ended = typed(&Gateway::dry(), "run dev-review add a flag").await;
    assert!(ended.err.contains("OPENAI_API_KEY"), "{ended:?}");
    assert!(ended.ok().contains("Dry run"));
}

#[tokio::test]
async fn a_closed_pipe_is_no_error() {
    let gateway = Gateway::dry();
    for arguments in [&["team", "list"], &["completions", "bash"]] {
        let mut command = gateway.spawn_cli(arguments);
        drop(command.stdout.take());
        assert_eq!(Ended::of(command).await.code, Some(0));
    }
}

#[tokio::test]
async fn commands_share_a_store_and_a_server_waits_its_turn() {
    let (mut gateway, model) = with_crew().await;
    let gates = [Default::default(), Default::default()];
    model.script(
        "a",
        gates.iter().map(|gate| Reply::text("held").held_by(gate)),
    );
    let holder = gateway.spawn_cli(&["run", "crew", "first"]);
    model.called("a", 1).await;
    let guest = gateway.spawn_cli(&["run", "crew", "second"]);
    model.called("a", 2).await;
    assert_eq!(
        typed(&gateway, "runs --status running --json")
            .await
            .json()
            .as_array()
            .unwrap()
            .len(),
        2
    );

    let log = gateway.path("log");
    let finish = async {
        let waits = || {
            fs::read_to_string(&log)
                .ok()
                .filter(|log| log.contains("waiting for it to end"))
        };
        crate::rig::eventually("the server waits", waits).await;
        gates[0].open();
        model.called("b", 1).await;
        gates[1].open();
        for command in [guest, holder] {
            assert_eq!(Ended::of(command).await.ok(), line_of("b"));
        }
    };
    tokio::join!(gateway.start(), finish);
    assert_eq!(model.calls().len(), 4);
}

#[tokio::test]
async fn brief_commands_at_once_all_succeed() {
    let gateway = Gateway::dry();
    let commands: Vec<_> = (0..6)
        .map(|n| gateway.spawn_cli(&["team", "create", &format!("new{n}")]))
        .collect();
    for command in commands {
        Ended::of(command).await.ok();
    }
    assert_eq!(
        typed(&gateway, "team list")
            .await
            .ok()
            .matches("new")
            .count(),
        6
    );
}

#[tokio::test]
async fn a_command_resumes_no_other_run_and_connects_no_channel() {
    let (mut gateway, model) = with_crew().await;
    let gate = model.hold("a");
    gateway.start().await;
    gateway.begin("crew", "left behind").await;
    model.called("a", 1).await;
    gateway.kill();
    gate.open();
    let telegram = Telegram::start().await;
    gateway.config["channels"]["telegram"] =
        json!({"token": Telegram::TOKEN, "api_base": telegram.url()});
    typed(&gateway, "run crew other").await.ok();
    assert!(typed(&gateway, "runs r1").await.ok().contains("r1 running"));
    typed(&gateway, "runs stop r1").await.ok();
    assert_eq!((model.calls().len(), telegram.calls("").len()), (3, 0));
}

#[tokio::test]
async fn runs_in_flight_at_a_backup_finish_in_the_restored_store() {
    let (mut gateway, model) = with_crew().await;
    let gate = model.hold("b");
    gateway.start().await;
    let runs = [
        gateway.begin("crew", "one").await,
        gateway.begin("crew", "two").await,
    ];
    model.called("b", 2).await;
    typed(&gateway, "backup all.jsonl").await.ok();
    assert_eq!(
        fs::metadata(gateway.path("all.jsonl"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    typed(&gateway, "backup nowhere/all.jsonl")
        .await
        .fails_with("cannot write nowhere/all.jsonl");
    typed(&gateway, "restore all.jsonl")
        .await
        .fails_with("in use");
    gateway.kill();
    typed(&gateway, "restore all.jsonl")
        .await
        .fails_with("holds data");

    gateway.config["data_dir"] = "second".into();
    let whole = fs::read_to_string(gateway.path("all.jsonl")).unwrap();
    fs::write(
        gateway.path("cut.jsonl"),
        whole.trim_end().rsplit_once('\n').unwrap().0,
    )
    .unwrap();
    typed(&gateway, "restore cut.jsonl")
        .await
        .fails_with("incomplete");
    typed(&gateway, "doctor").await.ok();
    typed(&gateway, "restore all.jsonl").await.ok();
    gate.open();
    gateway.start().await;
    for run in runs {
        assert_eq!(gateway.at_rest(&run).await["answer"], result_of("b"));
    }
    assert_eq!(model.calls_of("a").len(), 2);
}

#[tokio::test]
async fn doctor_names_each_fault_with_its_fix() {
    let (model, telegram) = (Model::start().await, Telegram::start().await);
    let mut gateway = Gateway::new(&model);
    gateway.config["channels"]["telegram"] =
        json!({"token": Telegram::TOKEN, "api_base": telegram.url()});
    telegram.account().privacy_mode = true;
    let report = typed(&gateway, "doctor").await.ok();
    assert!(
        report.contains("scripted/usual answers") && report.contains("rivacy"),
        "{report}"
    );
    assert!(!gateway.path("data").exists() && telegram.calls("getupdates").is_empty());

    model.script("built-in", [Reply::error(401, "bad key")]);
    gateway.config["channels"]["telegram"]["token"] = "1:not-this-bots-token".into();
    gateway.config["mcp"]["absent"] = json!({"command": "./no-such-program"});
    let ended = typed(&gateway, "doctor --json").await;
    let report: Value = serde_json::from_str(&ended.out).unwrap();
    assert!(
        report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .all(|check| check["status"] == "ok" || check["fix"].is_string())
    );
    ended.fails_with("model, channels.telegram, mcp.absent");

    gateway.config["keep_day"] = 1.into();
    assert!(
        typed(&gateway, "doctor")
            .await
            .out
            .contains("the nearest is `keep_days`")
    );
}
