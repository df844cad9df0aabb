//! Puts people's and models' words into Markdown, where they stay text.

use teamgate_adapters::markdown::escape;

pub use crate::run::fenced;
use crate::run::{Agent, Run, excerpt};

const SHORT_CHARS: usize = 60;

/// As much of `text` as suits a heading or a line of a card.
pub fn short(text: &str) -> String {
    escape(&excerpt(text, SHORT_CHARS))
}

/// The run's id as it follows a heading. Empty where the chat's rules hide it.
pub fn id_suffix(run: &Run) -> String {
    if run.spec.terms.hides_receipt {
        String::new()
    } else {
        format!(" · {}", run.id)
    }
}

pub fn label(run: &Run, agent: &Agent) -> String {
    short(&run.label(agent))
}
