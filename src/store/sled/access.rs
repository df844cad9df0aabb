//! Admissions, strangers and the console's sign-ins.

use std::cmp::Reverse;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{database::SledStore, keys};
use crate::store::{
    access::{AccessStore, Admissions, AdmissionsChange, Stranger},
    error::{Result, unless_damaged},
    receipts::Receipt,
};

#[async_trait]
impl AccessStore for SledStore {
    async fn admissions(&self, channel: &str) -> Result<Admissions> {
        let stored = self.table.get(&keys::admissions(channel))?;
        Ok(stored.unwrap_or_default())
    }

    async fn change_admissions(
        &self,
        channel: &str,
        change: AdmissionsChange,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let key = keys::admissions(channel);
        self.write_for(receipt, move |tx| tx.update(&key, change))
            .await
    }

    async fn stranger(&self, channel: &str, id: &str) -> Result<Stranger> {
        let stored = self.table.get(&keys::stranger(channel, id))?;
        Ok(stored.unwrap_or_default())
    }

    async fn save_stranger(
        &self,
        channel: &str,
        stranger: Stranger,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let key = keys::stranger(channel, &stranger.id);
        self.write_for(receipt, move |tx| {
            tx.put(&key, &stranger);
            Ok(())
        })
        .await
    }

    async fn strangers(&self, channel: &str) -> Result<Vec<Stranger>> {
        let prefix = keys::strangers(channel);
        let mut strangers: Vec<Stranger> =
            self.scan(move |db| db.readable(&prefix).collect()).await?;
        strangers.sort_by_key(|stranger| Reverse(stranger.asked_at));
        Ok(strangers)
    }

    async fn sign_in(&self, digest: String, until: DateTime<Utc>) -> Result<()> {
        self.write(move |tx| {
            let others = tx.under::<DateTime<Utc>>(keys::SIGN_INS);
            for entry in others.filter_map(unless_damaged) {
                let (key, other_until) = entry?;
                if other_until < Utc::now() {
                    tx.remove(&key);
                }
            }
            tx.put(&keys::sign_in(&digest), &until);
            Ok(())
        })
        .await
    }

    async fn is_signed_in(&self, digest: &str) -> Result<bool> {
        let until = self.table.get::<DateTime<Utc>>(&keys::sign_in(digest))?;
        Ok(until.is_some_and(|until| until > Utc::now()))
    }

    async fn sign_out(&self, digest: String) -> Result<()> {
        self.remove(keys::sign_in(&digest)).await?;
        Ok(())
    }
}
