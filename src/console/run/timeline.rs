//! A bar for each agent: thin from its first call to its last, and thick while it has a call in flight.
//! The axis is the run's time at work.

use std::time::Duration;

use chrono::Utc;
use maud::{Markup, html};

use super::calls::Call;
use crate::{config::Language, console::words, run::Run};

pub fn draw(run: &Run, calls: &[Call], language: Language) -> Markup {
    let whole = run.worked(Utc::now());
    let share = |time: Duration| {
        let share = time.as_secs_f64() / whole.as_secs_f64().max(0.001);
        format!("{:.2}%", (100.0 * share).max(0.5))
    };
    let ended = |call: &Call| call.took.map_or(whole, |took| call.began + took);
    let length = |call: &Call| ended(call).saturating_sub(call.began);
    html! { .timeline {
        @for step in run.steps() {
            // The calls of the agents that a retry has replaced belong to the same step.
            @let own: Vec<_> = calls.iter().filter(|call| run.agents[call.agent].name == run.step_name(&step)).collect();
            @let state = words::step(step.status, language);
            span { (run.step_name(&step)) }
            svg height="22" role="img" aria-label=(state) data-state=(step.status) {
                rect.track width="100%" y="4" height="14" rx="4" {}
                @if let (Some(first), Some(last)) = (own.first(), own.last()) {
                    rect x=(share(first.began)) width=(share(ended(last).saturating_sub(first.began)))
                        y="10" height="2" {}
                }
                @for call in &own {
                    rect data-state=(call.status()) x=(share(call.began)) width=(share(length(call)))
                        y="4" height="14" rx="4" {}
                }
            }
            span.hint.amount {
                @if own.is_empty() { (state) } @else {
                    (words::duration(own.iter().map(|call| length(call)).sum(), language))
                }
            }
        }
        span {}
        .axis.hint {
            span { "0" }
            span { (words::duration(whole / 2, language)) }
            span { (words::duration(whole, language)) }
        }
    } }
}
