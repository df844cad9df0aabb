//! `/hooks/NAME`: webhooks. Each is opened by its own secret, and by nothing else.

use axum::{
    Json,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::from_fn,
    response::{IntoResponse, Response},
};
use ring::hmac;
use serde::Serialize;
use subtle::ConstantTimeEq;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    App, Error, Result, Routes,
    auth::bearer,
    extract::{self, Path},
};
use crate::{
    chat,
    run::RunId,
    secret::Secret,
    service::{HookDelivery, HookError, StartError},
};

const LONGEST_DELIVERY_ID: usize = 255;
const NEEDS_SECRET: &str = "Not authenticated: send the hook's secret as a bearer token or as \
    `X-Gitlab-Token`, or sign the body with it in `X-Hub-Signature-256`";

/// They check the secret themselves, so they go among the open routes.
pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(deliver_to_hook))
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn(extract::limit_body))
}

#[derive(Serialize, ToSchema)]
struct HookReply {
    /// The run. Null for a ping.
    #[schema(value_type = Option<String>, example = "r42")]
    id: Option<RunId>,
}

/// Starts the hook's team on its task and this body. It takes the hook's secret, not the API's token.
#[utoipa::path(post, path = "/hooks/{name}", request_body = String,
    responses((status = ACCEPTED, body = HookReply), (status = OK, body = HookReply, description = "GitHub's ping")),
    params(
        ("X-Gitlab-Token" = Option<String>, Header, description = "The secret, in place of a bearer token"),
        ("X-Hub-Signature-256" = Option<String>, Header, description = "GitHub's signature, in place of a bearer token"),
        ("X-GitHub-Delivery" = Option<String>, Header, description = "A repeated id gets the first one's run"),
        ("Idempotency-Key" = Option<String>, Header, description = "The same, for other senders"),
    ))]
async fn deliver_to_hook(
    State(app): State<App>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response> {
    let config = app.services.config();
    // A hook that does not exist is refused alike, so that nobody learns which do.
    let hook = config.hooks.get(&name);
    let Some(hook) = hook.filter(|hook| proves(&hook.secret, &headers, &body)) else {
        let refusal = Error::new(StatusCode::UNAUTHORIZED, NEEDS_SECRET);
        return Ok(([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response());
    };
    let github_event = text_of(&headers, "x-github-event");
    if github_event == Some("ping") {
        return Ok(Json(HookReply { id: None }).into_response());
    }
    let delivery = HookDelivery {
        name: &name,
        hook,
        body: &readable(&headers, &body),
        event: github_event.or(text_of(&headers, "x-gitlab-event")),
        id: delivery_id(&headers)?,
        language: chat::language(&config, hook.task.as_deref().unwrap_or_default(), None),
    };
    Ok(match app.services.hooks.deliver(delivery).await {
        Ok(id) => (StatusCode::ACCEPTED, Json(HookReply { id: Some(id) })).into_response(),
        Err(error) => refusal(error),
    })
}

/// Whether the request carries the secret, or a signature of its body with it.
fn proves(secret: &Secret, headers: &HeaderMap, body: &[u8]) -> bool {
    let secret = secret.expose().as_bytes();
    let is_secret = |given: &[u8]| bool::from(given.ct_eq(secret));
    let is_signature = |given: &str| {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), body);
        let digits: String = tag
            .as_ref()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let expected = format!("sha256={digits}");
        bool::from(
            given
                .to_ascii_lowercase()
                .as_bytes()
                .ct_eq(expected.as_bytes()),
        )
    };
    bearer(headers).map(str::as_bytes).is_some_and(is_secret)
        || headers
            .get("x-gitlab-token")
            .map(HeaderValue::as_bytes)
            .is_some_and(is_secret)
        || text_of(headers, "x-hub-signature-256").is_some_and(is_signature)
}

fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn delivery_id(headers: &HeaderMap) -> Result<Option<&[u8]>> {
    for name in ["X-GitHub-Delivery", "Idempotency-Key"] {
        match headers.get(name).map(HeaderValue::as_bytes) {
            None | Some([]) => {}
            Some(id) if id.len() <= LONGEST_DELIVERY_ID => return Ok(Some(id)),
            Some(_) => {
                return Err(Error::bad_value(
                    &["header", name],
                    "it may have at most 255 bytes",
                ));
            }
        }
    }
    Ok(None)
}

/// The body as text. In a form, GitHub puts the whole event into the one field `payload`.
fn readable(headers: &HeaderMap, body: &[u8]) -> String {
    let content_type = text_of(headers, "content-type").unwrap_or_default();
    if content_type.starts_with("application/x-www-form-urlencoded") {
        let fields: Vec<_> = url::form_urlencoded::parse(body).take(2).collect();
        if let [(name, event)] = &fields[..]
            && name == "payload"
        {
            return event.to_string();
        }
    }
    let (text, ..) = encoding_rs::UTF_8.decode(body);
    text.into_owned()
}

fn refusal(error: HookError) -> Response {
    let error = match error {
        HookError::TooMany(wait) => {
            let retry_after = [(header::RETRY_AFTER, wait.as_secs() + 1)];
            return (
                retry_after,
                Error::new(StatusCode::TOO_MANY_REQUESTS, error),
            )
                .into_response();
        }
        HookError::Start(error @ StartError::GoalTooLarge) => {
            Error::new(StatusCode::PAYLOAD_TOO_LARGE, error)
        }
        HookError::Start(error) => error.into(),
        HookError::Address(error) => error.into(),
        HookError::Store(error) => error.into(),
    };
    error.into_response()
}
