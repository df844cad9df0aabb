//! Each session's remarks, by a number that counts up.

use async_trait::async_trait;

use super::{
    column::{Json, args},
    connection::Transaction,
    database::PostgresStore,
};
use crate::{
    identity::SessionId,
    store::{
        error::Result,
        talk::{Remark, TalkStore},
    },
};

#[async_trait]
impl TalkStore for PostgresStore {
    async fn add_remark(&self, session: &SessionId, remark: Remark, keep: usize) -> Result<()> {
        let tx = self.write().await?;
        put_remark(&tx, session, tx.next_of("remark_numbers").await?, &remark).await?;
        let sql = "
            DELETE FROM remarks WHERE session = $1
                AND number IN (SELECT number FROM remarks WHERE session = $1 ORDER BY number DESC OFFSET $2)";
        tx.execute(sql, args![session, keep.max(1)]).await?;
        tx.commit().await
    }

    async fn remarks(&self, session: &SessionId) -> Result<Vec<Remark>> {
        self.read()
            .await?
            .list(
                "SELECT body FROM remarks WHERE session = $1 ORDER BY number",
                args![session],
            )
            .await
    }
}

/// Nothing happens if the session has one of the same request.
pub async fn put_remark(
    tx: &Transaction,
    session: &SessionId,
    number: u64,
    remark: &Remark,
) -> Result<()> {
    let sql = "INSERT INTO remarks VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
    tx.execute(
        sql,
        args![session, number, remark.request, remark.at, Json(remark)],
    )
    .await?;
    Ok(())
}

pub async fn forget(tx: &Transaction, session: &SessionId) -> Result<()> {
    tx.execute("DELETE FROM remarks WHERE session = $1", args![session])
        .await?;
    Ok(())
}
