//! Joins the API and the console into the one site that the gateway serves.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    middleware::{Next, from_fn, from_fn_with_state, map_request},
    response::{IntoResponse, Response},
};

use crate::{
    api,
    console::{self, Console},
};

/// Serve it with `ConnectInfo<SocketAddr>`, without which no peer counts as loopback.
pub fn router(console: &Arc<Console>) -> Router {
    let api = api::routers(&console.api, console::terminal::route(console));
    let routes = api
        .guarded
        .layer(from_fn_with_state(console.clone(), guard))
        .merge(api.open)
        .merge(console::pages(console))
        .layer(from_fn(api::reshape_errors))
        .layer(from_fn_with_state(console.clone(), console::for_people));
    // A router's layers run after it has chosen the route, so the path is mended in an outer one.
    Router::new()
        .fallback_service(routes)
        .layer(map_request(trim_slash))
}

/// The console's cookie opens the API as the token does.
async fn guard(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    if console.api.admits(&request) {
        return next.run(request).await;
    }
    match console.admits(request.method(), request.headers()).await {
        Ok(true) => next.run(request).await,
        Ok(false) => console.api.turn_away(&request),
        Err(outage) => api::Error::from(outage).into_response(),
    }
}

async fn trim_slash(mut request: Request) -> Request {
    let uri = request.uri();
    let Some(path) = uri.path().strip_suffix('/').filter(|path| !path.is_empty()) else {
        return request;
    };
    let trimmed = match uri.query() {
        Some(query) => format!("{path}?{query}"),
        None => path.to_owned(),
    };
    if let Ok(trimmed) = trimmed.parse() {
        *request.uri_mut() = trimmed;
    }
    request
}
