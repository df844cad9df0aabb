//! How a platform is reached, and the one rule for proxies that every outgoing HTTP client follows.

use std::{error::Error, net::IpAddr, time::Duration};

use reqwest::{Client, ClientBuilder, Proxy, Url, redirect};
use secrecy::{ExposeSecret, SecretString};

use crate::{Finding, SendError};

pub const USER_AGENT: &str = concat!("teamgate/", env!("CARGO_PKG_VERSION"));

#[derive(Debug, Clone)]
pub struct Settings {
    pub token: SecretString,
    /// Such as `https://api.telegram.org` or `https://discord.com`.
    pub api_base: String,
    pub proxy: Option<SecretString>,
}

impl Settings {
    /// The token without what a paste brings along. Whether the rest is one is for the platform to say.
    pub(crate) fn token(&self) -> String {
        let token = self.token.expose_secret().trim();
        token
            .strip_prefix("Bot ")
            .unwrap_or(token)
            .chars()
            .filter(char::is_ascii_graphic)
            .collect()
    }

    pub(crate) fn client(&self, url: &str) -> Result<Client, Finding> {
        client_for(url, self.proxy.as_ref().map(ExposeSecret::expose_secret))?
            .connect_timeout(Duration::from_secs(10))
            .redirect(redirect::Policy::none())
            .build()
            .map_err(|error| Finding::new(describe(error), "check the proxy settings"))
    }
}

/// The error with its deepest cause, and without the address, which may hold a token.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    match error.source() {
        Some(cause) => format!("{error}: {}", root_cause(cause)),
        None => error.to_string(),
    }
}

/// The innermost cause, which is the one that says what to mend: "Connection refused", not "error sending request".
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

pub(crate) async fn download(
    client: &Client,
    url: Url,
    max_bytes: u64,
) -> Result<Vec<u8>, SendError> {
    let broken = |error| SendError::TryAgain(describe(error));
    let mut response = client
        .get(url)
        .timeout(Duration::from_secs(30))
        .send()
        .await
        .map_err(broken)?;
    let status = response.status();
    if !status.is_success() {
        let kind = if status.is_server_error() || status == 429 {
            SendError::TryAgain
        } else {
            SendError::Refused
        };
        return Err(kind(format!("the download failed with {status}")));
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() as u64 > max_bytes {
            return Err(SendError::Refused(format!(
                "the file is larger than {max_bytes} bytes"
            )));
        }
    }
    Ok(bytes)
}

/// The pause after so many failures in a row: half a second, doubling up to 15 s.
pub(crate) fn backoff(failures: u32) -> Duration {
    (Duration::from_millis(250) * 2u32.pow(failures.min(6))).min(Duration::from_secs(15))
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
