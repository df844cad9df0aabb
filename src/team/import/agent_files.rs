//! Teams from agents' Markdown files. A skill folder or a Claude Code plugin becomes a mesh, in which each file of
//! `agents/` is a member and the file in `commands/` leads. A lone file becomes a team of one.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{
    files::{ImportError, clean, folder_name, read},
    found::Found,
    page::{Page, pages_in, stem},
};
use crate::team::{MAIN, Mode, Team};

/// Where a plugin describes itself. It may do without.
pub const MANIFEST: &str = ".claude-plugin/plugin.json";
/// What a plugin may hold beside agents and commands, and what becomes of it here.
const OTHER_PARTS: [(&str, &str); 3] = [
    (
        "skills",
        "its skills are left out; copy them into `skills_dir`",
    ),
    ("hooks", "its hooks are left out"),
    (
        ".mcp.json",
        "its MCP servers are left out; add them under [mcp]",
    ),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    name: Option<String>,
    description: Option<String>,
    agents: Paths,
    commands: Paths,
}

/// Files or folders beside the usual one.
#[derive(Deserialize)]
#[serde(untagged)]
enum Paths {
    One(String),
    Several(Vec<String>),
}

impl Default for Paths {
    fn default() -> Self {
        Self::Several(Vec::new())
    }
}

/// What a folder offers to make a mesh of.
struct Bundle {
    name: String,
    description: Option<String>,
    agents: Vec<PathBuf>,
    commands: Vec<PathBuf>,
    /// Leads where there is no command.
    overview: Option<Page>,
}

/// The team of a folder that has a `SKILL.md`.
pub fn skill(folder: &Path) -> Result<Found, ImportError> {
    let skill = Page::read(&folder.join("SKILL.md"))?;
    let agents = pages_in(folder, "agents")?;
    if agents.is_empty() {
        let cause = "has no agents/*.md, so it is a plain skill: put it in `skills_dir`";
        return Err(ImportError::new(folder, cause));
    }
    mesh(Bundle {
        name: skill.text("name").map_or_else(|| folder_name(folder), Ok)?,
        description: skill.text("description"),
        agents,
        commands: pages_in(folder, "commands")?,
        overview: Some(skill),
    })
}

/// The team of a plugin's folder.
pub fn plugin(folder: &Path) -> Result<Found, ImportError> {
    let manifest = read_manifest(&folder.join(MANIFEST))?;
    let agents = plugin_pages(folder, "agents", manifest.agents)?;
    if agents.is_empty() {
        return Err(ImportError::new(
            folder,
            "this plugin has no agents/*.md, so it holds no team",
        ));
    }
    let mut found = mesh(Bundle {
        name: manifest.name.map_or_else(|| folder_name(folder), Ok)?,
        description: manifest.description,
        agents,
        commands: plugin_pages(folder, "commands", manifest.commands)?,
        overview: None,
    })?;
    for (part, note) in OTHER_PARTS {
        if folder.join(part).exists() {
            found.notes.push(note.into());
        }
    }
    Ok(found)
}

/// The team of one agent's file. `None` for Markdown that neither names nor describes an agent.
pub fn lone_agent(text: &str, file: &Path) -> Result<Option<Found>, ImportError> {
    let page = Page::parse(text, file)?;
    let description = page.text("description");
    if page.text("name").is_none() && description.is_none() {
        return Ok(None);
    }
    let name = page.text("name").unwrap_or_else(|| stem(file));
    let mut notes = Vec::new();
    let mut member = page.member(name.clone(), &mut notes);
    // A description tells a lead when to call the agent, and is no task for the agent itself.
    if member.system_prompt.is_some() {
        member.task.clear();
    }
    let team = Team {
        description,
        ..Team::new(name, Mode::Pipeline, vec![member])
    };
    Ok(Some(Found { team, notes }))
}

fn read_manifest(file: &Path) -> Result<Manifest, ImportError> {
    if !file.is_file() {
        return Ok(Manifest::default());
    }
    serde_json::from_str(&clean(&read(file)?))
        .map_err(|error| ImportError::new(file, format!("not a plugin's manifest: {error}")))
}

/// The pages of the usual folder, then those that the manifest adds.
fn plugin_pages(folder: &Path, usual: &str, added: Paths) -> Result<Vec<PathBuf>, ImportError> {
    let added = match added {
        Paths::One(path) => vec![path],
        Paths::Several(paths) => paths,
    };
    let mut pages = pages_in(folder, usual)?;
    for path in added {
        if Path::new(&path).has_root() || path.contains("..") {
            let cause = format!("`{path:.80}` in its manifest leads out of the plugin's folder");
            return Err(ImportError::new(folder, cause));
        }
        let listed = if folder.join(&path).is_dir() {
            pages_in(folder, &path)?
        } else {
            vec![folder.join(&path)]
        };
        for page in listed {
            if !pages.contains(&page) {
                pages.push(page);
            }
        }
    }
    Ok(pages)
}

fn mesh(bundle: Bundle) -> Result<Found, ImportError> {
    let mut notes = Vec::new();
    let namesake = bundle
        .commands
        .iter()
        .find(|file| stem(file) == bundle.name);
    let command = namesake.or(bundle.commands.first());
    if let Some(command) = command
        && bundle.commands.len() > 1
    {
        notes.push(format!(
            "of its {} commands, only `{}` is used, as the lead",
            bundle.commands.len(),
            stem(command)
        ));
    }
    let command = command.map(|file| Page::read(file)).transpose()?;
    let lead = command
        .or(bundle.overview)
        .filter(|page| !page.body.is_empty());

    let mut members = Vec::new();
    if let Some(lead) = &lead {
        members.push(lead.member(MAIN.into(), &mut notes));
    }
    for file in &bundle.agents {
        let page = Page::read(file)?;
        let id = page.text("name").unwrap_or_else(|| stem(file));
        members.push(page.member(id, &mut notes));
    }
    if members.iter().all(|member| member.tools.is_empty()) {
        notes.push("no member can use files or the web until its `tools` name them".into());
    }
    let team = Team {
        description: bundle.description,
        lead: lead.map(|_| MAIN.into()),
        ..Team::new(bundle.name, Mode::Mesh, members)
    };
    Ok(Found { team, notes })
}
