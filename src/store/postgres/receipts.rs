//! The effect of each recent request.

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{
    column::{Json, args},
    connection::Transaction,
    database::PostgresStore,
};
use crate::{
    identity::RequestId,
    store::{
        error::Result,
        receipts::{Effect, Receipt, ReceiptStore},
    },
};

#[async_trait]
impl ReceiptStore for PostgresStore {
    async fn effect_of(&self, request: &RequestId) -> Result<Option<Effect>> {
        self.read()
            .await?
            .get(
                "SELECT body FROM effects WHERE request = $1",
                args![request],
            )
            .await
    }
}

impl PostgresStore {
    /// A `write` that also stores the receipt.
    pub(super) async fn write_for(&self, receipt: Option<Receipt>) -> Result<Transaction> {
        let tx = self.write().await?;
        if let Some(Receipt { request, reply }) = receipt {
            put_effect(&tx, &request, &Effect::Changed { reply }, Utc::now()).await?;
        }
        Ok(tx)
    }
}

pub async fn put_effect(
    tx: &Transaction,
    request: &RequestId,
    effect: &Effect,
    at: DateTime<Utc>,
) -> Result<()> {
    let sql = "INSERT INTO effects VALUES ($1, $2, $3) ON CONFLICT (request) DO UPDATE SET at = $2, body = $3";
    tx.execute(sql, args![request, at, Json(effect)]).await?;
    Ok(())
}
