//! The open store, and the two ways to work on it off the async threads: `write` and `scan`.

use std::{path::Path, sync::Arc};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Semaphore;

use super::{
    folder::Folder,
    keys, migration,
    table::{Reader, Table, Tx},
    watermark::Watermark,
    writer::Writer,
};
use crate::{
    store::{
        backup::check_format,
        error::{Result, StoreError},
    },
    team::Names,
};

/// Each takes a thread, and a burst of requests should not take hundreds.
const SCANS_AT_ONCE: usize = 8;

pub struct SledStore {
    /// For reading single keys, which is quick enough for an async thread.
    pub(super) table: Table,
    pub(super) writer: Writer,
    pub(super) names: Mutex<Option<CachedNames>>,
    scans: Arc<Semaphore>,
    #[cfg(test)]
    pub(super) failing_event_reads: Mutex<usize>,
    /// The last to be dropped, as it holds the lock.
    pub(super) folder: Arc<Folder>,
}

pub struct CachedNames {
    /// The value of `keys::TEAMS_VERSION` that they were read at.
    pub version: Option<String>,
    pub names: Arc<Names>,
}

impl SledStore {
    /// Opens or creates the store under `data_dir`, and migrates one of an older format.
    pub fn open(data_dir: &Path) -> Result<Self> {
        Self::in_folder(Arc::new(Folder::hold(data_dir)?))
    }

    pub(super) fn in_folder(folder: Arc<Folder>) -> Result<Self> {
        let sled = folder.open()?;
        let table = Table::new(sled.clone());
        let format = table.get::<u32>(keys::FORMAT)?;
        if let Some(format) = format {
            check_format(format)?;
        }
        let watermark = Watermark::check(&sled, folder.path())?;
        if format.is_some() {
            migration::migrate(&table.reader())?;
            folder.remove_restore_mark()?;
        }
        Ok(Self {
            writer: Writer::start(table.reader(), watermark)?,
            table,
            names: Mutex::new(None),
            scans: Arc::new(Semaphore::new(SCANS_AT_ONCE)),
            #[cfg(test)]
            failing_event_reads: Mutex::new(0),
            folder,
        })
    }

    /// Runs `change` alone, so that what it reads still holds when its writes land.
    pub(super) async fn write<T, E>(
        &self,
        change: impl FnOnce(&mut Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.writer.submit(change).await
    }

    pub(super) async fn put(
        &self,
        key: String,
        value: impl Serialize + Send + 'static,
    ) -> Result<()> {
        self.write(move |tx| {
            tx.put(&key, &value);
            Ok(())
        })
        .await
    }

    /// Removes a key, and says whether it was there.
    pub(super) async fn remove(&self, key: String) -> Result<bool> {
        self.write(move |tx| {
            let existed = tx.has(&key)?;
            tx.remove(&key);
            Ok(existed)
        })
        .await
    }

    /// Runs `read` on a thread that may block. Every read of a range goes through here or `write`.
    pub(super) async fn scan<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Reader) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.scans.clone().acquire_owned().await;
        let reader = self.table.reader();
        let reading = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            read(&reader)
        });
        reading.await.map_err(std::io::Error::from)?
    }
}
