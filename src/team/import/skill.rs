//! A skill folder as a mesh team: each file of `agents/` is a member, and the file in `commands/` leads.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{Batch, ImportError, clean, files_in, read};
use crate::team::{MAIN, Member, Mode, Team, front_matter};

pub fn add(batch: &mut Batch, folder: &Path) -> Result<(), ImportError> {
    let skill = Page::read(&folder.join("SKILL.md"))?;
    let name = match skill.text("name") {
        Some(name) => name,
        None => {
            let whole = folder
                .canonicalize()
                .map_err(|error| ImportError::new(folder, error))?;
            whole
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into()
        }
    };
    let agents = pages_in(folder, "agents")?;
    let commands = pages_in(folder, "commands")?;
    if agents.is_empty() {
        return Err(ImportError::new(
            folder,
            "has no agents/*.md, so it is a plain skill: put it in `skills_dir`",
        ));
    }

    let mut notes = Vec::new();
    let command = commands
        .iter()
        .find(|file| stem(file) == name)
        .or(commands.first());
    if let Some(command) = command.filter(|_| commands.len() > 1) {
        notes.push(format!(
            "of its {} commands, only `{}` is used, as the lead",
            commands.len(),
            stem(command)
        ));
    }
    let command = command.map(|file| Page::read(file)).transpose()?;
    let lead = Some(command.as_ref().unwrap_or(&skill)).filter(|page| !page.body.is_empty());
    let mut members: Vec<_> = lead
        .iter()
        .map(|page| page.member(MAIN.into(), &mut notes))
        .collect();
    for file in &agents {
        let page = Page::read(file)?;
        members.push(page.member(page.text("name").unwrap_or_else(|| stem(file)), &mut notes));
    }
    if members.iter().all(|member| member.tools.is_empty()) {
        notes.push("no member can use files or the web until its `tools` name them".into());
    }

    let label = format!("team `{name:.80}`");
    let team = Team {
        description: skill.text("description"),
        lead: lead.map(|_| MAIN.into()),
        ..Team::new(name, Mode::Mesh, members)
    };
    batch.admit(&team, &label, folder)?;
    batch.push(team, notes, &label);
    Ok(())
}

fn pages_in(folder: &Path, part: &str) -> Result<Vec<PathBuf>, ImportError> {
    let folder = folder.join(part);
    let mut files = if folder.is_dir() {
        files_in(&folder, &["md"])?
    } else {
        Vec::new()
    };
    files.retain(|file| !stem(file).eq_ignore_ascii_case("readme"));
    Ok(files)
}

fn stem(file: &Path) -> String {
    file.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

/// A Markdown file with front matter.
struct Page {
    fields: Map<String, Value>,
    body: String,
}

impl Page {
    fn read(file: &Path) -> Result<Self, ImportError> {
        let text = clean(&read(file)?);
        let (fields, body) = front_matter(&text).map_err(|cause| ImportError::new(file, cause))?;
        Ok(Self {
            fields,
            body: body.trim().into(),
        })
    }

    fn text(&self, key: &str) -> Option<String> {
        Some(self.fields.get(key)?.as_str()?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn member(&self, id: String, notes: &mut Vec<String>) -> Member {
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
        "askuser" | "askuserquestion" => &["ask_user"],
        // The mesh brings these itself.
        "task" | "sendmessage" | "teamcreate" | "teamdelete" => &[],
        _ => return None,
    };
    Some(ours.iter().map(|&tool| tool.into()).collect())
}
