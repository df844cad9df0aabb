//! What a run that has ended adds to its session.

use std::sync::Arc;

use crate::{
    config::Language,
    identity::SessionId,
    run::{Cause, Kind, Phase, Run},
    store::{Exchange, TeamAnswer},
};

/// `None` for a run that has not ended, has no session or leaves nothing in it.
pub fn exchange_of(run: &Run) -> Option<Exchange> {
    let session = run.spec.session.clone()?;
    if run.spec.kind == Kind::Assistant {
        // A message that a filter refused would spoil every later turn.
        (run.has_ended() && !was_filtered(run)).then(|| of_turn(run, session))
    } else {
        (run.phase == Phase::Done).then(|| of_team(run, session))
    }
}

fn was_filtered(run: &Run) -> bool {
    let mut failures = run.agents.iter().filter_map(|agent| agent.failure());
    failures.any(|failure| failure.cause == Cause::Filtered)
}

fn of_turn(run: &Run, session: SessionId) -> Exchange {
    let answer = run.answer_text().filter(|text| !text.trim().is_empty());
    Exchange {
        asked: Some(run.spec.goal.clone()),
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
        exchange.asked = Some(format!("@{} {}", run.team().name, run.spec.goal).into());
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
