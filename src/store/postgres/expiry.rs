//! Removing what has grown old.

use chrono::{DateTime, TimeDelta, Utc};

use super::{column::args, database::PostgresStore};
use crate::store::{
    alerts::KEEP_ALERTS,
    backend::{KEEP_FOR_CONSOLE, KEEP_INPUT_IDS, KEEP_RECEIPTS},
    blobs::KEEP_UNCLAIMED_BLOBS,
    error::Result,
    talk::KEEP_TALK,
};

const RUNS_IN_A_BATCH: usize = 100;
/// Longer than any node waits for the outcome of an order.
const KEEP_ORDERS: TimeDelta = TimeDelta::minutes(10);

const REMOVE_A_BATCH: &str = r#"
    WITH expired AS (
        DELETE FROM runs WHERE id IN (
            SELECT id FROM runs WHERE has_ended AND created_at < $1 AND updated_at < $1 AND NOT EXISTS (
                SELECT FROM dues WHERE dues.room = runs.room AND subject = '{"run":"r' || runs.id || '"}'
            )
            ORDER BY id LIMIT $2 FOR UPDATE
        )
        RETURNING id
    ),
    their_events AS (DELETE FROM appends WHERE run IN (SELECT id FROM expired)),
    their_requests AS (DELETE FROM requests WHERE run IN (SELECT id FROM expired)),
    their_deliveries AS (DELETE FROM deliveries WHERE run IN (SELECT id FROM expired)),
    their_targets AS (DELETE FROM targets WHERE run IN (SELECT id FROM expired)),
    their_blobs AS (DELETE FROM blob_holders WHERE run IN (SELECT id FROM expired))
    SELECT count(*) FROM expired"#;

impl PostgresStore {
    pub(super) async fn remove_runs_before(&self, cutoff: DateTime<Utc>) -> Result<usize> {
        // PostgreSQL's times do not reach as far back as `keep_days` can.
        let cutoff = cutoff.max(DateTime::UNIX_EPOCH);
        let mut removed = 0;
        loop {
            let batch = self
                .read()
                .await?
                .number(REMOVE_A_BATCH, args![cutoff, RUNS_IN_A_BATCH])
                .await? as usize;
            removed += batch;
            if batch < RUNS_IN_A_BATCH {
                return Ok(removed);
            }
        }
    }

    pub(super) async fn remove_old_traces(&self, now: DateTime<Utc>) -> Result<()> {
        let db = self.read().await?;
        for (table, kept_for) in [
            ("seen_inputs", KEEP_INPUT_IDS),
            ("undelivered", KEEP_FOR_CONSOLE),
        ] {
            db.execute(
                &format!("DELETE FROM {table} WHERE day < $1"),
                args![(now - kept_for).date_naive()],
            )
            .await?;
        }
        for (table, column, kept_for) in [
            ("effects", "at", KEEP_RECEIPTS),
            ("remarks", "at", KEEP_TALK),
            ("alerts", "given_at", KEEP_ALERTS),
            ("strangers", "asked_at", KEEP_FOR_CONSOLE),
            ("orders", "passed_at", KEEP_ORDERS),
        ] {
            db.execute(
                &format!("DELETE FROM {table} WHERE {column} < $1"),
                args![now - kept_for],
            )
            .await?;
        }
        let sql = "
            DELETE FROM blobs WHERE coalesce(unclaimed_since < $1, true)
                AND NOT EXISTS (SELECT FROM blob_holders WHERE blob_holders.hash = blobs.hash)";
        db.execute(sql, args![now - KEEP_UNCLAIMED_BLOBS]).await?;
        Ok(())
    }
}
