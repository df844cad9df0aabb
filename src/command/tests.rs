//! Messages, and the commands that they are read as.

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::team::Names;

fn names() -> Names {
    let mut names = Names::default();
    for name in [
        "dev",
        "dev-review",
        "评审",
        "评审团队",
        "Check Crew",
        "café",
        "ガイド",
        "GateBot fans",
    ] {
        names.insert(name, name);
    }
    names
}

#[track_caller]
fn check(text: &str, expected: Command) {
    assert_eq!(parse(text, "GateBot", &names()), expected, "{text:?}");
}

#[test]
fn a_team_is_named_as_people_type_it() {
    for (text, id, task) in [
        ("/team dev", "dev", ""),
        ("@dev \n", "dev", ""),
        ("/team dev-review  Ａb\n  c", "dev-review", "Ａb\n  c"),
        ("/team dev\r\n\r\n    indented", "dev", "    indented"),
        ("/TEAM@gatebot\n评审团队\n看看", "评审团队", "看看"),
        ("／ｔｅａｍ　评审，看看", "评审", "看看"),
        ("/team评审团队看看这个", "评审团队", "看看这个"),
        ("/team @dev go", "dev", "go"),
        ("/team check　 CREW: go", "Check Crew", "go"),
        ("/team ＤＥＶ看看", "dev", "看看"),
        ("/team CAFE\u{301} go", "café", "go"),
        ("/team ｶﾞｲﾄﾞ go", "ガイド", "go"),
        ("/team dev ask @评审", "dev", "ask @评审"),
        ("\u{feff} @GateBot @gatebot, /team dev go", "dev", "go"),
        ("@GateBot @dev go", "dev", "go"),
        ("@GateBot fans go", "GateBot fans", "go"),
        ("＠评审团队：review", "评审团队", "review"),
        ("请@评审团队看看main.rs", "评审团队", "请看看main.rs"),
        ("这个PR@评审团队review", "评审团队", "这个PR review"),
        ("hey @dev, look", "dev", "hey look"),
        ("look\nhere @dev", "dev", "look\nhere"),
        ("`@评审` @nobody @dev go", "dev", "`@评审` @nobody go"),
        (
            "https://a.example/x，@dev看看",
            "dev",
            "https://a.example/x，看看",
        ),
        ("@@＠dev go", "dev", "@@ go"),
        ("it`s for @dev", "dev", "it`s for"),
        ("ask @dev. Now", "dev", "ask . Now"),
        (r#"@dev {"a": 1, "b": 2}"#, "dev", r#"{"a": 1, "b": 2}"#),
        ("@dev /etc/hosts", "dev", "/etc/hosts"),
        ("/etc/hosts @dev", "dev", "/etc/hosts"),
    ] {
        check(
            text,
            Command::Team {
                id: id.into(),
                task: task.into(),
            },
        );
    }
}

#[test]
fn these_are_talk() {
    for text in [
        "",
        "/",
        "@devops go",
        "@ｄｅｖ２",
        "root@dev",
        "a.b+@dev.example",
        "张三@dev-review.cn",
        "me@gatebot.example",
        "@GateBot_two hi",
        "https://a.example/@dev",
        "a.example/@评审",
        "`@dev` ``a ` @dev`` ```\n@dev\n```",
        "/etc/hosts is broken",
        "/stop.sh fails",
        "/c盘满了",
        "/c:/Users",
        "say /team dev go",
        "@dev{vaswani2017,",
        "@dev {vaswani2017,",
        "npm i @dev/ui",
        "@dev.route('/') @dev(1) @dev_x @dev-ops",
        "@dev’s and @评审团队's reports",
        "@评审团队/ui",
        "@alice go",
        "@dew go",
        "@dav-rewiew go",
        "@dev-review_bot go",
        "ask @dev_review",
        "@ dev_review",
    ] {
        check(
            text,
            Command::Talk {
                text: text.into(),
                addressed: false,
            },
        );
    }
    for (text, rest) in [
        ("@gatebot：你好", "你好"),
        ("hi @GateBot", "hi @GateBot"),
        ("@GateBot", ""),
        ("@GateBot shorten @dev reports", "shorten @dev reports"),
    ] {
        check(
            text,
            Command::Talk {
                text: rest.into(),
                addressed: true,
            },
        );
    }
}

#[test]
fn a_near_miss_at_the_start_gets_the_name_that_it_misses() {
    for (text, typed, meant) in [
        ("@dev_review add a flag", "dev_review", "dev-review"),
        ("@GateBot ＠DevReview: go", "DevReview", "dev-review"),
        ("@dev-reviw看看", "dev-reviw", "dev-review"),
        ("@dev-reveiw", "dev-reveiw", "dev-review"),
        ("@check crow go", "check crow", "Check Crew"),
        ("@d_e_v go", "d_e_v", "dev"),
    ] {
        let expected = Command::NoSuchTeam {
            typed: typed.into(),
            nearest: vec![meant.into()],
        };
        check(text, expected);
    }
}

#[test]
fn command_words() {
    use Verb::*;
    let all = "stop cancel status details usage retry continue approve deny new n list l switch s clear c \
               model m provider persona help h start id pair allow revoke";
    let verbs = [
        Stop, Stop, Status, Details, Usage, Retry, Continue, Approve, Deny, New, New, List, List,
        Switch, Switch, Clear, Clear, Model, Model, Model, Persona, Help, Help, Help, Id, Pair,
        Allow, Revoke,
    ];
    for (word, verb) in all.split(' ').zip(verbs) {
        check(
            &format!("/{}", word.to_uppercase()),
            Command::Word {
                verb,
                words: String::new(),
            },
        );
    }
    for (text, verb, words) in [
        ("/retry@GateBot  ab12 coder ", Retry, "ab12 coder"),
        ("/deny太长了\n重写", Deny, "太长了\n重写"),
        ("／stop。", Stop, ""),
        ("/stop @GateBot", Stop, ""),
        ("/allow -100", Allow, "-100"),
    ] {
        check(
            text,
            Command::Word {
                verb,
                words: words.into(),
            },
        );
    }
}

#[test]
fn other_commands() {
    check("/team ", Command::ListTeams);
    check("/team@OtherBot dev go", Command::ForAnotherBot);
    check("/stop@GateBot2", Command::ForAnotherBot);
    check(
        "/Teams",
        Command::Unknown {
            word: "teams".into(),
            addressed: false,
        },
    );
    check(
        "/roll@GateBot 6",
        Command::Unknown {
            word: "roll".into(),
            addressed: true,
        },
    );
    check(
        "/team chekc crew go",
        Command::NoSuchTeam {
            typed: "chekc".into(),
            nearest: vec!["Check Crew".into()],
        },
    );
}

#[test]
fn the_bots_name_may_be_empty_or_hold_spaces() {
    assert_eq!(
        parse("@Team Gate /team", "Team Gate", &names()),
        Command::ListTeams
    );
    assert_eq!(
        parse("@ hi", "", &names()),
        Command::Talk {
            text: "@ hi".into(),
            addressed: false
        }
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_parses_and_survives_as_a_task(text in "(/|／|@|＠|team|dev|评审|GateBot|`|://|：| |\n|\u{301}|.){0,12}") {
        parse(&text, "GateBot", &names());
        parse(&text, &text, &names());
        let task = format!("x{text}");
        check(&format!("/team dev {task}"), Command::Team { id: "dev".into(), task });
    }
}
