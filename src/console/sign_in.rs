//! Who may use the console: a browser that has shown the printed link's code, or the API token.
//!
//! Its cookie is random. The store holds a digest of it that is keyed with the token, so a cookie outlives a restart
//! but not a new token, and a backup holds nothing that signs in.

use axum::{
    Form,
    extract::Query,
    http::{HeaderMap, HeaderName, Method, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use chrono::{TimeDelta, Utc};
use maud::html;
use parking_lot::Mutex;
use ring::hmac;
use serde::Deserialize;

use super::Console;
use super::visit::{Answer, Problem, Visit, cookie, go, text};
use crate::store::StoreError;

const LIFETIME: TimeDelta = TimeDelta::days(30);

/// The digest of the code in the printed link, until it is used.
#[derive(Default)]
pub struct Code(Mutex<Option<String>>);

impl Console {
    /// Whether the cookie opens the API to this request.
    pub async fn admits(&self, method: &Method, headers: &HeaderMap) -> Result<bool, StoreError> {
        Ok((method.is_safe() || is_same_origin(headers)) && has_cookie(self, headers).await?)
    }

    /// The path and query of a link that signs one browser in. It voids the link before.
    pub fn sign_in_path(&self) -> String {
        let code = random();
        *self.code.0.lock() = Some(digest(self, &code));
        format!("/sign-in?code={code}")
    }

    /// Makes the latest link work on every node, for a day.
    pub async fn share_link(&self) -> crate::store::Result<()> {
        let Some(digest) = self.code.0.lock().clone() else {
            return Ok(());
        };
        let until = Utc::now() + TimeDelta::days(1);
        self.api.services.access.share_link(&digest, until).await
    }
}

fn random() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Comparing digests, unlike comparing secrets, tells nothing by its timing.
fn digest(console: &Console, value: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, console.api.token.expose().as_bytes());
    hmac::sign(&key, value.as_bytes())
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Browsers share cookies between the ports of a host, so each gateway there needs a name of its own.
fn cookie_name(headers: &HeaderMap) -> String {
    let port = text(headers, header::HOST)
        .rsplit_once(':')
        .and_then(|(_, port)| port.parse::<u16>().ok());
    port.map_or("teamgate".into(), |port| format!("teamgate_{port}"))
}

fn set_cookie(headers: &HeaderMap, value: &str, lifetime: TimeDelta) -> [(HeaderName, String); 1] {
    let is_https = text(headers, HeaderName::from_static("x-forwarded-proto")) == "https"
        || text(headers, header::ORIGIN).starts_with("https:");
    let name = cookie_name(headers);
    let seconds = lifetime.num_seconds();
    let secure = if is_https { "; Secure" } else { "" };
    [(
        header::SET_COOKIE,
        format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"),
    )]
}

pub async fn has_cookie(console: &Console, headers: &HeaderMap) -> Result<bool, StoreError> {
    let Some(value) = cookie(headers, &cookie_name(headers)) else {
        return Ok(false);
    };
    console
        .api
        .services
        .access
        .is_signed_in(&digest(console, value))
        .await
}

/// Whether one of the console's own pages made the request. `SameSite` alone would let in a host's other ports.
pub fn is_same_origin(headers: &HeaderMap) -> bool {
    match text(headers, HeaderName::from_static("sec-fetch-site")) {
        // Browsers send that header only over HTTPS and to loopback.
        "" => text(headers, header::ORIGIN)
            .split_once("://")
            .is_some_and(|(_, host)| host == text(headers, header::HOST)),
        site => site == "same-origin",
    }
}

#[derive(Deserialize)]
pub struct Link {
    code: Option<String>,
}

pub async fn by_link(visit: Visit, Query(link): Query<Link>) -> Answer {
    let given = link.code.map(|code| digest(&visit.console, code.trim()));
    let is_right = match &given {
        Some(digest) => take_link(&visit.console, digest).await?,
        None => false,
    };
    if is_right {
        Ok((new_cookie(&visit).await?, Redirect::to("/")).into_response())
    } else if has_cookie(&visit.console, &visit.headers).await? {
        Ok(Redirect::to("/").into_response())
    } else {
        let used = visit.t(
            "This link has been used, or is from an earlier start. Restart the gateway for a new one, \
             or enter the token.",
            "这个链接已用过，或来自上一次启动。请重启网关获取新链接，或输入令牌。",
        );
        Ok(page(&visit, given.map(|_| used)))
    }
}

/// Whether the link has been printed and not yet used.
async fn take_link(console: &Console, digest: &str) -> crate::store::Result<bool> {
    let shared = console.api.services.access.take_shared_link(digest).await?;
    Ok(shared.unwrap_or_else(|| {
        console
            .code
            .0
            .lock()
            .take_if(|code| code == digest)
            .is_some()
    }))
}

#[derive(Deserialize)]
pub struct Credentials {
    token: String,
    /// The page to go on to.
    #[serde(default)]
    next: String,
}

pub async fn by_token(visit: Visit, Form(given): Form<Credentials>) -> Answer {
    if !is_same_origin(&visit.headers) {
        return Err(foreign(&visit));
    }
    if !visit.console.api.is_token(given.token.trim()) {
        return Err(Problem::refused(
            visit.t("That is not this gateway's token.", "这不是本网关的令牌。"),
        ));
    }
    let is_ours = given.next.strip_prefix('/').is_some_and(|rest| {
        !rest.starts_with('/')
            && rest
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"/-".contains(&byte))
    });
    Ok((
        new_cookie(&visit).await?,
        go(if is_ours { &given.next } else { "/" }),
    )
        .into_response())
}

async fn new_cookie(visit: &Visit) -> Result<[(HeaderName, String); 1], Problem> {
    let value = random() + &random();
    visit
        .services()
        .access
        .sign_in(digest(&visit.console, &value), Utc::now() + LIFETIME)
        .await?;
    Ok(set_cookie(&visit.headers, &value, LIFETIME))
}

pub async fn sign_out(visit: Visit) -> Answer {
    if let Some(value) = cookie(&visit.headers, &cookie_name(&visit.headers)) {
        visit
            .services()
            .access
            .sign_out(digest(&visit.console, value))
            .await?;
    }
    Ok((
        set_cookie(&visit.headers, "", TimeDelta::zero()),
        go("/sign-in"),
    )
        .into_response())
}

pub fn foreign(visit: &Visit) -> Problem {
    let why = visit.t(
        "A change must come from the console's own pages. Behind a proxy, pass the Host header on.",
        "更改必须来自控制台自己的页面。如果使用了反向代理，请转发 Host 请求头。",
    );
    Problem(StatusCode::FORBIDDEN, why.into())
}

/// It stands in for whichever page was asked for, and leads on to that one.
pub fn page(visit: &Visit, notice: Option<&str>) -> Response {
    let title = visit.t("Sign in", "登录");
    let body = html! { main.gate {
        form.card.stack method="post" action="/sign-in" {
            p.brand { img src="/assets/logo.svg" alt="" width="32" height="32"; "teamgate" }
            h1 { (title) }
            p.muted { (visit.t(
                "Open the link that the gateway printed when it started, or enter its API token.",
                "请打开网关启动时打印的链接，或输入它的 API 令牌。",
            )) }
            @if let Some(notice) = notice { p.notice role="alert" { (notice) } }
            input #next type="hidden" name="next";
            label.field {
                span { (visit.t("API token", "API 令牌")) }
                input type="password" name="token" autocomplete="current-password" required autofocus;
            }
            p.hint { (visit.t(
                "It is [http] token in config.toml, or else the file named token in the data folder.",
                "即 config.toml 中的 [http] token；未设置时，见数据目录中名为 token 的文件。",
            )) }
            button.primary { (title) }
        }
        (visit.language_switch())
    } };
    (StatusCode::UNAUTHORIZED, visit.document(title, body)).into_response()
}
