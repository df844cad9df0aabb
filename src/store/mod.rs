//! The only code that names sled. Every method is atomic, and one that writes returns once the write would
//! survive a kill.

mod backup;
mod channels;
mod expiry;
mod folder;
mod inbox;
mod outbox;
mod runs;
mod sessions;
mod sign_ins;
mod table;
mod teams;
#[cfg(test)]
mod tests;
mod transcript;
mod usage;
mod watermark;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub use channels::{Admissions, Stranger};
use folder::Folder;
pub use inbox::Input;
pub use outbox::{Delivery, Due, Notice, Posted, Sent, Subject, Target, Thread, Undelivered};
use parking_lot::Mutex;
pub use runs::Created;
pub use sessions::{Exchange, Session};
use table::{Reader, Tx};
pub use teams::{StoredTeam, TeamError};
pub use transcript::Line;
pub use usage::Tally;
use watermark::Watermark;
use writer::Writer;

use crate::team::Names;

/// Raised only together with a migration from the format before.
const FORMAT: u32 = 1;
const FORMAT_KEY: &str = "meta/format";
const COUNTER_KEY: &str = "meta/runs";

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
    #[error(
        "the store is damaged, and has lost some of what was written up to {until}; restore a backup into a \
         new data_dir, or delete {file} to go on with what is left"
    )]
    LostWrites {
        until: chrono::DateTime<chrono::Utc>,
        file: PathBuf,
    },
    #[error("the store cannot be used: {0}")]
    Io(String),
    #[error("{0}")]
    Backup(String),
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        // An error from one of sled's threads comes as the `Debug` form of the original.
        let text = error.to_string();
        let message = text
            .split_once("message: \"")
            .and_then(|(_, rest)| rest.split('"').next());
        Self::Io(message.unwrap_or(&text).into())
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
    /// The last to be dropped, as it holds the lock.
    folder: Arc<Folder>,
}

impl Store {
    /// Opens or creates the store under `data_dir`.
    pub fn open(data_dir: &Path) -> Result<Self> {
        Self::in_folder(Arc::new(Folder::hold(data_dir)?))
    }

    fn in_folder(folder: Arc<Folder>) -> Result<Self> {
        let sled = folder.open()?;
        let db = Reader::new(sled.clone());
        if let Some(format) = db.get::<u32>(FORMAT_KEY)?.filter(|&format| format > FORMAT) {
            return Err(StoreError::Newer(format));
        }
        let writer = Writer::start(db.clone(), Watermark::check(&sled, folder.path())?)?;
        Ok(Self {
            writer: Arc::new(writer),
            db,
            names: Arc::default(),
            folder,
        })
    }

    /// Why writes fail, if they do. sled does not get over a failed write, so only a new process writes again.
    pub fn trouble(&self) -> Option<String> {
        self.writer.trouble()
    }

    /// Whether writes fail, and would work in a new process.
    pub async fn needs_restart(&self) -> bool {
        let folder = self.folder.clone();
        self.trouble().is_some()
            && self
                .scan(move |_| Ok(folder.has_room()))
                .await
                .unwrap_or(false)
    }

    /// Runs `change` alone, so that what it reads still holds when its writes land.
    async fn write<T, E>(
        &self,
        change: impl FnOnce(&mut Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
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
