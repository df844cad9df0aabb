//! One thread makes every write, and flushes once for all that were waiting.
//! sled's `flush_async` deadlocks with seven callers, and a flush for each write would be slow.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::{
    table::{Reader, Tx},
    watermark::Watermark,
};
use crate::store::error::{Result, StoreError};

const QUEUE: usize = 1024;
const GROUP: usize = 256;
/// When a write of sled's own thread fails, a flush gets no error and never returns.
const STUCK_AFTER: Duration = Duration::from_secs(20);

/// Applies a change, unless the store has failed, and returns how to tell its caller the outcome of the flush.
type Job = Box<dyn FnOnce(Result<&Reader>) -> (Result<()>, Report) + Send>;
type Report = Box<dyn FnOnce(Result<()>) + Send>;

pub struct Writer {
    jobs: Option<mpsc::Sender<Job>>,
    thread: Option<thread::JoinHandle<()>>,
    state: Arc<Mutex<State>>,
}

enum State {
    Ready,
    Flushing(Instant),
    Failed(StoreError),
}

impl Writer {
    pub fn start(db: Reader, mark: Watermark) -> Result<Self> {
        let (jobs, queue) = mpsc::channel(QUEUE);
        let state = Arc::new(Mutex::new(State::Ready));
        let noted = state.clone();
        let thread = thread::Builder::new()
            .name("store".into())
            .spawn(move || work(db, mark, queue, &noted))?;
        Ok(Self {
            jobs: Some(jobs),
            thread: Some(thread),
            state,
        })
    }

    /// Why writes fail, if they do. sled does not get over a failed write, and a thread that has
    /// panicked is not replaced, so only a new process writes again.
    pub fn trouble(&self) -> Option<String> {
        if self.jobs.as_ref().is_some_and(mpsc::Sender::is_closed) {
            return Some(writer_gone().to_string());
        }
        match &*self.state.lock() {
            State::Failed(error) => Some(error.to_string()),
            State::Flushing(since) if since.elapsed() > STUCK_AFTER => {
                Some("a write to the store does not end; its disk may be full".into())
            }
            _ => None,
        }
    }

    /// Returns once the change is flushed. If `change` fails, none of its writes is made.
    pub async fn submit<T, E>(
        &self,
        change: impl FnOnce(&mut Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let (reply, outcome) = oneshot::channel();
        let job: Job = Box::new(move |db| {
            let (result, applied) = match db.map(Reader::begin) {
                Ok(mut tx) => {
                    let result = change(&mut tx);
                    let applied = if result.is_ok() { tx.commit() } else { Ok(()) };
                    (result, applied)
                }
                Err(error) => (Err(error.clone().into()), Err(error)),
            };
            let report =
                move |stored: Result<()>| drop(reply.send(stored.map_err(E::from).and(result)));
            (applied, Box::new(report))
        });
        let jobs = self.jobs.as_ref().ok_or_else(writer_gone)?;
        jobs.send(job).await.map_err(|_| writer_gone())?;
        outcome.await.map_err(|_| writer_gone())?
    }
}

fn writer_gone() -> StoreError {
    StoreError::Io("its writer has stopped".into())
}

fn work(db: Reader, mut mark: Watermark, mut queue: mpsc::Receiver<Job>, state: &Mutex<State>) {
    // After a failed write sled holds half a change in memory, and a flush may never return. So the first
    // failure is final, and sled is not even dropped.
    let mut stored = Ok(());
    let mut jobs = Vec::new();
    let mut reports = Vec::new();
    while queue.blocking_recv_many(&mut jobs, GROUP) > 0 {
        for job in jobs.drain(..) {
            let (applied, report) = job(stored.map(|()| &db));
            stored = applied;
            reports.push(report);
        }
        stored = stored.and_then(|()| {
            *state.lock() = State::Flushing(Instant::now());
            mark.advance().and_then(|()| db.flush())
        });
        *state.lock() = match &stored {
            Ok(()) => State::Ready,
            Err(error) => State::Failed(error.clone()),
        };
        for report in reports.drain(..) {
            report(stored.clone());
        }
    }
    if let Err(error) = stored.and_then(|()| mark.close()) {
        tracing::warn!("the store is not closed cleanly: {error}");
        std::mem::forget(db);
    }
}

impl Drop for Writer {
    /// The thread holds sled's lock on the folder, which must be free once the store is dropped.
    fn drop(&mut self) {
        self.jobs = None;
        if let Some(thread) = self.thread.take().filter(|_| self.trouble().is_none()) {
            let _ = thread.join();
        }
    }
}
