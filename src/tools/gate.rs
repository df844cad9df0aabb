//! The one way from a tool call to its outcome: arguments, approval, the rule on repeats, the call.

use serde_json::Value;

use super::tool::{Context, Tool, ToolResult};
use crate::{
    config,
    run::{Arguments, check_arguments, read_arguments},
};

/// The most of one result that a model is shown.
const MAX_RESULT_BYTES: usize = 64 << 10;

const OUTCOME_UNKNOWN: &str = "The gateway restarted while this call was running, so its outcome is unknown. \
    It was not repeated. Check whether it took effect before you call it again.";

/// What became of a tool call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolOutcome {
    /// The tool's result, or an error worded for the model.
    Done(String),
    /// Nothing has happened. A person must first see `preview`, which is what `tool` would do.
    NeedsApproval {
        tool: String,
        preview: String,
        /// Only the tool asks, and not `[tools] approve`, so no approver is needed.
        for_requester: bool,
    },
    /// The agent has no such tool.
    Unknown,
}

impl ToolOutcome {
    /// The outcome of a call that a restart cut off and that is not made again.
    pub(super) fn not_repeated() -> Self {
        Self::Done(OUTCOME_UNKNOWN.into())
    }

    /// A result as the model is shown it: never empty, and cut if it is long.
    pub(super) fn of(result: ToolResult) -> Self {
        let mut text = result.unwrap_or_else(|error| format!("Error: {error}"));
        if text.trim().is_empty() {
            text = "(The result is empty.)".into();
        } else if text.len() > MAX_RESULT_BYTES {
            text.truncate(text.floor_char_boundary(MAX_RESULT_BYTES));
            text += &format!(
                "\n\n[The result was cut here, at {} KiB.]",
                MAX_RESULT_BYTES >> 10
            );
        }
        Self::Done(text)
    }
}

/// Makes the call, unless it cannot work, lacks an approval or must not be repeated.
pub async fn pass(tool: &dyn Tool, context: Context<'_>, rules: &config::Tools) -> ToolOutcome {
    let arguments = match arguments_for(tool, &context.written().arguments) {
        Ok(arguments) => arguments,
        Err(problem) => return ToolOutcome::of(Err(problem)),
    };
    if !context.is_approved() {
        let mut preview = match tool.confirmation(context, &arguments).await {
            Ok(preview) => preview,
            Err(problem) => return ToolOutcome::of(Err(problem)),
        };
        // A pattern may use the name that people know, or the one that a model sees.
        let needs_approver =
            rules.needs_approval(tool.name()) || rules.needs_approval(&tool.spec().name);
        if preview.is_none() && needs_approver {
            preview = Some(Value::Object(arguments.clone()).to_string());
        }
        if let Some(preview) = preview {
            return ToolOutcome::NeedsApproval {
                tool: tool.name().into(),
                preview,
                for_requester: !needs_approver,
            };
        }
    }
    if context.was_interrupted() && !tool.is_repeatable() {
        return ToolOutcome::not_repeated();
    }
    ToolOutcome::of(tool.call(context, arguments).await)
}

fn arguments_for(tool: &dyn Tool, written: &str) -> Result<Arguments, String> {
    let schema = tool.spec().parameters;
    let with_schema = |problem| {
        format!("{problem}. The arguments must be one JSON object of this schema: {schema}")
    };
    let arguments = read_arguments(written, &schema).map_err(with_schema)?;
    check_arguments(&arguments, &schema).map_err(with_schema)?;
    Ok(arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_result_is_cut_between_characters_and_says_so() {
        let ToolOutcome::Done(text) = ToolOutcome::of(Ok("长".repeat(MAX_RESULT_BYTES))) else {
            panic!("not done")
        };
        assert!(text.len() < MAX_RESULT_BYTES + 50);
        assert!(text.ends_with("长\n\n[The result was cut here, at 64 KiB.]"));
    }
}
