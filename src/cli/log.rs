//! The log, on standard error.

use tracing_subscriber::{
    EnvFilter,
    filter::{LevelFilter, filter_fn},
    prelude::*,
};

/// `RUST_LOG` overrides `level`. It never opens a library's log, which would show tokens in URLs and headers.
pub fn start(level: LevelFilter) {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(console::colors_enabled_stderr())
        .with_target(false)
        // It would report a closed standard error on standard error, which panics.
        .log_internal_errors(false);
    tracing_subscriber::registry()
        .with(filter_fn(|line| line.target().starts_with("teamgate")))
        .with(
            EnvFilter::builder()
                .with_default_directive(level.into())
                .from_env_lossy(),
        )
        .with(lines)
        .init();
}
