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
/// The bytes of the events that have been removed since the last `shrink`.
const FREED_KEY: &str = "meta/freed";

impl Store {
    /// Removes the runs that ended before `cutoff` and have been delivered. Returns how many.
    pub async fn expire_runs(&self, cutoff: DateTime<Utc>) -> Result<usize> {
        let (mut removed, mut from) = (0, Some(RunId(0)));
        while let Some(first) = from {
            let (count, next) = self
                .write(move |tx| expire_batch(tx, first, cutoff))
                .await?;
            (removed, from) = (removed + count, next);
        }
        Ok(removed)
    }

    /// Gives the disk its space back, if more has expired than is left. Nobody else may hold a clone.
    pub async fn shrink(self) -> Result<Self> {
        let Some(freed) = self.db.get_readable::<usize>(FREED_KEY)? else {
            return Ok(self);
        };
        let left = self.write(move |tx| {
            tx.remove(FREED_KEY);
            bytes_under(tx, "", freed)
        });
        if left.await? >= freed {
            return Ok(self);
        }
        let Self {
            db, writer, folder, ..
        } = self;
        let rewriting = tokio::task::spawn_blocking(move || {
            drop(writer);
            match folder.rewrite(db.into_sled()) {
                Ok(()) => {
                    tracing::info!("the store is rewritten without the space of expired runs")
                }
                Err(error) => {
                    tracing::warn!("the store keeps its size, as its copy failed: {error}")
                }
            }
            Self::in_folder(folder)
        });
        rewriting.await.map_err(std::io::Error::from)?
    }

    /// Forgets old input ids, strangers and undelivered posts.
    pub async fn expire_traces(&self, now: DateTime<Utc>) -> Result<()> {
        self.write(move |tx| {
            for (prefix, days) in [("seen/", SEEN_DAYS), ("undelivered/", CONSOLE_DAYS)] {
                let first_kept = (now - TimeDelta::days(days)).date_naive().to_string();
                for entry in tx
                    .between::<IgnoredAny>(prefix, "", &first_kept)
                    .filter_map(unless_damaged)
                {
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
fn expire_batch(
    tx: &mut Tx,
    first: RunId,
    cutoff: DateTime<Utc>,
) -> Result<(usize, Option<RunId>)> {
    let (mut removed, mut freed, mut next) = (0, 0, None);
    for (index, entry) in tx
        .between::<Summary>("run/", &padded(first.0), "~")
        .filter_map(unless_damaged)
        .enumerate()
    {
        let (_, run) = entry?;
        if run.created_at >= cutoff {
            break;
        } else if index == RUNS_IN_A_BATCH {
            next = Some(run.id);
            break;
        }
        let undelivered = run
            .room
            .as_ref()
            .map(|room| tx.has(&outbox::due_key(room, Subject::Run(run.id))))
            .transpose()?;
        if run.status.has_ended() && run.updated_at < cutoff && undelivered != Some(true) {
            freed += bytes_under(tx, &events_prefix(run.id), usize::MAX)?;
            remove(tx, &run)?;
            removed += 1;
        }
    }
    if freed > 0 {
        let before = tx.get_readable::<usize>(FREED_KEY)?.unwrap_or(0);
        tx.put(FREED_KEY, &before.saturating_add(freed));
    }
    Ok((removed, next))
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

fn remove(tx: &mut Tx, run: &Summary) -> Result<()> {
    if let Some(request) = tx.get_readable::<String>(&key("requested", run.id))? {
        tx.remove(&request_key(&request));
    }
    if let Some(room) = &run.room {
        tx.remove(&room_key(room, run.id));
        outbox::forget_run(tx, run.id)?;
    }
    ["run", "listed", "requested"]
        .into_iter()
        .for_each(|kind| tx.remove(&key(kind, run.id)));
    tx.remove_under(&events_prefix(run.id))
}
