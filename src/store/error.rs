//! Why the store could not do what it was asked.

use std::path::PathBuf;

use chrono::{DateTime, Utc};

use crate::run::RunId;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// The first three can come from a store in use. The others refuse a start or a restore.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    /// The store holds something else than the caller expected. Nothing was written: read again.
    #[error("the run {run} has changed in the store since it had {expected_events} events")]
    Conflict { run: RunId, expected_events: usize },
    /// An outage, which says nothing about the data. The same call may work later, and a write may
    /// or may not have landed.
    #[error("the store cannot be used: {0}")]
    Io(String),
    /// The same call will fail again.
    #[error("the stored record {key} is damaged ({cause}); restore a backup to get it back")]
    Damaged { key: String, cause: String },

    #[error("another teamgate process holds the store in {0}; stop it, or choose another data_dir")]
    Locked(PathBuf),
    #[error(
        "this data has format {found}, from a newer teamgate; this version reads format \
         {supported}, so upgrade it"
    )]
    Newer { found: u32, supported: u32 },
    #[error(
        "the store is damaged, and has lost some of what was written up to {until}; restore a \
         backup into a new data_dir, or delete {file} to go on with what is left"
    )]
    LostWrites { until: DateTime<Utc>, file: PathBuf },
    #[error(
        "this database has the tables of version {found}, from a newer teamgate; this one reads \
         version {supported}, so upgrade it"
    )]
    NewerTables { found: u64, supported: u64 },
    #[error("`url` under [store] cannot be used: {0}")]
    BadAddress(String),
    #[error("a restore into this store was interrupted; run it again")]
    RestoreInterrupted,
    #[error("this store holds data; restore into a new data_dir, or an empty database")]
    HoldsData,
    /// The file is no whole backup.
    #[error("{0}")]
    BadBackup(String),
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

/// Logs damage and gives `None` for it, for a record that can be done without. Other errors stay.
pub fn unless_damaged<T>(read: Result<T>) -> Option<Result<T>> {
    match read {
        Err(error @ StoreError::Damaged { .. }) => {
            tracing::error!("{error}");
            None
        }
        read => Some(read),
    }
}
