//! Who may call: whoever holds the token, and with `trust_loopback` the programs on this machine.

use std::net::{IpAddr, SocketAddr};

use axum::{
    extract::{ConnectInfo, Request},
    http::{HeaderMap, HeaderName, StatusCode, header, uri::Authority},
    response::{IntoResponse, Response},
};
use subtle::ConstantTimeEq;

use super::{App, Error};

const NEEDS_TOKEN: &str = "Not authenticated: send the header `Authorization: Bearer TOKEN`";

impl App {
    /// Whether the request carries the token, or comes from a local program that needs none.
    pub fn admits(&self, request: &Request) -> bool {
        if bearer(request.headers()).is_some_and(|token| self.is_token(token)) {
            return true;
        }
        self.services.config().http.trust_loopback
            && is_from_loopback(request)
            && is_direct(request.headers())
    }

    /// The 401 for a request that was not admitted, with a hint on how to get in.
    pub fn turn_away(&self, request: &Request) -> Response {
        let hint = if !is_from_loopback(request) {
            ""
        } else if self.services.config().http.trust_loopback {
            "; `trust_loopback` needs a loopback Host, no foreign Origin and no forwarding header"
        } else {
            ", or set `trust_loopback = true` under [http] to admit local programs without it"
        };
        let error = Error::new(StatusCode::UNAUTHORIZED, format!("{NEEDS_TOKEN}{hint}"))
            .coded("invalid_api_key");
        ([(header::WWW_AUTHENTICATE, "Bearer")], error).into_response()
    }

    /// Compares in constant time.
    pub fn is_token(&self, given: &str) -> bool {
        !given.is_empty() && bool::from(given.as_bytes().ct_eq(self.token.expose().as_bytes()))
    }
}

fn is_from_loopback(request: &Request) -> bool {
    request
        .extensions()
        .get::<ConnectInfo<SocketAddr>>()
        .is_some_and(|peer| is_loopback(peer.ip()))
}

/// The token of an `Authorization: Bearer` header.
pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = str::from_utf8(headers.get(header::AUTHORIZATION)?.as_bytes())
        .ok()?
        .split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

/// Neither a proxy nor another site's page has made this request on someone else's behalf.
fn is_direct(headers: &HeaderMap) -> bool {
    let host = headers
        .get(header::HOST)
        .and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = host else { return false };
    let name = host.host().trim_matches(['[', ']']);
    let own_origin = format!("http://{host}");
    (name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(is_loopback))
        && headers
            .get_all(header::ORIGIN)
            .iter()
            .all(|origin| *origin == own_origin)
        && !headers.keys().any(tells_of_a_proxy)
}

fn tells_of_a_proxy(name: &HeaderName) -> bool {
    let name = name.as_str();
    name.contains("forwarded")
        || name.ends_with("client-ip")
        || matches!(name, "via" | "x-real-ip" | "cf-connecting-ip")
}
