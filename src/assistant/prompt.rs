//! Who the assistant is told that it is.

use crate::{
    store::Session,
    team::{Member, Mode, Team},
};

const IDENTITY: &str = "You are a helpful assistant in a chat. Answer in the language of the user's message, \
    briefly, in Markdown. Answer by yourself where you can. Run a team with `workflow_run` when the user asks for \
    one, or when the work clearly gains from several specialists: a team takes longer and costs more.";

/// The persona's keys that shape the assistant, and how each is put to it.
const PERSONA: [(&str, &str); 7] = [
    ("ai_name", "Your name"),
    ("user_name", "The user's name"),
    ("user_address", "The user's address"),
    ("output_language", "The language to answer in"),
    ("personality", "Your personality"),
    ("custom_personality", "Your personality"),
    ("tone", "Your tone"),
];

/// The team of one that answers a turn, with the session's persona.
pub fn team(session: Option<&Session>) -> Team {
    let mut system_prompt = IDENTITY.to_owned();
    if let Some(persona) = session.and_then(|session| session.persona.as_ref()) {
        for (key, label) in PERSONA {
            if let Some(value) = persona.get(key).and_then(|value| value.as_str())
                && !value.trim().is_empty()
            {
                system_prompt += &format!("\n{label}: {value}");
            }
        }
    }
    let member = Member {
        id: "assistant".into(),
        system_prompt: Some(system_prompt),
        ..Member::default()
    };
    Team::new("assistant", Mode::Pipeline, vec![member])
}
