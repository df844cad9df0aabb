//! Blobs in pieces of base64, and which runs hold them.

use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{database::SledStore, keys, table::Tx};
use crate::{
    run::{Blob, Record, Run, RunId},
    store::{
        blobs::{BlobStore, KEEP_UNCLAIMED_BLOBS, PIECE_BYTES, blob_of, newly_named},
        error::{Result, StoreError, unless_damaged},
    },
};

#[derive(Serialize, Deserialize)]
struct BlobHead {
    blob: Blob,
    size: usize,
    /// When it was last stored, until a run names it.
    unclaimed_since: Option<DateTime<Utc>>,
}

#[async_trait]
impl BlobStore for SledStore {
    async fn put_blob(&self, bytes: Arc<[u8]>) -> Result<Blob> {
        let size = bytes.len();
        // Off the writer's thread, which every run waits for.
        let encoding = self.scan(move |_| {
            let pieces = bytes.chunks(PIECE_BYTES);
            let quoted = pieces.map(|piece| format!("\"{}\"", BASE64_STANDARD.encode(piece)));
            Ok((blob_of(&bytes), quoted.collect::<Vec<_>>()))
        });
        let (blob, pieces) = encoding.await?;
        self.write(move |tx| {
            if !tx.has(&keys::blob_head(&blob))? {
                for (piece, number) in pieces.into_iter().zip(0..) {
                    let key = keys::blob_pieces(&blob) + &keys::padded(number);
                    tx.put_raw(&key, piece.into_bytes().into());
                }
            }
            let head = BlobHead {
                blob: blob.clone(),
                size,
                unclaimed_since: Some(Utc::now()),
            };
            tx.put(&keys::blob_head(&blob), &head);
            Ok(blob)
        })
        .await
    }

    async fn blob(&self, blob: &Blob) -> Result<Option<Vec<u8>>> {
        let Some(head) = self.table.get::<BlobHead>(&keys::blob_head(blob))? else {
            return Ok(None);
        };
        let prefix = keys::blob_pieces(blob);
        self.scan(move |db| {
            let damage = || StoreError::Damaged {
                key: prefix.clone(),
                cause: "its pieces do not make the file".into(),
            };
            let mut bytes = Vec::new();
            for entry in db.under::<String>(&prefix) {
                let (_, piece) = entry?;
                let decoded = BASE64_STANDARD.decode_vec(piece, &mut bytes);
                decoded.map_err(|_| damage())?;
            }
            if bytes.len() != head.size {
                return Err(damage());
            }
            Ok(Some(bytes))
        })
        .await
    }
}

/// Makes the run a holder of its attachments' blobs, if one of `records` may name a new one.
pub fn hold(tx: &mut Tx, run: &Run, records: &[Record]) -> Result<()> {
    for blob in newly_named(run, records) {
        if let Some(mut head) = tx.get_readable::<BlobHead>(&keys::blob_head(blob))? {
            head.unclaimed_since = None;
            tx.put(&keys::blob_head(blob), &head);
            tx.put(&keys::blob_holder(blob, run.id), &run.id);
            tx.put(&(keys::blobs_of(run.id) + &blob.0), blob);
        }
    }
    Ok(())
}

/// For a run that expires.
pub fn release(tx: &mut Tx, run: RunId) -> Result<()> {
    for blob in tx.readable::<Blob>(&keys::blobs_of(run)) {
        tx.remove(&keys::blob_holder(&blob?, run));
    }
    tx.remove_under(&keys::blobs_of(run))
}

/// Removes the blobs that no run holds or is about to. Returns their size in all.
pub fn remove_unheld(tx: &mut Tx, now: DateTime<Utc>) -> Result<usize> {
    let mut freed = 0;
    let heads = tx.under::<BlobHead>(keys::BLOB_HEADS);
    for entry in heads.filter_map(unless_damaged) {
        let (key, head) = entry?;
        let is_awaited = head
            .unclaimed_since
            .is_some_and(|since| now - since < KEEP_UNCLAIMED_BLOBS);
        let is_held = tx.raw(&keys::blob_holders(&head.blob)).next().is_some();
        if !is_awaited && !is_held {
            tx.remove(&key);
            tx.remove_under(&keys::blob_pieces(&head.blob))?;
            freed += head.size;
        }
    }
    Ok(freed)
}
