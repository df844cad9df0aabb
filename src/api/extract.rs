//! A request's body, query and path, refused with our errors in place of axum's.

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Request},
    http::{StatusCode, header::CONTENT_LENGTH, request::Parts},
    middleware::Next,
    response::Response,
};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Error, Result, lists};
use crate::{identity::RequestId, team::from_json};

pub const MAX_BODY_BYTES: usize = 4 << 20;
/// The routes that take files, and their limit: two of the largest in base64.
const ROUTES_WITH_FILES: [&str; 2] = ["/api/runs", "/v1/chat/completions"];
const MAX_BODY_BYTES_WITH_FILES: usize = 56 << 20;
/// Many clients read no reply until they have sent everything, so this much is read and dropped.
const MAX_DRAINED_BYTES: usize = 128 << 20;

/// Refuses a body that is over its route's limit.
pub async fn limit_body(request: Request, next: Next) -> Result<Response> {
    let limit = if ROUTES_WITH_FILES.contains(&request.uri().path()) {
        MAX_BODY_BYTES_WITH_FILES
    } else {
        MAX_BODY_BYTES
    };
    let (parts, body) = request.into_parts();
    let length = parts.headers.get(CONTENT_LENGTH);
    let announced = length
        .and_then(|length| length.to_str().ok()?.parse().ok())
        .unwrap_or(0);
    let may_fit = announced <= limit;
    let mut kept = Vec::with_capacity(if may_fit { announced } else { 0 });
    let mut chunks = body.into_data_stream();
    let mut seen = 0;
    while seen <= MAX_DRAINED_BYTES
        && let Some(chunk) = chunks.next().await
    {
        let chunk =
            chunk.map_err(|_| Error::new(StatusCode::BAD_REQUEST, "the body was cut off"))?;
        seen += chunk.len();
        if may_fit && seen <= limit {
            kept.extend_from_slice(&chunk);
        }
    }
    if seen <= limit {
        Ok(next.run(Request::from_parts(parts, kept.into())).await)
    } else {
        Err(Error::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is over the limit of {} MiB", limit >> 20),
        ))
    }
}

/// A JSON object, whatever the `Content-Type` says. No body at all is an empty object.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync + Send> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let refuse = |code, message: String| Error::bad_value(&["body"], message).coded(code);
        let bytes = Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|refusal| Error::new(refusal.status(), refusal.body_text()))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(refuse("json_invalid", "the body is not UTF-8".into()));
        }
        if let Some(problem) = lists::too_long(&text) {
            return Err(refuse("too_long", problem));
        }
        let value: Value = match text.trim() {
            "" => json!({}),
            _ => serde_json::from_str(&text).map_err(|error| {
                refuse("json_invalid", format!("the body is not JSON: {error}"))
            })?,
        };
        if !value.is_object() {
            return Err(refuse(
                "model_attributes_type",
                "the body must be an object".into(),
            ));
        }
        from_json(&value)
            .map(Self)
            .map_err(|invalid| Error::from(invalid).quoting(&value))
    }
}

/// axum's `Query`, refusing in the API's shape of error.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
            .map(Self)
            .map_err(
                |error| match error.inner().to_string().strip_prefix("missing field ") {
                    Some(name) => {
                        Error::bad_value(&["query", name.trim_matches('`')], "Field required")
                            .coded("missing")
                    }
                    None => Error::bad_value(&["query", &error.path().to_string()], error.inner()),
                },
            )
    }
}

/// axum's `Path`, refusing in the API's shape of error.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Sync + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(path) => Ok(Self(path.0)),
            Err(refusal) => Err(Error::bad_value(&["path"], refusal.body_text())),
        }
    }
}

/// The `Idempotency-Key`, set apart from the keys that chats and assistants make.
pub struct RequestKey(pub Option<RequestId>);

impl<S: Sync> FromRequestParts<S> for RequestKey {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let key = parts
            .headers
            .get("idempotency-key")
            .filter(|key| !key.is_empty());
        if key.is_some_and(|key| key.len() > 255) {
            return Err(Error::bad_value(
                &["header", "Idempotency-Key"],
                "it may have at most 255 bytes",
            ));
        }
        Ok(Self(key.map(|key| RequestId::of_api_call(key.as_bytes()))))
    }
}
