//! One thread makes every write, and flushes once for all that were waiting.
//! sled's `flush_async` deadlocks with seven callers, and a flush for each write would be slow.

use std::{
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use tokio::sync::{mpsc, oneshot};

use super::{Reader, Result, StoreError, Tx};

const QUEUE: usize = 1024;
const GROUP: usize = 256;

/// Applies a change, and returns how to tell its caller the outcome of the flush.
type Job = Box<dyn FnOnce(&Reader) -> (Result<()>, Report) + Send>;
type Report = Box<dyn FnOnce(Result<()>) + Send>;

pub struct Writer {
    jobs: Option<mpsc::Sender<Job>>,
    thread: Option<thread::JoinHandle<()>>,
    trouble: Arc<Mutex<Option<String>>>,
}

impl Writer {
    pub fn start(db: Reader) -> Result<Self> {
        let (jobs, queue) = mpsc::channel(QUEUE);
        let trouble = Arc::<Mutex<_>>::default();
        let noted = trouble.clone();
        let thread = thread::Builder::new().name("store".into()).spawn(move || work(&db, queue, &noted))?;
        Ok(Self { jobs: Some(jobs), thread: Some(thread), trouble })
    }

    pub fn trouble(&self) -> Option<String> {
        self.trouble.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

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
            let mut tx = db.begin();
            let result = change(&mut tx);
            let applied = if result.is_ok() { tx.commit() } else { Ok(()) };
            let report = move |stored: Result<()>| drop(reply.send(stored.map_err(E::from).and(result)));
            (applied, Box::new(report))
        });
        let gone = || StoreError::Io("its writer has stopped".into());
        self.jobs.as_ref().ok_or_else(gone)?.send(job).await.map_err(|_| gone())?;
        outcome.await.map_err(|_| gone())?
    }
}

fn work(db: &Reader, mut queue: mpsc::Receiver<Job>, trouble: &Mutex<Option<String>>) {
    let mut jobs = Vec::new();
    while queue.blocking_recv_many(&mut jobs, GROUP) > 0 {
        let done: Vec<_> = jobs.drain(..).map(|job| job(db)).collect();
        let flushed = db.flush();
        let failure = done.iter().find_map(|(applied, _)| applied.as_ref().err()).or(flushed.as_ref().err());
        *trouble.lock().unwrap_or_else(PoisonError::into_inner) = failure.map(StoreError::to_string);
        for (applied, report) in done {
            report(applied.and(flushed.clone()));
        }
    }
}

impl Drop for Writer {
    /// The thread holds sled's lock on the folder, which must be free once the store is dropped.
    fn drop(&mut self) {
        self.jobs = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
