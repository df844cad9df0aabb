use serde_json::{Value, json};
use teamgate_adapters::markdown::escape;

use super::*;
use crate::{
    chat::details,
    config::Language,
    run::{
        Order, Reply, Response, RunId, Spec,
        tests::{Sim, World, spec, team},
    },
    team::Mode,
};

fn play(mode: Mode, members: Value, fields: Value, script: &str) -> Sim {
    let mut sim = Sim::new(team(mode, members, fields));
    sim.play(script);
    sim
}

fn posts(sim: &Sim) -> Vec<Post> {
    view(&sim.run, &BTreeMap::new(), sim.now)
}

/// Each post but the card as `KEY: first line of the body [buttons]`. `~` marks a draft and `>` a step.
#[track_caller]
fn check(sim: &Sim, expected: &[&str]) {
    let line = |post: &Post| {
        let marks = [
            (post.urgency == Urgency::Progress, "~"),
            (post.is_step, ">"),
        ];
        let marks: String = marks
            .iter()
            .filter_map(|(set, mark)| set.then_some(*mark))
            .collect();
        let body = post
            .file
            .as_ref()
            .map_or(&post.body, |file| &file.content)
            .lines()
            .next()
            .unwrap_or_default();
        let buttons: String = post
            .buttons
            .iter()
            .map(|button| format!(" [{}]", button.label))
            .collect();
        format!("{marks}{}: {body}{buttons}", post.key)
            .trim_end()
            .to_owned()
    };
    assert_eq!(
        posts(sim)
            .iter()
            .filter(|post| post.key != CARD)
            .map(line)
            .collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn a_draft_becomes_its_result_under_the_same_key() {
    let mut sim = play(Mode::Pipeline, json!(["a", "b"]), json!({}), "");
    check(&sim, &["~>said/0/0:"]);
    assert!(posts(&sim)[1].is_idle);
    let draft = view(&sim.run, &[(0, "half".into())].into(), sim.now).remove(1);
    assert_eq!(
        (&*draft.body, draft.is_idle, draft.must_arrive_once),
        ("half", false, true)
    );
    sim.play("a: first \n crash");
    check(&sim, &[">said/0/0: first", "~said/1/0:"]);
    sim.play("b: second");
    check(&sim, &[">said/0/0: first", "said/1/0: second"]);
}

#[test]
fn the_answer_replies_to_the_request_and_a_step_does_not() {
    let sim = play(Mode::Pipeline, json!(["a", "b"]), json!({}), "finish");
    let replies = posts(&sim).into_iter().filter(|post| post.is_reply);
    let keys: Vec<_> = replies.map(|post| post.key).collect();
    assert_eq!(keys, [CARD, "said/1/0"]);
}

#[test]
fn show_chooses_the_results() {
    check(
        &play(
            Mode::Pipeline,
            json!(["a", "b"]),
            json!({"show": "answer"}),
            "finish",
        ),
        &["said/1/0: <b>"],
    );
    check(
        &play(Mode::Council, json!(["a", "b"]), json!({}), "finish"),
        &["said/2/0: <synthesis>"],
    );
    let script = r#"main: > spawn_agent {"blueprint_id": "a", "task": "x"}
        a: found
        main: answer"#;
    check(
        &play(Mode::Supervisor, json!(["a"]), json!({}), script),
        &["said/0/1: answer"],
    );
    let steps = play(
        Mode::Supervisor,
        json!(["a"]),
        json!({"show": "steps"}),
        script,
    );
    check(&steps, &[">said/1/0: found", "said/0/1: answer"]);
}

#[test]
fn a_result_that_needs_approval_is_shown_and_each_question_has_its_own_buttons() {
    let members = json!([{"id": "a", "approval": true}, "b"]);
    let sim = play(
        Mode::Pipeline,
        members,
        json!({"show": "answer"}),
        "a: long \n /deny shorter \n a: short",
    );
    let rule = Language::En.how_to_rule();
    let (first, second) = (
        format!("question/0: {rule}"),
        format!("question/1: {rule} [Approve] [Deny]"),
    );
    check(
        &sim,
        &["said/0/0: long", &first, "said/0/1: short", &second],
    );
    let approve = Press::read(&posts(&sim)[4].buttons[0].data).unwrap();
    assert_eq!(
        approve.order,
        Order::Answer {
            question: Some(1),
            response: Response::Approve
        }
    );
}

#[test]
fn a_failure_is_one_notice_without_the_providers_words_and_stays_after_a_retry() {
    let mut sim = play(Mode::Pipeline, json!(["a"]), json!({}), "a fails");
    let notice = "halt/0: ❌ r1 failed. a: the provider rejected the request. `/retry r1` goes on from there.";
    check(&sim, &[notice]);
    assert!(!details(&sim.run, &sim.records, Language::En).contains("PROVIDERBODY"));
    sim.play("/retry \n finish");
    check(&sim, &[notice, "said/0/0: <a>"]);
}

#[test]
fn a_pause_posts_what_there_is_and_a_file_is_sent_once() {
    let members = json!([{"id": "a", "tools": ["write_file"]}, "b"]);
    let script = r#"a: > write_file {"path": "notes/x.md", "content": "BODY"}
        a: wrote it"#;
    let mut sim = play(
        Mode::Pipeline,
        members,
        json!({"show": "answer", "limits": {"calls": 2}}),
        script,
    );
    let pause = format!(
        "halt/0: {}",
        Language::En.run_paused("r1", escape("calls = 2"))
    );
    let so_far = [">said/0/1: wrote it", "file/0/notes/x.md: BODY"];
    check(
        &sim,
        &[
            so_far[0],
            so_far[1],
            &format!("{pause} [▶ Continue]"),
            "~said/1/0:",
        ],
    );
    sim.play("/continue \n finish");
    check(&sim, &[so_far[0], so_far[1], &pause, "said/1/0: <b>"]);
}

#[test]
fn the_card_ends_as_the_receipt() {
    let mut sim = play(
        Mode::Pipeline,
        json!([{"id": "a", "role": "Planner"}, "b"]),
        json!({}),
        "wait 2",
    );
    let card = posts(&sim).remove(0);
    let running = "**crew** · r1 · running\n\n⏳ Planner\n▫️ b\n\n2:00 · calls 1 · tokens 0";
    assert_eq!(
        (card.body.replace('\\', ""), &*card.buttons[0].data),
        (running.into(), "r1:stop")
    );
    sim.play("finish \n wait 5");
    let card = posts(&sim).remove(0);
    assert!(
        card.body.ends_with(
            "2:00 · calls 2 · tokens 200 · cost $200.0000\nReply to this card to go on from here."
        ) && card.buttons.is_empty()
    );
}

#[test]
fn an_english_card_gives_a_chinese_name_its_alias() {
    let sim = play(
        Mode::Pipeline,
        json!(["a"]),
        json!({"name": "评审", "aliases": ["review"]}),
        "",
    );
    assert!(
        posts(&sim)[0]
            .body
            .replace('\\', "")
            .starts_with("**评审 / review** · r1")
    );
}

#[test]
fn the_card_of_the_largest_team_fits_one_discord_message() {
    let members: Vec<_> = (0..200)
        .map(|n| json!({"id": format!("m_{n}"), "role": "*_".repeat(100)}))
        .collect();
    let card = posts(&play(Mode::Council, members.into(), json!({}), "")).remove(0);
    let parts = teamgate_adapters::markdown::split(
        &card.body,
        teamgate_adapters::markdown::Markup::Discord,
        1990,
    );
    assert_eq!(parts.len(), 1);
    assert!(card.body.contains("187 more"));
}

#[test]
fn an_assistant_has_no_card_and_a_shortened_reply_says_so() {
    let turn = Spec {
        kind: Kind::Assistant,
        ..spec(team(Mode::Pipeline, json!(["a"]), json!({})))
    };
    let mut sim = Sim::start(turn, World::default());
    assert!(matches!(&posts(&sim)[..], [draft] if !draft.is_idle && draft.heading.is_empty()));
    sim.reply(
        "a",
        Reply {
            text: "so far".into(),
            shortened: true,
            ..Reply::default()
        },
    );
    assert!(matches!(&posts(&sim)[..], [reply] if reply.heading.contains("shortened")));
}

#[test]
fn the_trace_says_who_started_whom_and_who_wrote_what() {
    let script = r#"main: > task {"subagent_name": "a", "name": "a", "team_name": "t", "prompt": "draft it"}
        a: > send_message {"type": "message", "recipient": "b", "content": "two\u000alines"}"#;
    let sim = play(Mode::Mesh, json!(["a", "b"]), json!({}), script);
    let trace = details(&sim.run, &sim.records, Language::En);
    for line in [
        "main started a (member a)\n> draft it",
        "a started b",
        "a → b (message)\n> two\n> lines",
    ] {
        assert!(trace.contains(line), "{line} in:\n{trace}");
    }
}

#[test]
fn a_buttons_data_reads_back_as_its_order() {
    let answer = |response| Order::Answer {
        question: Some(3),
        response,
    };
    let deny = answer(Response::Deny {
        comment: String::new(),
    });
    for order in [
        Order::Stop,
        Order::Continue,
        Order::Retry { member: None },
        answer(Response::Choose(2)),
        deny,
    ] {
        let press = Press {
            run: RunId(u64::MAX),
            order,
        };
        assert_eq!(Press::read(&press.button("x").data), Some(press));
    }
    assert!(
        ["", "r1", "r1:answer:x:yes", "1:stop", "r1:stop:now"]
            .iter()
            .all(|data| Press::read(data).is_none())
    );
}

#[test]
fn a_text_cannot_close_its_fence() {
    assert_eq!(fenced("a\n````\nb\n"), "`````\na\n````\nb\n`````");
}
