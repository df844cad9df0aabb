//! Team files and folders as people save them.

use std::fs;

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

#[test]
fn a_plugin_becomes_a_mesh_and_one_of_its_agents_a_team_of_one() {
    let folder = folder_with(&[
        (
            ".claude-plugin/plugin.json",
            r#"{"name": "docs", "agents": ["./agents/editor.md", "./more"]}"#,
        ),
        (
            "agents/editor.md",
            "---\nname: editor\ndescription: Edits.\nuser: \"fix: it\"\nuser: \"again\"\n---\nEdit",
        ),
        ("more/checker.md", "Check"),
        ("hooks/hooks.json", "{}"),
    ]);
    for path in [folder.path(), &folder.path().join(agent_files::MANIFEST)] {
        let Imported { teams, notes } = import(path).unwrap();
        let ids: Vec<_> = teams[0].agents.iter().map(|member| &member.id).collect();
        assert_eq!(
            (teams[0].name.as_str(), teams[0].mode),
            ("docs", Mode::Mesh)
        );
        assert_eq!(ids, ["editor", "checker"]);
        assert!(notes.iter().any(|note| note.contains("hooks")), "{notes:?}");
    }
    let lone = import(&folder.path().join("agents/editor.md"))
        .unwrap()
        .teams;
    assert_eq!(lone[0].name, "editor");
    assert_eq!(lone[0].agents[0].system_prompt.as_deref(), Some("Edit"));

    fs::write(
        folder.path().join(agent_files::MANIFEST),
        r#"{"agents": "../x"}"#,
    )
    .unwrap();
    assert!(
        import(folder.path())
            .unwrap_err()
            .cause
            .contains("leads out")
    );
}

#[test]
fn a_crews_tasks_become_members_in_their_order() {
    let agents = "\u{feff}writer:\r\n  role: >\r\n    {topic} Writer\r\n  goal: Write\r\n  backstory: Terse.\r\n  llm: x\r\nidle:\r\n  role: Idle\r\n";
    let tasks = "z:\n  description: Draft {topic}\n  expected_output: A page\n  agent: writer\na:\n  description: Polish\n  agent: writer\n  human_input: true\n";
    let folder = folder_with(&[
        ("press/config/agents.yaml", agents),
        ("press/config/tasks.yaml", tasks),
    ]);
    for path in [
        "press",
        "press/config",
        "press/config/agents.yaml",
        "press/config/tasks.yaml",
    ] {
        let Imported { teams, notes } = import(&folder.path().join(path)).unwrap();
        let [draft, polish] = &teams[0].agents[..] else {
            panic!("{teams:?}")
        };
        assert_eq!(
            (teams[0].name.as_str(), teams[0].mode),
            ("press", Mode::Pipeline)
        );
        assert_eq!((draft.id.as_str(), draft.role.as_str()), ("z", "Writer"));
        assert_eq!(
            draft.task,
            "Draft {topic}\n\nExpected output: A page\n\nThe goal says what is meant by {topic}."
        );
        assert!(polish.approval && polish.system_prompt.as_ref().unwrap().contains("Terse."));
        assert!(
            notes[0].contains("`idle` has no task") && notes[1].ends_with("llm"),
            "{notes:?}"
        );
    }

    let tasks_file = folder.path().join("press/config/tasks.yaml");
    fs::write(
        &tasks_file,
        format!("{tasks}c:\n  description: Title\n  context: [z]\n"),
    )
    .unwrap();
    let graph = import(&tasks_file).unwrap().teams.remove(0);
    let dependencies: Vec<_> = graph
        .agents
        .iter()
        .map(|member| member.depends_on.join(","))
        .collect();
    assert_eq!(graph.mode, Mode::Graph);
    assert_eq!(dependencies, ["", "z", "z"]);

    fs::write(&tasks_file, "a:\n  description: x\n  agent: nobody\n").unwrap();
    assert!(
        import(&tasks_file)
            .unwrap_err()
            .cause
            .contains("`nobody` is not in agents.yaml")
    );
    fs::remove_file(&tasks_file).unwrap();
    assert!(
        import(&folder.path().join("press"))
            .unwrap_err()
            .cause
            .contains("no tasks.yaml")
    );
}

#[test]
fn what_holds_no_team_gets_the_list_of_formats() {
    for (file, text) in [
        ("notes.txt", "Monday: a = b\n"),
        ("README.md", "# Title\n\nWords"),
        ("ci.yml", "jobs:\n  a: 1"),
        ("-", ""),
    ] {
        let cause = import_text(text, file).unwrap_err().cause;
        assert!(cause.ends_with(FORMATS), "{file}: {cause}");
    }
    let folder = folder_with(&[]);
    let file = folder.path().join("gbk.json");
    fs::write(&file, b"{\"name\": \"\xc6\xc0\"}").unwrap();
    assert!(import(&file).unwrap_err().cause.contains("not UTF-8"));
}

#[test]
fn a_crew_is_read_with_blank_keys_another_case_and_old_line_ends() {
    let agents = "writer:\r  role: Writer\r  goal:\r";
    let tasks = "draft:\n  description: Draft\n  agent: WRITER\n  human_input:\n";
    let folder = folder_with(&[("crew/agents.yaml", agents), ("crew/tasks.yaml", tasks)]);
    let crew = folder.path().join("crew");
    let imported = import(&crew).unwrap();
    let prompt = imported.teams[0].agents[0].system_prompt.as_deref();
    assert_eq!(prompt, Some("You are Writer."));
    assert!(
        imported
            .notes
            .iter()
            .all(|note| !note.contains("has no task"))
    );

    fs::write(crew.join("tasks.yaml"), "# later\n").unwrap();
    assert_eq!(import(&crew).unwrap_err().cause, "holds no tasks");
}
