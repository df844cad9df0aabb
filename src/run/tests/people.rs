//! Approval, questions and steering.

use super::*;

#[test]
fn a_result_waits_for_approval_in_every_mode() {
    for (mode, start, after) in [
        (Pipeline, "", "= b reads second \n = b lacks first"),
        (Graph, "", "= b reads second \n = b lacks first"),
        (
            Council,
            "b: view",
            "= synthesis reads second \n = synthesis lacks first",
        ),
        (
            Supervisor,
            r#"main: > spawn_agent {"task": "x"}"#,
            "= main gets second",
        ),
        (Swarm, "", "= done second"),
        (
            Mesh,
            "main: > task {\"subagent_name\": \"a\", \"name\": \"a\", \"team_name\": \"t\", \"prompt\": \"p\"} \n main: wait",
            "= main reads second \n = main lacks first",
        ),
    ] {
        let members = json!([{"id": "a", "approval": true, "max_turns": 1}, {"id": "b", "depends_on": ["a"]}]);
        let script = format!(
            "/approve -> no such question \n {start} \n a: first \n = waiting \n crash \n /deny SHORTER
             = a reads first & SHORTER \n a: second \n = waiting \n /stop \n /approve -> ended \n /retry
             /answer 同意。 \n {after}"
        );
        check(team(mode, members, json!({"cross_review": false})), &script);
    }
}

#[test]
fn approval_also_holds_back_a_hand_off_and_mail() {
    let members = json!([{"id": "a", "approval": true}, "b"]);
    let hand_off = r#"a: > handoff_to_agent {"target_blueprint_id": "b", "task": "x"}"#;
    let script = format!(
        "{hand_off} \n /answer ok, but wait \n = a gets but wait \n {hand_off} \n /approve \n = calling b"
    );
    check(team(Swarm, members.clone(), json!({})), &script);
    check(
        team(Mesh, members, json!({})),
        r#"main: > task {"subagent_name": "a", "prompt": "p", "mode": "bypassPermissions"}
        a: > send_message {"type": "message", "recipient": "b", "content": "x"}
        = waiting
        /approve
        = calling a b"#,
    );
}

#[test]
fn only_the_first_answer_to_a_question_counts() {
    let mut sim = check(
        team(Pipeline, json!([{"id": "a", "approval": true}]), json!({})),
        "a: 1 \n /deny \n a: 2",
    );
    let approve = |id| Order::Answer {
        question: Some(id),
        response: Response::Approve,
    };
    assert_eq!(sim.order(approve(0)), Err(Refusal::AlreadyAnswered));
    assert_eq!(sim.order(approve(2)), Err(Refusal::NoQuestion));
    assert_eq!(sim.order(approve(1)), Ok(()));
    sim.play("= done 2");
}

#[test]
fn a_lead_a_holder_or_whoever_is_granted_it_asks_the_user() {
    for (mode, tools) in [
        (Supervisor, json!([])),
        (Swarm, json!([])),
        (Pipeline, json!(["ask_user"])),
    ] {
        for (answer, result) in [
            ("/choose 1", "blue"),
            ("/answer green", "green"),
            ("/deny", "No."),
        ] {
            let script = format!(
                r#"a: > ask_user {{"question": " "}} > ask_user {{"question": "Which?", "options": ["red", "blue"]}}
                = waiting
                crash
                /choose 2 -> no such
                {answer}
                = a gets ask a question & {result}
                = calls 2"#
            );
            check(
                team(
                    mode,
                    json!([{"id": "a", "tools": tools}]),
                    json!({"lead": "a"}),
                ),
                &script,
            );
        }
    }
}

#[test]
fn a_listed_tool_waits_for_a_person() {
    let team = team(
        Pipeline,
        json!([{"id": "a", "tools": ["write_file"]}]),
        json!({}),
    );
    let mut sim = Sim::start(
        spec(team),
        World {
            approve: vec!["write_file"],
            ..World::default()
        },
    );
    let arguments = r#"{"path": "x", "content": "y"}"#;
    sim.play(&format!(
        "a: > write_file {arguments} \n /deny NO \n = a gets NO \n a: > write_file {arguments}"
    ));
    assert_eq!(
        (
            &*sim.run.open_questions().next().unwrap().1.text,
            sim.run.files.len()
        ),
        (arguments, 0)
    );
    sim.play("/approve \n = a gets Wrote 1 bytes");
}

#[test]
fn an_outside_tool_that_a_crash_cut_off_is_marked() {
    let sim = check(
        team(Pipeline, json!(["a"]), json!({})),
        "a: > x {} > y {} \n returns X \n crash",
    );
    let [tool] = sim.running()[..] else {
        panic!("one tool is left")
    };
    assert_eq!(
        *sim.run.tool_state(tool),
        ToolState::Running {
            approved: false,
            interrupted: true
        }
    );
    assert!(unknown_tool(&sim.run, tool, Vec::new()).contains("no tool named y"));
}

#[test]
fn a_note_reaches_every_later_call_and_starts_none() {
    check(
        team(Pipeline, json!(["a", "b", "c"]), json!({})),
        "/steer NOTE \n = calls 1 \n = a lacks NOTE \n a: x \n crash \n = b reads NOTE \n finish \n = c reads NOTE
         /steer late -> ended",
    );
}
