use std::fs;

use serde_json::json;

use super::*;
use crate::tools::tests::{assert_has, call, offered, run_of_member, toolbox};

const STYLE: &str = "---\nname: style\ndescription: How we write\n---\nBe brief.\n";

fn write(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), content).unwrap();
}

#[test]
fn broken_skills_are_reported_and_the_rest_are_listed() {
    let root = tempfile::tempdir().unwrap();
    for (folder, manifest) in [
        ("style", STYLE),
        (
            "pack/周报",
            "\u{feff}---\r\nname: 周报\r\ndescription: Use when: asked\r\n---\r\n",
        ),
        ("nameless", "---\ndescription: |\n  two\n  lines\n---\n"),
        ("folder", "---\nname: other\ndescription: d\n---\n"),
        (
            "manual",
            "---\ndescription: d\ndisable-model-invocation: true\n---\n",
        ),
        ("node_modules/x", STYLE),
        ("twin/style", STYLE),
        ("bare", "Only a body"),
        ("unclosed", "---\ndescription: d\n"),
    ] {
        write(root.path(), &format!("{folder}/SKILL.md"), manifest);
    }
    let catalogue = Catalogue::scan(root.path());
    let spec = catalogue.spec();
    assert_has(
        &spec.description,
        "- nameless: two lines\n- other: d\n- style: How we write\n- 周报: Use when: asked",
    );
    assert_eq!(
        spec.parameters["properties"]["name"]["enum"],
        json!(["nameless", "other", "style", "周报"])
    );
    assert_eq!((catalogue.problems.len(), catalogue.warnings.len()), (3, 1));
    for cause in ["no `description`", "no closing", "already named `style`"] {
        assert_has(&catalogue.check().unwrap_err().problem, cause);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn nothing_outside_a_skills_folder_is_read() {
    use std::os::unix::fs::symlink;

    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    write(home, "private", "PRIVATE");
    write(home, "kept/SKILL.md", STYLE);
    write(home, "kept/.env", "PRIVATE");
    write(home, "kept/references/words.md", "Say use.");
    write(home, "kept/logo.png", [0x89, 0xff]);
    fs::create_dir(home.join("skills")).unwrap();
    for (target, link) in [
        ("kept", "skills/style"),
        ("skills", "skills/loop"),
        ("private", "kept/out"),
        ("", "kept/up"),
    ] {
        symlink(home.join(target), home.join(link)).unwrap();
    }
    let toolbox = toolbox(&home.join("skills"), &[], &[]);
    let load = async |name, file| {
        call(
            &toolbox,
            NAME,
            &json!({"name": name, "file": file}).to_string(),
        )
        .await
    };
    let listed =
        "Be brief.\n\nFiles of this skill, to load with `file`:\n- logo.png\n- references/words.md";
    assert_eq!(load(" Style", "").await, listed);
    assert_eq!(load("style", "./references\\words.md").await, "Say use.");
    assert_has(&load("style", "logo.png").await, "cannot be read as text");
    assert_has(&load("../kept", "").await, "The skills are: style");
    let absolute = home.join("private").display().to_string();
    for file in [
        "../private",
        &absolute,
        "out",
        "up/private",
        ".env",
        "references",
        "missing",
        "a\0",
    ] {
        let arguments = json!({"name": "style", "file": file}).to_string();
        assert_has(
            &call(&toolbox, NAME, &arguments).await,
            "is not a file inside",
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_catalogue_follows_the_folder() {
    let home = tempfile::tempdir().unwrap();
    let root = home.path().join("skills");
    let toolbox = toolbox(&root, &[], &[]);
    assert!(offered(&toolbox, &[]).await.is_empty());
    assert_eq!(call(&toolbox, NAME, "{}").await, "Unknown");
    write(&root, "style/SKILL.md", STYLE);
    assert_eq!(offered(&toolbox, &[]).await, [NAME]);
    let without_skills = run_of_member(&[NAME], false).run;
    assert!(toolbox.offer(&without_skills, 0).await.is_empty());
    fs::remove_file(root.join("style/SKILL.md")).unwrap();
    tokio::time::advance(FRESH_FOR).await;
    assert!(offered(&toolbox, &[]).await.is_empty());
}
