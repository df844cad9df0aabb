//! An agent, a command or a skill as coding assistants write them: Markdown with front matter.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::files::{ImportError, clean, files_in, read};
use crate::team::{Member, front_matter};

/// The Markdown files of `folder/part`, which need not exist.
pub fn pages_in(folder: &Path, part: &str) -> Result<Vec<PathBuf>, ImportError> {
    let folder = folder.join(part);
    let mut files = if folder.is_dir() {
        files_in(&folder, &["md"])?
    } else {
        Vec::new()
    };
    files.retain(|file| !stem(file).eq_ignore_ascii_case("readme"));
    Ok(files)
}

/// The file's name without its extension.
pub fn stem(file: &Path) -> String {
    file.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

/// A Markdown file with front matter.
pub struct Page {
    fields: Map<String, Value>,
    pub body: String,
}

impl Page {
    pub fn read(file: &Path) -> Result<Self, ImportError> {
        Self::parse(&read(file)?, file)
    }

    /// `file` is for messages.
    pub fn parse(text: &str, file: &Path) -> Result<Self, ImportError> {
        let text = clean(text);
        let (fields, body) = front_matter(&text).map_err(|cause| ImportError::new(file, cause))?;
        Ok(Self {
            fields,
            body: body.trim().into(),
        })
    }

    /// A field that holds text and is not blank.
    pub fn text(&self, key: &str) -> Option<String> {
        Some(self.fields.get(key)?.as_str()?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// The member that this page describes. What cannot be carried over is added to `notes`.
    pub fn member(&self, id: String, notes: &mut Vec<String>) -> Member {
        let mut tools = Vec::new();
        let mut missing = Vec::new();
        for name in self.tool_names() {
            match our_tools(name) {
                Some(ours) => tools.extend(ours),
                None => missing.push(name),
            }
        }
        tools.sort();
        tools.dedup();
        if !missing.is_empty() {
            notes.push(format!(
                "member `{id}`: these tools do not exist here: {}",
                missing.join(", ")
            ));
        }
        if let Some(model) = self.text("model").filter(|model| model != "inherit") {
            notes.push(format!(
                "member `{id}`: `model: {model}` is left out; it uses the run's model"
            ));
        }
        Member {
            id,
            task: self.text("description").unwrap_or_default(),
            // The goal reaches a member in its first message, never inside its prompt.
            system_prompt: Some(self.body.replace("$ARGUMENTS", "(the user's goal)"))
                .filter(|p| !p.is_empty()),
            tools,
            ..Member::default()
        }
    }

    /// From a list, or from text such as `Read, Bash(git add:*)`, without what is in brackets.
    fn tool_names(&self) -> impl Iterator<Item = &str> {
        let listed = ["tools", "allowed-tools"]
            .into_iter()
            .filter_map(|key| self.fields.get(key));
        (listed.flat_map(|value| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
        }))
        .filter_map(Value::as_str)
        .flat_map(|text| text.split(')').filter_map(|part| part.split('(').next()))
        .flat_map(|text| text.split([',', '，', ' ']))
        .filter(|name| !name.is_empty())
    }
}

/// What stands here for a tool as coding assistants name it.
fn our_tools(name: &str) -> Option<Vec<String>> {
    if let Some(tool) = name.strip_prefix("mcp__") {
        let (server, tool) = tool.split_once("__").unwrap_or((tool, "*"));
        return Some(vec![format!("{server}.{tool}")]);
    }
    let ours: &[&str] = match name.to_lowercase().replace('_', "").as_str() {
        "read" | "readfile" => &["read_file"],
        "write" | "writefile" | "writetofile" => &["write_file"],
        "edit" | "multiedit" | "replaceinfile" => &["read_file", "write_file"],
        "glob" | "ls" | "listfiles" | "listdir" => &["list_files"],
        "webfetch" => &["web_fetch"],
        "websearch" => &["web_search"],
        "askuser" | "askuserquestion" => &["ask_user"],
        // The mesh brings these itself.
        "task" | "sendmessage" | "teamcreate" | "teamdelete" => &[],
        _ => return None,
    };
    Some(ours.iter().map(|&tool| tool.into()).collect())
}
