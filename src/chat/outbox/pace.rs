//! A budget of requests, for one chat or for one bot. It is told the time, and reads no clock.

use std::{collections::VecDeque, time::Duration};

use teamgate_adapters::Rate;
use tokio::time::Instant;

/// No platform asks for more; a larger number is a fault of its own.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);
/// An answer and its final card should stand this soon after the run's end.
const ANSWER_WITHIN: Duration = Duration::from_secs(15);

/// How much of a budget a request may use.
#[derive(Debug, Clone, Copy)]
pub enum Share {
    Whole,
    /// It leaves this many requests of each slow rate.
    Leaving(usize),
    /// It leaves two fifths of every rate, and at least this many requests of each slow one.
    Spare(usize),
}

impl Share {
    fn of(self, rate: &Rate) -> usize {
        match self {
            Self::Whole => rate.requests,
            Self::Leaving(reserved) => rate.requests - kept(rate, reserved),
            Self::Spare(reserved) => {
                let three_fifths = (rate.requests * 3).div_ceil(5);
                three_fifths.min(Self::Leaving(reserved).of(rate))
            }
        }
    }
}

/// Once such a rate is used up, an answer is late. Only there is room kept.
pub fn is_slow(rate: &Rate) -> bool {
    rate.per > ANSWER_WITHIN
}

/// A fifth is never kept, so that steps go on however many runs are under way.
fn kept(rate: &Rate, reserved: usize) -> usize {
    if is_slow(rate) {
        reserved.min(rate.requests * 4 / 5)
    } else {
        0
    }
}

/// The latest requests, and the wait that the platform has asked for.
#[derive(Debug, Default)]
pub struct Pacer {
    recent: VecDeque<Instant>,
    held_until: Option<Instant>,
}

impl Pacer {
    /// When the next request may go. `None` means at once.
    pub(super) fn next_slot(&self, rates: &[Rate], share: Share, now: Instant) -> Option<Instant> {
        let slots = rates.iter().filter_map(|rate| {
            let oldest_in_share = self.recent.len().checked_sub(share.of(rate))?;
            Some(*self.recent.get(oldest_in_share)? + rate.per)
        });
        let slot = slots.chain(self.held_until).max()?;
        (slot > now).then_some(slot)
    }

    /// Whether `needed` requests cannot all go soon, or would use the room that is `reserved`.
    pub(super) fn is_short(
        &self,
        rates: &[Rate],
        needed: usize,
        reserved: usize,
        now: Instant,
    ) -> bool {
        rates.iter().any(|rate| {
            let used = self.recent.iter().filter(|&&time| time + rate.per > now);
            let windows = 1 + ANSWER_WITHIN.div_duration_f64(rate.per) as usize;
            used.count() + needed + kept(rate, reserved) > rate.requests * windows
        })
    }

    pub(super) fn count(&mut self, rates: &[Rate], now: Instant) {
        self.recent.push_back(now);
        let most = rates.iter().map(|rate| rate.requests).max().unwrap_or(0);
        self.recent.drain(..self.recent.len().saturating_sub(most));
    }

    /// Obeys a 429.
    pub(super) fn hold(&mut self, time: Duration, now: Instant) {
        self.held_until = self.held_until.max(Some(now + time.min(LONGEST_WAIT)));
    }

    /// When it will be as good as new. `None` if it is already.
    pub(super) fn rested_at(&self, rates: &[Rate], now: Instant) -> Option<Instant> {
        let window = rates.iter().map(|rate| rate.per).max().unwrap_or_default();
        let window_ends = self.recent.back().map(|&last| last + window);
        window_ends.max(self.held_until).filter(|&time| time > now)
    }
}
