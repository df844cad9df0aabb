//! What one model wants done differently: guessed from its name, then learnt from its refusals.

use serde_json::Value;

use super::tools::RefusedTools;
use crate::{config::Protocol, model::choice::CallTarget};

const MOST_REFUSED: usize = 64;

/// Each field changes in one direction only, so adapting comes to an end.
#[derive(Debug, Clone)]
pub struct Quirks {
    pub protocol: Protocol,
    /// The address has no `/responses`.
    pub lacks_responses: bool,
    /// With their values: a model that refuses one `max_tokens` may take a smaller one.
    refused: Vec<(String, Value)>,
    pub refused_tools: RefusedTools,
    counts_completion_tokens: bool,
    pub limit_renamed: bool,
    /// The highest `max_tokens`, where it cannot be left out.
    pub most_tokens: Option<u64>,
    pub refuses_cache_marks: bool,
    pub tools_exclude_reasoning: bool,
    pub reasoning_content: ReasoningContent,
    pub needs_signatures: bool,
    pub no_user_after_tool: bool,
    pub this_call: ThisCall,
}

/// What was refused because of the prompt, and says nothing about the model.
#[derive(Debug, Clone, Copy, Default)]
pub struct ThisCall {
    /// Leave out the history's signed or encrypted reasoning.
    pub without_reasoning: bool,
    /// The context has no room for a long reply beside the prompt.
    pub short_reply: bool,
}

/// Which earlier replies carry that field, empty if need be.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum ReasoningContent {
    AsReceived,
    WithCalls,
    Always,
    Never,
}

impl Quirks {
    /// What is known of a model before it has been asked.
    pub fn expected(target: &CallTarget) -> Self {
        let generation = |family| {
            let rest = target.model.strip_prefix(family)?;
            rest.chars().next()?.to_digit(10)
        };
        let settings = target.settings;
        let moves_to_responses = target.needs_responses
            && settings.protocol == Protocol::Openai
            && !settings.protocol_is_configured;
        Self {
            protocol: if moves_to_responses {
                Protocol::Responses
            } else {
                settings.protocol
            },
            lacks_responses: false,
            refused: Vec::new(),
            refused_tools: RefusedTools::default(),
            counts_completion_tokens: generation("gpt-") >= Some(5) || generation("o").is_some(),
            limit_renamed: false,
            most_tokens: None,
            refuses_cache_marks: false,
            tools_exclude_reasoning: false,
            reasoning_content: match target.provider {
                "deepseek" | "moonshot" | "kimi" => ReasoningContent::WithCalls,
                "mistral" => ReasoningContent::Never,
                _ => ReasoningContent::AsReceived,
            },
            needs_signatures: target.provider == "gemini",
            no_user_after_tool: target.provider == "mistral",
            this_call: ThisCall::default(),
        }
    }

    /// Those that hold for the model's later calls too.
    pub fn lasting(self) -> Self {
        Self {
            this_call: ThisCall::default(),
            ..self
        }
    }

    /// What Chat Completions calls this model's output limit.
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
            .any(|(refused_name, refused_value)| refused_name == name && refused_value == value)
    }

    pub fn note_refused(&mut self, name: String, value: Value) {
        if self.refused.len() == MOST_REFUSED {
            self.refused.remove(0);
        }
        self.refused.push((name, value));
    }
}
