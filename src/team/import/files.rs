//! Reading the files that an import is given, and saying which of them is at fault.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
};

/// Why a whole import is refused.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct ImportError {
    pub file: String,
    /// Names the team and the member, where it is about one.
    pub cause: String,
}

impl ImportError {
    pub(super) fn new(file: &Path, cause: impl Display) -> Self {
        Self {
            file: file.display().to_string(),
            cause: cause.to_string(),
        }
    }
}

/// The same text whichever editor saved it.
pub(super) fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

pub(super) fn read(file: &Path) -> Result<String, ImportError> {
    let bytes = fs::read(file).map_err(|error| ImportError::new(file, error))?;
    String::from_utf8(bytes)
        .map_err(|_| ImportError::new(file, "is not UTF-8 text; save it as UTF-8"))
}

pub(super) fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// By name, without hidden files such as macOS's `._team.json`.
pub(super) fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, ImportError> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut files: Vec<_> = (entries
        .map_err(|error| ImportError::new(folder, error))?
        .iter())
    .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
    .map(|entry| entry.path())
    .filter(|file| {
        !file.is_dir()
            && extensions
                .iter()
                .any(|extension| has_extension(file, extension))
    })
    .collect();
    files.sort();
    Ok(files)
}

/// The folder's own name, also where it is given as `.`.
pub(super) fn folder_name(folder: &Path) -> Result<String, ImportError> {
    let whole = folder
        .canonicalize()
        .map_err(|error| ImportError::new(folder, error))?;
    Ok(whole
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into())
}
