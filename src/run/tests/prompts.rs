//! What agents are told, what they keep, and what the trace says.

use super::*;

fn small_context() -> World {
    World {
        model: ModelFacts {
            context_tokens: 4000,
            ..World::default().model
        },
        ..World::default()
    }
}

#[test]
fn a_system_message_starts_with_the_member() {
    let described = json!({"id": "a", "system_prompt": " ", "role": "Critic", "task": "TASK", "perspective": "VIEW"});
    for (mode, member, start) in [
        (Pipeline, json!("a"), "ROLE:a."),
        (
            Pipeline,
            described.clone(),
            "You are Critic, a member of a team. TASK",
        ),
        (
            Council,
            described,
            "You are Critic, a member of a team. VIEW",
        ),
    ] {
        let sim = Sim::new(team(mode, json!([member, "b"]), json!({})));
        let system = &sim.prompt("a").system;
        assert!(
            system.starts_with(start) && system.contains("language of the goal"),
            "{system}"
        );
    }
}

#[test]
fn reasoning_goes_back_to_its_author_only() {
    let mut sim = Sim::new(team(Swarm, json!(["a", "b"]), json!({})));
    let reasoning = Some(Reasoning {
        origin: "p".into(),
        data: "THOUGHT".into(),
    });
    sim.reply(
        "a",
        Reply {
            reasoning,
            calls: vec![ToolCall::default()],
            ..Reply::default()
        },
    );
    sim.play(
        r#"returns x
        crash
        a: > handoff_to_agent {"target_blueprint_id": "b", "task": "t", "context_filter": "full"}"#,
    );
    let trace: Vec<_> = sim
        .records
        .iter()
        .map(|record| sim.run.entry(record, true))
        .collect();
    assert!(format!("{:?}", sim.prompt("a")).contains("THOUGHT"));
    assert!(!format!("{:?} {trace:?}", sim.prompt("b")).contains("THOUGHT"));
}

#[test]
fn a_result_that_stopped_at_max_tokens_is_marked_for_its_reader() {
    for (mode, start, reader) in [
        (Pipeline, "", "b"),
        (Supervisor, r#"main: > spawn_agent {"task": "x"}"#, "main"),
        (
            Mesh,
            "main: > send_message {\"recipient\": \"a\", \"content\": \"x\"} \n main: wait",
            "main",
        ),
    ] {
        let mut sim = check(team(mode, json!(["a", "b"]), json!({})), start);
        sim.reply(
            "a",
            Reply {
                text: "HALF".into(),
                shortened: true,
                ..Reply::default()
            },
        );
        sim.play(&format!("= {reader} reads HALF & cut off"));
    }
}

#[test]
fn an_input_that_cannot_fit_is_shortened() {
    let mut sim = Sim::start(
        spec(team(Pipeline, json!(["a", "b", "c"]), json!({}))),
        small_context(),
    );
    sim.say("a", &format!("START{}END", "长".repeat(9000)));
    sim.play("b: BRIEF \n = c reads START & END & shortened to fit & BRIEF \n = calls 3");
    assert!(sim.prompt("c").estimate_tokens() <= 3000);
}

#[test]
fn older_turns_are_summarised_by_a_recorded_call() {
    let mut sim = Sim::start(
        spec(team(Pipeline, json!(["a"]), json!({}))),
        small_context(),
    );
    let page = "word ".repeat(1000);
    sim.play(&format!(
        "/steer NOTE \n a: > fetch {{}} \n returns OLD {page} \n a: > fetch {{}} \n returns NEW {page}
         = a reads You condense & OLD \n = a lacks NEW \n crash \n a: DIGEST
         = a reads DIGEST & GOAL & do the a part & NOTE & NEW \n = a lacks OLD \n finish \n = done <a> \n = calls 5"
    ));
}

#[test]
fn an_assistant_summarises_its_older_messages() {
    let spec = Spec {
        kind: Kind::Assistant,
        ..spec(team(Pipeline, json!(["a"]), json!({})))
    };
    let mut sim = Sim::queued(spec, small_context());
    let earlier = |id| Earlier {
        id,
        by_user: id % 2 == 0,
        text: format!("M{id} {}", "字".repeat(400)).into(),
    };
    sim.happen([
        Event::Started,
        Event::Recalled {
            summary: Some("BEFORE".into()),
            messages: (0..8).map(earlier).collect(),
        },
    ]);
    sim.play(
        "= a reads BEFORE & M0 & M6 \n a: DIGEST \n = a reads DIGEST & M7 & GOAL \n = a lacks BEFORE & M6",
    );
    assert_eq!(sim.run.summarised_through, Some(6));
}

#[test]
fn members_share_one_workspace() {
    let members = json!([{"id": "a", "tools": ["write_file"]}, {"id": "b", "tools": ["read_file", "list_files"]}]);
    let sim = check(
        team(Pipeline, members, json!({})),
        r#"a: > write_file {"path": "./d/x.md", "content": "BODY"} > write_file {"path": "../x", "content": ""} > write_file {"path": "e", "content": ""}
        = a gets d/x.md & stays inside & Wrote 0 bytes
        a: written
        crash
        = b holds read_file list_files
        b: > read_file {"path": "d/x.md"} > read_file {"path": "y"} > list_files > read_file {"path": "e"}
        = b gets BODY & there is no y & d/x.md (4 bytes) & empty
        finish
        /retry b
        finish"#,
    );
    assert_eq!(
        sim.run
            .halts
            .iter()
            .map(|halt| halt.files.len())
            .collect::<Vec<_>>(),
        [2, 0]
    );
}

#[test]
fn a_follow_up_remembers_the_work_of_its_member() {
    let done = check(
        team(Pipeline, json!(["a", "b", "c"]), json!({})),
        "a: FIRST \n b: > look {} \n returns SEEN \n finish",
    );
    let spec = follow_up(
        &done.run,
        done.agent("b").result().unwrap(),
        "WHY".into(),
        Origin::default(),
    );
    Sim::start(spec, World::default()).play(
        "= b reads ROLE:b & GOAL & FIRST & SEEN & <b> & WHY \n = b lacks <c> \n b: because \n = done because",
    );
}

#[test]
fn a_follow_up_reads_the_workspace_and_hands_over_only_what_it_changes() {
    let done = check(
        team(
            Pipeline,
            json!([{"id": "a", "tools": ["read_file", "write_file"]}]),
            json!({}),
        ),
        r#"a: > write_file {"path": "kept", "content": "OLD"} > write_file {"path": "draft", "content": "1"}
        finish"#,
    );
    let spec = follow_up(
        &done.run,
        done.agent("a").result().unwrap(),
        "again".into(),
        Origin::default(),
    );
    let mut sim = Sim::start(spec, World::default());
    sim.play(
        r#"a: > read_file {"path": "kept"} > write_file {"path": "draft", "content": "2"}
        = a gets OLD & Wrote
        finish"#,
    );
    assert_eq!(sim.run.halts[0].files, [("draft".into(), "2".into())]);
}

#[test]
fn the_trace_says_who_did_what_to_whom() {
    let sim = check(
        team(Mesh, json!(["a", "b"]), json!({})),
        r#"main: > task {"subagent_name": "a", "prompt": "WORK"}
        a: > send_message {"type": "message", "recipient": "b", "content": "DRAFT", "kind": "handoff"}
        b fails
        /stop"#,
    );
    let trace = |private| {
        let line = |Entry {
                        kind,
                        from,
                        to,
                        about,
                        text,
                        ..
                    }| {
            format!(
                "{kind:?} {} {text}",
                [from, to, about]
                    .map(|it| it.unwrap_or("-".into()))
                    .join(" ")
            )
        };
        sim.records
            .iter()
            .filter_map(|record| sim.run.entry(record, private))
            .map(line)
            .collect::<Vec<_>>()
    };
    for line in [
        "Spawned main a a WORK",
        "Mailed a b handoff DRAFT",
        "Closed b - - ",
        "Stopped ada - - ",
    ] {
        assert!(
            trace(false).contains(&line.into()),
            "{line} in {:#?}",
            trace(false)
        );
    }
    assert_eq!(
        [true, false].map(|private| trace(private).concat().contains("PROVIDERBODY")),
        [true, false]
    );
}
