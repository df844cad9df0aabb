//! Tries a model as a run would use it, with a tool on offer.

use std::hash::{DefaultHasher, Hash, Hasher};

use chrono::NaiveDate;
use serde_json::json;

use crate::{
    model::{Delta, Layers, Models, Patience, call::Call},
    run::{Cause, Failure, Message, Prompt, ToolSpec},
};

/// What came of trying a model.
#[derive(Debug)]
pub enum Verdict {
    /// In words or with a call of the tool.
    Answers,
    /// It answers only when no tool is offered.
    RefusesTools(Failure),
    Fails(Failure),
}

impl Models {
    /// One tiny call, with no retry or fallback. A refusal is followed by a second, without the tool.
    pub async fn try_out(&self, layers: Layers<'_>) -> Verdict {
        let tool = ToolSpec {
            name: "confirm".into(),
            description: "Confirms that the connection works.".into(),
            parameters: json!({"type": "object", "properties": {"word": {"type": "string"}}}),
        };
        let Err(refusal) = self.ask_for_ok(layers, vec![tool]).await else {
            return Verdict::Answers;
        };
        if !matches!(refusal.cause, Cause::NoToolSupport | Cause::Rejected) {
            return Verdict::Fails(refusal);
        }
        match self.ask_for_ok(layers, Vec::new()).await {
            Ok(()) => Verdict::RefusesTools(refusal),
            Err(failure) if failure.cause == Cause::NoToolSupport => Verdict::RefusesTools(failure),
            Err(failure) => Verdict::Fails(failure),
        }
    }

    /// Equal for layers that come to the same model, address and key.
    pub fn identity(&self, layers: Layers) -> u64 {
        let choice = self.choose(layers);
        let key = choice.target().ok().and_then(|target| target.key);
        let mut hasher = DefaultHasher::new();
        (choice.origin(), key).hash(&mut hasher);
        hasher.finish()
    }

    /// The first day without the chosen model, where the catalogue has one.
    pub fn retirement(&self, layers: Layers) -> Option<NaiveDate> {
        self.choose(layers).entry()?.retires
    }

    async fn ask_for_ok(&self, layers: Layers<'_>, tools: Vec<ToolSpec>) -> Result<(), Failure> {
        let prompt = Prompt {
            messages: vec![Message::User("Reply with the word OK.".into())],
            tools,
            ..Prompt::default()
        };
        let mut ignore = |_: Delta| {};
        let call = Call::new(self, layers, &prompt, Patience::default(), &mut ignore);
        call.once(self.choose(layers)).await.map(drop)
    }
}
