//! `/metrics`, in Prometheus's text format.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use axum::{extract::State, http::header, response::IntoResponse};
use chrono::Utc;
use utoipa_axum::routes;

use super::{App, Result, Routes};
use crate::{engine::Meters, run::Status};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(metrics))
}

/// Prometheus text. Counters start at 0 with the process.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String)))]
async fn metrics(State(app): State<App>) -> Result<impl IntoResponse> {
    let mut page = Page::default();
    page.runs(&app.store().unended_runs().await?, &app.engine().meters);
    page.calls(&app.engine().meters);
    page.family(
        "provider_rate_limits_total",
        "Attempts that a model provider refused as too many.",
    );
    page.sample("", read(&app.engine().models.rate_limits));

    let due = app.store().due(None).await?;
    let oldest = due.iter().map(|due| due.since).min();
    page.family(
        "outbox_depth",
        "Runs and replies of which a chat is still owed something.",
    );
    page.sample("", due.len() as f64);
    page.family(
        "outbox_oldest_seconds",
        "How long the oldest of them has waited since it last changed.",
    );
    page.sample(
        "",
        oldest.map_or(0.0, |since| (Utc::now() - since).as_seconds_f64().max(0.0)),
    );

    let channels = app.chat.channels().await;
    page.family(
        "channel_up",
        "1 if the channel has completed a poll or heartbeat lately.",
    );
    channels
        .iter()
        .for_each(|channel| page.sample(&label("channel", &channel.name), channel.healthy.into()));
    page.family(
        "channel_rate_limits_total",
        "Replies with status 429 from a chat platform.",
    );
    channels.iter().for_each(|channel| {
        page.sample(&label("channel", &channel.name), channel.flood_waits as f64)
    });
    page.family("tasks", "Tasks that the process is running.");
    page.sample(
        "",
        tokio::runtime::Handle::current()
            .metrics()
            .num_alive_tasks() as f64,
    );
    page.family("store_up", "0 while writes to the store fail.");
    page.sample("", app.store().trouble().is_none().into());
    Ok((
        [(
            header::CONTENT_TYPE,
            "text/plain; version=0.0.4; charset=utf-8",
        )],
        page.text,
    ))
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn runs(&mut self, unended: &[Status], meters: &Meters) {
        use Status::*;
        self.family("runs", "Runs that have not ended, with assistants' turns.");
        for status in [Queued, Running, Waiting, Paused] {
            let count = unended.iter().filter(|&&other| other == status).count();
            self.sample(&label("status", &status.to_string()), count as f64);
        }
        self.family(
            "runs_ended_total",
            "Runs that have ended, with assistants' turns.",
        );
        self.sample(&label("status", "done"), read(&meters.runs_done));
        self.sample(&label("status", "failed"), read(&meters.runs_failed));
        self.sample(&label("status", "stopped"), read(&meters.runs_stopped));
    }

    fn calls(&mut self, meters: &Meters) {
        self.family(
            "model_calls_total",
            "Model calls begun. A call's retries count with it.",
        );
        self.sample("", read(&meters.calls));
        self.family(
            "model_call_failures_total",
            "Model calls that failed after every retry and fallback.",
        );
        self.sample("", read(&meters.failed_calls));
        self.family("tokens_total", "Tokens that model calls have used.");
        self.sample(&label("direction", "input"), read(&meters.input_tokens));
        self.sample(&label("direction", "output"), read(&meters.output_tokens));

        self.family_of(
            "histogram",
            "first_text_seconds",
            "From the start of a model call to its first text.",
        );
        let counts = meters.first_text_counts.each_ref().map(read);
        let bounds = Meters::FIRST_TEXT_SECONDS
            .iter()
            .map(f64::to_string)
            .chain(["+Inf".into()]);
        for (bound, count) in bounds.zip(counts) {
            self.sample(&format!("_bucket{}", label("le", &bound)), count);
        }
        self.sample("_sum", read(&meters.first_text_micros) / 1e6);
        self.sample("_count", counts[Meters::FIRST_TEXT_SECONDS.len()]);
    }

    fn family(&mut self, name: &'static str, help: &str) {
        self.family_of(
            if name.ends_with("_total") {
                "counter"
            } else {
                "gauge"
            },
            name,
            help,
        );
    }

    fn family_of(&mut self, kind: &str, name: &'static str, help: &str) {
        self.family = name;
        self.text += &format!("# HELP teamgate_{name} {help}\n# TYPE teamgate_{name} {kind}\n");
    }

    fn sample(&mut self, suffix: &str, value: f64) {
        self.text += &format!("teamgate_{}{suffix} {value}\n", self.family);
    }
}

fn read(meter: &AtomicU64) -> f64 {
    meter.load(Relaxed) as f64
}

fn label(name: &str, value: &str) -> String {
    format!(
        "{{{name}=\"{}\"}}",
        value
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
    )
}
