//! The web console: pages that the server draws, and a little script that keeps them up to date.

mod assets;
mod channels;
mod chat;
mod editor;
mod graph;
mod layout;
mod live;
mod markdown;
mod run;
mod runs;
mod sign_in;
mod teams;
pub mod terminal;
mod usage;
mod visit;
mod welcome;
mod words;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderValue, StatusCode, header},
    middleware::{Next, from_fn_with_state, map_response},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use tokio::sync::Notify;

use self::visit::{Problem, Visit};
use crate::{api::App, chat::Local, run::MAX_GOAL_BYTES};

/// The `Content-Security-Policy` of every page.
pub const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// The largest goal, where a form takes three bytes for each of its own.
const FORM_BYTES: usize = 4 * MAX_GOAL_BYTES;

/// What every page shares.
pub struct Console {
    pub api: App,
    web: Arc<Local>,
    terminal: Arc<Local>,

    code: sign_in::Code,
    /// Rings after each form, so that open pages show its effect at once.
    posted: Notify,
}

impl Console {
    /// The two chats work once their bots are served.
    pub fn new(api: App, web: Arc<Local>, terminal: Arc<Local>) -> Arc<Self> {
        Arc::new(Self {
            api,
            web,
            terminal,
            code: sign_in::Code::default(),
            posted: Notify::new(),
        })
    }
}

/// Every page and form, behind the sign-in.
pub fn pages(console: &Arc<Console>) -> Router {
    Router::new()
        .route("/", get(chat::page))
        .route("/chat", post(chat::write))
        .route("/chat/lines/{line}", get(chat::file).post(chat::press))
        .route("/chat/sessions", post(chat::new_session))
        .route("/chat/sessions/{id}", post(chat::switch_session))
        .route("/chat/sessions/{id}/delete", post(chat::delete_session))
        .route("/teams", get(teams::list))
        .route("/teams/import", post(teams::import))
        .route("/teams/export", get(teams::export))
        .route("/teams/{id}", get(editor::page).post(editor::submit))
        .route("/teams/{id}/copy", post(teams::copy))
        .route("/teams/{id}/delete", post(teams::delete))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(run::page).post(run::orders::obey))
        .route("/runs/{id}/prompts/{call}", get(run::calls::prompt_of))
        .route("/channels", get(channels::page).post(channels::allow))
        .route("/usage", get(usage::page))
        .route("/sign-out", post(sign_in::sign_out))
        .layer(DefaultBodyLimit::max(FORM_BYTES))
        .route_layer(from_fn_with_state(console.clone(), guard))
        .route("/sign-in", get(sign_in::by_link).post(sign_in::by_token))
        .route("/assets/{name}", get(assets::file))
        .layer(map_response(protect))
        .with_state(console.clone())
}

async fn guard(visit: Visit, request: Request, next: Next) -> Response {
    let is_change = !request.method().is_safe();
    let is_link = !is_change && visit.accepts("text/html");
    if !visit.console.api.admits(&request) {
        if !sign_in::has_cookie(&visit.console, &visit.headers).await {
            let why = visit.t(
                "You are signed out. Reload the page to sign in.",
                "你已退出登录，请刷新页面重新登录。",
            );
            return if is_link {
                sign_in::page(&visit, None)
            } else {
                Problem(StatusCode::UNAUTHORIZED, why.into()).into_response()
            };
        } else if is_change && !sign_in::is_same_origin(&visit.headers) {
            return sign_in::foreign(&visit).into_response();
        }
    }
    let response = next.run(request).await;
    if is_change {
        visit.console.posted.notify_waiters();
    }
    response
        .extensions()
        .get()
        .filter(|_| is_link)
        .map(|problem| visit.problem_page(problem))
        .unwrap_or(response)
}

async fn protect(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in headers {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
