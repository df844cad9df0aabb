//! The web console: pages that the server draws, and a little script that keeps them up to date.

mod address;
mod assets;
mod channels;
mod chat;
mod chats;
mod chinese;
mod editor;
mod evals;
mod failures;
mod graph;
mod layout;
mod live;
mod markdown;
mod pickers;
mod run;
mod runs;
mod schedules;
mod settings;
mod setup;
mod sign_in;
mod teams;
pub mod terminal;
mod text;
mod typed;
mod usage;
mod visit;
mod words;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderValue, StatusCode, header},
    middleware::{Next, from_fn_with_state, map_response},
    response::Response,
    routing::{get, post},
};
use tokio::sync::Notify;

pub use self::failures::for_people;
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
        .merge(channels::routes())
        .merge(chat::routes())
        .merge(chats::routes())
        .merge(settings::routes())
        .merge(setup::routes())
        .route("/models", get(pickers::models))
        .route("/teams", get(teams::list))
        .route("/teams/import", post(teams::import))
        .route("/teams/export", get(teams::export))
        .route("/teams/{id}", get(editor::page).post(editor::submit))
        .route("/teams/{id}/copy", post(teams::copy))
        .route("/teams/{id}/delete", post(teams::delete))
        .route("/evals", get(evals::list))
        .route("/evals/{id}", get(evals::page))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(run::page).post(run::orders::obey))
        .route("/runs/{id}/prompts/{call}", get(run::calls::prompt_of))
        .route("/runs/{id}/files/{*path}", get(run::file))
        .route("/schedules", get(schedules::page))
        .route("/schedules/{id}", post(schedules::obey))
        .route("/usage", get(usage::page))
        .route("/sign-out", post(sign_in::sign_out))
        .layer(DefaultBodyLimit::max(FORM_BYTES))
        .route_layer(from_fn_with_state(console.clone(), guard))
        .route("/sign-in", get(sign_in::by_link).post(sign_in::by_token))
        .route("/assets/{name}", get(assets::file))
        .layer(map_response(protect))
        .with_state(console.clone())
}

async fn guard(visit: Visit, request: Request, next: Next) -> Result<Response, Problem> {
    let is_change = !request.method().is_safe();
    if !visit.console.api.admits(&request) {
        if !sign_in::has_cookie(&visit.console, &visit.headers).await? {
            let why = visit.t(
                "You are signed out. Reload the page to sign in.",
                "你已退出登录，请刷新页面重新登录。",
            );
            return Err(Problem(StatusCode::UNAUTHORIZED, why.into()));
        } else if is_change && !sign_in::is_same_origin(&visit.headers) {
            return Err(sign_in::foreign(&visit));
        }
    }
    let response = next.run(request).await;
    if is_change {
        visit.console.posted.notify_waiters();
    }
    Ok(response)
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
