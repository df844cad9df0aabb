//! The pause before another attempt.

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

/// A pause that doubles with each failure in a row.
#[derive(Debug, Clone, Copy)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// For a chat platform, where a person waits for the next attempt.
    pub const CHAT: Self = Self {
        first: Duration::from_millis(500),
        longest: Duration::from_secs(15),
    };

    /// The pause after so many failures in a row, counted from 1.
    pub fn after(self, failures: u32) -> Duration {
        let factor = 2u32.saturating_pow(failures.saturating_sub(1));
        self.first.saturating_mul(factor).min(self.longest)
    }

    /// Like [`Self::after`] with up to a quarter more, but never above `longest`. That keeps calls
    /// that failed together from returning together.
    pub fn spread_after(self, failures: u32) -> Duration {
        let pause = self.after(failures);
        let thousandths = (RandomState::new().hash_one(failures) % 250) as u32;
        let extra = pause / 1000 * thousandths;
        pause.saturating_add(extra).min(self.longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_the_longest_pause() {
        for (failures, millis) in [
            (1, 500),
            (2, 1000),
            (5, 8000),
            (6, 15_000),
            (u32::MAX, 15_000),
        ] {
            let pause = Duration::from_millis(millis);
            assert_eq!(Backoff::CHAT.after(failures), pause);
            let at_most = (pause + pause / 4).min(Backoff::CHAT.longest);
            assert!((pause..=at_most).contains(&Backoff::CHAT.spread_after(failures)));
        }
    }
}
