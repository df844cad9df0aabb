//! The only code that names sled. Every method is atomic, and one that writes returns once the write would
//! survive a kill.

mod backup;
mod channels;
mod expiry;
mod inbox;
mod outbox;
mod runs;
mod sessions;
mod table;
mod teams;
#[cfg(test)]
mod tests;
mod usage;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

pub use channels::{Admissions, Stranger};
pub use inbox::Input;
pub use outbox::{Delivery, Due, Notice, Posted, Sent, Subject, Target, Thread, Undelivered};
pub use runs::Created;
pub use sessions::{ChatSessions, Exchange, Session, SessionMessage};
use table::{Reader, Tx};
pub use teams::{StoredTeam, TeamError};
pub use usage::Tally;
use writer::Writer;

use crate::team::Names;

/// Raised only together with a migration from the format before.
const FORMAT: u32 = 1;
const FORMAT_KEY: &str = "meta/format";
const COUNTER_KEY: &str = "meta/runs";
const CACHE_BYTES: u64 = 8 << 20;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("another teamgate process holds the store in {0}; stop it, or choose another data_dir")]
    Locked(PathBuf),
    #[error(
        "this data has format {0}, from a newer teamgate; this version reads format {FORMAT}, so upgrade it"
    )]
    Newer(u32),
    #[error("the stored record {key} is damaged ({cause}); restore a backup to get it back")]
    Damaged { key: String, cause: String },
    #[error("the store cannot be used: {0}")]
    Io(String),
    #[error("{0}")]
    Backup(String),
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        Self::Io(error.to_string())
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

#[derive(Clone)]
pub struct Store {
    db: Reader,
    writer: Arc<Writer>,
    /// Built on first use after a team has changed.
    names: Arc<Mutex<Option<Arc<Names>>>>,
}

impl Store {
    /// Opens or creates the store under `data_dir`.
    pub fn open(data_dir: &Path) -> Result<Self> {
        let mut folder = std::fs::DirBuilder::new();
        // The store holds teams' keys and people's conversations.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let path = data_dir.join("store");
        let in_folder =
            |error: &dyn std::fmt::Display| StoreError::Io(format!("{}: {error}", path.display()));
        folder.recursive(true).create(&path).map_err(|error| in_folder(&error))?;

        let db =
            sled::Config::new().path(&path).cache_capacity(CACHE_BYTES).open().map_err(
                |error| match error.to_string().contains("could not acquire lock") {
                    true => StoreError::Locked(data_dir.into()),
                    false => in_folder(&error),
                },
            )?;
        let db = Reader::new(db);
        match db.get::<u32>(FORMAT_KEY)? {
            Some(format) if format > FORMAT => Err(StoreError::Newer(format)),
            _ => Ok(Self { writer: Arc::new(Writer::start(db.clone())?), db, names: Arc::default() }),
        }
    }

    /// Why the latest write failed, if it did.
    pub fn trouble(&self) -> Option<String> {
        self.writer.trouble()
    }

    /// Runs `change` alone, so that what it reads still holds when its writes land.
    async fn write<T, E>(&self, change: impl FnOnce(&mut Tx) -> Result<T, E> + Send + 'static) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.writer.submit(change).await
    }

    /// For a read that may take long.
    async fn scan<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Reader) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let db = self.db.clone();
        tokio::task::spawn_blocking(move || read(&db))
            .await
            .map_err(|error| StoreError::Io(error.to_string()))?
    }
}
