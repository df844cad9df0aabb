//! Routes: the API, `/v1`, `/mcp` and the console. A handler translates and calls; it decides nothing.

mod attended;
mod auth;
mod console;
mod error;
mod events;
mod extract;
mod mcp;
mod metrics;
mod model_block;
mod openai;
mod openapi;
mod operate;
mod persona;
mod run_view;
mod runs;
mod send;
mod sessions;
mod stream;
mod teams;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    http::StatusCode,
    middleware::{from_fn, from_fn_with_state, map_request},
    routing::post,
};
pub use console::{Console, terminal};
use error::{Error, Result};
use tokio_util::sync::CancellationToken;

use crate::{
    chat::{self, Chat},
    engine::Engine,
    run::Origin,
    secret::Secret,
    store::Store,
};

#[derive(Clone)]
pub struct App {
    pub chat: Arc<Chat>,
    pub console: Arc<Console>,
    pub token: Secret,
    /// Ends every stream at shutdown.
    pub closing: CancellationToken,
}

type Routes = utoipa_axum::router::OpenApiRouter<App>;

impl App {
    pub fn new(
        chat: Arc<Chat>,
        console: Arc<Console>,
        token: Secret,
        closing: CancellationToken,
    ) -> Self {
        Self {
            chat,
            console,
            token,
            closing,
        }
    }

    fn engine(&self) -> &Arc<Engine> {
        &self.chat.engine
    }

    fn store(&self) -> &Store {
        &self.chat.engine.store
    }

    /// The caller, who writes `text`.
    fn operator(&self, text: &str) -> Origin {
        Origin::operator(chat::language(&self.engine().config, text, None))
    }
}

/// Serve it with `ConnectInfo<SocketAddr>`, without which no peer counts as loopback.
pub fn router(app: App) -> Router {
    let no_method = || async { Error::new(StatusCode::METHOD_NOT_ALLOWED, "Method Not Allowed") };
    let guarded = Routes::new()
        .merge(teams::routes())
        .merge(sessions::routes())
        .merge(send::routes())
        .merge(runs::routes())
        .merge(events::routes())
        .merge(openai::routes())
        .merge(metrics::routes())
        .merge(operate::routes())
        .route("/api/terminal", post(terminal::turn))
        .route_service("/mcp", mcp::service(&app))
        .fallback(|| async { Error::not_found("Not Found") });
    let (open, open_document) = operate::open_routes().split_for_parts();
    let (guarded, document) = guarded.split_for_parts();
    let routes = guarded
        .merge(openapi::route(document.merge_from(open_document)))
        .method_not_allowed_fallback(no_method)
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn(extract::limit_body))
        .layer(from_fn_with_state(app.clone(), auth::guard))
        .merge(open.method_not_allowed_fallback(no_method))
        .merge(console::routes(&app))
        .layer(from_fn(openai::reshape_errors))
        .with_state(app);
    // A router's layers run after it has chosen the route, so the path is mended in an outer one.
    Router::new()
        .fallback_service(routes)
        .layer(map_request(trim_slash))
}

async fn trim_slash(mut request: Request) -> Request {
    let uri = request.uri();
    if let Some(path) = uri.path().strip_suffix('/').filter(|path| !path.is_empty())
        && let Ok(trimmed) = uri
            .query()
            .map_or(path.into(), |query| format!("{path}?{query}"))
            .parse()
    {
        *request.uri_mut() = trimmed;
    }
    request
}
