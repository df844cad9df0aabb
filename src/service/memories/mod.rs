//! The facts that a chat keeps: who may change them, and which of them a run is given.

mod relevance;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use self::relevance::Fact;
use super::Rules;
use crate::{
    engine::Engine,
    identity::{ChatId, RequestId},
    run::{Origin, fenced},
    store::{
        MAX_MEMORIES, Memory, MemoryState, NewMemory, Notice, Receipt, Result, Store, StoreError,
        Telling,
    },
};

/// The longest fact. Any one fits into what a run is given.
pub const MAX_FACT_CHARS: usize = 1000;
/// Past so many chats, the facts that are held in memory are read anew.
const CACHED_CHATS: usize = 64;

/// Whose facts are meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Those of the chat from which the person asks. With no chat, as `Everywhere`.
    Chat,
    /// Those of all chats and the API.
    Everywhere,
}

/// How the chat hears of a change. Either is stored in the same write as the change.
pub enum Tell {
    /// By the reply to a command.
    Reply(Option<Receipt>),
    /// By a notice of its own. A second change under the same request changes nothing.
    Notice(Option<RequestId>),
}

/// Why the facts stay as they were.
#[derive(Debug, thiserror::Error)]
pub enum MemoryError {
    #[error("the fact is empty")]
    Empty,
    #[error("a fact has at most {MAX_FACT_CHARS} characters")]
    TooLong,
    #[error("this chat holds {MAX_MEMORIES} facts, which is the most; forget one first")]
    Full,
    #[error("there is no such fact")]
    NotFound,
    #[error("in a group, only owners and approvers change what is remembered")]
    NeedsApprover,
    #[error("only an owner changes what is remembered everywhere")]
    NeedsOwner,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The service for memory.
#[derive(Clone)]
pub struct Memories {
    store: Store,
    rules: Rules,
    engine: Arc<Engine>,
    cache: Arc<Mutex<HashMap<Option<ChatId>, Arc<Held>>>>,
}

/// One chat's facts as they were in one state.
#[derive(Default)]
struct Held {
    state: MemoryState,
    facts: Vec<Arc<Fact>>,
}

impl Memories {
    pub(super) fn new(store: Store, rules: Rules, engine: Arc<Engine>) -> Self {
        Self {
            store,
            rules,
            engine,
            cache: Arc::default(),
        }
    }

    /// One chat's facts, or with `None` those that hold everywhere. The oldest first.
    pub async fn of(&self, chat: Option<&ChatId>) -> Result<Vec<Memory>> {
        self.store.memories(chat, 0).await
    }

    /// The facts of all chats.
    pub async fn all(&self) -> Result<Vec<Memory>> {
        self.store.all_memories().await
    }

    /// Keeps a fact. One that is kept already is returned as it is.
    pub async fn remember(
        &self,
        by: &Origin,
        scope: Scope,
        text: &str,
        tell: Tell,
    ) -> Result<Memory, MemoryError> {
        let chat = self.chat_to_change(by, scope)?;
        let text = text.trim();
        if text.is_empty() {
            return Err(MemoryError::Empty);
        }
        if text.chars().nth(MAX_FACT_CHARS).is_some() {
            return Err(MemoryError::TooLong);
        }
        let held = self.held(chat).await?;
        if let Some(same) = held.facts.iter().find(|fact| fact.says(text))
            && let Some(memory) = self.store.memory_numbered(chat, same.number).await?
        {
            return Ok(memory);
        }
        let new = NewMemory {
            chat: chat.cloned(),
            text: text.into(),
            by: by.person.clone(),
        };
        let heading = by.language.pick("🧠 Remembered:", "🧠 已记住：");
        let added = self.store.add_memory(new, telling(by, tell, heading, text));
        let memory = added.await?.ok_or(MemoryError::Full)?;
        self.announce(by).await;
        Ok(memory)
    }

    /// Forgets the fact of this number.
    pub async fn forget(
        &self,
        by: &Origin,
        scope: Scope,
        number: u64,
        tell: Tell,
    ) -> Result<(), MemoryError> {
        let chat = self.chat_to_change(by, scope)?;
        if let Tell::Notice(Some(request)) = &tell
            && self.store.effect_of(request).await?.is_some()
        {
            return Ok(());
        }
        let memory = self.store.memory_numbered(chat, number).await?;
        let memory = memory.ok_or(MemoryError::NotFound)?;
        let heading = by.language.pick("🧠 Forgotten:", "🧠 已忘记：");
        let telling = telling(by, tell, heading, &memory.text);
        self.store.remove_memory(&memory, telling).await?;
        self.announce(by).await;
        Ok(())
    }

    /// For the operator: forgets a fact of any chat, by its id.
    pub async fn delete(&self, id: &str) -> Result<(), MemoryError> {
        let memory = self.store.memory(id).await?.ok_or(MemoryError::NotFound)?;
        self.store
            .remove_memory(&memory, Telling::default())
            .await?;
        Ok(())
    }

    /// The lines that a run in this chat is given: all facts, or those that best match its task.
    pub(super) async fn for_task(
        &self,
        chat: Option<&ChatId>,
        task: &Arc<str>,
    ) -> Result<Vec<Arc<str>>> {
        let mut facts = self.held(None).await?.facts.clone();
        if chat.is_some() {
            facts.extend_from_slice(&self.held(chat).await?.facts);
        }
        if !relevance::all_fit(&facts) {
            let task = task.clone();
            facts = off_the_async_threads(move || relevance::best_for(&task, facts)).await?;
        }
        Ok(facts.iter().map(|fact| fact.line.clone()).collect())
    }

    fn chat_to_change<'a>(
        &self,
        by: &'a Origin,
        scope: Scope,
    ) -> Result<Option<&'a ChatId>, MemoryError> {
        match by.room().filter(|_| scope == Scope::Chat) {
            Some(_) if !self.rules.may_shape_chat(by) => Err(MemoryError::NeedsApprover),
            None if !by.owner => Err(MemoryError::NeedsOwner),
            chat => Ok(chat),
        }
    }

    /// It reads only what has been added since the last time, unless something was forgotten.
    async fn held(&self, chat: Option<&ChatId>) -> Result<Arc<Held>> {
        let state = self.store.memory_state(chat).await?;
        let key = chat.cloned();
        let mut known = self.cache.lock().get(&key).cloned().unwrap_or_default();
        if known.state == state {
            return Ok(known);
        }
        let added = state.last_number.saturating_sub(known.state.last_number);
        if known.state.count as u64 + added != state.count as u64 {
            known = Arc::default();
        }
        let mut new = self.store.memories(chat, known.state.last_number).await?;
        new.retain(|memory| memory.number <= state.last_number);
        let held = off_the_async_threads(move || {
            let mut facts = known.facts.clone();
            facts.extend(new.iter().map(Fact::of).map(Arc::new));
            Arc::new(Held { state, facts })
        })
        .await?;

        let mut cache = self.cache.lock();
        if cache.len() >= CACHED_CHATS {
            cache.clear();
        }
        cache.insert(key, held.clone());
        Ok(held)
    }

    async fn announce(&self, by: &Origin) {
        if let Some(address) = by.address.clone() {
            self.engine.announce(address).await;
        }
    }
}

fn telling(by: &Origin, tell: Tell, heading: &str, fact: &str) -> Telling {
    let request = match tell {
        Tell::Reply(receipt) => {
            return Telling {
                receipt,
                notice: None,
            };
        }
        Tell::Notice(request) => request,
    };
    let text = format!("{heading}\n{}", fenced(fact));
    Telling {
        notice: by
            .address
            .clone()
            .map(|address| Notice::plain(address, text.clone())),
        receipt: request.map(|request| Receipt {
            request,
            reply: text,
        }),
    }
}

async fn off_the_async_threads<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|cut_off| StoreError::Io(cut_off.to_string()))
}
