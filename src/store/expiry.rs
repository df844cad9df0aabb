//! Removing what has grown old.

use chrono::{DateTime, TimeDelta, Utc};
use serde::de::IgnoredAny;

use super::{
    Result, Store, Stranger, Subject, Tx, outbox,
    runs::{events_prefix, key, request_key, room_key},
    table::{padded, unless_damaged},
};
use crate::run::{RunId, Summary};

/// Longer than any platform serves a message again.
const SEEN_DAYS: i64 = 3;
const CONSOLE_DAYS: i64 = 30;
/// Other writes wait for one batch at most.
const RUNS_IN_A_BATCH: usize = 100;

impl Store {
    /// Removes the runs that ended before `cutoff` and have been delivered. Returns how many.
    pub async fn expire_runs(&self, cutoff: DateTime<Utc>) -> Result<usize> {
        let (mut removed, mut from) = (0, Some(RunId(0)));
        while let Some(first) = from {
            let (count, next) = self.write(move |tx| expire_batch(tx, first, cutoff)).await?;
            (removed, from) = (removed + count, next);
        }
        Ok(removed)
    }

    /// Forgets old input ids, strangers and undelivered posts.
    pub async fn expire_traces(&self, now: DateTime<Utc>) -> Result<()> {
        self.write(move |tx| {
            for (prefix, days) in [("seen/", SEEN_DAYS), ("undelivered/", CONSOLE_DAYS)] {
                let first_kept = (now - TimeDelta::days(days)).date_naive().to_string();
                for entry in tx.between::<IgnoredAny>(prefix, "", &first_kept).filter_map(unless_damaged) {
                    tx.remove(&format!("{prefix}{}", entry?.0));
                }
            }
            for entry in tx.under::<Stranger>("stranger/").filter_map(unless_damaged) {
                let (rest, stranger) = entry?;
                if now - stranger.asked_at > TimeDelta::days(CONSOLE_DAYS) {
                    tx.remove(&format!("stranger/{rest}"));
                }
            }
            Ok(())
        })
        .await
    }
}

/// How many runs it removed, and where to go on.
fn expire_batch(tx: &mut Tx, first: RunId, cutoff: DateTime<Utc>) -> Result<(usize, Option<RunId>)> {
    let mut removed = 0;
    for (index, entry) in
        tx.between::<Summary>("run/", &padded(first.0), "~").filter_map(unless_damaged).enumerate()
    {
        let (_, run) = entry?;
        if run.created_at >= cutoff {
            break;
        } else if index == RUNS_IN_A_BATCH {
            return Ok((removed, Some(run.id)));
        }
        let undelivered =
            run.room.as_ref().map(|room| tx.has(&outbox::due_key(room, Subject::Run(run.id)))).transpose()?;
        if run.status.has_ended() && run.updated_at < cutoff && undelivered != Some(true) {
            remove(tx, &run)?;
            removed += 1;
        }
    }
    Ok((removed, None))
}

fn remove(tx: &mut Tx, run: &Summary) -> Result<()> {
    if let Some(request) = tx.get_readable::<String>(&key("requested", run.id))? {
        tx.remove(&request_key(&request));
    }
    if let Some(room) = &run.room {
        tx.remove(&room_key(room, run.id));
        outbox::forget_run(tx, run.id)?;
    }
    ["run", "listed", "requested"].into_iter().for_each(|kind| tx.remove(&key(kind, run.id)));
    tx.remove_under(&events_prefix(run.id))
}
