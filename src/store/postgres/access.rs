//! Admissions, strangers and the console's sign-ins.

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{
    column::{Json, args},
    connection::Transaction,
    database::PostgresStore,
};
use crate::store::{
    access::{AccessStore, Admissions, AdmissionsChange, Stranger},
    error::Result,
    receipts::Receipt,
};

const ADMISSIONS: &str = "SELECT body FROM admissions WHERE channel = $1";

#[async_trait]
impl AccessStore for PostgresStore {
    async fn admissions(&self, channel: &str) -> Result<Admissions> {
        Ok(self
            .read()
            .await?
            .get(ADMISSIONS, args![channel])
            .await?
            .unwrap_or_default())
    }

    async fn change_admissions(
        &self,
        channel: &str,
        change: AdmissionsChange,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let tx = self.write_for(receipt).await?;
        tx.lock(&format!("admissions/{channel}")).await?;
        let mut admissions = tx
            .get(ADMISSIONS, args![channel])
            .await?
            .unwrap_or_default();
        change(&mut admissions);
        put_admissions(&tx, channel, &admissions).await?;
        tx.commit().await
    }

    async fn stranger(&self, channel: &str, id: &str) -> Result<Stranger> {
        let sql = "SELECT body FROM strangers WHERE channel = $1 AND id = $2";
        Ok(self
            .read()
            .await?
            .get(sql, args![channel, id])
            .await?
            .unwrap_or_default())
    }

    async fn save_stranger(
        &self,
        channel: &str,
        stranger: Stranger,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let tx = self.write_for(receipt).await?;
        put_stranger(&tx, channel, &stranger).await?;
        tx.commit().await
    }

    async fn strangers(&self, channel: &str) -> Result<Vec<Stranger>> {
        let sql = "SELECT body FROM strangers WHERE channel = $1 ORDER BY asked_at DESC";
        self.read().await?.list(sql, args![channel]).await
    }

    async fn sign_in(&self, digest: String, until: DateTime<Utc>) -> Result<()> {
        let tx = self.write().await?;
        tx.execute(
            "DELETE FROM sign_ins WHERE until < $1 OR digest = $2",
            args![Utc::now(), digest],
        )
        .await?;
        tx.execute("INSERT INTO sign_ins VALUES ($1, $2)", args![digest, until])
            .await?;
        tx.commit().await
    }

    async fn is_signed_in(&self, digest: &str) -> Result<bool> {
        let sql = "SELECT FROM sign_ins WHERE digest = $1 AND until > $2";
        self.read()
            .await?
            .finds(sql, args![digest, Utc::now()])
            .await
    }

    async fn sign_out(&self, digest: String) -> Result<()> {
        self.change("DELETE FROM sign_ins WHERE digest = $1", args![digest])
            .await?;
        Ok(())
    }
}

pub async fn put_admissions(
    tx: &Transaction,
    channel: &str,
    admissions: &Admissions,
) -> Result<()> {
    let sql =
        "INSERT INTO admissions VALUES ($1, $2) ON CONFLICT (channel) DO UPDATE SET body = $2";
    tx.execute(sql, args![channel, Json(admissions)]).await?;
    Ok(())
}

pub async fn put_stranger(tx: &Transaction, channel: &str, stranger: &Stranger) -> Result<()> {
    let sql = "INSERT INTO strangers VALUES ($1, $2, $3, $4) ON CONFLICT (channel, id) DO UPDATE SET asked_at = $3, body = $4";
    tx.execute(
        sql,
        args![channel, stranger.id, stranger.asked_at, Json(stranger)],
    )
    .await?;
    Ok(())
}
