//! Real messages are translated here, so a change to one of them fails a test.

use std::path::Path;

use regex::Regex;
use serde_json::json;

use super::{PHRASES, PLACEHOLDER, translate};
use crate::{
    config::Config,
    run::Refusal,
    service::{OrderError, StartError},
    store::TeamError,
    team::import_text,
};

/// Names and keys stand in backticks, and no two English words follow each other elsewhere.
fn check(english: &str) {
    let chinese = translate(english);
    let prose = Regex::new("`[^`]*`").unwrap().replace_all(&chinese, "·");
    let is_english = Regex::new("[a-z]+ [a-z]+").unwrap().is_match(&prose);
    assert!(!is_english && chinese != english, "{english}\n{chinese}");
}

#[test]
fn every_translation_names_each_placeholder_of_its_pattern() {
    for phrase in PHRASES.iter() {
        let mut numbers: Vec<usize> = PLACEHOLDER
            .captures_iter(phrase.chinese)
            .map(|it| it[1].parse().unwrap())
            .collect();
        numbers.sort();
        numbers.dedup();
        assert_eq!(
            numbers,
            Vec::from_iter(1..=phrase.is_nested.len()),
            "{}",
            phrase.chinese
        );
    }
}

#[test]
fn the_reasons_why_a_team_is_refused() {
    let graph = |second| json!({"name": "t", "mode": "graph", "agents": [{"id": "alpha"}, second]});
    let tested = |kind, node, text| {
        graph(json!({"id": "b", "condition": {"type": kind, "node": node, "text": text}}))
    };
    let teams = [
        json!({"name": " "}),
        json!({"name": "x".repeat(1000)}),
        json!({"name": "a\nb"}),
        json!({"name": "t", "aliases": ["T"]}),
        json!({"name": "t", "aliases": [""]}),
        json!({"name": "t", "aliases": Vec::from_iter((0..1001).map(|n| n.to_string()))}),
        json!({"name": "t", "limits": {"calls": 0}}),
        json!({"name": "t", "limits": {"minutes": 1e12}}),
        json!({"name": "t", "limits": {"calls": "1"}}),
        json!({"name": "t", "lead": "nobody"}),
        json!({"name": "t", "mode": "ring"}),
        json!({"name": "t", "agents": [1]}),
        json!({"name": "t", "agents": [{}]}),
        json!({"name": "t", "is_active": 1}),
        json!({"name": "t", "mode": "mesh", "agents": [{"id": "main"}]}),
        json!({"name": "t", "agents": vec![json!({"id": "a"}); 201]}),
        json!([{"name": "t"}, {"name": "T"}]),
        graph(json!({"id": ""})),
        graph(json!({"id": "ALPHA"})),
        graph(json!({"id": "b", "depends_on": ["alpah"]})),
        graph(json!({"id": "b", "depends_on": ["b"]})),
        graph(json!({"id": "b", "can_dispatch_to": ["z"]})),
        graph(json!({"id": "b", "max_turns": 0})),
        graph(json!({"id": "b", "model": {"temperature": 3}})),
        tested("verdict", "alpha", ""),
        tested("verdict", "z", "GO"),
        tested("guess", "alpha", "GO"),
    ];
    for team in teams {
        check(&import_text(&team.to_string(), "teams").unwrap_err().cause);
    }
    for text in ["{ broken", "[{", "just words"] {
        check(&import_text(text, "teams").unwrap_err().cause);
    }
}

#[test]
fn the_notes_of_an_import() {
    let members = json!([
        {"id": "a", "sytem_prompt": "x"},
        {"id": "b", "condition": {"type": "output_contains", "node": "a", "text": "x"}},
        {"id": "c", "depends_on": ["b"], "condition": {"type": "output_contains", "node": "b", "text": "x"}},
        {"id": "d", "depends_on": ["b", "c"]},
    ]);
    let teams = json!([
        {"name": "g", "mode": "graph", "agents": members, "use_custom_model": true, "enable_skills": true},
        {"name": "c", "mode": "council", "is_active": false},
        {"name": "l", "limits": {"cals": 1}},
    ]);
    let notes = import_text(&teams.to_string(), "teams").unwrap().notes;
    assert!(notes.len() > 10);
    for note in notes {
        check(&note);
    }
}

#[test]
fn the_reasons_why_a_setting_is_refused() {
    let config = Config::parse("keep_days = 1", Path::new("."), &|_| None).unwrap();
    for patch in [
        json!({"keep_days": 2}),
        json!({"timezone": "Mars/Olympus"}),
        json!({"limits": {"calls": -1}}),
        json!({"limits": {"calls": 0}}),
        json!({"limits": {"runs": 0}}),
        json!({"limits": {"daily_cost": -1}}),
        json!({"limits": {"daily_cost": false}}),
        json!({"model": {"temperature": 3}}),
        json!({"model": {"patience": "soon"}}),
        json!({"model": {"provider": "opnai"}}),
        json!({"model": {"provider": "openai", "fallback": ["opnai/x"]}}),
        json!({"model": {"vision": "x"}}),
        json!({"providers": {"openai": {"api_base": "x"}}}),
        json!({"providers": {"openai": {"proxy": "x"}}}),
        json!({"providers": {"openai": {"api_key": "****abcd"}}}),
        json!({"providers": {"openai": {"api_key": "two\nlines"}}}),
        json!({"search": {"provider": "searxng"}}),
        json!({"search": {"api_key": "k"}}),
        json!({"chats": {"a:1": {"context": 900}}}),
    ] {
        check(&config.patched(&patch).map(drop).unwrap_err().to_string());
    }
}

#[test]
fn refusals() {
    let refusals = [
        Refusal::Ended,
        Refusal::NotEnded,
        Refusal::NotPaused,
        Refusal::NothingFailed,
        Refusal::NoSuchMember(vec!["a".into()]),
        Refusal::NoQuestion,
        Refusal::AlreadyAnswered,
    ];
    for refusal in refusals {
        check(&refusal.to_string());
    }
    let no_such_team = StartError::NoSuchTeam {
        name: "t".into(),
        nearest: vec!["u".into()],
    };
    for error in [
        no_such_team,
        StartError::NoMembers("t".into()),
        StartError::GoalTooLarge,
        StartError::QueueFull,
    ] {
        check(&error.to_string());
    }
    check(&OrderError::Busy.to_string());
    check(&TeamError::NotFound("t".into()).to_string());
}
