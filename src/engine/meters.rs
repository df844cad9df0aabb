//! What the engine has done since the gateway started.

use std::time::Duration;

use prometheus::{
    Counter, Histogram, HistogramOpts, IntCounter, IntCounterVec, Opts, core::Collector,
};

use crate::run::{Cause, Event, Phase, Record, Run};

const FIRST_TEXT_SECONDS: [f64; 9] = [0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0];

/// The engine's metrics, named without the `teamgate_` that `/metrics` puts before them.
pub struct Meters {
    runs_ended: IntCounterVec,
    pub(super) calls: IntCounter,
    failed_calls: IntCounter,
    tokens: IntCounterVec,
    cost: Counter,
    unpriced_calls: IntCounter,
    first_text: Histogram,
}

impl Meters {
    pub(super) fn new() -> prometheus::Result<Self> {
        let first_text = HistogramOpts::new(
            "first_text_seconds",
            "From the start of a model call to its first text.",
        );
        Ok(Self {
            runs_ended: labelled(
                Opts::new(
                    "runs_ended_total",
                    "Runs that have ended, with assistants' turns.",
                ),
                "status",
                &["done", "failed", "stopped"],
            )?,
            calls: IntCounter::new(
                "model_calls_total",
                "Model calls begun. A call's retries count with it.",
            )?,
            failed_calls: IntCounter::new(
                "model_call_failures_total",
                "Model calls that failed after every retry and fallback.",
            )?,
            tokens: labelled(
                Opts::new("tokens_total", "Tokens that model calls have used."),
                "direction",
                &["input", "output"],
            )?,
            cost: Counter::new(
                "cost_usd_total",
                "What model calls have cost, in US dollars. It leaves out unpriced calls.",
            )?,
            unpriced_calls: IntCounter::new(
                "unpriced_calls_total",
                "Model calls that the cost leaves out, as their model has no price.",
            )?,
            first_text: Histogram::with_opts(first_text.buckets(FIRST_TEXT_SECONDS.into()))?,
        })
    }

    /// Every meter, for a registry to read.
    pub fn collectors(&self) -> Vec<Box<dyn Collector>> {
        vec![
            Box::new(self.runs_ended.clone()),
            Box::new(self.calls.clone()),
            Box::new(self.failed_calls.clone()),
            Box::new(self.tokens.clone()),
            Box::new(self.cost.clone()),
            Box::new(self.unpriced_calls.clone()),
            Box::new(self.first_text.clone()),
        ]
    }

    pub(super) fn count(&self, run: &Run, records: &[Record]) {
        let ended = |status: &str| self.runs_ended.with_label_values(&[status]).inc();
        for record in records {
            let usage = record.event.usage();
            self.tokens
                .with_label_values(&["input"])
                .inc_by(usage.input_tokens);
            self.tokens
                .with_label_values(&["output"])
                .inc_by(usage.output_tokens);
            self.cost.inc_by(usage.cost.unwrap_or(0.0));
            self.unpriced_calls.inc_by(usage.unpriced_calls);
            match &record.event {
                event if event.call_begun().is_some() => self.calls.inc(),
                // It comes in place of a call.
                Event::Failed { failure, .. } if failure.cause == Cause::TurnLimit => {}
                Event::Failed { .. } => self.failed_calls.inc(),
                Event::Stopped { .. } => ended("stopped"),
                Event::Ended { .. } if run.phase == Phase::Done => ended("done"),
                Event::Ended { .. } => ended("failed"),
                _ => {}
            }
        }
    }

    pub(super) fn first_text(&self, after: Duration) {
        self.first_text.observe(after.as_secs_f64());
    }
}

/// A counter that shows 0 for each of `values` from the start.
fn labelled(options: Opts, label: &str, values: &[&str]) -> prometheus::Result<IntCounterVec> {
    let counter = IntCounterVec::new(options, &[label])?;
    for value in values {
        counter.with_label_values(&[value]);
    }
    Ok(counter)
}
