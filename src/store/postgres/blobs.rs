//! Blobs, and which runs hold them.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;

use super::{
    column::{Bytes, args},
    connection::Transaction,
    database::PostgresStore,
};
use crate::{
    run::{Blob, Record, Run},
    store::{
        blobs::{BlobStore, blob_of, newly_named},
        error::Result,
    },
};

#[async_trait]
impl BlobStore for PostgresStore {
    async fn put_blob(&self, bytes: Arc<[u8]>) -> Result<Blob> {
        let hashed = bytes.clone();
        let hashing = tokio::task::spawn_blocking(move || blob_of(&hashed));
        let blob = hashing.await.map_err(std::io::Error::from)?;
        if !self
            .change(
                "UPDATE blobs SET unclaimed_since = $2 WHERE hash = $1",
                args![blob.0, Utc::now()],
            )
            .await?
        {
            let sql = "INSERT INTO blobs VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            self.change(sql, args![blob.0, Utc::now(), Bytes(&bytes)])
                .await?;
        }
        Ok(blob)
    }

    async fn blob(&self, blob: &Blob) -> Result<Option<Vec<u8>>> {
        let row = self
            .read()
            .await?
            .row("SELECT bytes FROM blobs WHERE hash = $1", args![blob.0])
            .await?;
        Ok(row.map(|row| row.get(0)))
    }
}

/// Makes the run a holder of the blobs that `records` may be the first to name.
pub async fn hold(tx: &Transaction, run: &Run, records: &[Record]) -> Result<()> {
    let sql = "
        WITH claimed AS (UPDATE blobs SET unclaimed_since = NULL WHERE hash = $1 RETURNING hash)
        INSERT INTO blob_holders SELECT hash, $2 FROM claimed ON CONFLICT DO NOTHING";
    for blob in newly_named(run, records) {
        tx.execute(sql, args![blob.0, run.id]).await?;
    }
    Ok(())
}
