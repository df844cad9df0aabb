//! Puts people's and models' words into Markdown, where they stay text.

use teamgate_adapters::markdown::escape;

use crate::run::{Agent, Run, excerpt};

const SHORT_CHARS: usize = 60;

/// A code block that `text` cannot close.
pub fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// As much of `text` as suits a heading or a line of a card.
pub fn short(text: &str) -> String {
    escape(&excerpt(text, SHORT_CHARS))
}

pub fn label(run: &Run, agent: &Agent) -> String {
    short(&run.label(agent))
}
