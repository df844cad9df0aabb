//! Runs' events, and the indexes that are derived from them in the same write.

use std::sync::Arc;

use chrono::Utc;

use super::{
    COUNTER_KEY, Exchange, Result, Store, StoreError, Tx, outbox, sessions,
    table::{padded, unless_damaged},
    usage,
};
use crate::run::{Event, Kind, Record, Run, RunId, Spec, Status, Summary};

pub enum Created {
    New(Box<Run>),
    /// The same request has been made before.
    Earlier(RunId),
}

pub(super) fn key(kind: &str, id: RunId) -> String {
    format!("{kind}/{}", padded(id.0))
}

pub(super) fn events_prefix(id: RunId) -> String {
    key("event", id) + "/"
}

pub(super) fn room_key(room: &str, id: RunId) -> String {
    key(&format!("room/{room}"), id)
}

pub(super) fn request_key(request: &str) -> String {
    format!("request/{request}")
}

impl Store {
    /// Stores a run's first event, unless `request` has already started a run.
    pub async fn create_run(&self, spec: Spec, request: Option<String>) -> Result<Created> {
        self.write(move |tx| {
            if let Some(earlier) = request
                .as_deref()
                .map(|request| tx.get(&request_key(request)))
                .transpose()?
                .flatten()
            {
                return Ok(Created::Earlier(earlier));
            }
            let run = Run::new(RunId(tx.count(COUNTER_KEY)?), Arc::new(spec), Utc::now());
            if let Some(request) = request {
                tx.put(&request_key(&request), &run.id);
                tx.put(&key("requested", run.id), &request);
            }
            if run.spec.kind == Kind::Team {
                tx.put(&key("listed", run.id), &run.id);
            }
            if let Some(room) = run.spec.origin.room() {
                tx.put(&room_key(room, run.id), &run.id);
            }
            let created = Record {
                at: run.created_at,
                event: Event::Created(run.spec.clone()),
                request: None,
            };
            write_records(tx, &run, &[created]);
            Ok(Created::New(Box::new(run)))
        })
        .await
    }

    pub async fn run_for_request(&self, request: &str) -> Result<Option<RunId>> {
        match self.db.get(&request_key(request))? {
            // A read also sees what failed to reach the disk, which must not be acknowledged.
            Some(run) => self.write(move |_| Ok(Some(run))).await,
            None => Ok(None),
        }
    }

    /// Appends the `records` that `run` has just folded, and adds `exchange` to its session.
    pub async fn append(
        &self,
        run: Arc<Run>,
        records: Arc<[Record]>,
        exchange: Option<Exchange>,
    ) -> Result<()> {
        self.write(move |tx| {
            // A write that was applied but not flushed is made again, and must not be counted again.
            if !tx.has(&records_key(&run))? {
                usage::count(tx, &run, &records)?;
            }
            exchange
                .map(|exchange| sessions::remember(tx, exchange))
                .transpose()?;
            write_records(tx, &run, &records);
            Ok(())
        })
        .await
    }

    pub async fn run(&self, id: RunId) -> Result<Option<Run>> {
        let records = self.records(id, 0).await?;
        if records.is_empty() {
            return Ok(None);
        }
        let damaged = || StoreError::Damaged {
            key: events_prefix(id),
            cause: "its events do not fit together".into(),
        };
        Run::fold(id, &records).map(Some).ok_or_else(damaged)
    }

    /// The run's records from number `from` on. `Created` is number 0.
    pub async fn records(&self, id: RunId, from: usize) -> Result<Vec<Record>> {
        // Each append is one value, under the number of the record that follows it.
        let appends = self.db.between::<Vec<Record>>(
            &events_prefix(id),
            &padded((from as u64).saturating_add(1)),
            "~",
        );
        let mut records = Vec::new();
        for append in appends {
            let (end, appended) = append?;
            let wanted = end
                .parse::<usize>()
                .unwrap_or(usize::MAX)
                .saturating_sub(from);
            let skipped = appended.len().saturating_sub(wanted);
            records.extend(appended.into_iter().skip(skipped));
        }
        Ok(records)
    }

    pub async fn summary(&self, id: RunId) -> Result<Option<Summary>> {
        self.db.get(&key("run", id))
    }

    /// Teams' runs that pass `filter`, the newest first.
    pub async fn runs(
        &self,
        before: Option<RunId>,
        limit: usize,
        filter: impl Fn(&Summary) -> bool + Send + 'static,
    ) -> Result<Vec<Summary>> {
        let end = before.map_or("~".into(), |id| padded(id.0));
        self.scan(move |db| {
            let summaries = db
                .between("listed/", "", &end)
                .rev()
                .map(|entry| db.get(&key("run", entry?.1)));
            let summaries = summaries
                .filter_map(unless_damaged)
                .filter_map(Result::transpose);
            summaries
                .filter(|summary| summary.as_ref().map_or(true, &filter))
                .take(limit)
                .collect()
        })
        .await
    }

    /// A chat's latest runs of every kind, the newest first.
    pub async fn runs_in(&self, room: &str, limit: usize) -> Result<Vec<Summary>> {
        let ids = self.db.readable(&format!("room/{room}/")).rev().take(limit);
        ids.map(|id| self.db.get(&key("run", id?)))
            .filter_map(unless_damaged)
            .filter_map(Result::transpose)
            .collect()
    }

    /// The runs that go on by themselves, the oldest first.
    pub async fn open_runs(&self) -> Result<Vec<RunId>> {
        self.db.readable("open/").collect()
    }

    /// The status of each run that has not ended.
    pub async fn unended_runs(&self) -> Result<Vec<Status>> {
        self.scan(|db| db.readable("unended/").collect()).await
    }

    /// Lists a run whose events cannot be read as failed. The events stay as they are.
    pub async fn abandon(&self, id: RunId, why: String) -> Result<()> {
        self.write(move |tx| {
            if let Ok(Some(summary)) = tx.get::<Summary>(&key("run", id)) {
                tx.put(
                    &key("run", id),
                    &Summary {
                        status: Status::Failed,
                        error: Some(why),
                        ..summary
                    },
                );
            }
            tx.remove(&key("open", id));
            tx.remove(&key("unended", id));
            Ok(())
        })
        .await
    }
}

fn records_key(run: &Run) -> String {
    events_prefix(run.id) + &padded(run.events as u64)
}

fn write_records(tx: &mut Tx, run: &Run, records: &[Record]) {
    tx.put(&records_key(run), &records);
    tx.put(&key("run", run.id), &run.summary());
    // After a shutdown, work is due even where another agent waits for a person.
    let suspended = records
        .last()
        .is_some_and(|record| record.event == Event::Interrupted { crashed: false });
    match run.status().is_moving() || run.in_flight() || suspended {
        true => tx.put(&key("open", run.id), &run.id),
        false => tx.remove(&key("open", run.id)),
    }
    match run.has_ended() {
        true => tx.remove(&key("unended", run.id)),
        false => tx.put(&key("unended", run.id), &run.status()),
    }
    outbox::mark_due(tx, run);
}
