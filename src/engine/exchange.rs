//! What a run that has ended adds to its session.

use std::sync::Arc;

use crate::{
    config::Language,
    identity::SessionId,
    run::{Kind, Phase, Run, fenced, shorten},
    store::{Exchange, TeamAnswer},
};

/// Every later turn sends the session again, so it keeps only this much of a message and its files.
const MESSAGE_TOKENS: u64 = 3000;
/// A team's answer stands beside its goal, so less of that is needed.
const GOAL_TOKENS: u64 = 1000;

/// `None` for a run that has not ended, has no session or leaves nothing in it.
pub fn exchange_of(run: &Run) -> Option<Exchange> {
    let session = run.spec.session.clone()?;
    if run.spec.kind == Kind::Assistant {
        // A message that a filter refused would spoil every later turn.
        (run.has_ended() && !run.was_filtered()).then(|| of_turn(run, session))
    } else {
        (run.phase == Phase::Done).then(|| of_team(run, session))
    }
}

/// The words of the request, then what has been read of its files, within `max_tokens`.
fn request_in_brief(mut request: String, run: &Run, max_tokens: u64) -> Arc<str> {
    for file in run.attachments_to_pass_on() {
        request += &format!("\n\n(Attached file {})", file.name);
        if let Some(text) = file.text() {
            request += &format!("\n{}", fenced(&shorten(text, max_tokens)));
        }
    }
    shorten(request.trim_start_matches('\n'), max_tokens).into()
}

fn of_turn(run: &Run, session: SessionId) -> Exchange {
    let answer = run.answer_text().filter(|text| !text.trim().is_empty());
    Exchange {
        asked: Some(request_in_brief(run.signed_words(), run, MESSAGE_TOKENS)),
        answer: answer.map(Arc::from),
        summary: run.new_summary(),
        withheld: run.withheld_for_good(),
        ..Exchange::empty(session, run.id)
    }
}

fn of_team(run: &Run, session: SessionId) -> Exchange {
    let mut exchange = Exchange::empty(session, run.id);
    // What the person said to the assistant is in the exchange of its turn.
    if run.spec.parent.is_none() {
        let request = format!("@{} {}", run.team().name, run.signed_words());
        exchange.asked = Some(request_in_brief(request, run, GOAL_TOKENS));
    }
    if !run.answer.is_empty() {
        exchange.answer = Some(expiry_note(run).into());
        exchange.answer_of = Some(TeamAnswer {
            run: run.id,
            sources: run.answer.clone(),
        });
    }
    exchange
}

fn expiry_note(run: &Run) -> String {
    let id = run.id;
    match run.spec.origin.language {
        Language::En => format!("(Run {id} has expired, and its answer is no longer kept.)"),
        Language::Zh => format!("（运行 {id} 已过期，其回答不再保留。）"),
    }
}
