//! Teams from files, in our own formats and in other tools'. All or nothing.

mod agent_files;
mod countbot;
mod crewai;
mod files;
mod found;
mod page;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, fmt::Display, path::Path};

use serde_json::Value;

use self::{
    files::{ImportError, clean, files_in, has_extension, read},
    found::Found,
};
use super::{
    Member, Mode, RunLimits, Team, closest, comparable,
    json::{self, fields},
};

const FORMATS: &str = "these can be imported: teams as JSON (also CountBot's) or TOML, a folder of those, \
    a skill folder, a Claude Code plugin folder, an agent's Markdown file, and CrewAI's agents.yaml with its tasks.yaml";
/// What the API adds to a team when it returns one.
const READ_ONLY: [&str; 4] = ["id", "use_custom_model", "created_at", "updated_at"];

/// What a file or folder holds. Nothing is stored yet.
#[derive(Debug, Default)]
pub struct Imported {
    /// Each is valid, and no two share a name.
    pub teams: Vec<Team>,
    /// What was left out, or will work differently here.
    pub notes: Vec<String>,
}

/// Reads a file or a folder in any of the [`FORMATS`].
pub fn import(path: &Path) -> Result<Imported, ImportError> {
    let mut batch = Batch::default();
    let path = bundle_of(path);
    if path.join("SKILL.md").is_file() {
        batch.add(agent_files::skill(path)?, path)?;
    } else if path.join(agent_files::MANIFEST).is_file() {
        batch.add(agent_files::plugin(path)?, path)?;
    } else if let Some(folder) = crewai::folder_of(path) {
        batch.add(crewai::crew(&folder)?, path)?;
    } else if path.join("agents").is_dir() && !page::pages_in(path, "agents")?.is_empty() {
        batch.add(agent_files::plugin(path)?, path)?;
    } else if path.is_dir() {
        for file in files_in(path, &["json", "toml"])? {
            batch.add_text(&read(&file)?, &file)?;
        }
    } else {
        batch.add_text(&read(path)?, path)?;
    }
    batch.finish(path)
}

/// A skill's `SKILL.md` and a plugin's manifest stand for their folders.
fn bundle_of(path: &Path) -> &Path {
    let levels_up = if path.ends_with("SKILL.md") {
        1
    } else if path.ends_with(agent_files::MANIFEST) {
        2
    } else {
        return path;
    };
    let folder = path.ancestors().nth(levels_up);
    folder
        .filter(|folder| *folder != Path::new(""))
        .unwrap_or(Path::new("."))
}

/// `file_name` is for messages. Unless it ends in `.json` or `.toml`, the text tells which it is.
pub fn import_text(text: &str, file_name: &str) -> Result<Imported, ImportError> {
    let mut batch = Batch::default();
    batch.add_text(text, Path::new(file_name))?;
    batch.finish(Path::new(file_name))
}

#[derive(Default)]
struct Batch {
    imported: Imported,
    /// For each folded name, the team and file that have it.
    taken: HashMap<String, String>,
    from_countbot: bool,
}

impl Batch {
    fn add_text(&mut self, text: &str, file: &Path) -> Result<(), ImportError> {
        let text = clean(text);
        let is_toml =
            has_extension(file, "toml") || !has_extension(file, "json") && looks_like_toml(&text);
        let is_json = !is_toml && (has_extension(file, "json") || looks_like_json(&text));
        if !is_toml && !is_json {
            return match agent_files::lone_agent(&text, file)? {
                Some(found) => self.add(found, file),
                None => Ok(()),
            };
        }
        let document = if is_json {
            parse_json(&text)
        } else {
            parse_toml(&text)
        };
        let teams = teams_in(document.map_err(|cause| ImportError::new(file, cause))?);
        for (index, value) in teams.into_iter().enumerate() {
            let label = match value["name"]
                .as_str()
                .filter(|name| !name.trim().is_empty())
            {
                Some(name) => format!("team `{name:.80}`"),
                None => format!("team {}", index + 1),
            };
            let has_own_model = value["use_custom_model"] == true;
            let mut unknown = Vec::new();
            let team = json::read(value, &mut unknown)
                .map_err(|invalid| ImportError::new(file, format!("{label}: {invalid}")))?;
            let mut notes: Vec<_> = unknown
                .iter()
                .filter_map(|path| unknown_key(&team, path))
                .collect();
            if has_own_model {
                notes.push(
                    "its own model is not in the file; set it again with `teamgate team model`"
                        .into(),
                );
            }
            self.admit(&team, &label, file)?;
            if is_json && countbot::could_have_written(&team) {
                self.from_countbot = true;
                notes.extend(countbot::differences(&team));
            }
            self.push(team, notes, &label);
        }
        Ok(())
    }

    fn add(&mut self, found: Found, file: &Path) -> Result<(), ImportError> {
        let label = format!("team `{:.80}`", found.team.name);
        self.admit(&found.team, &label, file)?;
        self.push(found.team, found.notes, &label);
        Ok(())
    }

    /// Validates the team and reserves its names.
    fn admit(&mut self, team: &Team, label: &str, file: &Path) -> Result<(), ImportError> {
        let refuse = |cause: &dyn Display| ImportError::new(file, format!("{label}: {cause}"));
        team.validate().map_err(|invalid| refuse(&invalid))?;
        for name in team.names() {
            if let Some(other) = self
                .taken
                .insert(comparable(name), format!("{label} in {}", file.display()))
            {
                return Err(refuse(&format!("the name `{name}` is taken by {other}")));
            }
        }
        Ok(())
    }

    fn push(&mut self, team: Team, mut notes: Vec<String>, label: &str) {
        if team.agents.is_empty() {
            notes.push("it has no members, so it cannot run yet".into());
        }
        self.imported
            .notes
            .extend(notes.iter().map(|note| format!("{label}: {note}")));
        self.imported.teams.push(team);
    }

    fn finish(mut self, path: &Path) -> Result<Imported, ImportError> {
        if self.imported.teams.is_empty() {
            return Err(ImportError::new(path, format!("no team found; {FORMATS}")));
        }
        if self.from_countbot {
            self.imported.notes.push(countbot::FOR_EVERY_TEAM.into());
        }
        Ok(self.imported)
    }
}

/// One team, a list of them, or a list under `teams`.
fn teams_in(document: Value) -> Vec<Value> {
    match document {
        Value::Array(teams) => teams,
        Value::Object(mut top)
            if !top.contains_key("name") && top.get("teams").is_some_and(Value::is_array) =>
        {
            teams_in(top["teams"].take())
        }
        Value::Object(top) if top.is_empty() => Vec::new(),
        team => vec![team],
    }
}

fn parse_json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("not valid JSON: {error}"))
}

fn parse_toml(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        format!("not valid TOML: {} at line {line}", error.message())
    })
}

/// Its first line that is no comment opens a table or sets a key.
fn looks_like_toml(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let first = lines
        .find(|line| !line.is_empty() && !line.starts_with('#'))
        .unwrap_or_default();
    let sets_key = first
        .split_once('=')
        .is_some_and(|(key, _)| !key.trim().contains([' ', ':', '<']));
    !looks_like_json(text) && (first.starts_with('[') || sets_key)
}

/// TOML may open with `[[teams]]`, which is no JSON list.
fn looks_like_json(text: &str) -> bool {
    let text = text.trim_start();
    text.strip_prefix('[')
        .map_or(text, str::trim_start)
        .starts_with(['{', ']'])
}

/// `path` is dotted, such as `agents.2.sytem_prompt`.
fn unknown_key(team: &Team, path: &str) -> Option<String> {
    if READ_ONLY.contains(&path) {
        return None;
    }
    let member = path.strip_prefix("agents.").and_then(|rest| {
        let (index, key) = rest.split_once('.')?;
        Some((team.agents.get(index.parse::<usize>().ok()?)?, key))
    });
    let (owner, key, valid) = match (member, path.strip_prefix("limits.")) {
        (Some((member, key)), _) => (
            format!("member `{}`: ", member.id),
            key,
            fields(&Member::default()),
        ),
        (None, Some(key)) => ("in `limits`, ".into(), key, fields(&RunLimits::default())),
        (None, None) => (
            String::new(),
            path,
            fields(&Team::new("", Mode::default(), Vec::new())),
        ),
    };
    let nearest = closest(key, valid.keys().map(String::as_str))
        .filter(|nearest| !key.contains('.') && strsim::jaro_winkler(key, nearest) > 0.8);
    let hint = nearest
        .map(|nearest| format!("; did you mean `{nearest}`?"))
        .unwrap_or_default();
    Some(format!(
        "{owner}the unknown key `{key:.80}` is ignored{hint}"
    ))
}
