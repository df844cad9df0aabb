//! Runs' events, one row for each append, and each run's summary.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;

use super::{
    blobs,
    column::{Cells, Json, args},
    connection::Transaction,
    database::PostgresStore,
    holding::queue_of,
    outbox, receipts, sessions, usage,
};
use crate::{
    identity::{ChatId, RequestId},
    run::{Event, Record, Run, RunId, Spec, Status, Summary},
    store::{
        cluster::Topic,
        error::{Result, StoreError, unless_damaged},
        outbox::Due,
        receipts::Effect,
        runs::{Created, RunFilter, RunStore, is_open},
        sessions::Exchange,
        usage::Tally,
    },
};

/// A filter is no SQL, so summaries are read in pages until enough have passed it.
const SUMMARIES_IN_A_PAGE: usize = 200;
const RUN_OF_REQUEST: &str = "SELECT run FROM requests WHERE request = $1";

#[async_trait]
impl RunStore for PostgresStore {
    async fn create_run(&self, spec: Spec, request: Option<RequestId>) -> Result<Created> {
        let tx = self.write().await?;
        if let Some(request) = &request {
            tx.lock(&format!("request/{}", request.key())).await?;
            if let Some(earlier) = tx.row(RUN_OF_REQUEST, args![request]).await? {
                return Ok(Created::Earlier(RunId(earlier.count(0))));
            }
        }
        let run = Run::new(
            RunId(tx.next_of("run_ids").await?),
            Arc::new(spec),
            Utc::now(),
        );
        if let Some(request) = &request {
            add_request(&tx, request, run.id).await?;
        }
        let created = [Record {
            at: run.created_at,
            event: Event::Created(run.spec.clone()),
            request: None,
        }];
        let summary = run.summary();
        let (is_own, (), ()) = tokio::try_join!(
            self.assign(&tx, &run),
            add_run(&tx, &summary, queue_of(&run.spec)),
            write_records(&tx, &run, &created),
        )?;
        tx.commit().await?;
        self.wake_chats_of(&run);
        if is_own {
            return Ok(Created::New(Box::new(run)));
        }
        self.presence.wake(Topic::Runs);
        Ok(Created::Elsewhere(run.id))
    }

    async fn run_for_request(&self, request: &RequestId) -> Result<Option<RunId>> {
        let row = self
            .read()
            .await?
            .row(RUN_OF_REQUEST, args![request])
            .await?;
        Ok(row.map(|row| RunId(row.count(0))))
    }

    async fn append(
        &self,
        expected_events: usize,
        run: Arc<Run>,
        records: Arc<[Record]>,
        exchange: Option<Exchange>,
        tallies: Vec<Tally>,
    ) -> Result<()> {
        let conflict = StoreError::Conflict {
            run: run.id,
            expected_events,
        };
        if expected_events + records.len() != run.events {
            return Err(conflict);
        }
        let tx = self.write().await?;
        let sql = "UPDATE runs SET events = $3, has_ended = $4, updated_at = $5, summary = $6 WHERE id = $1 AND events = $2";
        let arguments = args![
            run.id,
            expected_events,
            run.events,
            run.has_ended(),
            run.updated_at,
            Json(&run.summary())
        ];
        if tx.execute(sql, arguments).await? == 0 {
            let sql = "SELECT FROM appends JOIN runs ON id = run AND runs.events = appends.events WHERE run = $1 AND appends.events = $2 AND records = $3";
            let is_latest_append = tx
                .finds(sql, args![run.id, run.events, Json(&*records)])
                .await?;
            return if is_latest_append {
                Ok(())
            } else {
                Err(conflict)
            };
        }
        if records.is_empty() {
            return Ok(());
        }
        let (is_own, (), ()) = tokio::try_join!(
            self.hold(&tx, &run, is_open(&run, &records)),
            write_records(&tx, &run, &records),
            usage::settle_calls(&tx, &run, &tallies),
        )?;
        if !is_own {
            return Err(conflict);
        }
        if let Some(exchange) = exchange {
            sessions::add_exchange(&tx, exchange).await?;
        }
        tx.commit().await?;
        self.wake_chats_of(&run);
        Ok(())
    }

    async fn run(&self, id: RunId) -> Result<Option<Run>> {
        let records = self.records(id, 0).await?;
        if records.is_empty() {
            return Ok(None);
        }
        Run::fold(id, &records)
            .map(Some)
            .ok_or_else(|| StoreError::Damaged {
                key: id.to_string(),
                cause: "its events do not fit together".into(),
            })
    }

    async fn records(&self, id: RunId, from: usize) -> Result<Vec<Record>> {
        #[cfg(test)]
        self.fail_if_asked()?;
        let sql =
            "SELECT records, events FROM appends WHERE run = $1 AND events > $2 ORDER BY events";
        let mut records = Vec::new();
        for row in self.read().await?.rows(sql, args![id, from]).await? {
            let appended: Vec<Record> = row.json(0)?;
            // The first of these appends may have begun before `from`.
            let wanted = row.count(1) as usize - from;
            let skipped = appended.len().saturating_sub(wanted);
            records.extend(appended.into_iter().skip(skipped));
        }
        Ok(records)
    }

    async fn summary(&self, id: RunId) -> Result<Option<Summary>> {
        self.read()
            .await?
            .get("SELECT summary FROM runs WHERE id = $1", args![id])
            .await
    }

    async fn find_runs(
        &self,
        before: Option<RunId>,
        limit: usize,
        filter: RunFilter,
    ) -> Result<Vec<Summary>> {
        let db = self.read().await?;
        let sql =
            "SELECT summary, id FROM runs WHERE is_listed AND id < $1 ORDER BY id DESC LIMIT $2";
        let mut before = before.map_or(u64::MAX, |id| id.0);
        let mut found = Vec::new();
        while found.len() < limit {
            let page = db.rows(sql, args![before, SUMMARIES_IN_A_PAGE]).await?;
            let Some(last) = page.last() else { break };
            before = last.count(1);
            for summary in page.iter().filter_map(|row| unless_damaged(row.json(0))) {
                found.extend(Some(summary?).filter(&filter));
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    async fn runs_in(&self, room: &ChatId, limit: usize) -> Result<Vec<Summary>> {
        let sql = "SELECT summary FROM runs WHERE room = $1 ORDER BY id DESC LIMIT $2";
        self.read().await?.list(sql, args![room, limit]).await
    }

    async fn open_runs(&self) -> Result<Vec<RunId>> {
        let rows = self
            .read()
            .await?
            .rows("SELECT run FROM open_runs ORDER BY run", args![])
            .await?;
        Ok(rows.iter().map(|row| RunId(row.count(0))).collect())
    }

    async fn unended_runs(&self) -> Result<Vec<Status>> {
        Ok(self
            .unended_summaries()
            .await?
            .iter()
            .map(|run| run.status)
            .collect())
    }

    async fn unended_summaries(&self) -> Result<Vec<Summary>> {
        self.read()
            .await?
            .list(
                "SELECT summary FROM runs WHERE NOT has_ended ORDER BY id",
                args![],
            )
            .await
    }

    async fn abandon(&self, id: RunId, why: String) -> Result<()> {
        let tx = self.write().await?;
        let mut summary: Option<Summary> = tx
            .get_readable(
                "SELECT summary FROM runs WHERE id = $1 FOR UPDATE",
                args![id],
            )
            .await?;
        if let Some(summary) = &mut summary {
            summary.status = Status::Failed;
            summary.error = Some(why);
        }
        let sql = "UPDATE runs SET has_ended = true, summary = coalesce($2, summary) WHERE id = $1";
        tx.execute(sql, args![id, summary.as_ref().map(Json)])
            .await?;
        tx.execute("DELETE FROM open_runs WHERE run = $1", args![id])
            .await?;
        tx.commit().await
    }
}

impl PostgresStore {
    /// Another node may hold the bot that shows the run.
    fn wake_chats_of(&self, run: &Run) {
        if run.spec.origin.address.is_some() {
            self.presence.wake(Topic::Chats);
        }
    }
}

/// It counts as having one event.
pub async fn add_run(tx: &Transaction, summary: &Summary, queue: Option<&str>) -> Result<()> {
    let arguments = args![
        summary.id,
        summary.is_listed(),
        summary.room,
        queue,
        summary.status.has_ended(),
        summary.created_at,
        summary.updated_at,
        Json(summary),
    ];
    tx.execute(
        "INSERT INTO runs VALUES ($1, $2, $3, $4, $5, 1, $6, $7, $8)",
        arguments,
    )
    .await?;
    Ok(())
}

pub async fn add_request(tx: &Transaction, request: &RequestId, run: RunId) -> Result<()> {
    tx.execute("INSERT INTO requests VALUES ($1, $2)", args![request, run])
        .await?;
    Ok(())
}

async fn write_records(tx: &Transaction, run: &Run, records: &[Record]) -> Result<()> {
    tx.execute(
        "INSERT INTO appends VALUES ($1, $2, $3)",
        args![run.id, run.events, Json(records)],
    )
    .await?;
    for request in records.iter().filter_map(|record| record.request.as_ref()) {
        receipts::put_effect(tx, request, &Effect::Ordered(run.id), Utc::now()).await?;
    }
    for due in Due::of_run(run) {
        outbox::put_due(tx, &due).await?;
    }
    blobs::hold(tx, run, records).await
}
