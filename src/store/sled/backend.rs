//! The care of the store as a whole: its first start, backups, expiry and health.

use std::{fs::File, sync::Arc};

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{backup, database::SledStore, expiry, keys, teams};
use crate::{
    run::RunId,
    store::{
        backend::Backend,
        backup::FORMAT,
        error::{Result, StoreError},
        teams::{StoredTeam, TeamError},
    },
};

#[async_trait]
impl Backend for SledStore {
    async fn is_new(&self) -> Result<bool> {
        if self.table.has(keys::FORMAT)? {
            return Ok(false);
        }
        if self.table.has(keys::RESTORING)? || self.folder.has_restore_mark()? {
            return Err(StoreError::RestoreInterrupted);
        }
        Ok(true)
    }

    async fn initialise(&self, first_teams: Vec<StoredTeam>) -> Result<(), TeamError> {
        self.write(move |tx| {
            if tx.has(keys::FORMAT)? {
                return Ok(());
            }
            tx.put(keys::FORMAT, &FORMAT);
            teams::save(tx, &first_teams)
        })
        .await
    }

    async fn backup(&self, file: File) -> Result<u64> {
        // Writes wait meanwhile, so the backup shows one moment.
        self.write(move |tx| backup::write(tx, file)).await
    }

    async fn restore(&self, file: File) -> Result<u64> {
        if self.table.has(keys::FORMAT)? {
            return Err(StoreError::HoldsData);
        }
        let _mark = self.folder.leave_restore_mark()?;
        let records = self.scan(move |db| backup::restore(db, file)).await?;
        self.folder.remove_restore_mark()?;
        *self.names.lock() = None;
        Ok(records)
    }

    async fn expire_runs(&self, cutoff: DateTime<Utc>) -> Result<usize> {
        let mut removed = 0;
        let mut next = Some(RunId(0));
        while let Some(first) = next {
            let batch = self
                .write(move |tx| expiry::expire_runs(tx, first, cutoff))
                .await?;
            removed += batch.removed;
            next = batch.next;
        }
        Ok(removed)
    }

    async fn expire_traces(&self, now: DateTime<Utc>) -> Result<()> {
        self.write(move |tx| expiry::expire_traces(tx, now)).await
    }

    async fn shrink(self: Arc<Self>) -> Result<Arc<dyn Backend>> {
        if !self.table.has(keys::FREED_BYTES)? {
            return Ok(self);
        }
        let store = match Arc::try_unwrap(self) {
            Ok(store) => store,
            Err(shared) => return Ok(shared),
        };
        if !store.write(expiry::more_is_freed_than_left).await? {
            return Ok(Arc::new(store));
        }
        let rewriting = tokio::task::spawn_blocking(move || rewrite(store));
        let rewritten = rewriting.await.map_err(std::io::Error::from)??;
        Ok(Arc::new(rewritten))
    }

    fn trouble(&self) -> Option<String> {
        self.writer.trouble()
    }

    async fn needs_restart(&self) -> bool {
        if self.trouble().is_none() {
            return false;
        }
        let folder = self.folder.clone();
        let has_room = tokio::task::spawn_blocking(move || folder.has_room()).await;
        matches!(has_room, Ok(true))
    }

    #[cfg(test)]
    fn fail_event_reads(&self, times: usize) {
        *self.failing_event_reads.lock() = times;
    }
}

fn rewrite(store: SledStore) -> Result<SledStore> {
    drop(store.writer);
    match store.folder.rewrite(store.table.into_sled()) {
        Ok(()) => tracing::info!("the store is rewritten without the space of expired runs"),
        Err(error) => tracing::warn!("the store keeps its size, as its copy failed: {error}"),
    }
    SledStore::in_folder(store.folder)
}
