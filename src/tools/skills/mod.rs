//! `load_skill`: the skills in `skills_dir`, as a catalogue that follows the folder.

mod folder;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::{sync::Mutex, task::spawn_blocking, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use self::folder::Skill;
use super::{
    count,
    tool::{Context, Tool, ToolResult, schema_of},
};
use crate::{
    finding::Finding,
    run::{Arguments, ToolSpec, typed_arguments},
};

pub const NAME: &str = "load_skill";
const DESCRIPTION: &str = "Load a skill: instructions for one kind of task. When a skill below fits your task, \
    load it once before you start and follow it. Its scripts can be read, but not run.\n";

/// How long a scan is trusted while `skills_dir` itself is unchanged.
const FRESH_FOR: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
struct Parameters {
    name: String,
    /// A file of the skill, to read in place of its instructions
    #[serde(default)]
    file: String,
}

/// The folder of skills, scanned again when it may have changed.
pub struct Skills {
    cache: Arc<Cache>,
    first_scan: OnceLock<AbortOnDropHandle<Arc<Catalogue>>>,
}

struct Cache {
    root: PathBuf,
    last: Mutex<Option<Scan>>,
}

struct Scan {
    at: Instant,
    root_modified: Option<SystemTime>,
    catalogue: Arc<Catalogue>,
}

/// The skills that one scan found. It is the tool that loads them.
#[derive(Default)]
pub struct Catalogue {
    skills: BTreeMap<String, Skill>,
    /// Why a skill was left out.
    problems: Vec<String>,
    /// What is odd about a skill that was loaded.
    warnings: Vec<String>,
}

impl Skills {
    pub fn new(root: PathBuf) -> Self {
        Self {
            cache: Arc::new(Cache {
                root,
                last: Mutex::default(),
            }),
            first_scan: OnceLock::new(),
        }
    }

    /// The folder that is scanned.
    pub fn root(&self) -> &std::path::Path {
        &self.cache.root
    }

    /// Scans in the background, so that the log names broken skills at once.
    pub fn start(&self) {
        let cache = self.cache.clone();
        self.first_scan
            .get_or_init(|| AbortOnDropHandle::new(tokio::spawn(async move { cache.get().await })));
    }

    pub async fn catalogue(&self) -> Arc<Catalogue> {
        self.cache.get().await
    }
}

impl Cache {
    async fn get(&self) -> Arc<Catalogue> {
        let root_modified = tokio::fs::metadata(&self.root)
            .await
            .and_then(|root| root.modified())
            .ok();
        // Held during the scan, so that a crowd of members shares one.
        let mut last = self.last.lock().await;
        if let Some(scan) = &*last
            && scan.at.elapsed() < FRESH_FOR
            && scan.root_modified == root_modified
        {
            return scan.catalogue.clone();
        }
        let root = self.root.clone();
        let catalogue = Arc::new(
            spawn_blocking(move || Catalogue::scan(&root))
                .await
                .unwrap_or_default(),
        );
        for note in catalogue.notes() {
            if !last
                .iter()
                .flat_map(|scan| scan.catalogue.notes())
                .any(|logged| logged == note)
            {
                tracing::warn!("skills: {note}");
            }
        }
        *last = Some(Scan {
            at: Instant::now(),
            root_modified,
            catalogue: catalogue.clone(),
        });
        catalogue
    }
}

#[async_trait]
impl Tool for Catalogue {
    fn name(&self) -> &str {
        NAME
    }

    fn spec(&self) -> ToolSpec {
        let mut description = DESCRIPTION.to_owned();
        for skill in self.skills.values() {
            description += &format!("\n- {}: {}", skill.name, skill.description);
        }
        let mut parameters = schema_of::<Parameters>();
        parameters["properties"]["name"]["enum"] = self.skills.keys().cloned().collect();
        ToolSpec {
            name: NAME.into(),
            description,
            parameters,
        }
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, _: Context<'_>, arguments: Arguments) -> ToolResult {
        let Parameters { name, file } = typed_arguments(arguments)?;
        self.load(name.trim(), file.trim()).await
    }
}

impl Catalogue {
    fn scan(root: &Path) -> Self {
        let mut catalogue = Self::default();
        for path in folder::find_skills(root, &mut catalogue.problems) {
            if let Err(problem) = catalogue.add(&path) {
                catalogue
                    .problems
                    .push(format!("{} is skipped: {problem}", path.display()));
            }
        }
        catalogue
    }

    fn add(&mut self, path: &Path) -> Result<(), String> {
        let Some(skill) = Skill::read(path)? else {
            return Ok(());
        };
        let name = skill.name.clone();
        if self.skills.contains_key(&name) {
            return Err(format!("another skill is already named `{name}`"));
        }
        if !path.ends_with(&name) || name.chars().count() > 64 {
            let rule = "should be its folder's name, of at most 64 characters";
            self.warnings
                .push(format!("{}: the name `{name}` {rule}", path.display()));
        }
        self.skills.insert(name, skill);
        Ok(())
    }

    fn notes(&self) -> impl Iterator<Item = &String> {
        self.problems.iter().chain(&self.warnings)
    }

    pub fn is_empty(&self) -> bool {
        self.skills.is_empty()
    }

    /// An empty `file` asks for the instructions.
    async fn load(&self, name: &str, file: &str) -> Result<String, String> {
        let loosely = || {
            self.skills
                .values()
                .find(|skill| skill.name.to_lowercase() == name.to_lowercase())
        };
        let Some(skill) = self.skills.get(name).or_else(loosely).cloned() else {
            let names = Vec::from_iter(self.skills.keys().map(String::as_str)).join(", ");
            return Err(format!(
                "there is no skill `{name}`. The skills are: {names}"
            ));
        };
        let file = file.to_owned();
        spawn_blocking(move || {
            if file.is_empty() {
                skill.instructions()
            } else {
                skill.file(&file)
            }
        })
        .await
        .map_err(|error| error.to_string())?
    }

    /// For `doctor`.
    pub fn check(&self) -> Result<String, Finding> {
        if self.problems.is_empty() {
            return Ok(count(self.skills.len(), "skill"));
        }
        Err(Finding {
            problem: self.problems.join("; "),
            fix: "give each skill a UTF-8 SKILL.md that starts with its own `name` and a `description` \
                  between two `---` lines"
                .into(),
        })
    }
}
