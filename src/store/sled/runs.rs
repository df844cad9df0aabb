//! Runs' events, one value for each append, and the indexes that are written with them.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;

use super::{
    blobs,
    database::SledStore,
    keys, outbox, receipts, sessions,
    table::{END, Reader, Tx},
    usage,
};
use crate::{
    identity::{ChatId, RequestId},
    run::{Event, Record, Run, RunId, Spec, Status, Summary},
    store::{
        error::{Result, StoreError, unless_damaged},
        outbox::Due,
        receipts::Effect,
        runs::{Created, RunFilter, RunStore, is_open},
        sessions::Exchange,
        usage::Tally,
    },
};

#[async_trait]
impl RunStore for SledStore {
    async fn create_run(&self, spec: Spec, request: Option<RequestId>) -> Result<Created> {
        self.write(move |tx| {
            if let Some(request) = &request
                && let Some(earlier) = tx.get(&keys::run_of_request(request))?
            {
                return Ok(Created::Earlier(earlier));
            }
            let id = RunId(tx.count(keys::RUN_COUNTER)?);
            let run = Run::new(id, Arc::new(spec), Utc::now());
            if let Some(request) = request {
                tx.put(&keys::run_of_request(&request), &id);
                tx.put(&keys::request_of_run(id), &request);
            }
            if run.summary().is_listed() {
                tx.put(&keys::listed_run(id), &id);
            }
            if let Some(room) = run.spec.origin.room() {
                tx.put(&keys::run_in(room, id), &id);
            }
            let created = Record {
                at: run.created_at,
                event: Event::Created(run.spec.clone()),
                request: None,
            };
            write_records(tx, &run, &[created])?;
            Ok(Created::New(Box::new(run)))
        })
        .await
    }

    async fn run_for_request(&self, request: &RequestId) -> Result<Option<RunId>> {
        match self.table.get(&keys::run_of_request(request))? {
            // A read also sees what failed to reach the disk, which must not be acknowledged.
            Some(run) => self.write(move |_| Ok(Some(run))).await,
            None => Ok(None),
        }
    }

    async fn append(
        &self,
        expected_events: usize,
        run: Arc<Run>,
        records: Arc<[Record]>,
        exchange: Option<Exchange>,
        tallies: Vec<Tally>,
    ) -> Result<()> {
        self.write(move |tx| {
            let follows_on = expected_events + records.len() == run.events;
            if follows_on && has_exactly(tx, run.id, expected_events)? {
                if records.is_empty() {
                    return Ok(());
                }
                usage::count(tx, tallies)?;
                if let Some(exchange) = exchange {
                    sessions::add_exchange(tx, exchange)?;
                }
                return write_records(tx, &run, &records);
            }
            if follows_on && is_latest_append(tx, &run, &records)? {
                return Ok(());
            }
            Err(StoreError::Conflict {
                run: run.id,
                expected_events,
            })
        })
        .await
    }

    async fn run(&self, id: RunId) -> Result<Option<Run>> {
        #[cfg(test)]
        self.fail_if_asked()?;
        self.scan(move |db| {
            let records = read_records(db, id, 0)?;
            if records.is_empty() {
                return Ok(None);
            }
            match Run::fold(id, &records) {
                Some(run) => Ok(Some(run)),
                None => Err(StoreError::Damaged {
                    key: keys::appends(id),
                    cause: "its events do not fit together".into(),
                }),
            }
        })
        .await
    }

    async fn records(&self, id: RunId, from: usize) -> Result<Vec<Record>> {
        #[cfg(test)]
        self.fail_if_asked()?;
        self.scan(move |db| read_records(db, id, from)).await
    }

    async fn summary(&self, id: RunId) -> Result<Option<Summary>> {
        self.table.get(&keys::summary(id))
    }

    async fn find_runs(
        &self,
        before: Option<RunId>,
        limit: usize,
        filter: RunFilter,
    ) -> Result<Vec<Summary>> {
        let end = match before {
            Some(id) => keys::padded(id.0),
            None => END.to_owned(),
        };
        self.scan(move |db| {
            let listed = db.between(keys::LISTED_RUNS, "", &end);
            summaries(db, listed.rev(), limit, filter)
        })
        .await
    }

    async fn runs_in(&self, room: &ChatId, limit: usize) -> Result<Vec<Summary>> {
        let prefix = keys::runs_in(room);
        self.scan(move |db| summaries(db, db.under(&prefix).rev(), limit, |_| true))
            .await
    }

    async fn open_runs(&self) -> Result<Vec<RunId>> {
        self.scan(|db| db.readable(keys::OPEN_RUNS).collect()).await
    }

    async fn unended_runs(&self) -> Result<Vec<Status>> {
        self.scan(|db| db.readable(keys::UNENDED_RUNS).collect())
            .await
    }

    async fn unended_summaries(&self) -> Result<Vec<Summary>> {
        self.scan(|db| {
            let mut summaries = Vec::new();
            for key in db.raw(keys::UNENDED_RUNS).keys() {
                let number = String::from_utf8_lossy(&key?[keys::UNENDED_RUNS.len()..]).parse();
                if let Ok(number) = number {
                    summaries.extend(db.get_readable::<Summary>(&keys::summary(RunId(number)))?);
                }
            }
            Ok(summaries)
        })
        .await
    }

    async fn abandon(&self, id: RunId, why: String) -> Result<()> {
        self.write(move |tx| {
            if let Some(mut summary) = tx.get_readable::<Summary>(&keys::summary(id))? {
                summary.status = Status::Failed;
                summary.error = Some(why);
                tx.put(&keys::summary(id), &summary);
            }
            tx.remove(&keys::open_run(id));
            tx.remove(&keys::unended_run(id));
            Ok(())
        })
        .await
    }
}

#[cfg(test)]
impl SledStore {
    pub(super) fn fail_if_asked(&self) -> Result<()> {
        let mut failures = self.failing_event_reads.lock();
        if *failures == 0 {
            return Ok(());
        }
        *failures -= 1;
        Err(StoreError::Io("a test asked for this failure".into()))
    }
}

/// Whether the stored run has this many events, and no more.
fn has_exactly(db: &Reader, id: RunId, events: usize) -> Result<bool> {
    db.is_last(&keys::appends(id), &keys::append(id, events))
}

fn is_latest_append(db: &Reader, run: &Run, records: &[Record]) -> Result<bool> {
    Ok(has_exactly(db, run.id, run.events)?
        && db.holds(&keys::append(run.id, run.events), &records)?)
}

fn read_records(db: &Reader, id: RunId, from: usize) -> Result<Vec<Record>> {
    let prefix = keys::appends(id);
    let first_wanted = keys::padded((from as u64).saturating_add(1));
    let mut records = Vec::new();
    for entry in db.between::<Vec<Record>>(&prefix, &first_wanted, END) {
        let (key, appended) = entry?;
        // The first of these appends may have begun before `from`.
        let events_after: usize = key[prefix.len()..].parse().unwrap_or(usize::MAX);
        let wanted = events_after.saturating_sub(from);
        let skipped = appended.len().saturating_sub(wanted);
        records.extend(appended.into_iter().skip(skipped));
    }
    Ok(records)
}

/// The first `limit` runs of an index that pass `filter`.
fn summaries(
    db: &Reader,
    index: impl Iterator<Item = Result<(String, RunId)>>,
    limit: usize,
    filter: impl Fn(&Summary) -> bool,
) -> Result<Vec<Summary>> {
    let mut found = Vec::new();
    for entry in index.filter_map(unless_damaged) {
        if found.len() == limit {
            break;
        }
        let (_, id) = entry?;
        if let Some(summary) = db.get_readable(&keys::summary(id))?
            && filter(&summary)
        {
            found.push(summary);
        }
    }
    Ok(found)
}

fn write_records(tx: &mut Tx, run: &Run, records: &[Record]) -> Result<()> {
    tx.put(&keys::append(run.id, run.events), &records);
    tx.put(&keys::summary(run.id), &run.summary());
    for request in records.iter().filter_map(|record| record.request.as_ref()) {
        receipts::put_effect(tx, request, Effect::Ordered(run.id));
    }
    if is_open(run, records) {
        tx.put(&keys::open_run(run.id), &run.id);
    } else {
        tx.remove(&keys::open_run(run.id));
    }
    if run.has_ended() {
        tx.remove(&keys::unended_run(run.id));
    } else {
        tx.put(&keys::unended_run(run.id), &run.status());
    }
    for due in Due::of_run(run) {
        outbox::put_due(tx, &due);
    }
    blobs::hold(tx, run, records)
}
