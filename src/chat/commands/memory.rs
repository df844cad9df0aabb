//! `/remember`, `/memory` and `/forget`.

use teamgate_adapters::markdown::escape;

use super::context::CommandContext;
use crate::{
    run::excerpt,
    service::{MAX_FACT_CHARS, MemoryError, Scope, Tell},
    store::{MAX_MEMORIES, Memory, Result},
    team::comparable,
};

impl CommandContext<'_> {
    pub(super) async fn remember(&mut self, words: &str) -> Result<()> {
        let (scope, fact) = split_scope(words);
        let reply = match scope {
            Scope::Chat if self.origin.address.is_some() => self.language.remembered(),
            _ => self.language.remembered_everywhere(),
        };
        let tell = Tell::Reply(self.receipt(&reply));
        let outcome = self
            .services
            .memories
            .remember(&self.origin, scope, fact, tell)
            .await;
        self.tell_of_memory(outcome.map(|_| reply)).await
    }

    pub(super) async fn forget(&mut self, words: &str) -> Result<()> {
        let (scope, number) = split_scope(words);
        let Ok(number) = comparable(number)
            .trim_matches(['#', '.', '[', ']'])
            .parse()
        else {
            self.refuse(self.language.how_to_forget());
            return Ok(());
        };
        let reply = self.language.forgotten(number);
        let tell = Tell::Reply(self.receipt(&reply));
        let outcome = self
            .services
            .memories
            .forget(&self.origin, scope, number, tell)
            .await;
        self.tell_of_memory(outcome.map(|()| reply)).await
    }

    /// The chat's facts. An owner also sees those that hold everywhere.
    pub(super) async fn list_memory(&self) -> Result<String> {
        let memories = &self.services.memories;
        let mut sections = Vec::new();
        if let Some(room) = self.origin.room() {
            let own = memories.of(Some(room)).await?;
            if !own.is_empty() {
                sections.push(self.language.facts_of_chat(lines(&own)));
            }
        }
        if self.origin.owner {
            let shared = memories.of(None).await?;
            if !shared.is_empty() {
                sections.push(self.language.facts_for_everywhere(lines(&shared)));
            }
        }
        if sections.is_empty() {
            return Ok(self.language.no_facts());
        }
        Ok(sections.join("\n\n"))
    }

    async fn tell_of_memory(&mut self, outcome: Result<String, MemoryError>) -> Result<()> {
        let refusal = match outcome {
            Ok(reply) => {
                self.say(reply);
                return Ok(());
            }
            Err(MemoryError::Store(error)) => return Err(error),
            Err(MemoryError::Empty) => self.language.how_to_remember(),
            Err(MemoryError::TooLong) => self.language.fact_too_long(MAX_FACT_CHARS),
            Err(MemoryError::Full) => self.language.memory_is_full(MAX_MEMORIES),
            Err(MemoryError::NotFound) => self.language.how_to_forget(),
            Err(MemoryError::NeedsApprover) => self.whom_to_ask().await?,
            Err(MemoryError::NeedsOwner) => self.language.owners_only(),
        };
        self.refuse(refusal);
        Ok(())
    }
}

/// The numbers are bold, as a Markdown list would count anew and hide the gaps.
fn lines(memories: &[Memory]) -> String {
    let line = |memory: &Memory| {
        format!(
            "**{}** {}",
            memory.number,
            escape(&excerpt(&memory.text, MAX_FACT_CHARS))
        )
    };
    memories.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Takes a leading `everywhere` off the words.
fn split_scope(words: &str) -> (Scope, &str) {
    let is_gap = |c: char| c.is_whitespace() || [':', '：', ',', '，'].contains(&c);
    let (first, rest) = words.split_once(is_gap).unwrap_or((words, ""));
    match comparable(first).as_str() {
        "everywhere" | "全局" => (Scope::Everywhere, rest.trim()),
        _ => (Scope::Chat, words),
    }
}
