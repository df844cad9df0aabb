//! The inbox, and the ids of recent input by the day on which it was sent.

use async_trait::async_trait;

use super::{
    column::{Json, args},
    connection::Transaction,
    database::PostgresStore,
};
use crate::store::{
    cluster::Topic,
    error::Result,
    inbox::{InboxStore, NewInput, StoredInput},
    outbox::Notice,
};

#[async_trait]
impl InboxStore for PostgresStore {
    async fn store_input(&self, input: NewInput) -> Result<Option<u64>> {
        let tx = self.write().await?;
        let sql = "INSERT INTO seen_inputs VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        if tx
            .execute(
                sql,
                args![input.sent_at.date_naive(), input.channel, input.id],
            )
            .await?
            == 0
        {
            return Ok(None);
        }
        let stored = StoredInput {
            number: tx.next_of("input_numbers").await?,
            channel: input.channel,
            incoming: input.incoming,
        };
        put_input(&tx, &stored).await?;
        tx.commit().await?;
        self.presence.wake(Topic::Chats);
        Ok(Some(stored.number))
    }

    async fn inputs(&self) -> Result<Vec<StoredInput>> {
        self.read()
            .await?
            .list("SELECT body FROM inputs ORDER BY number", args![])
            .await
    }

    async fn finish_inputs(&self, numbers: Vec<u64>, replies: Vec<Notice>) -> Result<()> {
        let tx = self.write().await?;
        let finished = tx
            .execute("DELETE FROM inputs WHERE number = ANY($1)", args![numbers])
            .await?;
        // An earlier attempt has landed, though its commit was not heard of.
        if finished == 0 && !numbers.is_empty() {
            return Ok(());
        }
        self.commit_with(tx, replies).await?;
        self.presence.wake(Topic::Transcripts);
        Ok(())
    }
}

pub async fn put_input(tx: &Transaction, input: &StoredInput) -> Result<()> {
    tx.execute(
        "INSERT INTO inputs VALUES ($1, $2)",
        args![input.number, Json(input)],
    )
    .await?;
    Ok(())
}
