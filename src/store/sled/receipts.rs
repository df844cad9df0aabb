//! The effect of each recent request.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{database::SledStore, keys, table::Tx};
use crate::{
    identity::RequestId,
    store::{
        error::{Result, unless_damaged},
        receipts::{Effect, Receipt, ReceiptStore},
    },
};

#[derive(Serialize, Deserialize)]
struct DatedEffect {
    at: DateTime<Utc>,
    effect: Effect,
}

#[async_trait]
impl ReceiptStore for SledStore {
    async fn effect_of(&self, request: &RequestId) -> Result<Option<Effect>> {
        let stored = self.table.get::<DatedEffect>(&keys::effect(request))?;
        Ok(stored.map(|dated| dated.effect))
    }
}

impl SledStore {
    /// A `write` that also stores the receipt.
    pub(super) async fn write_for<T: Send + 'static>(
        &self,
        receipt: Option<Receipt>,
        change: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write(move |tx| {
            if let Some(Receipt { request, reply }) = receipt {
                put_effect(tx, &request, Effect::Changed { reply });
            }
            change(tx)
        })
        .await
    }
}

pub fn put_effect(tx: &mut Tx, request: &RequestId, effect: Effect) {
    let at = Utc::now();
    tx.put(&keys::effect(request), &DatedEffect { at, effect });
}

pub fn remove_before(tx: &mut Tx, cutoff: DateTime<Utc>) -> Result<()> {
    for entry in tx
        .under::<DatedEffect>(keys::EFFECTS)
        .filter_map(unless_damaged)
    {
        let (key, dated) = entry?;
        if dated.at < cutoff {
            tx.remove(&key);
        }
    }
    Ok(())
}
