//! The bytes of attached files. Each is stored once under its hash, however many runs name it.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::TimeDelta;
use ring::digest::{SHA256, digest};

use super::error::Result;
use crate::run::{Blob, Event, Record, Run};

/// How long bytes wait for a run to name them.
pub const KEEP_UNCLAIMED_BLOBS: TimeDelta = TimeDelta::days(1);
/// A backup holds a blob in the pieces that sled does, which rewrites a value together with its neighbours.
pub const PIECE_BYTES: usize = 48 << 10;

/// A run holds the blobs of its attachments from the write that names them. `expire_traces`
/// removes those that no run holds.
#[async_trait]
pub trait BlobStore {
    /// Bytes that are there already are not written again.
    async fn put_blob(&self, bytes: Arc<[u8]>) -> Result<Blob>;

    /// `None` once it has expired.
    async fn blob(&self, blob: &Blob) -> Result<Option<Vec<u8>>>;
}

/// The run's blobs, if one of `records` may be the first to name any.
pub fn newly_named<'a>(run: &'a Run, records: &[Record]) -> Vec<&'a Blob> {
    let names_blobs = |record: &Record| {
        matches!(
            record.event,
            Event::Created(_) | Event::Attached(_) | Event::Read { .. }
        )
    };
    if !records.iter().any(names_blobs) {
        return Vec::new();
    }
    run.attachments
        .iter()
        .filter_map(|file| file.blob.as_ref())
        .collect()
}

/// The name that these bytes have in any store.
pub fn blob_of(bytes: &[u8]) -> Blob {
    let hash = digest(&SHA256, bytes);
    let digits = hash.as_ref().iter().map(|byte| format!("{byte:02x}"));
    Blob(digits.collect())
}
