//! Puts people's and models' words into Markdown, where they stay text.

use teamgate_adapters::markdown::escape;

pub use crate::run::fenced;
use crate::{
    config::Language,
    run::{Agent, Run, Seat, excerpt},
    team::role_in_chinese,
};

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

/// What a chat calls the agent. Those that share a role are numbered from the second on.
pub fn label(run: &Run, agent: &Agent) -> String {
    let label = role_or_name(run, agent.seat, &agent.name);
    let Some(own_role) = role(run, agent.seat) else {
        return label;
    };
    let earlier = run.current().take_while(|other| other.id < agent.id);
    let namesakes = earlier.filter(|other| role(run, other.seat) == Some(own_role));
    match namesakes.count() {
        0 => label,
        before => format!("{label} {}", before + 1),
    }
}

/// The seat's role in the run's language, or `name` if it has none.
pub fn role_or_name(run: &Run, seat: Seat, name: &str) -> String {
    let in_chinese = run.spec.origin.language == Language::Zh;
    short(match (role(run, seat), seat) {
        (Some(role), _) if in_chinese => role_in_chinese(role).unwrap_or(role),
        (Some(role), _) => role,
        (None, Seat::Synthesis) if in_chinese => "主持人",
        (None, Seat::Lead) if in_chinese => "负责人",
        (None, _) => name,
    })
}

fn role(run: &Run, seat: Seat) -> Option<&str> {
    Some(run.member(seat)?.role.trim()).filter(|role| !role.is_empty())
}
