//! A bar for each agent: thin from its first call to its last, and thick while it has a call in flight.

use chrono::{DateTime, Utc};
use maud::{Markup, html};

use super::calls::Call;
use crate::{config::Language, console::words, run::Run};

pub fn draw(run: &Run, calls: &[Call], language: Language) -> Markup {
    let end = if run.in_flight() {
        Utc::now()
    } else {
        run.updated_at
    };
    let whole = end - run.created_at;
    let share = |from: DateTime<Utc>, to: DateTime<Utc>| {
        format!(
            "{:.2}%",
            (100.0 * (to - from).as_seconds_f64() / whole.as_seconds_f64().max(0.001)).max(0.5)
        )
    };
    let ended = |call: &Call| call.end.map_or(end, |record| record.at);
    html! { .timeline {
        @for step in run.steps() {
            // The calls of the agents that a retry has replaced belong to the same step.
            @let own: Vec<_> = calls.iter().filter(|call| run.agents[call.agent].name == run.step_name(&step)).collect();
            @let state = words::step(step.status, language);
            span { (run.step_name(&step)) }
            svg height="22" role="img" aria-label=(state) data-state=(step.status) {
                rect.track width="100%" y="4" height="14" rx="4" {}
                @if let (Some(first), Some(last)) = (own.first(), own.last()) {
                    rect x=(share(run.created_at, first.began)) width=(share(first.began, ended(last))) y="10"
                        height="2" {}
                }
                @for call in &own {
                    rect data-state=(call.status()) x=(share(run.created_at, call.began))
                        width=(share(call.began, ended(call))) y="4" height="14" rx="4" {}
                }
            }
            span.hint.amount {
                @if own.is_empty() { (state) } @else {
                    (words::duration(own.iter().map(|call| ended(call) - call.began).sum()))
                }
            }
        }
        span {}
        .axis.hint { span { "0" } span { (words::duration(whole / 2)) } span { (words::duration(whole)) } }
    } }
}
