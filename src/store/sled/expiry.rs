//! Removing what has grown old.

use chrono::{DateTime, Utc};
use serde::de::IgnoredAny;

use super::{
    alerts, blobs, keys, outbox, receipts,
    table::{END, Tx},
    talk,
};
use crate::{
    identity::RequestId,
    run::{RunId, Summary},
    store::{
        access::Stranger,
        backend::{KEEP_FOR_CONSOLE, KEEP_INPUT_IDS, KEEP_RECEIPTS},
        error::{Result, unless_damaged},
        outbox::Subject,
        talk::KEEP_TALK,
    },
};

/// Other writes wait for one batch at most.
const RUNS_IN_A_BATCH: usize = 100;

pub struct ExpiredBatch {
    pub removed: usize,
    /// The run to go on with, unless this was the last batch.
    pub next: Option<RunId>,
}

/// Looks at one batch of runs from `first` on.
pub fn expire_runs(tx: &mut Tx, first: RunId, cutoff: DateTime<Utc>) -> Result<ExpiredBatch> {
    let mut batch = ExpiredBatch {
        removed: 0,
        next: None,
    };
    let mut freed = 0;
    let summaries = tx.between::<Summary>(keys::SUMMARIES, &keys::padded(first.0), END);
    for (index, entry) in summaries.filter_map(unless_damaged).enumerate() {
        let (_, run) = entry?;
        if run.created_at >= cutoff {
            break;
        }
        if index == RUNS_IN_A_BATCH {
            batch.next = Some(run.id);
            break;
        }
        let is_due = match &run.room {
            Some(room) => tx.has(&keys::due(room, Subject::Run(run.id)))?,
            None => false,
        };
        if run.status.has_ended() && run.updated_at < cutoff && !is_due {
            freed += bytes_under(tx, &keys::appends(run.id), usize::MAX)?;
            remove_run(tx, &run)?;
            batch.removed += 1;
        }
    }
    count_freed(tx, freed)?;
    Ok(batch)
}

fn count_freed(tx: &mut Tx, freed: usize) -> Result<()> {
    if freed > 0 {
        let before = tx.get_readable::<usize>(keys::FREED_BYTES)?.unwrap_or(0);
        tx.put(keys::FREED_BYTES, &before.saturating_add(freed));
    }
    Ok(())
}

fn remove_run(tx: &mut Tx, run: &Summary) -> Result<()> {
    if let Some(request) = tx.get_readable::<RequestId>(&keys::request_of_run(run.id))? {
        tx.remove(&keys::run_of_request(&request));
    }
    if let Some(room) = &run.room {
        tx.remove(&keys::run_in(room, run.id));
        outbox::remove_delivery_of_run(tx, run.id)?;
    }
    blobs::release(tx, run.id)?;
    tx.remove(&keys::summary(run.id));
    tx.remove(&keys::listed_run(run.id));
    tx.remove(&keys::request_of_run(run.id));
    tx.remove_under(&keys::appends(run.id))
}

pub fn expire_traces(tx: &mut Tx, now: DateTime<Utc>) -> Result<()> {
    remove_days_before(tx, keys::SEEN, now - KEEP_INPUT_IDS)?;
    receipts::remove_before(tx, now - KEEP_RECEIPTS)?;
    talk::remove_before(tx, now - KEEP_TALK)?;
    let freed = blobs::remove_unheld(tx, now)?;
    count_freed(tx, freed)?;
    alerts::expire(tx, now)?;
    remove_days_before(tx, keys::UNDELIVERED, now - KEEP_FOR_CONSOLE)?;
    for entry in tx
        .under::<Stranger>(keys::STRANGERS)
        .filter_map(unless_damaged)
    {
        let (key, stranger) = entry?;
        if now - stranger.asked_at > KEEP_FOR_CONSOLE {
            tx.remove(&key);
        }
    }
    Ok(())
}

/// For keys in which a day follows `prefix`.
fn remove_days_before(tx: &mut Tx, prefix: &str, first_kept: DateTime<Utc>) -> Result<()> {
    let old = tx.between::<IgnoredAny>(prefix, "", &first_kept.date_naive().to_string());
    for entry in old.filter_map(unless_damaged) {
        let (key, _) = entry?;
        tx.remove(&key);
    }
    Ok(())
}

/// Whether a rewrite of the store is worth it. The count of freed bytes starts anew either way.
pub fn more_is_freed_than_left(tx: &mut Tx) -> Result<bool> {
    let freed = tx.get_readable::<usize>(keys::FREED_BYTES)?.unwrap_or(0);
    tx.remove(keys::FREED_BYTES);
    Ok(bytes_under(tx, "", freed)? < freed)
}

/// Stops counting at `enough`.
fn bytes_under(tx: &Tx, prefix: &str, enough: usize) -> Result<usize> {
    let mut bytes = 0;
    for value in tx.raw(prefix).values() {
        bytes += value?.len();
        if bytes >= enough {
            break;
        }
    }
    Ok(bytes)
}
