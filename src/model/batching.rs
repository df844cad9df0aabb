//! When many replies stream at once, each is read in batches: waking up for a token costs more than reading it.
//! With few, nothing waits.

use std::{
    pin::pin,
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use super::fault::Fault;

/// Up to this many streams are read as they come.
const FEW_STREAMS: u32 = 16;
const PAUSE_FOR_EACH_FURTHER_STREAM: Duration = Duration::from_millis(2);
/// No watcher is told more often. It is also the longest that a reply's end can wait.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// Enough to take in what has arrived during a pause.
const GATHERING_TIME: Duration = Duration::from_millis(2);
/// A timer that is this late shows that the cores are busy, so that more may have arrived than was gathered.
const LATE_AFTER: Duration = Duration::from_millis(20);
const FULL_BATCH_BYTES: usize = 64 << 10;

static OPEN_STREAMS: AtomicU32 = AtomicU32::new(0);

/// The body of a reply.
pub type Pieces = BoxStream<'static, Result<Vec<u8>, Fault>>;

/// Counts one stream as open, until it is dropped.
pub struct OpenStream(());

impl OpenStream {
    pub fn count() -> Self {
        OPEN_STREAMS.fetch_add(1, Ordering::Relaxed);
        Self(())
    }

    pub fn is_one_of_many(&self) -> bool {
        OPEN_STREAMS.load(Ordering::Relaxed) > FEW_STREAMS
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        OPEN_STREAMS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// The same bytes in fewer pieces. A task of its own gathers them, so that the caller's is not woken for each.
pub fn in_batches(body: Pieces) -> Pieces {
    let (sender, mut batches) = mpsc::channel(1);
    let gathering = AbortOnDropHandle::new(tokio::spawn(gather(body, sender)));
    let batches = stream::poll_fn(move |context| {
        let _ends_with_the_stream = &gathering;
        batches.poll_recv(context)
    });
    batches.boxed()
}

/// Returns once nobody listens, or the body has ended.
async fn gather(mut body: Pieces, batches: mpsc::Sender<Result<Vec<u8>, Fault>>) -> Option<()> {
    loop {
        let mut piece = body.next().await;
        let mut batch = Vec::new();
        let deadline = Instant::now() + GATHERING_TIME;
        let mut timer = pin!(sleep_until(deadline));
        let is_behind = loop {
            let Some(Ok(bytes)) = piece else {
                batches.send(Ok(batch)).await.ok()?;
                return batches.send(piece?).await.ok();
            };
            batch.extend(bytes);
            if batch.len() >= FULL_BATCH_BYTES {
                break true;
            }
            piece = tokio::select! {
                biased;
                piece = body.next() => piece,
                () = &mut timer => break deadline.elapsed() > LATE_AFTER,
            };
        };
        batches.send(Ok(batch)).await.ok()?;
        let pause = pause_among(OPEN_STREAMS.load(Ordering::Relaxed));
        if !is_behind && !pause.is_zero() {
            sleep(pause).await;
        }
    }
}

fn pause_among(streams: u32) -> Duration {
    LONGEST_PAUSE.min(PAUSE_FOR_EACH_FURTHER_STREAM * streams.saturating_sub(FEW_STREAMS))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Cause;

    #[test]
    fn only_many_streams_pause() {
        let millis = [1, 16, 26, 100, 10_000].map(|streams| pause_among(streams).as_millis());
        assert_eq!(millis, [0, 0, 20, 100, 100]);
    }

    #[tokio::test(start_paused = true)]
    async fn what_has_arrived_is_one_batch_and_comes_before_a_fault() {
        let words = |words: [&'static str; 2]| stream::iter(words).map(|word| Ok(word.into()));
        let later = async move {
            sleep(Duration::from_secs(1)).await;
            words(["c", "d"]).chain(stream::iter([Err(Fault::new(Cause::CutOff, "cut"))]))
        };
        let body = words(["a", "b"]).chain(stream::once(later).flatten());
        let batches = in_batches(body.boxed()).map(|batch| batch.map_err(|fault| fault.cause));
        assert_eq!(
            batches.collect::<Vec<_>>().await,
            [Ok(b"ab".into()), Ok(b"cd".into()), Err(Cause::CutOff)]
        );
    }
}
