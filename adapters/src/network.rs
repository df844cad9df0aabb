//! The one rule for proxies, which every outgoing HTTP client follows.

use std::net::IpAddr;

use reqwest::{Client, ClientBuilder, Proxy, Url};

use crate::Finding;

/// A client for calls to `url`: through `proxy` if given, else as `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY`
/// and `NO_PROXY` say. This machine is always reached directly.
pub fn client_for(url: &str, proxy: Option<&str>) -> Result<ClientBuilder, Finding> {
    // Neither address is quoted in an error, since both may hold a password.
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        Finding::new("the address is not an HTTP URL", "write it as https://host/path or http://host:port")
    })?;
    let proxy = proxy.map(str::trim).filter(|proxy| !proxy.is_empty()).map(parse_proxy).transpose()?;
    Ok(match proxy {
        _ if is_loopback(&url) => Client::builder().no_proxy(),
        Some(proxy) => Client::builder().proxy(proxy),
        None => Client::builder(),
    })
}

fn parse_proxy(address: &str) -> Result<Proxy, Finding> {
    let scheme = address.split_once("://").map_or("http", |(scheme, _)| scheme).to_ascii_lowercase();
    let known = matches!(&*scheme, "http" | "https" | "socks4" | "socks4a" | "socks5" | "socks5h");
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
            ("https://api.example", Some("socks5h://me:SECRET@proxy.example:1080"), true),
            ("https://api.example", Some("proxy.example:7890"), true),
            ("https://api.example", Some(""), true),
            ("https://api.example", Some("ftp://me:SECRET@proxy.example"), false),
            ("https://api.example", Some("http://me:SECRET@"), false),
            ("api.example:443/SECRET", None, false),
        ] {
            let result = client_for(url, proxy).map(drop);
            assert_eq!(result.is_ok(), good, "{url} {proxy:?}");
            assert!(!format!("{result:?}").contains("SECRET"));
        }
    }
}
