//! When each alert was given.

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{database::SledStore, keys, outbox, table::Tx};
use crate::store::{
    alerts::{AlertStore, KEEP_ALERTS},
    error::{Result, unless_damaged},
    outbox::Notice,
};

#[async_trait]
impl AlertStore for SledStore {
    async fn give_alert(&self, alert: &str, notices: Vec<Notice>) -> Result<()> {
        let key = keys::alert(alert);
        self.write(move |tx| {
            if tx.has(&key)? {
                return Ok(());
            }
            tx.put(&key, &Utc::now());
            outbox::add_notices(tx, notices)
        })
        .await
    }

    async fn is_alert_given(&self, alert: &str) -> Result<bool> {
        self.table.has(&keys::alert(alert))
    }

    async fn withdraw_alert(&self, alert: &str) -> Result<()> {
        let key = keys::alert(alert);
        self.write(move |tx| {
            tx.remove(&key);
            Ok(())
        })
        .await
    }
}

pub fn expire(tx: &mut Tx, now: DateTime<Utc>) -> Result<()> {
    let alerts = tx.under::<DateTime<Utc>>(keys::ALERTS);
    for entry in alerts.filter_map(unless_damaged) {
        let (key, given_at) = entry?;
        if now - given_at > KEEP_ALERTS {
            tx.remove(&key);
        }
    }
    Ok(())
}
