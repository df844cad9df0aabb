//! Routes: the API, `/v1` and `/mcp`. A handler translates and calls; it decides nothing.

mod attended;
mod auth;
mod chats;
mod destination;
mod error;
mod evals;
mod events;
mod extract;
mod hooks;
mod lists;
mod mcp;
mod memories;
mod metrics;
mod model_block;
mod openai;
mod openapi;
mod operate;
mod persona;
mod run_view;
mod runs;
mod schedules;
mod send;
mod sessions;
mod settings;
mod stream;
mod teams;
mod trace_frames;
mod uploads;
mod usage;

use std::sync::Arc;

use axum::{Router, extract::DefaultBodyLimit, http::StatusCode, middleware::from_fn};
pub use error::{Error, Result};
pub use openai::reshape_errors;
use tokio_util::sync::CancellationToken;

use crate::{
    chat::{self, Chat},
    run::Origin,
    secret::Secret,
    service::Services,
};

/// What every route shares.
#[derive(Clone)]
pub struct App {
    pub services: Arc<Services>,
    pub chat: Arc<Chat>,
    pub token: Secret,
    /// Ends every stream at shutdown.
    pub closing: CancellationToken,
    pub traces: trace_frames::WatchedTraces,
}

type Routes = utoipa_axum::router::OpenApiRouter<App>;

impl App {
    /// The caller, who writes `text`.
    fn operator(&self, text: &str) -> Origin {
        Origin::operator(chat::language(&self.services.config(), text, None))
    }
}

/// The API's routes, set apart by who may call them.
pub struct Routers {
    /// These check nobody, so they must be put behind a guard. They include the answer to an unknown path.
    pub guarded: Router,
    /// Anyone may call these.
    pub open: Router,
}

/// The routes in `undocumented` get the API's limits and errors, but no place in its OpenAPI document.
pub fn routers(app: &App, undocumented: Router<App>) -> Routers {
    let no_method = || async { Error::new(StatusCode::METHOD_NOT_ALLOWED, "Method Not Allowed") };
    let guarded = Router::from(guarded_routes())
        .route_service("/mcp", mcp::service(app))
        .fallback(|| async { Error::not_found("Not Found") });
    let declared = || guarded_routes().merge(open_routes()).into_openapi();
    Routers {
        guarded: guarded
            .merge(undocumented)
            .merge(openapi::route(declared))
            .method_not_allowed_fallback(no_method)
            .layer(DefaultBodyLimit::disable())
            .layer(from_fn(extract::limit_body))
            .with_state(app.clone()),
        open: Router::from(open_routes())
            .method_not_allowed_fallback(no_method)
            .with_state(app.clone()),
    }
}

fn guarded_routes() -> Routes {
    Routes::new()
        .merge(teams::routes())
        .merge(sessions::routes())
        .merge(send::routes())
        .merge(runs::routes())
        .merge(evals::routes())
        .merge(events::routes())
        .merge(openai::routes())
        .merge(metrics::routes())
        .merge(operate::routes())
        .merge(settings::routes())
        .merge(chats::routes())
        .merge(usage::routes())
        .merge(schedules::routes())
        .merge(memories::routes())
}

fn open_routes() -> Routes {
    operate::open_routes().merge(hooks::routes())
}
