//! How every outgoing connection is made: the HTTP client, its proxy, the certificates that it
//! trusts, and the pause before another attempt.

mod backoff;
mod trust;

use std::{error::Error, net::IpAddr, time::Duration};

pub use backoff::Backoff;
use reqwest::{Client, ClientBuilder, Proxy, Url, redirect};
pub use trust::{tls_config, unverified_tls_config};

use crate::finding::Finding;

const USER_AGENT: &str = concat!("teamgate/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A client for calls to `url`: through `proxy` if given, else as `HTTPS_PROXY`, `HTTP_PROXY`,
/// `ALL_PROXY` and `NO_PROXY` say. This machine is always reached directly.
///
/// It follows no redirect and limits only the time to connect; the caller limits each request.
/// The error quotes neither address, since both may hold a password.
pub fn client_for(url: &str, proxy: Option<&str>) -> Result<ClientBuilder, Finding> {
    let url = parse_http_url(url)?;
    let proxy = match proxy.map(str::trim) {
        None | Some("") => None,
        Some(address) => Some(parse_proxy(address)?),
    };
    if is_loopback(&url) {
        return Ok(direct_client());
    }
    Ok(match proxy {
        Some(proxy) => builder().proxy(proxy),
        None => builder(),
    })
}

/// Like [`client_for`], but it uses no proxy, whatever the environment says.
pub fn direct_client() -> ClientBuilder {
    builder().no_proxy()
}

/// The innermost cause, which is the one that says what to mend: "Connection refused", not
/// "error sending request".
pub fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}

fn builder() -> ClientBuilder {
    Client::builder()
        .use_preconfigured_tls(trust::tls_config())
        // A redirect would carry a key to an address that it was not given for.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .user_agent(USER_AGENT)
}

fn parse_http_url(url: &str) -> Result<Url, Finding> {
    match Url::parse(url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(Finding::new(
            "the address is not an HTTP URL",
            "write it as https://host/path or http://host:port",
        )),
    }
}

fn parse_proxy(address: &str) -> Result<Proxy, Finding> {
    let scheme = match address.split_once("://") {
        Some((scheme, _)) => scheme.to_ascii_lowercase(),
        None => "http".into(),
    };
    let is_known = matches!(
        &*scheme,
        "http" | "https" | "socks4" | "socks4a" | "socks5" | "socks5h"
    );
    match Proxy::all(address) {
        Ok(proxy) if is_known => Ok(proxy),
        _ => Err(Finding::new(
            "the proxy is not a valid address",
            "write it as http://host:port or socks5h://host:port",
        )),
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_this_machine() {
        for (url, local) in [
            ("http://localhost:11434/v1", true),
            ("http://127.0.0.2", true),
            ("http://[::1]:80", true),
            ("https://localhost.example", false),
            ("https://192.0.2.1", false),
        ] {
            assert_eq!(is_loopback(&Url::parse(url).unwrap()), local, "{url}");
        }
    }

    #[test]
    fn refuses_a_bad_address_without_quoting_it() {
        for (url, proxy, good) in [
            (
                "https://api.example",
                Some("socks5h://me:SECRET@proxy.example:1080"),
                true,
            ),
            ("https://api.example", Some("proxy.example:7890"), true),
            ("https://api.example", Some(""), true),
            (
                "https://api.example",
                Some("ftp://me:SECRET@proxy.example"),
                false,
            ),
            ("https://api.example", Some("http://me:SECRET@"), false),
            ("api.example:443/SECRET", None, false),
        ] {
            let result = client_for(url, proxy).map(drop);
            assert_eq!(result.is_ok(), good, "{url} {proxy:?}");
            assert!(!format!("{result:?}").contains("SECRET"));
        }
    }
}
