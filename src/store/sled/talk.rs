//! Each session's remarks, by a number that counts up.

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{database::SledStore, keys, table::Tx};
use crate::{
    identity::SessionId,
    store::{
        error::{Result, unless_damaged},
        talk::{Remark, TalkStore},
    },
};

#[async_trait]
impl TalkStore for SledStore {
    async fn add_remark(&self, session: &SessionId, remark: Remark, keep: usize) -> Result<()> {
        let prefix = keys::remarks(session);
        self.write(move |tx| {
            let readable = tx.under::<Remark>(&prefix).filter_map(unless_damaged);
            let earlier = readable.collect::<Result<Vec<_>>>()?;
            if earlier.iter().any(|(_, it)| it.request == remark.request) {
                return Ok(());
            }
            for (key, _) in earlier.iter().rev().skip(keep.saturating_sub(1)) {
                tx.remove(key);
            }
            let number = tx.count(keys::REMARK_COUNTER)?;
            tx.put(&(prefix + &keys::padded(number)), &remark);
            Ok(())
        })
        .await
    }

    async fn remarks(&self, session: &SessionId) -> Result<Vec<Remark>> {
        let prefix = keys::remarks(session);
        self.scan(move |db| db.readable(&prefix).collect()).await
    }
}

pub fn remove_before(tx: &mut Tx, first_kept: DateTime<Utc>) -> Result<()> {
    for entry in tx.under::<Remark>(keys::TALK).filter_map(unless_damaged) {
        let (key, remark) = entry?;
        if remark.at < first_kept {
            tx.remove(&key);
        }
    }
    Ok(())
}
