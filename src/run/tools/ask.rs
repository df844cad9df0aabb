//! `ask_user`: an agent's question to the person who started the run.

use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Use, tool};
use crate::run::{About, Event, Question, ToolSpec};

pub const NAME: &str = "ask_user";
const MAX_OPTIONS: usize = 10;

pub fn spec() -> ToolSpec {
    tool(
        NAME,
        "Asks the user and waits for the answer. This is the only way to reach the user before your final reply. \
         Put all that they need in order to decide into the question.",
        &["question"],
        json!({
            "question": {"type": "string"},
            "options": {"type": "array", "items": {"type": "string"}, "description": "Short answers, shown as buttons"},
        }),
    )
}

pub fn carry_out(using: Use) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        question: String,
        #[serde(default)]
        options: Vec<String>,
    }
    let Arguments {
        question,
        mut options,
    } = using.arguments()?;
    options.retain(|option| !option.trim().is_empty());
    if question.trim().is_empty() || options.len() > MAX_OPTIONS {
        return Err(format!(
            "ask a question, with at most {MAX_OPTIONS} options."
        ));
    }
    let about = About::Choice(using.tool);
    Ok(vec![Event::Asked(Question {
        agent: using.agent.id,
        about,
        text: question.into(),
        options,
    })])
}
