//! When many replies stream at once, each is read in batches: waking up for a token costs more than reading it.
//! With few, nothing waits.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use tokio::time::{Instant, sleep};

/// Up to this many streams are read as they come.
const FEW_STREAMS: u32 = 16;
const PAUSE_FOR_EACH_FURTHER_STREAM: Duration = Duration::from_millis(2);
/// No watcher is told more often. It is also the longest that a reply's end can wait.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// A piece that came sooner had been waiting, and more may be behind it.
const CAUGHT_UP_AFTER: Duration = Duration::from_millis(4);

static OPEN_STREAMS: AtomicU32 = AtomicU32::new(0);

/// The pace of one stream. It counts as open until this is dropped.
pub struct Batching {
    /// When the reader last turned to the stream.
    ready_at: Instant,
}

impl Batching {
    pub fn begin() -> Self {
        OPEN_STREAMS.fetch_add(1, Ordering::Relaxed);
        Self {
            ready_at: Instant::now(),
        }
    }

    /// For after a piece that more will follow. Pauses if the reader had to wait for it.
    pub async fn let_more_arrive(&mut self) {
        let now = Instant::now();
        let has_caught_up = now - self.ready_at >= CAUGHT_UP_AFTER;
        self.ready_at = now;
        let pause = pause_among(OPEN_STREAMS.load(Ordering::Relaxed));
        if has_caught_up && !pause.is_zero() {
            sleep(pause).await;
            self.ready_at = Instant::now();
        }
    }
}

impl Drop for Batching {
    fn drop(&mut self) {
        OPEN_STREAMS.fetch_sub(1, Ordering::Relaxed);
    }
}

fn pause_among(streams: u32) -> Duration {
    LONGEST_PAUSE.min(PAUSE_FOR_EACH_FURTHER_STREAM * streams.saturating_sub(FEW_STREAMS))
}

#[cfg(test)]
#[test]
fn only_many_streams_pause() {
    let millis = [1, 16, 26, 100, 10_000].map(|streams| pause_among(streams).as_millis());
    assert_eq!(millis, [0, 0, 20, 100, 100]);
}
