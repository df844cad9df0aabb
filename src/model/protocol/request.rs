//! One attempt's request, in no protocol's terms.

use serde_json::{Map, Value};

use super::{
    quirks::Quirks,
    tools::{Rules, Toolset},
    transcript::{self, Turn},
};
use crate::{
    config::Protocol,
    model::choice::CallTarget,
    run::{Prompt, Reply},
};

pub type Fields = Map<String, Value>;

pub struct Request<'a> {
    pub target: &'a CallTarget<'a>,
    pub quirks: &'a Quirks,
    pub prompt: &'a Prompt,
    /// The prompt's tools, as this model takes them.
    pub(super) tools: Toolset<'a>,
}

impl<'a> Request<'a> {
    pub fn new(target: &'a CallTarget<'a>, quirks: &'a Quirks, prompt: &'a Prompt) -> Self {
        // A relay passes schemas on, so the rules follow the model and not only the provider.
        let rules = if quirks.protocol == Protocol::Anthropic || target.model.contains("claude") {
            Rules::Claude
        } else if target.provider == "gemini" || target.model.contains("gemini") {
            Rules::Gemini
        } else {
            Rules::Usual
        };
        Self {
            target,
            quirks,
            prompt,
            tools: Toolset::new(&prompt.tools, rules, &quirks.refused_tools),
        }
    }

    /// Gives the calls of a reply the names that their tools know.
    pub fn restore_names(&self, reply: &mut Reply) {
        for call in &mut reply.calls {
            self.tools.restore_names(call);
        }
    }

    /// The history, with the reasoning that this model may be given back.
    pub(super) fn turns(&self) -> Vec<Turn<'a>> {
        let mut turns = transcript::turns(self.prompt, self.target, &self.tools);
        let began_afresh = |turn: &Turn| turn.kept().is_some_and(|kept| kept.began_afresh);
        let first_with_reasoning = if self.quirks.this_call.without_reasoning {
            turns.len()
        } else {
            turns.iter().rposition(began_afresh).unwrap_or(0)
        };
        for turn in &mut turns[..first_with_reasoning] {
            turn.forget_sealed_reasoning();
        }
        turns
    }

    /// Whether it carries reasoning that the provider has signed or encrypted, and so may refuse.
    pub(super) fn has_sealed_reasoning(&self) -> bool {
        let turns = self.turns();
        turns
            .iter()
            .filter_map(Turn::kept)
            .any(|kept| kept.has_sealed_reasoning())
    }

    /// Whether a later request is likely to begin with this one, which repays writing it to a cache.
    pub(super) fn may_be_continued(&self) -> bool {
        !self.tools.is_empty() || self.prompt.messages.len() > 1
    }
}
