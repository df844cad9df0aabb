//! Skills on disk. Everything here blocks.

use std::{
    collections::{HashSet, VecDeque},
    fs, io,
    path::{Component, Path, PathBuf},
};

use crate::team::front_matter;

const MANIFEST: &str = "SKILL.md";
const MAX_DEPTH: usize = 5;
const MAX_FOLDERS: usize = 2000;
const MAX_FILES_LISTED: usize = 200;
const MAX_FILE_BYTES: u64 = 8 << 20;

#[derive(Clone)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// With its links resolved.
    folder: PathBuf,
}

/// The folders below `root` that hold a manifest, shallowest first. A link to a skill counts as one.
pub fn find_skills(root: &Path, problems: &mut Vec<String>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut queue = VecDeque::from([(root.to_owned(), 0)]);
    while let Some((folder, depth)) = queue.pop_front() {
        if !fs::canonicalize(&folder).is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        if seen.len() > MAX_FOLDERS {
            problems.push(format!(
                "only the first {MAX_FOLDERS} folders of {} are searched",
                root.display()
            ));
            break;
        }
        if depth > 0 && folder.join(MANIFEST).symlink_metadata().is_ok() {
            found.push(folder);
        } else if depth < MAX_DEPTH {
            match entries(&folder) {
                Ok(paths) => {
                    queue.extend(
                        paths
                            .into_iter()
                            .filter(|path| path.is_dir())
                            .map(|path| (path, depth + 1)),
                    );
                }
                Err(error) => {
                    problems.push(format!("{} cannot be listed: {error}", folder.display()))
                }
            }
        }
    }
    found
}

impl Skill {
    /// `None` for a skill that is not meant for models.
    pub fn read(path: &Path) -> Result<Option<Self>, String> {
        let folder = fs::canonicalize(path).map_err(|error| error.to_string())?;
        let text = read_inside(&folder, MANIFEST)?;
        let (fields, _) = front_matter(&text)?;
        if fields
            .get("disable-model-invocation")
            .is_some_and(|value| value == true || value == "true")
        {
            return Ok(None);
        }
        let line = |key| {
            let words = Vec::from_iter(fields.get(key)?.as_str()?.split_whitespace());
            (!words.is_empty()).then(|| format!("{:.1024}", words.join(" ")))
        };
        let name = line("name")
            .unwrap_or_else(|| path.file_name().unwrap_or_default().display().to_string());
        let description = line("description").ok_or("its front matter has no `description`")?;
        Ok(Some(Self {
            name,
            description,
            folder,
        }))
    }

    pub fn instructions(&self) -> Result<String, String> {
        let text = read_inside(&self.folder, MANIFEST)?;
        Ok(format!(
            "{}{}",
            front_matter(&text)?.1.trim(),
            self.file_list()
        ))
    }

    pub fn file(&self, path: &str) -> Result<String, String> {
        read_inside(&self.folder, &path.replace('\\', "/"))
            .map_err(|error| error + &self.file_list())
    }

    /// A paragraph that names the bundled files, if there are any.
    fn file_list(&self) -> String {
        let mut files = Vec::new();
        let mut queue = VecDeque::from([self.folder.clone()]);
        for _ in 0..MAX_FOLDERS {
            let Some(folder) = queue.pop_front() else {
                break;
            };
            for path in entries(&folder).unwrap_or_default() {
                let Ok(relative) = path.strip_prefix(&self.folder) else {
                    continue;
                };
                if path.is_dir() && !path.is_symlink() {
                    queue.push_back(path);
                } else if relative != Path::new(MANIFEST)
                    && resolve(&self.folder, relative).is_some()
                {
                    files.push(format!("\n- {}", relative.display()));
                }
            }
        }
        if files.is_empty() {
            return String::new();
        }
        if files.len() > MAX_FILES_LISTED {
            let more = files.drain(MAX_FILES_LISTED..).count();
            files.push(format!("\n… and {more} more"));
        }
        format!(
            "\n\nFiles of this skill, to load with `file`:{}",
            files.concat()
        )
    }
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| is_visible(entry.file_name().as_ref()));
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.sort();
    Ok(paths)
}

/// Hidden files are no part of a skill: `.env` and `.git` may hold keys.
fn is_visible(relative: &Path) -> bool {
    relative.components().all(|part| match part {
        Component::Normal(name) => {
            !name.as_encoded_bytes().starts_with(b".") && name != "node_modules"
        }
        _ => false,
    })
}

/// The regular file that `path` leads to, if that is inside `folder` once links and `..` are resolved.
fn resolve(folder: &Path, path: &Path) -> Option<PathBuf> {
    let real = fs::canonicalize(folder.join(path)).ok()?;
    (real.strip_prefix(folder).is_ok_and(is_visible) && real.is_file()).then_some(real)
}

fn read_inside(folder: &Path, path: &str) -> Result<String, String> {
    let real = resolve(folder, path.as_ref())
        .ok_or(format!("`{path}` is not a file inside the skill's folder"))?;
    if real
        .metadata()
        .is_ok_and(|file| file.len() > MAX_FILE_BYTES)
    {
        return Err(format!(
            "`{path}` is larger than {} MiB",
            MAX_FILE_BYTES >> 20
        ));
    }
    fs::read_to_string(real).map_err(|error| format!("`{path}` cannot be read as text: {error}"))
}
