//! One request to the console, and the ways to answer it.

use std::{convert::Infallible, fmt::Display, sync::Arc};

use axum::{
    Extension,
    extract::FromRequestParts,
    http::{HeaderMap, HeaderName, StatusCode, header, request::Parts},
    response::{Html, IntoResponse, Response},
};
use maud::Markup;

use super::{Console, address::escaped, chinese};
use crate::{
    config::Language,
    identity::PersonId,
    run::Origin,
    service::{OrderError, Services, StartError, WEB_CHANNEL},
    store::{StoreError, TeamError},
};

/// One request: the console, who is looking and in which language.
#[derive(Clone)]
pub struct Visit {
    pub console: Arc<Console>,
    pub headers: HeaderMap,
    pub language: Language,
}

impl FromRequestParts<Arc<Console>> for Visit {
    type Rejection = Infallible;

    async fn from_request_parts(
        parts: &mut Parts,
        console: &Arc<Console>,
    ) -> Result<Self, Infallible> {
        let headers = parts.headers.clone();
        let named = |tag: &str| {
            if tag.starts_with("zh") {
                Language::Zh
            } else {
                Language::En
            }
        };
        let language = (cookie(&headers, "teamgate_language").map(named))
            .or(console.api.services.config().language)
            .unwrap_or_else(|| named(text(&headers, header::ACCEPT_LANGUAGE)));
        Ok(Self {
            console: console.clone(),
            headers,
            language,
        })
    }
}

impl Visit {
    /// The one of two texts that is in the visitor's language.
    pub fn t<T>(&self, english: T, chinese: T) -> T {
        self.language.pick(english, chinese)
    }

    /// What another part of the gateway has said in English, in the visitor's language.
    pub fn worded(&self, english: &str) -> String {
        match self.language {
            Language::En => english.into(),
            Language::Zh => chinese::translate(english),
        }
    }

    pub fn services(&self) -> &Services {
        &self.console.api.services
    }

    pub fn accepts(&self, media_type: &str) -> bool {
        text(&self.headers, header::ACCEPT).contains(media_type)
    }

    /// The same person as in the web chat.
    pub fn origin(&self) -> Origin {
        Origin {
            person: PersonId::new(WEB_CHANNEL, "console"),
            name: "console".into(),
            ..Origin::operator(self.language)
        }
    }

    /// For an action on something that is no longer as it was shown.
    pub fn outdated(&self) -> Problem {
        let why = self.t(
            "This has changed since it was shown, so nothing was done.",
            "该项在显示之后已有变化，因此未执行任何操作。",
        );
        Problem(StatusCode::CONFLICT, why.into())
    }

    pub fn missing(&self) -> Problem {
        let why = self.t(
            "This is not here. It may have been deleted.",
            "找不到这项内容，它可能已被删除。",
        );
        Problem(StatusCode::NOT_FOUND, why.into())
    }
}

/// A header's value, or nothing.
pub fn text(headers: &HeaderMap, name: HeaderName) -> &str {
    headers
        .get(name)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let pairs = headers
        .get_all(header::COOKIE)
        .iter()
        .flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    pairs
        .filter_map(|pair| str::from_utf8(pair).ok())
        .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

pub type Answer = Result<Response, Problem>;

/// Answers a form: each of these elements takes the place of the one with its id.
pub fn patch(elements: Markup) -> Answer {
    Ok(Html(elements.into_string()).into_response())
}

/// Refuses a form, with elements that say why.
pub fn refuse_with(elements: Markup) -> Answer {
    let mark = [("teamgate-elements", "true")];
    Ok((
        StatusCode::UNPROCESSABLE_ENTITY,
        mark,
        Html(elements.into_string()),
    )
        .into_response())
}

/// Answers a form: the browser goes to this page.
pub fn go(path: &str) -> Answer {
    Ok((StatusCode::NO_CONTENT, [(header::LOCATION, path)]).into_response())
}

/// Answers a form whose effect reaches the page through its stream.
pub fn done() -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// As bytes of no known type, so that no browser adds an ending to the name.
pub fn download(name: &str, content: String) -> Answer {
    let disposition = format!("attachment; filename*=UTF-8''{}", escaped(name));
    Ok((
        [(header::CONTENT_DISPOSITION, disposition)],
        content.into_bytes(),
    )
        .into_response())
}

/// Shown as a notice after a form, and as a page of its own after a link. English text is translated on its way out.
#[derive(Debug, Clone)]
pub struct Problem(pub StatusCode, pub String);

impl Problem {
    pub fn refused(why: impl Display) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, why.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Extension(self.clone()), self.1).into_response()
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
    }
}

macro_rules! refusals {
    ($($error:ident),+) => {$(
        impl From<$error> for Problem {
            fn from(error: $error) -> Self {
                match error {
                    $error::Store(error) => error.into(),
                    error => Self::refused(error),
                }
            }
        }
    )+};
}

refusals!(OrderError, StartError, TeamError);
