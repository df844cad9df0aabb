//! Reads `[store] url` as libpq does. No error quotes it, since it may hold a password.

use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use crate::{
    net::{root_cause, tls_config, unverified_tls_config},
    secret::Secret,
    store::error::{Result, StoreError},
};

const CONNECT_TIME: Duration = Duration::from_secs(4);
/// A node that freezes in a transaction must not keep its locks.
const SESSION_SETTINGS: &str =
    "-c idle_in_transaction_session_timeout=10s -c client_min_messages=warning";

/// All that a connection is made from.
#[derive(Clone)]
pub struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Address {
    /// Only `verify-ca` and `verify-full` check the server's certificate, and both check its name too.
    pub fn read(url: &Secret) -> Result<Self> {
        let refuse = |why: String| StoreError::BadAddress(why);
        let url = Url::parse(url.expose()).map_err(|error| refuse(error.to_string()))?;
        let mut verifies = false;
        let mut parameters = Vec::new();
        for parameter in url.query().unwrap_or_default().split_terminator('&') {
            if parameter.starts_with("sslrootcert=") {
                return Err(refuse(
                    "name the authority's file in SSL_CERT_FILE, not in sslrootcert".into(),
                ));
            }
            let is_verifying = matches!(parameter, "sslmode=verify-ca" | "sslmode=verify-full");
            verifies |= is_verifying;
            parameters.push(if is_verifying {
                "sslmode=require"
            } else {
                parameter
            });
        }
        let plain = format!(
            "{}?{}",
            &url[..url::Position::AfterPath],
            parameters.join("&")
        );
        let mut config: Config = plain.parse().map_err(|error| refuse(root_cause(&error)))?;

        let options = format!(
            "{SESSION_SETTINGS} {}",
            config.get_options().unwrap_or_default()
        );
        config
            .options(options)
            .application_name("teamgate")
            .connect_timeout(CONNECT_TIME);
        let mut tls = if verifies {
            tls_config()
        } else {
            unverified_tls_config()
        };
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Self {
            config,
            tls: MakeRustlsConnect::new(tls),
        })
    }
}

#[cfg(test)]
#[test]
fn an_address_is_read_or_refused_without_its_password() {
    use tokio_postgres::config::SslMode;

    let read = |query: &str| {
        Address::read(&Secret::new(format!(
            "postgres://me:p%40ss@db:6543/gate{query}"
        )))
    };
    for (query, mode) in [
        ("", SslMode::Prefer),
        ("?sslmode=verify-full", SslMode::Require),
        ("?sslmode=disable", SslMode::Disable),
    ] {
        let config = read(query).unwrap().config;
        assert_eq!(config.get_ssl_mode(), mode);
        assert_eq!(config.get_password(), Some(&b"p@ss"[..]));
    }
    for (query, hint) in [
        ("?sslmode=some", "sslmode"),
        ("?sslrootcert=ca.pem", "SSL_CERT_FILE"),
    ] {
        let refusal = read(query).err().unwrap().to_string();
        assert!(
            refusal.contains(hint) && !refusal.contains("p%40ss"),
            "{refusal}"
        );
    }
}
