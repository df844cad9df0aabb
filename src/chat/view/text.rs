//! Puts people's and models' words into Markdown, where they stay text.

use teamgate_adapters::markdown::escape;

pub use crate::run::fenced;
use crate::run::{Agent, Run, excerpt};

const SHORT_CHARS: usize = 60;

/// As much of `text` as suits a heading or a line of a card.
pub fn short(text: &str) -> String {
    escape(&excerpt(text, SHORT_CHARS))
}

pub fn label(run: &Run, agent: &Agent) -> String {
    short(&run.label(agent))
}
