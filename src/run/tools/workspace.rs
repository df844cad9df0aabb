//! The run's files. They are events like all else, so a path has no file system to escape to.

use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Use, tool};
use crate::run::{Event, Run, ToolSpec};

pub const NAMES: [&str; 3] = ["read_file", "write_file", "list_files"];
const MAX_FILES: usize = 50;
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_PATH_BYTES: usize = 200;

pub fn spec(name: &str) -> ToolSpec {
    let path = json!({"type": "string", "description": "A relative path, such as draft.md"});
    match name {
        "read_file" => tool(
            name,
            "Reads a file of the team's shared workspace.",
            &["path"],
            json!({"path": path}),
        ),
        "write_file" => tool(
            name,
            "Creates or replaces a text file in the team's shared workspace. The user gets every file with the answer.",
            &["path", "content"],
            json!({"path": path, "content": {"type": "string"}}),
        ),
        _ => tool(
            name,
            "Lists the files of the team's shared workspace.",
            &[],
            json!({}),
        ),
    }
}

pub fn carry_out(using: Use) -> Outcome {
    match using.call.name.as_str() {
        "read_file" => read(using),
        "write_file" => write(using),
        _ => Ok(vec![using.returns(listing(using.run))]),
    }
}

fn read(using: Use) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        path: String,
    }
    let path = normalise(&using.arguments::<Arguments>()?.path)?;
    let content = using
        .run
        .files
        .get(&path)
        .ok_or_else(|| format!("there is no {path}. {}", listing(using.run)))?;
    Ok(vec![using.returns(if content.trim().is_empty() {
        "(The file is empty.)"
    } else {
        content
    })])
}

fn write(using: Use) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        path: String,
        content: String,
    }
    let Arguments { path, content } = using.arguments()?;
    let path = normalise(&path)?;
    let files = &using.run.files;
    if content.len() > MAX_FILE_BYTES || files.len() >= MAX_FILES && !files.contains_key(&path) {
        return Err(format!(
            "a workspace holds at most {MAX_FILES} files of 1 MiB each."
        ));
    }
    let done = using.returns(format!("Wrote {} bytes to {path}.", content.len()));
    Ok(vec![
        Event::FileWritten {
            agent: using.agent.id,
            path,
            content: content.into(),
        },
        done,
    ])
}

fn listing(run: &Run) -> String {
    let lines = run
        .files
        .iter()
        .map(|(path, content)| format!("\n{path} ({} bytes)", content.len()));
    if run.files.is_empty() {
        "The workspace is empty.".into()
    } else {
        format!("Files:{}", lines.collect::<String>())
    }
}

fn normalise(path: &str) -> Result<String, String> {
    let path = path.trim();
    let parts: Vec<_> = path
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    let leaves = path.starts_with(['/', '\\', '~']) || parts.contains(&"..");
    if leaves
        || parts.is_empty()
        || path.len() > MAX_PATH_BYTES
        || path.contains(|c: char| c.is_control() || c == ':')
    {
        return Err(
            "a path is short, relative and stays inside the workspace, such as notes/draft.md."
                .into(),
        );
    }
    Ok(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::normalise;

    #[test]
    fn a_path_stays_in_the_workspace() {
        for (path, expected) in [
            ("a.md", "a.md"),
            ("./文档//a.md ", "文档/a.md"),
            ("x\\y.txt", "x/y.txt"),
        ] {
            assert_eq!(normalise(path).as_deref(), Ok(expected));
        }
        for path in [
            "",
            ".",
            "/etc/hosts",
            "../a",
            "a/../../b",
            "..\\a",
            "C:\\a",
            "~/a",
            "a\nb",
        ] {
            assert!(normalise(path).is_err(), "{path}");
        }
    }
}
