//! The former client builder, for the callers that do not use the gateway's `net` yet.

use std::{error::Error, net::IpAddr};

use reqwest::{Client, ClientBuilder, Proxy, Url};

use crate::Finding;

pub const USER_AGENT: &str = concat!("teamgate/", env!("CARGO_PKG_VERSION"));

/// The innermost cause, which is the one that says what to mend: "Connection refused", not "error sending request".
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

/// A client for calls to `url`: through `proxy` if given, else as `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY`
/// and `NO_PROXY` say. This machine is always reached directly.
pub fn client_for(url: &str, proxy: Option<&str>) -> Result<ClientBuilder, Finding> {
    // Neither address is quoted in an error, since both may hold a password.
    let url = Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        Finding::new(
            "the address is not an HTTP URL",
            "write it as https://host/path or http://host:port",
        )
    })?;
    let proxy = proxy
        .map(str::trim)
        .filter(|proxy| !proxy.is_empty())
        .map(parse_proxy)
        .transpose()?;
    Ok(match proxy {
        _ if is_loopback(&url) => Client::builder().no_proxy(),
        Some(proxy) => Client::builder().proxy(proxy),
        None => Client::builder(),
    })
}

fn parse_proxy(address: &str) -> Result<Proxy, Finding> {
    let scheme = address
        .split_once("://")
        .map_or("http", |(scheme, _)| scheme)
        .to_ascii_lowercase();
    let known = matches!(
        &*scheme,
        "http" | "https" | "socks4" | "socks4a" | "socks5" | "socks5h"
    );
    Proxy::all(address).ok().filter(|_| known).ok_or_else(|| {
        Finding::new(
            "the proxy is not a valid address",
            "write it as http://host:port or socks5h://host:port",
        )
    })
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.to_canonical().is_loopback())
}
