//! A budget of requests, for one chat or for one bot.

use std::{collections::VecDeque, time::Duration};

use teamgate_adapters::Rate;
use tokio::time::Instant;

use crate::chat::view::Urgency;

/// No platform asks for more; a larger number is a fault of its own.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Default)]
pub struct Pacer {
    recent: VecDeque<Instant>,
    held_until: Option<Instant>,
}

impl Pacer {
    /// When the next request may go, if not at once. Progress leaves two fifths of each rate for what matters more.
    pub fn next_slot(&self, rates: &[Rate], urgency: Urgency) -> Option<Instant> {
        let slots = rates.iter().filter_map(|rate| {
            let share = if urgency == Urgency::Progress {
                (rate.requests * 3).div_ceil(5)
            } else {
                rate.requests
            };
            Some(*self.recent.get(self.recent.len().checked_sub(share)?)? + rate.per)
        });
        slots
            .chain(self.held_until)
            .max()
            .filter(|&slot| slot > Instant::now())
    }

    pub fn count(&mut self, rates: &[Rate]) {
        self.recent.push_back(Instant::now());
        let kept = rates.iter().map(|rate| rate.requests).max().unwrap_or(0);
        self.recent.drain(..self.recent.len().saturating_sub(kept));
    }

    /// Obeys a 429.
    pub fn hold(&mut self, time: Duration) {
        self.held_until = self
            .held_until
            .max(Some(Instant::now() + time.min(LONGEST_WAIT)));
    }

    /// When it will have nothing left to remember.
    pub fn forgets_at(&self, rates: &[Rate]) -> Option<Instant> {
        let window = rates.iter().map(|rate| rate.per).max().unwrap_or_default();
        self.recent
            .back()
            .map(|&last| last + window)
            .max(self.held_until)
    }
}
