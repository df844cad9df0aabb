//! Team files and folders as people save them.

use serde_json::json;

use super::*;
use crate::team::{Format, export, starters};

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    folder
}

#[test]
fn an_export_imports_as_the_same_teams_from_any_editor() {
    let mut teams = starters();
    let awkward = json!({
        "name": "a \"b\"", "description": "", "is_active": false, "cross_review": false, "show": "answer",
        "limits": {"calls": 5, "minutes": 0.1},
        "agents": [{"id": "x", "system_prompt": "\n one\r\n'''\"\"\"\\\0", "can_dispatch_to": [], "model": {},
                    "condition": {"type": ""}, "approval": true, "max_turns": 2}],
    });
    teams.push(Team::from_json(awkward).unwrap());
    for format in [Format::Json, Format::Toml] {
        for teams in teams.chunks(1).chain([&teams[..]]) {
            let text = export(teams, format);
            for saved in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
                assert_eq!(import_text(&saved, "-").unwrap().teams, teams, "{saved}");
            }
        }
    }
}

#[test]
fn an_error_names_the_file_the_team_and_the_member() {
    for (file, text, expected) in [
        (
            "t.json",
            "{\n\"name\": }",
            "t.json: not valid JSON: expected value at line 2",
        ),
        ("t.toml", "name = 'a'\nmode = graph", "at line 2"),
        ("t.toml", "", "t.toml: no team found"),
        ("-", "[]", "-: no team found"),
        (
            "t.json",
            r#"[{"name": "a"}, {}]"#,
            "t.json: team 2: `name` is required",
        ),
        (
            "t.json",
            r#"[{"name": "Ａ"}, {"name": "a"}]"#,
            "team `a`: the name `a` is taken by team `Ａ` in t.json",
        ),
        (
            "t.toml",
            "name = 'a'\n[[agents]]\nid = 'x'\ntask = 1",
            "team `a`: member `x`: `task` must be a string",
        ),
        (
            "-",
            "[[teams]]\nname = 'a'\nlead = 'x'",
            "team `a`: the lead `x` is not a member",
        ),
    ] {
        let error = import_text(text, file).unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn notes_name_what_was_ignored_and_what_differs_from_countbot() {
    let graph = json!({"name": "g", "mode": "graph", "agents": [
        {"id": "after", "depends_on": ["maybe"]},
        {"id": "first"},
        {"id": "maybe", "condition": {"type": "output_contains", "node": "first", "text": "x"}},
        {"id": "always", "depends_on": ["first", "maybe"]},
    ]});
    let typos = json!({"name": "t", "aliasses": [], "limits": {"call": 1, "tokens": 9}, "agents": [
        {"id": "a", "sytem_prompt": "", "model": {"api_key": "sk-secret"}},
    ]});
    let listed = json!([{"id": "1", "name": "c", "mode": "council", "use_custom_model": true, "created_at": ""}]);
    for (document, expected) in [
        (
            graph,
            &[
                "`after` can now be skipped",
                "`maybe` now waits for `first`",
                "not in waves",
                "no shell",
            ][..],
        ),
        (
            typos,
            &[
                "mean `aliases`",
                "mean `calls`",
                "member `a`: the unknown key `sytem_prompt`",
                "`model.api_key`",
            ],
        ),
        (
            listed,
            &[
                "team `c`: its own model",
                "synthesis",
                "no members",
                "no shell",
            ],
        ),
    ] {
        let notes = import_text(&document.to_string(), "t.json").unwrap().notes;
        assert_eq!(notes.len(), expected.len(), "{notes:?}");
        assert!(
            notes
                .iter()
                .zip(expected)
                .all(|(note, part)| note.contains(part)),
            "{notes:?}"
        );
    }
}

#[test]
fn a_folder_is_imported_whole_or_not_at_all() {
    let folder = folder_with(&[
        ("b.TOML", "name = 'b'"),
        ("a.json", r#"{"name": "a"}"#),
        ("._a.json", "?"),
        ("c.md", ""),
    ]);
    let names: Vec<_> = import(folder.path())
        .unwrap()
        .teams
        .into_iter()
        .map(|team| team.name)
        .collect();
    assert_eq!(names, ["a", "b"]);
    fs::write(folder.path().join("z.json"), "{").unwrap();
    assert!(import(folder.path()).unwrap_err().file.ends_with("z.json"));
}

#[test]
fn a_skill_folder_becomes_a_mesh_team() {
    let folder = folder_with(&[
        (
            "SKILL.md",
            "\u{feff}---\r\nname: essays\r\ndescription: Use when: asked\r\n---\r\n",
        ),
        ("commands/a.md", "Unused"),
        ("commands/essays.md", "Lead\r\nthem\r\n"),
        ("agents/README.md", "Not an agent"),
        ("agents/scout.md", "Scout"),
        (
            "agents/w.md",
            "---\nname: writer\ndescription: Drafts\ntools: Edit, Read, Bash(git add:*), mcp__git__log\n---\nWrite",
        ),
    ]);
    let expected = json!({"name": "essays", "description": "Use when: asked", "mode": "mesh", "lead": "main", "agents": [
        {"id": "main", "system_prompt": "Lead\nthem"},
        {"id": "scout", "system_prompt": "Scout"},
        {"id": "writer", "system_prompt": "Write", "task": "Drafts", "tools": ["git.log", "read_file", "write_file"]},
    ]});
    for path in [folder.path(), &folder.path().join("SKILL.md")] {
        let Imported { teams, notes } = import(path).unwrap();
        assert_eq!(teams, [Team::from_json(expected.clone()).unwrap()]);
        assert!(
            notes[0].contains("only `essays`") && notes[1].ends_with("here: Bash"),
            "{notes:?}"
        );
    }
    fs::write(folder.path().join("agents/scout.md"), "---\nname: scout\n").unwrap();
    assert!(
        import(folder.path())
            .unwrap_err()
            .file
            .ends_with("scout.md")
    );
}
