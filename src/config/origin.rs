//! Where settings come from: the file, the environment and the store.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    document,
    key::Key,
    source::{Env, Source, filled},
};
use crate::secret::Secret;

/// `config.toml` as it was at one moment, with the environment. It is enough to find the store and its gateway.
///
/// Its keys and their types are valid. The rest can be checked only together with the stored values.
#[derive(Clone)]
pub struct ConfigFile {
    /// `None` where there is no file.
    path: Option<PathBuf>,
    text: Arc<str>,
    /// Where relative paths start.
    pub(super) folder: PathBuf,
    env: Env,
    pub data_dir: PathBuf,
    /// The API's token. `None`: the one that is kept in `data_dir`.
    pub token: Option<Secret>,
    /// The address of a PostgreSQL database. `None`: the store is in `data_dir`.
    pub database: Option<Secret>,
}

/// The settings that are kept in the store.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredSettings {
    /// In the file's shape, with secrets in clear.
    pub values: Value,
    /// For each secret that is sent somewhere, by its dotted key: the address that it was given for.
    #[serde(default)]
    pub addresses: BTreeMap<String, String>,
}

/// Why a key cannot be stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lock {
    File {
        path: String,
        line: usize,
    },
    Variable(&'static str),
    /// It decides where this secret of the file or the environment is sent.
    AddressOf(Key),
    FileOnly,
}

/// What a snapshot of the settings was made from.
pub struct Layers {
    pub file: ConfigFile,
    pub stored: StoredSettings,
    pub locks: BTreeMap<Key, Lock>,
    /// What the file and the store say together, with secrets in clear.
    pub written: Value,
    pub withheld: Vec<Key>,
}

impl ConfigFile {
    /// Reads `path`, else `TEAMGATE_CONFIG`, else `./config.toml`. Only the last may be missing.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let env: Env = &|name| std::env::var(name).ok();
        let named = std::env::var_os("TEAMGATE_CONFIG").filter(|path| !path.is_empty());
        let nearby =
            Some(PathBuf::from("config.toml")).filter(|path| path.symlink_metadata().is_ok());
        if let Some(path) = path
            .map(PathBuf::from)
            .or(named.map(PathBuf::from))
            .or(nearby)
        {
            return Self::read(&path, env);
        }
        let home = dirs::data_dir()
            .context("this user has no data folder; set `data_dir` in config.toml")?;
        Self::parse("", &home.join("teamgate"), env)
    }

    /// A file's text. Relative paths start at `folder`.
    pub fn parse(text: &str, folder: &Path, env: Env) -> Result<Self> {
        let source = Source::parse(text, env)?;
        let file = source.file()?;
        let data_dir = filled(file.data_dir);
        Ok(Self {
            path: None,
            text: text.into(),
            folder: folder.into(),
            env,
            data_dir: source.locate(folder, data_dir.as_deref().unwrap_or("data")),
            token: source
                .token(&["http", "token"], file.http.token)?
                .map(Secret::new),
            database: filled(file.store.url)
                .or_else(|| source.variable("TEAMGATE_STORE"))
                .map(Secret::new),
        })
    }

    /// The same file as it is on disk at this moment. Where there was none, one is looked for again.
    pub fn read_again(&self) -> Result<Self> {
        match &self.path {
            Some(path) => Self::read(path, self.env),
            None => Self::load(None),
        }
    }

    /// Whether both have the same text.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.text == other.text
    }

    /// Where the store is, for messages.
    pub fn store_name(&self) -> String {
        match self.database {
            Some(_) => "PostgreSQL".into(),
            None => self.data_dir.display().to_string(),
        }
    }

    /// The path as it was given, for messages.
    pub fn name(&self) -> String {
        let path = self.path.as_deref().unwrap_or("config.toml".as_ref());
        path.display().to_string()
    }

    pub(super) fn source(&self) -> Result<Source<'_>> {
        Source::parse(&self.text, self.env)
    }

    /// Says that the error is this file's.
    pub(super) fn blame(&self, error: anyhow::Error) -> anyhow::Error {
        match &self.path {
            Some(path) => anyhow!("{}: {error}", path.display()),
            None => error,
        }
    }

    fn read(path: &Path, env: Env) -> Result<Self> {
        let read = || {
            let text = std::fs::read_to_string(path)?;
            let absolute = std::path::absolute(path)?;
            Self::parse(&text, absolute.parent().unwrap_or(&absolute), env)
        };
        let mut file = read().map_err(|error| anyhow!("{}: {error}", path.display()))?;
        file.path = Some(path.into());
        Ok(file)
    }
}

impl StoredSettings {
    /// Takes out a value or a table without any check, which is the way out when they no longer fit the file.
    /// `false` if it is not there.
    pub fn remove(&mut self, key: &Key) -> bool {
        let was_there = key.find(&self.values).is_some();
        document::remove(&mut self.values, key);
        was_there
    }
}

impl Default for StoredSettings {
    fn default() -> Self {
        Self {
            values: document::empty(),
            addresses: BTreeMap::new(),
        }
    }
}

/// Reads on from the key.
impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line } => write!(f, "is set in {path}, line {line}"),
            Self::Variable(name) => write!(f, "is set by the environment variable {name}"),
            Self::AddressOf(secret) => write!(
                f,
                "can be set only in the file, as it decides where `{secret}` of the file or the environment is sent"
            ),
            Self::FileOnly => f.write_str("can be set only in the file"),
        }
    }
}

impl fmt::Debug for Layers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layers").finish_non_exhaustive()
    }
}
