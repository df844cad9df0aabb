//! `/metrics`, in Prometheus's text format.

use axum::{
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use chrono::Utc;
use prometheus::{
    Gauge, GaugeVec, IntCounter, IntCounterVec, Opts, Registry, TextEncoder, core::Collector,
};
use utoipa_axum::routes;

use super::{App, Error, Result, Routes};
use crate::{chat::ChannelState, run::Status, service::Operations, store::Due};

const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(metrics))
}

/// Prometheus text. Counters start at 0 with the process.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String)))]
async fn metrics(State(app): State<App>) -> Result<impl IntoResponse> {
    let page = Page(Registry::new_custom(Some("teamgate".into()), None)?);
    page.add_runs(&app.services.runs.unended().await?)?;
    page.add_outbox(&app.chat.owed().await?)?;
    page.add_channels(&app.chat.channels().await)?;
    page.add_process(&app.services.operations)?;
    let text = TextEncoder::new().encode_to_string(&page.0.gather())?;
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text))
}

impl From<prometheus::Error> for Error {
    fn from(error: prometheus::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }
}

/// The metrics of one request, as most are read from the store or the channels at that moment.
struct Page(Registry);

impl Page {
    fn add_runs(&self, unended: &[Status]) -> prometheus::Result<()> {
        let about = Opts::new("runs", "Runs that have not ended, with assistants' turns.");
        let runs = GaugeVec::new(about, &["status"])?;
        for status in [
            Status::Queued,
            Status::Running,
            Status::Waiting,
            Status::Paused,
        ] {
            let count = unended.iter().filter(|&&other| other == status).count();
            runs.with_label_values(&[status.to_string()])
                .set(count as f64);
        }
        self.add(runs)
    }

    fn add_outbox(&self, owed: &[Due]) -> prometheus::Result<()> {
        let waited = match owed.iter().map(|due| due.since).min() {
            Some(oldest) => (Utc::now() - oldest).as_seconds_f64().max(0.0),
            None => 0.0,
        };
        self.add_gauge(
            "outbox_depth",
            "Runs and replies of which a chat is still owed something.",
            owed.len() as f64,
        )?;
        self.add_gauge(
            "outbox_oldest_seconds",
            "How long the oldest run or reply that a chat is owed has waited since it last changed.",
            waited,
        )
    }

    fn add_channels(&self, channels: &[ChannelState]) -> prometheus::Result<()> {
        let about = Opts::new(
            "channel_up",
            "1 if the channel has completed a poll or heartbeat lately.",
        );
        let up = GaugeVec::new(about, &["channel"])?;
        let about = Opts::new(
            "channel_rate_limits_total",
            "Replies with status 429 from a chat platform.",
        );
        let rate_limits = IntCounterVec::new(about, &["channel"])?;
        for channel in channels {
            up.with_label_values(&[&channel.name])
                .set(channel.healthy.into());
            rate_limits
                .with_label_values(&[&channel.name])
                .inc_by(channel.flood_waits);
        }
        self.add(up)?;
        self.add(rate_limits)
    }

    fn add_process(&self, operations: &Operations) -> prometheus::Result<()> {
        for meter in operations.meters().collectors() {
            self.0.register(meter)?;
        }
        let rate_limits = IntCounter::new(
            "provider_rate_limits_total",
            "Attempts that a model provider refused as too many.",
        )?;
        rate_limits.inc_by(operations.provider_rate_limits());
        self.add(rate_limits)?;

        let tasks = tokio::runtime::Handle::current()
            .metrics()
            .num_alive_tasks();
        self.add_gauge("tasks", "Tasks that the process is running.", tasks as f64)?;
        let is_up = operations.store_trouble().is_none();
        self.add_gauge(
            "store_up",
            "0 while writes to the store fail.",
            is_up.into(),
        )
    }

    fn add_gauge(&self, name: &str, help: &str, value: f64) -> prometheus::Result<()> {
        let gauge = Gauge::new(name, help)?;
        gauge.set(value);
        self.add(gauge)
    }

    fn add(&self, metric: impl Collector + 'static) -> prometheus::Result<()> {
        self.0.register(Box::new(metric))
    }
}
