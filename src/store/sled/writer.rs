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

const WAITING_JOBS: usize = 1024;
const JOBS_IN_A_FLUSH: usize = 256;
/// When a write of sled's own thread fails, a flush gets no error and never returns.
const STUCK_AFTER: Duration = Duration::from_secs(20);

/// A change on its way through the writer. It hides the type of what its caller gets back.
trait Job: Send {
    /// Makes the change. It fails only if sled does, and not if the change itself refuses.
    fn apply(&mut self, db: &Reader) -> Result<()>;

    /// Answers the caller, once it is known whether the change has reached the disk.
    fn answer(self: Box<Self>, flushed: Result<()>);
}

struct Change<F, T, E> {
    /// `None` once it has been applied.
    change: Option<F>,
    /// What `change` returned.
    outcome: Result<T, E>,
    caller: oneshot::Sender<Result<T, E>>,
}

impl<F, T, E> Job for Change<F, T, E>
where
    F: FnOnce(&mut Tx) -> Result<T, E> + Send,
    T: Send,
    E: From<StoreError> + Send,
{
    fn apply(&mut self, db: &Reader) -> Result<()> {
        let Some(change) = self.change.take() else {
            return Ok(());
        };
        let mut tx = db.begin();
        self.outcome = change(&mut tx);
        if self.outcome.is_ok() {
            tx.commit()?;
        }
        Ok(())
    }

    fn answer(self: Box<Self>, flushed: Result<()>) {
        let outcome = flushed.map_err(E::from).and(self.outcome);
        // Nobody listens if the caller has hung up.
        let _ = self.caller.send(outcome);
    }
}

/// The handle on the thread. Dropping it waits for the writes that are queued.
pub struct Writer {
    jobs: Option<mpsc::Sender<Box<dyn Job>>>,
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
        let (jobs, queue) = mpsc::channel(WAITING_JOBS);
        let state = Arc::new(Mutex::new(State::Ready));
        let shared_state = state.clone();
        let thread = thread::Builder::new()
            .name("store".into())
            .spawn(move || work(db, mark, queue, &shared_state))?;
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
        let (caller, outcome) = oneshot::channel();
        let job = Box::new(Change {
            change: Some(change),
            outcome: Err(writer_gone().into()),
            caller,
        });
        let jobs = self.jobs.as_ref().ok_or_else(writer_gone)?;
        jobs.send(job).await.map_err(|_| writer_gone())?;
        outcome.await.map_err(|_| writer_gone())?
    }
}

fn writer_gone() -> StoreError {
    StoreError::Io("its writer has stopped".into())
}

fn work(
    db: Reader,
    mut mark: Watermark,
    mut queue: mpsc::Receiver<Box<dyn Job>>,
    state: &Mutex<State>,
) {
    // After a failed write sled holds half a change in memory, and a flush may never return. So
    // the first failure is final, and sled is not even dropped.
    let mut flushed = Ok(());
    let mut jobs = Vec::new();
    while queue.blocking_recv_many(&mut jobs, JOBS_IN_A_FLUSH) > 0 {
        if flushed.is_ok() {
            flushed = apply_and_flush(&db, &mut mark, &mut jobs, state);
        }
        *state.lock() = match &flushed {
            Ok(()) => State::Ready,
            Err(error) => State::Failed(error.clone()),
        };
        for job in jobs.drain(..) {
            job.answer(flushed.clone());
        }
    }
    if let Err(error) = flushed.and_then(|()| mark.close()) {
        tracing::warn!("the store is not closed cleanly: {error}");
        std::mem::forget(db);
    }
}

fn apply_and_flush(
    db: &Reader,
    mark: &mut Watermark,
    jobs: &mut [Box<dyn Job>],
    state: &Mutex<State>,
) -> Result<()> {
    for job in jobs {
        job.apply(db)?;
    }
    *state.lock() = State::Flushing(Instant::now());
    mark.advance()?;
    db.flush()
}

impl Drop for Writer {
    /// The thread holds sled's lock on the folder, which must be free once the store is dropped.
    fn drop(&mut self) {
        self.jobs = None;
        // A thread in trouble may never end.
        if let Some(thread) = self.thread.take()
            && self.trouble().is_none()
        {
            let _ = thread.join();
        }
    }
}
