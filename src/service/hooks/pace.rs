//! How many runs one hook may start in any minute.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

/// The most runs that one hook starts in any minute.
pub const RUNS_IN_A_MINUTE: usize = 30;
const MINUTE: Duration = Duration::from_secs(60);

/// The times of each hook's latest starts.
#[derive(Default)]
pub struct Pace(Mutex<HashMap<String, VecDeque<Instant>>>);

impl Pace {
    /// Counts a start, and returns its time. If the hook is at its limit, says how long that lasts.
    pub fn take(&self, hook: &str) -> Result<Instant, Duration> {
        let now = Instant::now();
        let mut hooks = self.0.lock();
        let starts = hooks.entry(hook.into()).or_default();
        starts.retain(|&start| now < start + MINUTE);
        if starts.len() >= RUNS_IN_A_MINUTE {
            return Err(starts[0] + MINUTE - now);
        }
        starts.push_back(now);
        Ok(now)
    }

    /// Takes back a start that came to nothing.
    pub fn give_back(&self, hook: &str, taken_at: Instant) {
        if let Some(starts) = self.0.lock().get_mut(hook)
            && let Some(index) = starts.iter().position(|&start| start == taken_at)
        {
            starts.remove(index);
        }
    }
}

#[cfg(test)]
#[tokio::test(start_paused = true)]
async fn each_hook_has_its_own_minute_which_slides() {
    let pace = Pace::default();
    let mut last = Instant::now();
    for _ in 0..RUNS_IN_A_MINUTE {
        last = pace.take("ci").unwrap();
        tokio::time::advance(Duration::from_secs(1)).await;
    }
    assert_eq!(pace.take("ci"), Err(Duration::from_secs(30)));
    assert!(pace.take("other").is_ok());
    pace.give_back("ci", last);
    assert!(pace.take("ci").is_ok());
    tokio::time::advance(Duration::from_secs(30)).await;
    assert!(pace.take("ci").is_ok());
    assert_eq!(pace.take("ci"), Err(Duration::from_secs(1)));
}
