//! A team's definition, its validation and its names.

use serde_json::{Value, json};

use super::*;

fn team(mut fields: Value) -> Result<Team, Invalid> {
    fields
        .as_object_mut()
        .unwrap()
        .entry("name")
        .or_insert("t".into());
    let team = Team::from_json(fields)?;
    team.validate().map(|()| team)
}

fn graph(agents: Value) -> Value {
    json!({"mode": "graph", "agents": agents})
}

fn tested(kind: &str, node: &str, text: &str) -> Value {
    graph(
        json!([{"id": "a"}, {"id": "b", "condition": {"type": kind, "node": node, "text": text}}]),
    )
}

fn chain(length: usize) -> Value {
    let link = |i: usize| json!({"id": i.to_string(), "depends_on": Vec::from_iter((i + 1..length).map(|n| n.to_string()))});
    graph((0..length).map(link).collect())
}

#[test]
fn a_refusal_gives_the_place_the_kind_and_the_cause() {
    let cycle = graph(
        json!([{"id": "x", "depends": ["a"]}, {"id": "a", "depends": ["b"]}, {"id": "b", "depends": ["a"]}]),
    );
    for (fields, expected) in [
        (
            json!({"name": " "}),
            "name string_too_short: the team's name is empty",
        ),
        (json!({"name": "名".repeat(201)}), "name string_too_long"),
        (
            json!({"name": "a\nb"}),
            "name value_error: the team's name holds a line break",
        ),
        (
            json!({"aliases": ["a\u{1b}[2J"]}),
            "aliases,0 value_error: an alias holds a line break",
        ),
        (json!({"name": null}), "name string_type"),
        (
            json!({"mode": "ring"}),
            "mode string_pattern_mismatch: `mode` must be one of `pipeline`",
        ),
        (json!({"is_active": "x"}), "is_active bool_type"),
        (json!({"aliases": ["a", ""]}), "aliases,1 string_too_short"),
        (
            json!({"aliases": ["Ｔ"]}),
            "aliases,0 value_error: the alias `Ｔ` repeats",
        ),
        (
            json!({"limits": {"calls": 0}}),
            "limits,calls value_error: `limits.calls` must be above 0",
        ),
        (
            json!({"limits": {"minutes": 1e300}}),
            "limits,minutes value_error: `limits.minutes` must be at most",
        ),
        (json!({"limits": {"tokens": -1}}), "limits,tokens int_type"),
        (
            json!({"lead": "bos", "agents": [{"id": "boss"}]}),
            "lead value_error: the lead `bos` is not a member; did",
        ),
        (json!({"agents": {}}), "agents list_type"),
        (chain(201), "agents too_long: a team has at most 200"),
        (graph(json!([["a"]])), "agents,0 model_attributes_type"),
        (
            graph(json!([{}])),
            "agents,0,id missing: member 1: `id` is required",
        ),
        (
            graph(json!([{"id": " "}])),
            "agents,0,id value_error: member 1: its id is empty",
        ),
        (
            graph(json!([{"id": "a"}, {"id": "A "}])),
            "agents,1,id value_error: member `A `: its id is repeated",
        ),
        (
            graph(json!([{"id": "a", "role": null}])),
            "agents,0,role string_type: member `a`: `role` must be a string",
        ),
        (
            graph(json!([{"id": "a", "max_turns": 0}])),
            "agents,0,max_turns",
        ),
        (
            graph(json!([{"id": "a", "model": {"temperature": 9}}])),
            "agents,0,model",
        ),
        (
            graph(json!([{"id": "a", "can_dispatch_to": ["x"]}])),
            "agents,0,can_dispatch_to",
        ),
        (
            graph(json!([{"id": "a", "depends_on": ["x"]}])),
            "agents,0,depends_on value_error: member `a`: its dependency `x`",
        ),
        (
            cycle,
            "agents,1,depends_on value_error: member `a`: its dependencies form a cycle: a -> b -> a",
        ),
        (tested("verdict", "b", "x"), "cycle: b -> b"),
        (
            tested("equals", "a", "x"),
            "member `b`: unknown condition type `equals`",
        ),
        (
            tested("verdict", "x", "x"),
            "member `b`: its condition's node `x`",
        ),
        (tested("verdict", "a", " "), "needs a `text`"),
        (tested("output_matches", "a", "("), "member `b`: bad regex"),
        (
            json!({"mode": "mesh", "agents": [{"id": "Main"}]}),
            "`main` is the lead's name",
        ),
    ] {
        let invalid = team(fields).unwrap_err();
        let path = json!(invalid.path).to_string().replace(['[', ']', '"'], "");
        let found = format!("{path} {}: {invalid}", invalid.kind);
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn these_are_saved() {
    for fields in [
        json!({"name": "名".repeat(200), "unknown": 1, "aliases": null, "lead": ""}),
        json!({"agents": [{"id": "main", "depends_on": ["x"], "condition": {"type": "?"}, "tools": null}]}),
        json!({"mode": "mesh", "lead": "main", "agents": [{"id": "main"}]}),
        json!({"mode": "swarm", "limits": {"handoffs": 0}, "agents": [{"id": "a", "can_dispatch_to": ["main"]}]}),
        graph(
            json!([{"id": "a", "condition": {}}, {"id": "b", "depends": ["a"], "depends_on": []}]),
        ),
        chain(200),
    ] {
        assert_eq!(team(fields).err(), None);
    }
}

#[test]
fn an_update_keeps_what_it_leaves_out() {
    let boss = json!({"id": "boss", "task": "Lead", "approval": true, "can_dispatch_to": ["aide", "main"]});
    let aide = json!({"id": "aide", "task": "Help", "tools": ["web_fetch"]});
    let stored =
        json!({"description": "d", "mode": "swarm", "lead": "boss", "agents": [boss, aide]});
    for (patch, changes) in [
        (
            json!({"name": null, "lead": null, "agents": null, "id": "x"}),
            json!({}),
        ),
        (
            json!({"description": "", "lead": ""}),
            json!({"description": "", "lead": null}),
        ),
        (
            json!({"agents": [{"id": "aide"}, {"id": "boss", "approval": null, "can_dispatch_to": null}]}),
            json!({"agents": [{"id": "aide", "tools": ["web_fetch"]}, {"id": "boss"}]}),
        ),
        (
            json!({"agents": [{"id": "aide", "task": "Help"}]}),
            json!({"lead": null, "agents": [aide]}),
        ),
        (
            json!({"agents": [{"id": "chief", "task": "Lead"}, {"id": "new", "task": "Other"}]}),
            json!({"lead": "chief", "agents": [
                {"id": "chief", "task": "Lead", "approval": true, "can_dispatch_to": ["main"]},
                {"id": "new", "task": "Other"},
            ]}),
        ),
    ] {
        let mut expected = stored.clone();
        expected
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        assert_eq!(
            team(stored.clone()).unwrap().updated(patch),
            Ok(team(expected).unwrap())
        );
    }
    for patch in [
        json!([]),
        json!({"name": ""}),
        json!({"lead": "x"}),
        json!({"agents": [1, null]}),
    ] {
        assert!(team(stored.clone()).unwrap().updated(patch).is_err());
    }
}

#[test]
fn conditions() {
    for (kind, text, output, expected) in [
        ("output_contains", "通过", "不通过", true),
        ("output_contains", "Pass", "pass", false),
        ("output_not_contains", "bug", "fine", true),
        ("output_matches", r"score: [89]\b", "a\nscore: 9", true),
        ("output_matches", "(", "(", false),
        ("verdict", "通过", "**VERDICT：不通过**", false),
        (
            "verdict",
            "不通过",
            "两项失败。\r\n**VERDICT：不通过**。\r\n",
            true,
        ),
        (
            "verdict",
            "needs_work",
            "## **Verdict:** `NEEDS_WORK`.",
            true,
        ),
        (
            "verdict",
            "pass",
            "VERDICT: fail\n> _verdict_ : Pass\nThanks: all",
            true,
        ),
        ("verdict", "pass", "VERDICT: pass\nVERDICT: fail", false),
        ("verdict", "pass", "I will not say VERDICT: pass", false),
        ("verdict", "pass", "pass", false),
    ] {
        let condition = Condition {
            kind: kind.into(),
            node: "a".into(),
            text: text.into(),
        };
        assert_eq!(
            condition.holds(output),
            expected,
            "{kind} {text} in {output:?}"
        );
    }
}

#[test]
fn tool_patterns() {
    for (pattern, name, expected) in [
        ("github.*", "github.create_issue", true),
        ("github.*", "github2.create_issue", false),
        ("github", "github.create_issue", false),
        ("*.delete_*", "git.delete_branch", true),
        ("a*a", "a", false),
        ("*", "write_file", true),
        ("write_file", "write_file", true),
    ] {
        assert_eq!(
            wildcard_matches(pattern, name),
            expected,
            "{pattern} {name}"
        );
    }
}

#[test]
fn names_are_found_suggested_and_completed() {
    assert_eq!(
        comparable(" Ｓtraße\u{3000}\n ΟΔΟΣ "),
        comparable("STRASSE οδοσ")
    );
    let mut names = Names::default();
    for (name, id) in [
        ("Crew", "1"),
        ("crew two", "1"),
        ("alpha squad", "2"),
        ("开发评审团队", "3"),
        ("screw", "4"),
    ] {
        names.insert(name, id);
    }
    assert_eq!(
        (names.leading("ALPHA  squad"), names.leading("alpha")),
        (Some(("2", "")), None)
    );
    for (typed, first) in [
        ("crow", "Crew"),
        ("alpha sqaud do it", "alpha squad"),
        ("评审", "开发评审团队"),
    ] {
        assert_eq!(names.nearest(typed)[0], first);
    }
    assert!(names.nearest("zzz").is_empty());
    assert_eq!(names.complete("CRE"), ["Crew", "screw"]);
    (0..40).for_each(|n| names.insert(&format!("team {n}"), &n.to_string()));
    assert_eq!(
        (names.complete("").len(), names.nearest("team").len()),
        (25, 3)
    );
}

#[test]
fn the_starters_are_valid_and_cover_every_mode() {
    let folder = import(concat!(env!("CARGO_MANIFEST_DIR"), "/teams").as_ref()).unwrap();
    assert_eq!(folder.notes, [""; 0]);
    assert!(starters().iter().all(|team| folder.teams.contains(team)));
    for mode in Mode::ALL {
        assert!(starters().iter().any(|team| team.mode == mode), "{mode:?}");
    }
}
