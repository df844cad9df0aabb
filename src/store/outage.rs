//! Waiting for the store to come back.

use std::time::Duration;

use super::error::{Result, StoreError};

const PAUSE: Duration = Duration::from_secs(1);

/// Repeats `attempt` for as long as it meets an outage, so the caller must be able to cancel it.
/// Any other error is returned, as a repeat would meet it again.
pub async fn past_outages<T, F>(attempt: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    loop {
        match attempt().await {
            Err(outage @ StoreError::Io(_)) => tracing::error!("will try again: {outage}"),
            outcome => return outcome,
        }
        tokio::time::sleep(PAUSE).await;
    }
}
