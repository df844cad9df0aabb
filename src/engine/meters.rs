//! What the engine has done since the gateway started.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use crate::run::{Cause, Event, Phase, Record, Run};

#[derive(Default)]
pub struct Meters {
    pub runs_done: AtomicU64,
    pub runs_failed: AtomicU64,
    pub runs_stopped: AtomicU64,
    pub calls: AtomicU64,
    pub failed_calls: AtomicU64,
    pub input_tokens: AtomicU64,
    pub output_tokens: AtomicU64,
    /// How many calls had their first text within each of [`Self::FIRST_TEXT_SECONDS`], and then in all.
    pub first_text_counts: [AtomicU64; Self::FIRST_TEXT_SECONDS.len() + 1],
    pub first_text_micros: AtomicU64,
}

impl Meters {
    pub const FIRST_TEXT_SECONDS: [f64; 9] = [0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0];

    pub(super) fn count(&self, run: &Run, records: &[Record]) {
        let add = |meter: &AtomicU64, amount| _ = meter.fetch_add(amount, Relaxed);
        for record in records {
            let usage = record.event.usage();
            add(&self.input_tokens, usage.input_tokens);
            add(&self.output_tokens, usage.output_tokens);
            match &record.event {
                Event::Called { .. } => add(&self.calls, 1),
                // It comes in place of a call.
                Event::Failed { failure, .. } if failure.cause == Cause::TurnLimit => {}
                Event::Failed { .. } => add(&self.failed_calls, 1),
                Event::Stopped { .. } => add(&self.runs_stopped, 1),
                Event::Ended { .. } if run.phase == Phase::Done => add(&self.runs_done, 1),
                Event::Ended { .. } => add(&self.runs_failed, 1),
                _ => {}
            }
        }
    }

    pub(super) fn first_text(&self, after: Duration) {
        let first = Self::FIRST_TEXT_SECONDS.partition_point(|&bound| bound < after.as_secs_f64());
        for count in &self.first_text_counts[first..] {
            count.fetch_add(1, Relaxed);
        }
        self.first_text_micros
            .fetch_add(after.as_micros() as u64, Relaxed);
    }
}
