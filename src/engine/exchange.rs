//! What a turn reads of its session, and what a run that has ended adds to it.

use std::sync::Arc;

use crate::{
    run::{Cause, Earlier, Event, Kind, Phase, Run},
    store::{Exchange, Result, Store},
};

const RECALLED_MESSAGES: usize = 200;

/// The session as it stands when the turn starts, so with the answers to all earlier messages.
pub async fn read_history(store: &Store, run: &Run) -> Result<Event> {
    let id = run.spec.session.as_deref().unwrap_or_default();
    let session = store.session(id).await?.unwrap_or_default();
    let messages = store.messages(id, 0, RECALLED_MESSAGES).await?;
    // Without a summary before it, a prompt has to start with the user's words.
    let messages = messages
        .into_iter()
        .filter(|message| message.id > session.summarised_through)
        .skip_while(|message| session.summary.is_none() && !message.by_user)
        .map(|message| Earlier {
            id: message.id,
            by_user: message.by_user,
            text: message.text,
        })
        .collect();
    Ok(Event::Recalled {
        summary: session.summary,
        messages,
    })
}

/// What an ended run adds to its session. A message that a filter refused would spoil every later turn.
pub fn exchange_of(run: &Run) -> Option<Exchange> {
    let filtered = run
        .agents
        .iter()
        .filter_map(|agent| agent.failure())
        .any(|failure| failure.cause == Cause::Filtered);
    let is_turn = run.spec.kind == Kind::Assistant;
    let kept = run.phase == Phase::Done || is_turn && run.has_ended() && !filtered;
    let summary = run.agents.first().and_then(|agent| agent.summary.clone());
    Some(Exchange {
        session: run.spec.session.clone().filter(|_| kept)?,
        run: run.id,
        asked: if is_turn {
            run.spec.goal.clone()
        } else {
            format!("@{} {}", run.team().name, run.spec.goal).into()
        },
        answer: run.answer_text().map(Arc::from),
        summary: summary.zip(run.summarised_through).filter(|_| is_turn),
    })
}
