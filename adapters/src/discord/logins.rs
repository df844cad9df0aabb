//! Discord resets a token after 1000 logins in a day, so logins are counted across restarts and spaced out.

use std::time::Duration;

use chrono::Utc;
use tracing::warn;

use crate::Host;

const KEY: &str = "logins";
const HOUR: i64 = 3600;
const WITHOUT_PAUSE: usize = 6;

/// The times of the last hour's logins, in seconds.
#[derive(Default)]
pub struct Logins(Vec<i64>);

impl Logins {
    pub async fn load(host: &dyn Host) -> Self {
        Self(
            host.note(KEY)
                .await
                .and_then(|times| serde_json::from_str(&times).ok())
                .unwrap_or_default(),
        )
    }

    /// How long the next login must wait.
    pub fn wait(&mut self) -> Duration {
        self.wait_at(Utc::now().timestamp())
    }

    /// Called just before a login, so that one that crashes the process counts too.
    pub async fn count(&mut self, host: &dyn Host) {
        self.0.push(Utc::now().timestamp());
        if let Err(error) = host
            .save_note(KEY, serde_json::json!(self.0).to_string())
            .await
        {
            warn!("a Discord login is not counted: {error}");
        }
    }

    /// After the first few, the pause doubles from 5 s to 15 minutes.
    fn wait_at(&mut self, now: i64) -> Duration {
        self.0
            .retain(|time| (now - HOUR..now + HOUR).contains(time));
        let (Some(extra), Some(last)) = (self.0.len().checked_sub(WITHOUT_PAUSE), self.0.last())
        else {
            return Duration::ZERO;
        };
        let pause = (5 << extra.min(8)).min(900);
        Duration::from_secs((last + pause - now).clamp(0, pause).unsigned_abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_of_crashes_stays_far_below_the_allowance() {
        let mut logins = Logins::default();
        let mut now = 0;
        let mut waits = Vec::new();
        while now < 24 * HOUR {
            waits.push(logins.wait_at(now).as_secs());
            now += waits[waits.len() - 1] as i64;
            logins.0.push(now);
        }
        assert_eq!(waits[..9], [0, 0, 0, 0, 0, 0, 5, 10, 20]);
        assert!(waits.len() < 400, "{}", waits.len());
    }
}
