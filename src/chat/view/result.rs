//! What an agent has written, and what it is still writing.

use std::sync::Arc;

use teamgate_adapters::markdown::escape;

use super::{
    post::{Post, Urgency},
    text::{id_suffix, label},
};
use crate::{
    chat::texts,
    run::{Agent, Kind, Run, Source, excerpt},
    store::Target,
};

/// The post of the agent's reply of this number.
pub fn result(run: &Run, agent: &Agent, reply: usize, body: Arc<str>) -> Post {
    let source = Source {
        agent: agent.id,
        reply,
    };
    let said = agent.said.get(reply);
    let is_answer = run.answer.contains(&source) || run.answers(agent);
    let leads_to_question = said.is_some_and(|said| !said.questions.is_empty());
    let is_reply = match run.spec.kind {
        Kind::Team => is_answer,
        // Alone with the bot, a turn's reply follows its message anyway.
        Kind::Assistant | Kind::FollowUp => !is_private(run),
    };
    let name = excerpt(&agent.name, 40).replace(|c: char| !c.is_alphanumeric(), "-");
    let is_step = !(is_answer || run.is_reviewed(agent) || leads_to_question);
    Post {
        key: format!("said/{}/{reply}", agent.id),
        file_stem: format!("{}-{name}", run.id),
        heading: heading(run, agent, said.is_some_and(|said| said.reply.shortened)),
        body,
        must_arrive_once: true,
        is_reply,
        is_step,
        is_optional: is_step && run.team().show.is_none(),
        target: Some(Target::Result(run.id, source)),
        ..Post::default()
    }
}

/// It has the key of the result that it will become.
pub fn draft(run: &Run, agent: &Agent, streamed: Option<&Arc<str>>) -> Post {
    let has_card = run.spec.kind == Kind::Team;
    let text = match &agent.delay {
        Some(delay) if !has_card => {
            let cause = texts::delay(delay, run.spec.origin.language);
            format!("⏳ {}", escape(&cause)).into()
        }
        _ => streamed.cloned().unwrap_or_default(),
    };
    // Without a card, an empty message is the only sign that work has begun.
    let is_idle = text.trim().is_empty() && (has_card || agent.call.is_none());
    Post {
        urgency: Urgency::Progress,
        is_idle,
        ..result(run, agent, agent.said.len(), text)
    }
}

fn heading(run: &Run, agent: &Agent, is_shortened: bool) -> String {
    let mut pieces = match run.spec.kind {
        Kind::Team => vec![format!("**{}**{}", label(run, agent), id_suffix(run))],
        Kind::FollowUp => vec![format!("**{}**", label(run, agent))],
        Kind::Assistant => Vec::new(),
    };
    if is_shortened {
        pieces.push(run.spec.origin.language.shortened());
    }
    pieces.join(" · ")
}

fn is_private(run: &Run) -> bool {
    let address = run.spec.origin.address.as_ref();
    address.is_some_and(|address| address.place.private)
}
