//! The events that the operator's log tells of.

use crate::run::{Event, Run};

/// `run` has folded `event`.
pub fn log_event(run: &Run, event: &Event) {
    match event {
        Event::Started => {
            tracing::info!(
                team = run.team().name,
                by = %run.spec.origin.person,
                "started"
            );
        }
        Event::Failed { agent, failure, .. } => {
            tracing::warn!(
                member = run.agents[*agent].name,
                "failed: {}",
                failure.detail
            );
        }
        Event::Withheld { scope, .. } => {
            tracing::info!(
                ?scope,
                "tries again without history that a filter may object to"
            );
        }
        Event::Paused(_) | Event::Stopped { .. } | Event::Ended { .. } => {
            let tokens = run.spent.usage.tokens();
            tracing::info!(calls = run.spent.calls, tokens, "{:?}", run.phase);
        }
        _ => {}
    }
}
