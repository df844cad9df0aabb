//! Every failure as a person should get it: in their language, and as a page where they followed a link.

use axum::{
    extract::Request,
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{
    sign_in,
    visit::{Problem, Visit, text},
};

/// Programs call what lies under these, so its errors stay as they are.
const FOR_PROGRAMS: [&str; 5] = ["api", "v1", "mcp", "hooks", "metrics"];

/// A layer for the whole site, since an unknown address belongs to no page.
pub async fn for_people(visit: Visit, request: Request, next: Next) -> Response {
    let root = request.uri().path().split('/').nth(1).unwrap_or_default();
    if FOR_PROGRAMS.contains(&root) {
        return next.run(request).await;
    }
    let is_link = request.method().is_safe() && visit.accepts("text/html");
    let response = next.run(request).await;
    let status = response.status();
    let media_type = text(response.headers(), header::CONTENT_TYPE);
    let is_failure = status.is_client_error() || status.is_server_error();
    let is_for_a_program = !is_link && media_type.starts_with("application/json");
    if !is_failure || is_for_a_program || media_type.starts_with("text/html") {
        return response;
    }
    let problem = match response.extensions().get() {
        Some(Problem(_, why)) => Problem(status, visit.worded(why)),
        None => unexplained(&visit, status),
    };
    let shown = match status {
        _ if !is_link => problem.into_response(),
        StatusCode::UNAUTHORIZED => sign_in::page(&visit, None),
        _ => visit.problem_page(&problem),
    };
    super::protect(shown).await
}

/// For what was refused before any page saw it.
fn unexplained(visit: &Visit, status: StatusCode) -> Problem {
    let why = match status {
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => visit.t(
            "There is no page at this address.",
            "这个地址没有对应的页面。",
        ),
        StatusCode::PAYLOAD_TOO_LARGE => {
            visit.t("This is too large to send.", "内容太大，无法发送。")
        }
        _ => visit.t(
            "The address or the form holds something that cannot be read.",
            "地址或表单中有无法识别的内容。",
        ),
    };
    Problem(status, why.into())
}
