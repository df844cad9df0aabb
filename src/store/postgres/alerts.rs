//! When each alert was given.

use async_trait::async_trait;
use chrono::Utc;

use super::{column::args, database::PostgresStore};
use crate::store::{alerts::AlertStore, error::Result, outbox::Notice};

#[async_trait]
impl AlertStore for PostgresStore {
    async fn give_alert(&self, alert: &str, notices: Vec<Notice>) -> Result<()> {
        let tx = self.write().await?;
        if tx
            .execute(
                "INSERT INTO alerts VALUES ($1, $2) ON CONFLICT DO NOTHING",
                args![alert, Utc::now()],
            )
            .await?
            == 0
        {
            return Ok(());
        }
        self.commit_with(tx, notices).await
    }

    async fn is_alert_given(&self, alert: &str) -> Result<bool> {
        self.read()
            .await?
            .finds("SELECT FROM alerts WHERE name = $1", args![alert])
            .await
    }

    async fn withdraw_alert(&self, alert: &str) -> Result<()> {
        self.change("DELETE FROM alerts WHERE name = $1", args![alert])
            .await?;
        Ok(())
    }
}
