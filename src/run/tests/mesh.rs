//! Agents that write to each other.

use super::*;

fn start(name: &str) -> String {
    format!(
        "> task {}",
        json!({"subagent_name": name, "name": name, "team_name": "t", "prompt": "work"})
    )
}

fn send(fields: serde_json::Value) -> String {
    format!("> send_message {fields}")
}

fn mail(to: &str, content: &str) -> String {
    send(json!({"type": "message", "recipient": to, "content": content}))
}

/// In a script, `;` also ends a line.
fn check_mesh(script: &str) {
    let members = json!([
        "a", {"id": "b", "subscribes": ["task.*"]}, {"id": "c", "subscribes": ["verse"], "can_dispatch_to": []}
    ]);
    check(
        team(Mesh, members, json!({"limits": {"rounds": 2, "agents": 3}})),
        &script.replace(';', "\n"),
    );
}

#[test]
fn mail_is_read_once_at_the_next_call() {
    let a = start("a");
    let c = start("c");
    for script in [
        format!(
            "= main holds team_create task team_delete send_message ask_user; main: {a}; = a holds send_message
             main: waiting; = running; a: {}; = calling a b; = b reads Mail from a & DRAFT & do the b part
             a: sent; b: {}; = calling a b; crash; = a reads BACK; b: sent; a: FINAL
             = main reads FINAL; = main lacks DRAFT & BACK & sent; main: ANSWER; = done ANSWER",
            mail(" B", "DRAFT"),
            mail("a", "BACK")
        ),
        format!("main: {a}; main: {}; = a lacks LATE; crash; = a reads LATE", mail("a", "LATE")),
        format!("main: {a}; main: {}; a: first; = calling main a; = a reads LATE", mail("a", "LATE")),
        format!(
            "main: {a} {c}; c: {} {} {}; = c gets You can reach: main. & Sent to main & needs `content`",
            mail("a", "x"),
            mail("main", "x"),
            mail("main", " ")
        ),
        format!("main: {}; = main gets You can reach: a, b, c.", mail("ghost", "x")),
format!(r#"main: > task {{"subagent_name": "a", "prompt": "p", "max_turns": 1}}; a: all; main: {}
               = main gets has shut down; = steps main:running a:done"#, mail("a", "x")),
    ] {
        check_mesh(&script);
    }
}

#[test]
fn main_answers_once_all_is_quiet() {
    let a = start("a");
    for script in [
        "main: alone; = done alone; /retry main; = main reads once more; main: again; = done again"
            .into(),
        format!(
            "main: {a}; a: RESULT; main: waiting; = running; = main reads RESULT; main: end; = done end"
        ),
        format!(
            "main: {a}; a: {}; main: wait; main: wait; a: bye; = main reads Nobody is working",
            mail("main", "x")
        ),
        format!(
            "main: {a}; main: wait; a fails; = main reads a failed; main: {}; = main gets or failed",
            mail("a", "x")
        ),
        format!(
            "main: {a}; main fails; = failed; = calling; /retry; = calling main a; finish; = done <main>"
        ),
    ] {
        check_mesh(&script);
    }
}

#[test]
fn a_task_waits_unless_it_is_named() {
    let [a, b, c] = ["a", "b", "c"].map(start);
    for script in [
        r#"main: > task {"subagent_name": "general", "prompt": "BE A CRITIC"}; = calling general
           = general reads BE A CRITIC; general: VIEW; = main reads VIEW; = main gets VIEW"#
            .into(),
        r#"main: > task {"subagent_name": "x", "prompt": "p"}; = main gets a, b, c, general"#.into(),
        r#"main: > task {"subagent_name": "a", "prompt": "p", "max_turns": 1}; = a holds; a fails; = main gets failed"#
            .into(),
        format!("main: {a} {a}; = main gets has started & already in the team"),
        format!("main: {a} {b} {c} {}; = main gets a has & b has & c has & limit of 3", start("general")),
        format!("main: {a}; a: {b}; = calling main; returns no such tool; = calling main a"),
    ] {
        check_mesh(&script);
    }
}

#[test]
fn a_broadcast_reaches_the_live_and_a_topic_its_subscribers() {
    let to = |topic| {
        send(json!({"type": "broadcast", "topic": topic, "content": "NEWS", "kind": "help"}))
    };
    for script in [
        format!(
            "main: {}; = calling main b; = b reads help, topic task.new & NEWS",
            to("task.new")
        ),
        format!(
            "main: {} {}; = calling main a; = a reads NEWS",
            start("a"),
            to("")
        ),
        format!(
            "main: {} {}; = main gets task.*, verse & nobody",
            to("task"),
            to("")
        ),
    ] {
        check_mesh(&script);
    }
}

#[test]
fn a_plan_waits_for_main() {
    let rule = |approve| {
        send(json!({"type": "plan_approval_response", "recipient": "a", "approve": approve}))
    };
    check_mesh(&format!(
        r#"main: > task {{"subagent_name": "a", "name": "a", "team_name": "t", "prompt": "p", "mode": "plan"}}
        = a holds; main: {yes}; = main gets no such plan; main: wait
        a: {hello}; = a gets plan first; a: PLAN1; = main reads PLAN1
        main: {note}; = calling main; main: {no}; = a reads is rejected & NOTE; main: wait; a: PLAN2
        main: {yes}; = a holds send_message; main: wait; a: WORK; = main reads Mail from a: result"#,
        yes = rule(true),
        no = rule(false),
        hello = mail("b", "x"),
        note = mail("a", "NOTE"),
    ));
}

#[test]
fn a_shutdown_is_orderly() {
    let a = start("a");
    let b = start("b");
    let shut = |name| send(json!({"type": "shutdown_request", "recipient": name}));
    let bye = send(json!({"type": "shutdown_response", "content": "BYE"}));
    for script in [
        format!("main: {a}; a: done; main: {}; = calling main; = main gets has shut down", shut("a")),
        format!(
            "main: {a}; main: {}; main: wait; a: {}; = a reads last turn; a: {bye}; = calling main b; = main reads BYE",
            shut("a"),
            mail("b", "x")
        ),
        format!("main: {a}; a: {}; = a gets only main", shut("main")),
        format!(
            "main: {a} {b}; b: idle; main: > team_delete; = calling a; crash; a: {}; = a gets cannot reach
             = main gets Everyone has shut down; main: end; = done end",
            mail("c", "x")
        ),
        format!(
            "main: {a}; main: > team_delete {{}} {b}; = calling a; a: LAST; = calling main b; = main reads LAST"
        ),
    ] {
        check_mesh(&script);
    }
}

#[test]
fn a_loop_is_cut_and_main_is_told_once() {
    let b = mail("b", "DRAFT");
    let main = mail("main", "x");
    check_mesh(&format!(
        "main: {}; main: wait; a: {b} {b} {b} {b}; = a gets Sent & Sent & Refused & Refused
         = main reads a has written to b 2 times; a: {main} {main} {main}; = a gets Sent & Sent & Sent",
        start("a")
    ));
}
