//! Supervisor and swarm.

use super::*;

#[test]
fn a_supervisor_starts_workers_and_answers() {
    let members = json!([
        {"id": "boss", "can_dispatch_to": ["poet", "audit", "probe"]},
        {"id": "poet", "tags": ["verse"]}, {"id": "audit", "tags": ["security", "code"]},
        {"id": "probe", "tags": ["security"]}, "hidden",
    ]);
    for script in [
        r#"= boss holds spawn_agent ask_user
        = boss reads `poet` & tags: verse
        = boss lacks hidden & ROLE:poet
        boss: > spawn_agent {"blueprint_id": " POET ", "task": "T1"} > spawn_agent {"blueprint_id": "poet", "task": "T2"}
        = calling poet poet-2
        = poet-2 reads GOAL & T2 & do the poet part
        = poet-2 lacks T1
        = poet holds
        poet-2: second
        crash
        = calling poet
        poet: first
        = boss gets first & second
        finish
        = done <boss>
        /retry poet
        = boss reads work of poet done again"#,
        r#"boss: > spawn_agent {"tags": ["Security"], "task": "x"} > spawn_agent {"tags": ["security"], "task": "x"} > spawn_agent {"tags": ["security", "code"], "task": "x"} > spawn_agent {"task": "x"}
        = calling audit probe audit-2
        finish
        = boss lacks ROLE:audit"#,
        r#"boss: > spawn_agent {"blueprint_id": "hidden", "task": "x"} > spawn_agent {"blueprint_id": "boss", "task": "x"} > spawn_agent {"task": > spawn_agent {}
        = boss gets poet, audit, probe & poet, audit, probe & It takes & missing field `task`"#,
        r#"boss: > spawn_agent {"task": "x"}
        poet fails
        = boss gets poet failed
        = boss lacks PROVIDERBODY
        boss fails
        = failed
        /retry
        = calling boss
        finish
        = done <boss>
        /retry -> nothing failed"#,
        r#"boss: > spawn_agent {"task": "x"}
        /stop
        /retry
        = calling poet
        finish
        = done <boss>"#,
    ] {
        check(
            team(
                Supervisor,
                members.clone(),
                json!({"lead": "boss", "limits": {"agents": 3}}),
            ),
            script,
        );
    }
}

#[test]
fn a_built_in_lead_has_all_members_as_workers_up_to_the_limit() {
    check(
        team(Supervisor, json!(["a"]), json!({"limits": {"agents": 1}})),
        r#"main: > spawn_agent {"task": "x"} > spawn_agent {"task": "y"}
        finish
        = main reads <a> & limit of 1 agents
        = done <main>"#,
    );
}

#[test]
fn an_agent_that_never_stops_loses_its_tools_and_then_fails() {
    let start = "a: > list_files {} \n = a holds \n = a reads last turn";
    for end in [
        "a: enough \n = done enough",
        "a: > list_files {} \n = failed \n /retry \n = a holds list_files",
    ] {
        let members = json!([{"id": "a", "tools": ["list_files"], "max_turns": 2}]);
        check(
            team(Pipeline, members, json!({})),
            &format!("{start} \n {end}"),
        );
    }
}

fn hand_off(to: &str, filter: &str) -> String {
    format!(
        "> handoff_to_agent {}",
        json!({"target_blueprint_id": to, "task": "HANDED", "context_filter": filter})
    )
}

#[test]
fn a_hand_off_carries_what_its_filter_allows() {
    for (filter, reads, lacks) in [
        ("full", "EARLY & LAST & TOOLMARK", "ROLE:a"),
        ("", "LAST", "EARLY & TOOLMARK"),
        ("result_only", "LAST", "EARLY & TOOLMARK"),
        ("Remove_Tools", "EARLY & LAST", "TOOLMARK & write_file"),
        ("last:1", "LAST", "EARLY & TOOLMARK"),
        ("last: 2", "EARLY & LAST", "[to a]\\n## Your task"),
        ("last:0", "GOAL", "LAST"),
    ] {
        let script = format!(
            r#"a: EARLY > write_file {{"path": "n", "content": "TOOLMARK"}}
            a: LAST {}
            = b reads GOAL & Your task from a\n\nHANDED & {reads}
            = b lacks {lacks}
            finish
            = done <b>"#,
            hand_off("b", filter)
        );
        check(
            team(
                Swarm,
                json!([{"id": "a", "tools": ["write_file"]}, "b"]),
                json!({}),
            ),
            &script,
        );
    }
}

#[test]
fn a_swarm_has_one_holder() {
    let members =
        json!([{"id": "c", "can_dispatch_to": []}, {"id": "a", "can_dispatch_to": ["b"]}, "b"]);
    let [a, b, c, main] = ["a", "b", "c", "main"].map(|to| hand_off(to, ""));
    for script in [
        "= calling a \n = a holds handoff_to_agent ask_user \n a: mine \n = done mine".into(),
        format!(
            "a: {c} \n = a gets You can reach: b. \n a: {} \n = a gets result_only",
            hand_off("b", "some")
        ),
        format!(
            "a: {b} \n b: {c} {a} \n = calling c \n = b gets c now holds & already \n = c holds ask_user"
        ),
        format!("a: {c} {b} \n = calling b \n b: {main} \n = calling a-2"),
        format!(
            "a: {b} > ask_user {{\"question\": \"Q\"}} \n = waiting \n /answer yes \n = calling b"
        ),
        format!(
            "a: {b} \n b: {a} \n a-2: {b} \n = b-2 holds ask_user \n b-2: {a} \n = b-2 gets limit of 3 \n finish \n = done <b-2>"
        ),
        format!("a: {b} \n b fails \n = failed \n /retry \n = calling b \n finish \n = done <b>"),
        format!(
            "a: {b} \n b: {c} \n finish \n /retry b \n = steps a:done b:running \n = b reads HANDED \n b: now \n = done now"
        ),
    ] {
        check(
            team(
                Swarm,
                members.clone(),
                json!({"lead": "a", "limits": {"handoffs": 3}}),
            ),
            &script,
        );
    }
}

#[test]
fn a_lead_passes_results_by_reference_and_makes_one_the_answer() {
    let members = json!(["boss", "scout", "writer"]);
    for script in [
        r#"boss: > spawn_agent {"blueprint_id": "scout", "task": "x"} > spawn_agent {"blueprint_id": "scout", "task": "y"} > spawn_agent {"blueprint_id": "writer", "task": "z", "inputs": ["Scout", "scout-2"], "is_answer": true}
        = calling scout scout-2
        scout: FIRST
        scout-2: SECOND
        crash
        = calling writer
        = writer reads FIRST & SECOND
        writer: REPORT
        = done REPORT
        = steps boss:done scout:done scout-2:done writer:done
        /retry writer
        crash
        = calling boss
        boss: OWN
        = done OWN"#,
        r#"boss: > spawn_agent {"blueprint_id": "writer", "task": "z", "inputs": ["scout"]}
        = boss gets has no result
        boss: > spawn_agent {"blueprint_id": "writer", "task": "z", "is_answer": true}
        writer fails
        = calling boss"#,
    ] {
        check(
            team(Supervisor, members.clone(), json!({"lead": "boss"})),
            script,
        );
    }
}

#[test]
fn a_team_names_the_members_that_make_its_answer() {
    let named = |mode, answer| team(mode, json!(["a", "b", "c"]), json!({"answer": answer}));
    check(
        named(Pipeline, json!(["b"])),
        "finish\n= calls 3\n= done <b>",
    );
    check(named(Council, json!(["a"])), "finish\n= done <a>");
    // A member that never worked leaves the mode's own answer.
    check(named(Swarm, json!(["c"])), "finish\n= done <a>");
    let run = check(named(Graph, json!(["c", "a"])), "finish").run;
    let answer = run.answer_text().unwrap();
    assert!(
        answer.find("<c>") < answer.find("<a>") && !answer.contains("<b>"),
        "{answer}"
    );
}
