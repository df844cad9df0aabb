//! Which alerts the owners have been given, so that they get each once.

use async_trait::async_trait;
use chrono::TimeDelta;

use super::{error::Result, outbox::Notice};

/// How long an alert counts as given: longer than the month of a cap.
pub const KEEP_ALERTS: TimeDelta = TimeDelta::days(35);

#[async_trait]
pub trait AlertStore {
    /// Puts the notices into the outbox and marks the alert as given, unless it already is.
    async fn give_alert(&self, alert: &str, notices: Vec<Notice>) -> Result<()>;

    /// Whether the alert has been given, and not withdrawn since.
    async fn is_alert_given(&self, alert: &str) -> Result<bool>;

    /// The alert's cause is over, so it is given again if that returns.
    async fn withdraw_alert(&self, alert: &str) -> Result<()>;
}
