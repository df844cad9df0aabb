//! Each chat's facts by their numbers, and an index by their ids.

use async_trait::async_trait;
use chrono::Utc;

use super::{
    database::SledStore,
    keys,
    outbox::add_notices,
    receipts::put_effect,
    table::{END, Tx},
};
use crate::{
    identity::ChatId,
    store::{
        error::{Result, unless_damaged},
        memories::{MAX_MEMORIES, Memory, MemoryState, MemoryStore, NewMemory, Telling},
        receipts::{Effect, Receipt},
    },
};

#[async_trait]
impl MemoryStore for SledStore {
    async fn memory_state(&self, chat: Option<&ChatId>) -> Result<MemoryState> {
        let stored = self.table.get(&keys::memory_state(chat))?;
        Ok(stored.unwrap_or_default())
    }

    async fn memories(&self, chat: Option<&ChatId>, after: u64) -> Result<Vec<Memory>> {
        let prefix = keys::memories(chat);
        self.scan(move |db| {
            db.between(&prefix, &keys::padded(after + 1), END)
                .filter_map(unless_damaged)
                .map(|entry| entry.map(|(_, memory)| memory))
                .collect()
        })
        .await
    }

    async fn all_memories(&self) -> Result<Vec<Memory>> {
        self.scan(|db| db.readable(keys::MEMORIES).collect()).await
    }

    async fn memory(&self, id: &str) -> Result<Option<Memory>> {
        match self.table.get::<String>(&keys::memory_by_id(id))? {
            Some(key) => self.table.get(&key),
            None => Ok(None),
        }
    }

    async fn memory_numbered(&self, chat: Option<&ChatId>, number: u64) -> Result<Option<Memory>> {
        self.table.get(&keys::memory(chat, number))
    }

    async fn add_memory(&self, new: NewMemory, telling: Telling) -> Result<Option<Memory>> {
        self.write(move |tx| {
            let state_key = keys::memory_state(new.chat.as_ref());
            let mut state: MemoryState = tx.get(&state_key)?.unwrap_or_default();
            if state.count >= MAX_MEMORIES {
                return Ok(None);
            }
            state.count += 1;
            state.last_number += 1;
            let memory = Memory {
                id: uuid::Uuid::new_v4().to_string(),
                chat: new.chat,
                number: state.last_number,
                text: new.text,
                by: new.by,
                created_at: Utc::now(),
            };
            let key = keys::memory(memory.chat.as_ref(), memory.number);
            tx.put(&key, &memory);
            tx.put(&keys::memory_by_id(&memory.id), &key);
            tx.put(&state_key, &state);
            tell(tx, telling)?;
            Ok(Some(memory))
        })
        .await
    }

    async fn remove_memory(&self, memory: &Memory, telling: Telling) -> Result<bool> {
        let key = keys::memory(memory.chat.as_ref(), memory.number);
        let index_key = keys::memory_by_id(&memory.id);
        let state_key = keys::memory_state(memory.chat.as_ref());
        self.write(move |tx| {
            if !tx.has(&key)? {
                return Ok(false);
            }
            tx.remove(&key);
            tx.remove(&index_key);
            tx.update(&state_key, |state: &mut MemoryState| {
                state.count = state.count.saturating_sub(1);
            })?;
            tell(tx, telling)?;
            Ok(true)
        })
        .await
    }
}

fn tell(tx: &mut Tx, telling: Telling) -> Result<()> {
    if let Some(Receipt { request, reply }) = telling.receipt {
        put_effect(tx, &request, Effect::Changed { reply });
    }
    add_notices(tx, telling.notice.into_iter().collect())
}
