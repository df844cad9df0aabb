//! The back-off that all calls to one provider share, so that fifty runs do not hammer it.
//!
//! While the provider fails, the calls that wait for it take turns, and the first answer lets them all go.

use std::time::Duration;

use tokio::{
    sync::{Mutex, watch},
    time::{Instant, sleep_until},
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A provider that states a longer wait is asked again by other calls, in case it has changed its mind.
const LONGEST_SHARED_WAIT: Duration = Duration::from_mins(15);

#[derive(Default)]
pub struct SharedWait {
    state: watch::Sender<State>,
    /// Held by the call whose turn is next. The others stand behind it in order.
    line: Mutex<()>,
}

#[derive(Default)]
struct State {
    outage: Option<Outage>,
    stated_wait: Option<StatedWait>,
    has_answered: bool,
}

#[derive(Clone, Copy)]
struct Outage {
    since: Instant,
    next_turn: Instant,
}

struct StatedWait {
    until: Instant,
    /// The model whose request was told to wait.
    model: String,
}

impl Outage {
    /// The pause grows with the outage, so that a short one is over soon after the provider is back.
    fn with_pause(since: Instant) -> Self {
        let pause = (since.elapsed() / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        Self {
            since,
            next_turn: Instant::now() + pause,
        }
    }

    /// Nobody has waited for it in a while, so it may long be over.
    fn is_stale(&self) -> bool {
        self.next_turn.elapsed() > LONGEST_PAUSE
    }
}

impl SharedWait {
    /// Notes a passing fault, with the wait that the provider stated for `model`.
    pub fn note_outage(&self, stated_wait: Option<Duration>, model: &str) {
        self.state.send_modify(|state| {
            let known = state.outage.filter(|outage| !outage.is_stale());
            let mut outage = known.unwrap_or_else(|| Outage::with_pause(Instant::now()));
            if let Some(wait) = stated_wait {
                let until = Instant::now() + wait.min(LONGEST_SHARED_WAIT);
                if state
                    .stated_wait
                    .as_ref()
                    .is_none_or(|earlier| earlier.until < until)
                {
                    state.stated_wait = Some(StatedWait {
                        until,
                        model: model.into(),
                    });
                    outage.next_turn = until;
                }
            }
            state.outage = Some(outage);
        });
    }

    /// The provider has begun a reply, which ends its outage. A wait that it has stated still holds.
    pub fn note_reply(&self) {
        self.state.send_if_modified(|state| {
            state.has_answered = true;
            state.outage.take().is_some()
        });
    }

    /// Something has answered at this address, if only with an error.
    pub fn note_contact(&self) {
        self.state.send_if_modified(|state| {
            state.has_answered = true;
            false
        });
    }

    pub fn has_answered(&self) -> bool {
        self.state.borrow().has_answered
    }

    /// What is left of a wait that the provider stated: for `model`, or with `None` for any model.
    pub fn stated_wait(&self, model: Option<&str>) -> Option<Duration> {
        let state = self.state.borrow();
        let wait = state.stated_wait.as_ref()?;
        let left = wait.until.saturating_duration_since(Instant::now());
        let applies = model.is_none_or(|model| model == wait.model);
        (applies && !left.is_zero()).then_some(left)
    }

    /// Takes the next turn if it has come, or else says when it will. Outside an outage every call has a turn.
    pub fn try_turn(&self) -> Result<(), Instant> {
        let mut outcome = Ok(());
        self.state.send_if_modified(|state| {
            match state.outage {
                Some(outage) if Instant::now() < outage.next_turn => {
                    outcome = Err(outage.next_turn)
                }
                Some(outage) => state.outage = Some(Outage::with_pause(outage.since)),
                None => {}
            }
            false
        });
        outcome
    }

    /// Waits for a turn.
    pub async fn turn(&self) {
        let _first_in_line = self.line.lock().await;
        let mut changes = self.state.subscribe();
        while let Err(next_turn) = self.try_turn() {
            tokio::select! {
                () = sleep_until(next_turn) => {}
                _ = changes.changed() => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::RefCell, time::Duration};

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn fifty_calls_take_turns_and_all_go_at_the_first_answer() {
        let backoff = SharedWait::default();
        let start = Instant::now();
        let outage = Duration::from_mins(10);
        let failed_tries = RefCell::new(Vec::new());
        backoff.note_outage(None, "m");
        let call = async || {
            loop {
                backoff.turn().await;
                if start.elapsed() >= outage {
                    backoff.note_reply();
                    return start.elapsed();
                }
                failed_tries.borrow_mut().push(start.elapsed());
                backoff.note_outage(None, "m");
            }
        };

        let answered_at = join_all((0..50).map(|_| call())).await;

        let tries = failed_tries.into_inner();
        assert!(tries.len() < 35, "{tries:?}");
        assert!(
            tries
                .windows(2)
                .all(|pair| pair[1] - pair[0] <= LONGEST_PAUSE)
        );
        assert!(
            answered_at
                .iter()
                .all(|&at| at == answered_at[0] && at <= outage + LONGEST_PAUSE)
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_stated_wait_outlasts_a_reply_and_a_shorter_wait() {
        let backoff = SharedWait::default();
        let wait = Duration::from_secs(90);
        backoff.note_outage(Some(wait), "m");
        backoff.note_outage(Some(Duration::from_secs(1)), "m");
        assert_eq!(backoff.try_turn(), Err(Instant::now() + wait));

        backoff.note_reply();
        assert_eq!(backoff.stated_wait(None), Some(wait));
        assert_eq!(backoff.stated_wait(Some("other")), None);
        tokio::time::advance(wait).await;
        assert_eq!(backoff.stated_wait(Some("m")), None);
    }
}
