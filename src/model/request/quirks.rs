//! What one model wants done differently: guessed from its name, then learnt from its refusals.

use serde_json::Value;

use crate::{
    config::Protocol,
    model::{choice::Target, fault::Fault},
    run::{Cause, Prompt},
};

const MOST_REFUSED: usize = 64;

/// Each field changes in one direction only, so adapting comes to an end.
#[derive(Debug, Clone, Default)]
pub struct Quirks {
    /// With their values: a model that refuses one `max_tokens` may take a smaller one.
    refused: Vec<(String, Value)>,
    counts_completion_tokens: bool,
    limit_renamed: bool,
    /// The highest `max_tokens`, where it cannot be left out.
    pub most_tokens: Option<u64>,
    pub tools_exclude_reasoning: bool,
    pub reasoning_content: ReasoningContent,
    pub needs_signatures: bool,
    pub no_user_after_tool: bool,
}

/// Which earlier replies carry that field, empty if need be.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum ReasoningContent {
    #[default]
    AsReceived,
    WithCalls,
    Always,
    Never,
}

impl Quirks {
    pub fn expected(target: &Target) -> Self {
        let generation = |family| {
            target
                .model
                .strip_prefix(family)?
                .chars()
                .next()?
                .to_digit(10)
        };
        Self {
            counts_completion_tokens: generation("gpt-") >= Some(5) || generation("o").is_some(),
            reasoning_content: match target.provider {
                "deepseek" | "moonshot" | "kimi" => ReasoningContent::WithCalls,
                "mistral" => ReasoningContent::Never,
                _ => ReasoningContent::AsReceived,
            },
            needs_signatures: target.provider == "gemini",
            no_user_after_tool: target.provider == "mistral",
            ..Self::default()
        }
    }

    pub fn limit_name(&self) -> &'static str {
        if self.counts_completion_tokens != self.limit_renamed {
            "max_completion_tokens"
        } else {
            "max_tokens"
        }
    }

    pub fn refuses(&self, name: &str, value: &Value) -> bool {
        self.refused
            .iter()
            .any(|refused| refused.0 == name && refused.1 == *value)
    }

    /// Changes what the refusal objects to, and says how. `None` if nothing can be done about it.
    pub fn adapt(&mut self, fault: &Fault, target: &Target, prompt: &Prompt) -> Option<String> {
        if fault.cause != Cause::Rejected {
            return None;
        }
        let clues = fault.clues.as_str();
        let change = match target.settings.protocol {
            Protocol::Openai | Protocol::Responses => self.adapt_openai(clues, target),
            Protocol::Anthropic => self.lower_limit(clues),
        };
        change.or_else(|| self.drop_option(clues, target, prompt))
    }

    fn adapt_openai(&mut self, clues: &str, target: &Target) -> Option<String> {
        let says = |phrase| clues.contains(phrase);
        let reasoning_content = match says("missing") || says("passed back") {
            true => ReasoningContent::Always,
            false => ReasoningContent::Never,
        };
        let wrong_limit =
            target.max_tokens.is_some() && says("max_completion_tokens") && !says("too large");
        let first = |flag: &mut bool| !std::mem::replace(flag, true);
        let change =
            if says("tools with reasoning_effort") && first(&mut self.tools_exclude_reasoning) {
                "with `reasoning_effort` set to none"
            } else if (says("reasoning_content") || says("passed back"))
                && reasoning_content > self.reasoning_content
            {
                self.reasoning_content = reasoning_content;
                match reasoning_content {
                    ReasoningContent::Never => "without `reasoning_content`",
                    _ => "with `reasoning_content` on every earlier reply",
                }
            } else if (says("thought_signature") || says("thought signature"))
                && first(&mut self.needs_signatures)
            {
                "with stand-in thought signatures"
            } else if says("'user' after role 'tool'") && first(&mut self.no_user_after_tool) {
                "with a reply after each tool result"
            } else if wrong_limit && first(&mut self.limit_renamed) {
                return Some(format!("with `{}`", self.limit_name()));
            } else {
                return None;
            };
        Some(change.into())
    }

    /// Reads `max_tokens: 8192 > 4096, which is the maximum…`.
    fn lower_limit(&mut self, clues: &str) -> Option<String> {
        let (_, rest) = clues.split_once("max_tokens: ")?.1.split_once(" > ")?;
        let most = rest
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()?;
        self.most_tokens.is_none().then(|| {
            self.most_tokens = Some(most);
            format!("with `max_tokens` lowered to {most}")
        })
    }

    /// Drops the parameter that the refusal names first.
    fn drop_option(&mut self, clues: &str, target: &Target, prompt: &Prompt) -> Option<String> {
        let mut options = super::options(target, self, prompt);
        if target.settings.protocol == Protocol::Anthropic {
            options.remove("max_tokens");
        }
        let mut words = clues.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, value) = words.find_map(|word| match word {
            "include_usage" => options.remove_entry("stream_options"),
            "max_tokens" => options
                .remove_entry(word)
                .or_else(|| options.remove_entry(self.limit_name())),
            _ => options.remove_entry(word),
        })?;
        if self.refused.len() == MOST_REFUSED {
            self.refused.remove(0);
        }
        let change = format!("without `{name}`");
        self.refused.push((name, value));
        Some(change)
    }
}
