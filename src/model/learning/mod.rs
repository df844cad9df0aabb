//! What this process has found out about models: from their servers, and from their refusals.

mod overflow;
mod server;

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub use self::server::Server;
use self::server::ServerFacts;
use super::{
    cache::cache,
    choice::{Choice, Learnt},
    fault::Fault,
};

/// How long after a server was asked a run still waits for its answer.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const ANSWER_HOLDS_FOR: Duration = Duration::from_mins(10);
/// For a server that did not answer, or had not loaded the model.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(30);
const GUESS_HOLDS_FOR: Duration = Duration::from_hours(1);
/// A prompt this small is refused for some other reason than the model's context.
const SMALLEST_GUESS: u64 = 1000;

#[derive(Default)]
pub struct Learning {
    /// By [`Choice::origin`].
    findings: Arc<Mutex<HashMap<String, Findings>>>,
    /// By [`Choice::origin`]. Dropping one ends its task.
    inquiries: Mutex<HashMap<String, Inquiry>>,
    /// By [`Choice::server`]: which of the provider's default models is in use, where it is not the first.
    default_ranks: Mutex<HashMap<String, usize>>,
}

#[derive(Default)]
struct Findings {
    told: Option<ServerFacts>,
    /// The context that a refusal stated.
    stated_limit: Option<u64>,
    /// After a refusal that stated none.
    guess: Option<Guess>,
}

#[derive(Clone, Copy)]
struct Guess {
    context_tokens: u64,
    made_at: Instant,
}

struct Inquiry {
    began: Instant,
    ended: CancellationToken,
    _task: AbortOnDropHandle<()>,
}

impl Findings {
    fn limit(&self) -> Option<u64> {
        let guess = self
            .guess
            .filter(|guess| guess.made_at.elapsed() < GUESS_HOLDS_FOR);
        let guessed = guess.map(|guess| guess.context_tokens);
        self.stated_limit.into_iter().chain(guessed).min()
    }

    fn hear(&mut self, told: ServerFacts) {
        // The server was started anew with another context, so its earlier refusals say nothing.
        if self
            .told
            .is_some_and(|before| before.context_tokens != told.context_tokens)
        {
            self.stated_limit = None;
            self.guess = None;
        }
        self.told = Some(told);
    }
}

impl Learning {
    /// The choice with the default model that is in use, and with what is known of its model.
    pub fn inform<'a>(&self, mut choice: Choice<'a>) -> Choice<'a> {
        if choice.default_rank.is_some()
            && let Some(&rank) = cache(&self.default_ranks).get(&choice.server())
        {
            choice = choice.with_default(rank).unwrap_or(choice);
        }
        self.with_findings(choice)
    }

    fn with_findings<'a>(&self, mut choice: Choice<'a>) -> Choice<'a> {
        let origin = choice.origin();
        let findings = cache(&self.findings);
        choice.learnt = findings
            .get(&origin)
            .map_or_else(Learnt::default, |found| Learnt {
                limit: found.limit(),
                ..found.told.unwrap_or_default().learnt()
            });
        choice
    }

    /// Takes note that the provider lacks this model, and gives its next default if nobody had named one.
    pub fn next_default<'a>(&self, missing: Choice<'a>) -> Option<Choice<'a>> {
        let next_rank = missing.default_rank? + 1;
        let Some(next) = missing.with_default(next_rank) else {
            // With all of them missing, the key or the address is the likelier fault.
            cache(&self.default_ranks).remove(&missing.server());
            return None;
        };
        let mut ranks = cache(&self.default_ranks);
        let rank = ranks.entry(missing.server()).or_default();
        if *rank < next_rank {
            *rank = next_rank;
            tracing::warn!(
                "{} no longer knows its default model {}, so {} is used instead",
                missing.provider,
                missing.model.unwrap_or_default(),
                next.model.unwrap_or_default(),
            );
        }
        Some(self.with_findings(next))
    }

    /// Lowers the model's context after it has refused a prompt of about `prompt_tokens` as too long.
    pub fn note_overflow(&self, choice: &Choice, fault: &Fault, prompt_tokens: u64) {
        let origin = choice.origin();
        let mut findings = cache(&self.findings);
        let found = findings.entry(origin.clone()).or_default();
        if let Some(limit) = overflow::stated_limit(&fault.clues) {
            if found.stated_limit.replace(limit) != Some(limit) {
                tracing::info!("{origin} says that its context is {limit} tokens");
            }
            return;
        }
        let context_tokens = (prompt_tokens / 4 * 3).min(found.limit().unwrap_or(u64::MAX));
        if context_tokens >= SMALLEST_GUESS {
            found.guess = Some(Guess {
                context_tokens,
                made_at: Instant::now(),
            });
        }
    }

    /// Asks the model's server, unless its last answer still holds, and waits a short while for it.
    ///
    /// Callers share one inquiry, which goes on when they have stopped waiting.
    pub async fn inquire(&self, choice: &Choice<'_>, server: impl FnOnce() -> Option<Server>) {
        let origin = choice.origin();
        let told = cache(&self.findings)
            .get(&origin)
            .and_then(|found| found.told);
        let holds_for = match told {
            Some(told) if !told.is_provisional => ANSWER_HOLDS_FOR,
            _ => ASK_AGAIN_AFTER,
        };
        let (began, ended) = {
            let mut inquiries = cache(&self.inquiries);
            if inquiries
                .get(&origin)
                .is_none_or(|last| last.began.elapsed() >= holds_for)
            {
                let Some(server) = server() else { return };
                inquiries.insert(origin.clone(), self.begin_inquiry(choice, server));
            }
            let inquiry = &inquiries[&origin];
            (inquiry.began, inquiry.ended.clone())
        };
        if !ended.is_cancelled() {
            timeout_at(began + LONGEST_WAIT, ended.cancelled())
                .await
                .ok();
        }
    }

    fn begin_inquiry(&self, choice: &Choice, server: Server) -> Inquiry {
        let origin = choice.origin();
        let model = choice.model.unwrap_or_default().to_owned();
        let findings = self.findings.clone();
        let ended = CancellationToken::new();
        let signal_on_drop = ended.clone().drop_guard();
        let task = tokio::spawn(async move {
            if let Some(told) = server.ask_about(&model).await {
                cache(&findings).entry(origin).or_default().hear(told);
            }
            drop(signal_on_drop);
        });
        Inquiry {
            began: Instant::now(),
            ended,
            _task: AbortOnDropHandle::new(task),
        }
    }
}

#[cfg(test)]
mod tests;
