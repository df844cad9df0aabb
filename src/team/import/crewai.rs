//! A CrewAI crew as a team: each task of `tasks.yaml` is a member, played by its agent of `agents.yaml`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    files::{ImportError, clean, folder_name, read},
    found::Found,
};
use crate::team::{Member, Mode, Team, comparable};

/// An input that CrewAI fills in at the start, such as `{topic}`.
static INPUT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{[A-Za-z_][A-Za-z0-9_-]*\}").expect("the pattern is valid"));

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agent {
    role: String,
    goal: String,
    backstory: String,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
struct Task {
    description: String,
    expected_output: Option<String>,
    agent: Option<String>,
    /// The tasks whose outputs it reads. Without it, a task reads all before it.
    context: Option<Vec<String>>,
    #[serde(default)]
    human_input: bool,
    #[serde(flatten)]
    other: Map<String, Value>,
}

/// The folder with a crew's two files, given one of them, that folder, or the package that has it as `config/`.
pub fn folder_of(path: &Path) -> Option<PathBuf> {
    let is_crew_file = ["agents.yaml", "agents.yml", "tasks.yaml", "tasks.yml"]
        .iter()
        .any(|name| path.ends_with(name));
    if is_crew_file && path.is_file() {
        return Some(Path::new(".").join(path.parent()?));
    }
    [path.to_owned(), path.join("config")]
        .into_iter()
        .find(|folder| yaml_file(folder, "agents").is_some())
}

/// The crew in `folder`, as a pipeline, or as a graph where a task names its `context`.
pub fn crew(folder: &Path) -> Result<Found, ImportError> {
    let agents: Vec<(String, Agent)> = entries(folder, "agents")?;
    let tasks: Vec<(String, Task)> = entries(folder, "tasks")?;
    let is_graph = tasks.iter().any(|(_, task)| task.context.is_some());
    let mut notes = Vec::new();
    let mut members: Vec<Member> = Vec::new();
    for (id, task) in &tasks {
        let agent = agent_of(task, &agents)
            .map_err(|cause| ImportError::new(folder, format!("task `{id:.80}`: {cause}")))?;
        if agent.is_none() {
            notes.push(format!(
                "task `{id}` names no agent, so its member has no role"
            ));
        }
        let mut member = member(id, task, agent);
        if is_graph {
            let all_earlier = || members.iter().map(|earlier| earlier.id.clone()).collect();
            member.depends_on = task.context.clone().unwrap_or_else(all_earlier);
        }
        members.push(member);
    }
    notes.extend(left_out(&agents, &tasks));
    notes.extend(refer_inputs_to_goal(&mut members));
    let mode = if is_graph {
        Mode::Graph
    } else {
        Mode::Pipeline
    };
    Ok(Found {
        team: Team::new(crew_name(folder)?, mode, members),
        notes,
    })
}

fn yaml_file(folder: &Path, stem: &str) -> Option<PathBuf> {
    ["yaml", "yml"]
        .map(|extension| folder.join(stem).with_extension(extension))
        .into_iter()
        .find(|file| file.is_file())
}

/// The file's entries in their order, each with its key.
fn entries<T: DeserializeOwned>(
    folder: &Path,
    stem: &str,
) -> Result<Vec<(String, T)>, ImportError> {
    let missing = || {
        ImportError::new(
            folder,
            format!(
                "has no {stem}.yaml; a CrewAI crew needs agents.yaml and tasks.yaml side by side"
            ),
        )
    };
    let file = yaml_file(folder, stem).ok_or_else(missing)?;
    let entries: Map<String, Value> =
        serde_saphyr::from_str(&clean(&read(&file)?)).map_err(|error| {
            ImportError::new(
                &file,
                format!("not CrewAI's YAML: {}", error.without_snippet()),
            )
        })?;
    if entries.is_empty() {
        return Err(ImportError::new(&file, format!("holds no {stem}")));
    }
    let mut read_entries = Vec::new();
    for (key, mut value) in entries {
        // A key with nothing after it is not set.
        if let Value::Object(fields) = &mut value {
            fields.retain(|_, field| !field.is_null());
        }
        let entry = serde_json::from_value(value)
            .map_err(|error| ImportError::new(&file, format!("`{key:.80}`: {error}")))?;
        read_entries.push((key, entry));
    }
    Ok(read_entries)
}

fn agent_of<'a>(task: &Task, agents: &'a [(String, Agent)]) -> Result<Option<&'a Agent>, String> {
    let Some(wanted) = task.agent.as_deref().map(str::trim) else {
        return Ok(None);
    };
    let exact = agents.iter().find(|(key, _)| key == wanted);
    match exact.or_else(|| {
        agents
            .iter()
            .find(|(key, _)| comparable(key) == comparable(wanted))
    }) {
        Some((_, agent)) => Ok(Some(agent)),
        None => Err(format!("its agent `{wanted:.80}` is not in agents.yaml")),
    }
}

fn member(id: &str, task: &Task, agent: Option<&Agent>) -> Member {
    let mut work = task.description.trim().to_owned();
    if let Some(expected) = &task.expected_output {
        work += &format!("\n\nExpected output: {}", expected.trim());
    }
    Member {
        id: id.into(),
        role: agent.map_or("", |agent| agent.role.trim()).into(),
        system_prompt: agent.map(prompt_of).filter(|prompt| !prompt.is_empty()),
        task: work,
        approval: task.human_input,
        ..Member::default()
    }
}

fn prompt_of(agent: &Agent) -> String {
    let mut prompt = String::new();
    if !agent.role.trim().is_empty() {
        prompt += &format!("You are {}. ", agent.role.trim());
    }
    prompt += agent.backstory.trim();
    if !agent.goal.trim().is_empty() {
        prompt += &format!("\n\nYour aim: {}", agent.goal.trim());
    }
    prompt.trim().into()
}

fn left_out(agents: &[(String, Agent)], tasks: &[(String, Task)]) -> Vec<String> {
    let mut notes = Vec::new();
    for (key, _) in agents {
        let has_task = tasks
            .iter()
            .any(|(_, task)| task.agent.as_deref().map(comparable) == Some(comparable(key)));
        if !has_task {
            notes.push(format!("agent `{key}` has no task, and is left out"));
        }
    }
    let of_agents = agents.iter().flat_map(|(_, agent)| agent.other.keys());
    let of_tasks = tasks.iter().flat_map(|(_, task)| task.other.keys());
    let keys: BTreeSet<&str> = of_agents.chain(of_tasks).map(String::as_str).collect();
    if !keys.is_empty() {
        notes.push(format!(
            "these keys are left out: {}",
            Vec::from_iter(keys).join(", ")
        ));
    }
    notes.push(
        "tools that its Python code gives are left out; name ours in each member's `tools`".into(),
    );
    notes
}

/// A run has one goal and no named inputs, so each member that has one is told where to find it. Returns the note.
fn refer_inputs_to_goal(members: &mut [Member]) -> Option<String> {
    let mut all = BTreeSet::new();
    for member in members {
        let texts = [
            member.task.as_str(),
            member.system_prompt.as_deref().unwrap_or_default(),
        ]
        .join("\n");
        let inputs: BTreeSet<String> = INPUT
            .find_iter(&texts)
            .map(|input| input.as_str().into())
            .collect();
        if inputs.is_empty() {
            continue;
        }
        member.task += &format!("\n\nThe goal says what is meant by {}.", listed(&inputs));
        member.role = INPUT.replace_all(&member.role, "").trim().into();
        all.extend(inputs);
    }
    (!all.is_empty()).then(|| format!("say in each run's goal what is meant by {}", listed(&all)))
}

fn listed(inputs: &BTreeSet<String>) -> String {
    Vec::from_iter(inputs.iter().map(String::as_str)).join(", ")
}

/// CrewAI keeps the files in `PACKAGE/config/`.
fn crew_name(folder: &Path) -> Result<String, ImportError> {
    let name = folder_name(folder)?;
    if name == "config" {
        folder_name(&folder.join(".."))
    } else {
        Ok(name)
    }
}
