//! The file of tasks: one a line, as plain text or as JSON.

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Of one eval.
pub const MAX_TASKS: usize = 1000;

/// What both sides are asked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = EvalTask)]
pub struct Task {
    pub task: String,
    /// A regular expression that a right answer matches. Neither side sees it.
    pub expect: Option<String>,
}

/// A misspelt `expect` must not turn a task into a judged one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JsonLine {
    task: String,
    expect: Option<String>,
}

impl Task {
    /// Fails for a task that cannot be tried. Compiling may take a while.
    pub fn expected(&self) -> Result<Option<Regex>> {
        ensure!(!self.task.trim().is_empty(), "the task is empty");
        let compiled = self.expect.as_deref().map(Regex::new).transpose();
        compiled.context("`expect` is no regular expression")
    }
}

/// Blank lines and Markdown's fences are skipped. A line that begins with `{` must be JSON. An error names its line.
pub fn read_tasks(text: &str) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for (index, line) in text.split('\n').enumerate() {
        // Files that were joined have a byte order mark at each seam. An old Mac ends lines with CR alone.
        let parts = line
            .split('\r')
            .map(|part| part.trim_start_matches('\u{feff}').trim());
        for part in parts.filter(|part| !part.is_empty() && !is_fence(part)) {
            ensure!(
                tasks.len() < MAX_TASKS,
                "it has more than {MAX_TASKS} tasks, which is the most"
            );
            tasks.push(read_line(part).with_context(|| format!("line {}", index + 1))?);
        }
    }
    ensure!(!tasks.is_empty(), "it has no task");
    Ok(tasks)
}

fn is_fence(line: &str) -> bool {
    let language = line.strip_prefix("```");
    language.is_some_and(|language| language.chars().all(|c| c.is_ascii_alphanumeric()))
}

fn read_line(line: &str) -> Result<Task> {
    if !line.starts_with('{') {
        return Ok(Task {
            task: line.into(),
            expect: None,
        });
    }
    let JsonLine { task, expect } = serde_json::from_str(line)
        .context(r#"write a task in JSON on one line, as {"task": "…", "expect": "…"}"#)?;
    let task = Task {
        task,
        expect: expect.filter(|pattern| !pattern.is_empty()),
    };
    task.expected()?;
    Ok(task)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = "写一首诗\n{\"task\": \"2+2\", \"expect\": \"4\"}\n";
        let tasks = read_tasks(clean).unwrap();
        assert_eq!(
            (tasks[0].task.as_str(), tasks[1].expect.as_deref()),
            ("写一首诗", Some("4"))
        );
        for saved in [
            format!("\u{feff}{clean}"),
            clean.replace('\n', "\r\n\r\n  "),
            clean.replace('\n', "\r"),
            format!("```jsonl\n{clean}```\n"),
        ] {
            assert_eq!(read_tasks(&saved).unwrap(), tasks);
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, expected) in [
            (
                "a\n\n{\"task\": \"b\", \"expected\": \"c\"}",
                "line 3: write a task",
            ),
            (
                "{\"task\": \"b\", \"expect\": \"(\"}",
                "line 1: `expect` is no regular expression",
            ),
            ("{\"task\": \" \"}", "line 1: the task is empty"),
            (" \n", "it has no task"),
            (&"a\n".repeat(MAX_TASKS + 1), "it has more than 1000 tasks"),
        ] {
            let error = format!("{:#}", read_tasks(text).unwrap_err());
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
