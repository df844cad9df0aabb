//! The care of the store as a whole: its first start, backups, expiry and health.

use std::{fs::File, sync::Arc};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::de::IgnoredAny;

use super::{
    backup,
    connection::Connection,
    database::PostgresStore,
    settings::{put_singleton, remove_singleton, singleton},
    teams,
};
use crate::store::{
    backend::Backend,
    backup::{FORMAT, check_format},
    cluster::Cluster,
    error::{Result, StoreError},
    keys,
    teams::{StoredTeam, TeamError},
};

#[async_trait]
impl Backend for PostgresStore {
    async fn is_new(&self) -> Result<bool> {
        let db = self.read().await?;
        if holds_data(&db).await? {
            return Ok(false);
        }
        if is_being_restored(&db).await? {
            return Err(StoreError::RestoreInterrupted);
        }
        Ok(true)
    }

    async fn initialise(&self, first_teams: Vec<StoredTeam>) -> Result<(), TeamError> {
        let tx = self.write_teams().await?;
        if holds_data(&tx).await? {
            return Ok(());
        }
        put_singleton(&tx, keys::FORMAT, &FORMAT).await?;
        teams::replace(&tx, &[], &first_teams).await?;
        Ok(tx.commit().await?)
    }

    async fn backup(&self, file: File) -> Result<u64> {
        let tx = self.read().await?.begin(None).await?;
        tx.script("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            .await?;
        backup::write(&tx, file).await
    }

    async fn restore(&self, file: File) -> Result<u64> {
        let db = self.read().await?;
        if holds_data(&db).await? {
            return Err(StoreError::HoldsData);
        }
        let was_interrupted = is_being_restored(&db).await?;
        put_singleton(&db, keys::RESTORING, &()).await?;
        let checked = backup::check(file).await;
        if checked.is_err() && !was_interrupted {
            remove_singleton(&db, keys::RESTORING).await?;
        }
        let (file, records) = checked?;

        let tx = self.write_teams().await?;
        if holds_data(&tx).await? {
            return Err(StoreError::HoldsData);
        }
        backup::restore(&tx, file).await?;
        remove_singleton(&tx, keys::RESTORING).await?;
        tx.commit().await?;
        *self.names.lock() = None;
        Ok(records)
    }

    async fn expire_runs(&self, cutoff: DateTime<Utc>) -> Result<usize> {
        self.remove_runs_before(cutoff).await
    }

    async fn expire_traces(&self, now: DateTime<Utc>) -> Result<()> {
        self.remove_old_traces(now).await
    }

    /// The database's own vacuum does that.
    async fn shrink(self: Arc<Self>) -> Result<Arc<dyn Backend>> {
        Ok(self)
    }

    fn trouble(&self) -> Option<String> {
        self.presence.outage().map(|outage| outage.to_string())
    }

    async fn needs_restart(&self) -> bool {
        false
    }

    fn cluster(self: Arc<Self>) -> Option<Arc<dyn Cluster>> {
        Some(self)
    }

    #[cfg(test)]
    fn fail_event_reads(&self, times: usize) {
        *self.failing_event_reads.lock() = times;
    }
}

async fn holds_data(db: &Connection) -> Result<bool> {
    match singleton(db, keys::FORMAT).await? {
        Some(format) => check_format(format).map(|()| true),
        None => Ok(false),
    }
}

async fn is_being_restored(db: &Connection) -> Result<bool> {
    Ok(singleton::<IgnoredAny>(db, keys::RESTORING)
        .await?
        .is_some())
}
