//! The web chat. Each session has its own address, draft and runs. It knows nothing of what is said there.

mod composer;
mod files;
mod input;
mod message;
mod page;
mod sessions;
mod welcome;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    routing::{get, post},
};

use super::Console;

pub fn routes() -> Router<Arc<Console>> {
    let with_files =
        post(input::write_with_files).layer(DefaultBodyLimit::max(files::REQUEST_BYTES));
    Router::new()
        .route("/", get(sessions::latest))
        .route("/chat", get(sessions::latest).post(sessions::start))
        .route("/chat/{session}", get(page::show).post(input::write))
        .route("/chat/{session}/files", with_files)
        .route("/chat/{session}/rename", post(sessions::rename))
        .route("/chat/{session}/delete", post(sessions::delete))
        .route(
            "/chat/{session}/lines/{line}",
            get(input::file).post(input::press),
        )
}
