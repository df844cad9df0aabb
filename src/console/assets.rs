//! The static files, built into the binary.

use axum::{
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};

use super::{live::fingerprint, visit::text};

pub async fn file(Path(name): Path<String>, headers: HeaderMap) -> Response {
    const SCRIPT: &str = "text/javascript; charset=utf-8";
    const STYLES: &str = concat!(
        include_str!("assets/base.css"),
        include_str!("assets/layout.css"),
        include_str!("assets/chat.css"),
        include_str!("assets/teams.css"),
        include_str!("assets/runs.css"),
    );
    let (media_type, content) = match name.as_str() {
        "console.css" => ("text/css; charset=utf-8", STYLES),
        "icons.svg" => ("image/svg+xml", include_str!("assets/icons.svg")),
        "logo.svg" => ("image/svg+xml", include_str!("assets/logo.svg")),
        "attach.js" => (SCRIPT, include_str!("assets/attach.js")),
        "chat.js" => (SCRIPT, include_str!("assets/chat.js")),
        "copy.js" => (SCRIPT, include_str!("assets/copy.js")),
        "dom.js" => (SCRIPT, include_str!("assets/dom.js")),
        "editor.js" => (SCRIPT, include_str!("assets/editor.js")),
        "live.js" => (SCRIPT, include_str!("assets/live.js")),
        "main.js" => (SCRIPT, include_str!("assets/main.js")),
        "place.js" => (SCRIPT, include_str!("assets/place.js")),
        "press.js" => (SCRIPT, include_str!("assets/press.js")),
        "request.js" => (SCRIPT, include_str!("assets/request.js")),
        "suggest.js" => (SCRIPT, include_str!("assets/suggest.js")),
        "transcript.js" => (SCRIPT, include_str!("assets/transcript.js")),
        "unsaved.js" => (SCRIPT, include_str!("assets/unsaved.js")),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let tag = format!("\"{:x}\"", fingerprint(content));
    let about = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &tag),
    ];
    if text(&headers, header::IF_NONE_MATCH) == tag {
        (StatusCode::NOT_MODIFIED, about).into_response()
    } else {
        (about, content).into_response()
    }
}
