//! Each chat's facts by their numbers.

use async_trait::async_trait;
use chrono::Utc;

use super::{
    column::{Cells, Json, args},
    connection::Transaction,
    database::PostgresStore,
};
use crate::{
    identity::ChatId,
    store::{
        error::Result,
        memories::{MAX_MEMORIES, Memory, MemoryState, MemoryStore, NewMemory, Telling},
    },
};

fn holder(chat: Option<&ChatId>) -> &str {
    chat.map_or("", ChatId::key)
}

#[async_trait]
impl MemoryStore for PostgresStore {
    async fn memory_state(&self, chat: Option<&ChatId>) -> Result<MemoryState> {
        let sql = "SELECT count, last_number FROM memory_states WHERE chat = $1";
        let row = self.read().await?.row(sql, args![holder(chat)]).await?;
        let state = row.map(|row| MemoryState {
            count: row.count(0) as usize,
            last_number: row.count(1),
        });
        Ok(state.unwrap_or_default())
    }

    async fn memories(&self, chat: Option<&ChatId>, after: u64) -> Result<Vec<Memory>> {
        let sql = "SELECT body FROM memories WHERE chat = $1 AND number > $2 ORDER BY number";
        self.read()
            .await?
            .list(sql, args![holder(chat), after])
            .await
    }

    async fn all_memories(&self) -> Result<Vec<Memory>> {
        self.read()
            .await?
            .list("SELECT body FROM memories ORDER BY chat, number", args![])
            .await
    }

    async fn memory(&self, id: &str) -> Result<Option<Memory>> {
        self.read()
            .await?
            .get("SELECT body FROM memories WHERE id = $1", args![id])
            .await
    }

    async fn memory_numbered(&self, chat: Option<&ChatId>, number: u64) -> Result<Option<Memory>> {
        let sql = "SELECT body FROM memories WHERE chat = $1 AND number = $2";
        self.read()
            .await?
            .get(sql, args![holder(chat), number])
            .await
    }

    async fn add_memory(&self, new: NewMemory, telling: Telling) -> Result<Option<Memory>> {
        let tx = self.write_for(telling.receipt).await?;
        let sql = "
            INSERT INTO memory_states AS old VALUES ($1, 1, 1)
            ON CONFLICT (chat) DO UPDATE SET count = old.count + 1, last_number = old.last_number + 1 WHERE old.count < $2
            RETURNING last_number";
        let Some(counted) = tx
            .row(sql, args![holder(new.chat.as_ref()), MAX_MEMORIES])
            .await?
        else {
            return Ok(None);
        };
        let memory = Memory {
            id: uuid::Uuid::new_v4().to_string(),
            chat: new.chat,
            number: counted.count(0),
            text: new.text,
            by: new.by,
            created_at: Utc::now(),
        };
        put_memory(&tx, &memory).await?;
        self.commit_with(tx, Vec::from_iter(telling.notice)).await?;
        Ok(Some(memory))
    }

    async fn remove_memory(&self, memory: &Memory, telling: Telling) -> Result<bool> {
        let tx = self.write_for(telling.receipt).await?;
        if tx
            .execute("DELETE FROM memories WHERE id = $1", args![memory.id])
            .await?
            == 0
        {
            return Ok(false);
        }
        tx.execute(
            "UPDATE memory_states SET count = count - 1 WHERE chat = $1",
            args![holder(memory.chat.as_ref())],
        )
        .await?;
        self.commit_with(tx, Vec::from_iter(telling.notice)).await?;
        Ok(true)
    }
}

pub async fn put_memory(tx: &Transaction, memory: &Memory) -> Result<()> {
    let arguments = args![
        holder(memory.chat.as_ref()),
        memory.number,
        memory.id,
        Json(memory)
    ];
    tx.execute("INSERT INTO memories VALUES ($1, $2, $3, $4)", arguments)
        .await?;
    Ok(())
}
