//! How a platform is reached. The gateway hands over the HTTP client, so no adapter builds one.

use std::{error::Error, sync::Arc, time::Duration};

use reqwest::{Client, Url};
use secrecy::{ExposeSecret, SecretString};

use crate::{Finding, SendError};

/// The gateway's way to the outside, with this bot's proxy.
pub trait Network: Send + Sync {
    /// A client with no open connection, for calls to `url`. It follows no redirect, and limits
    /// only the time to connect.
    fn client_for(&self, url: &str) -> Result<Client, Finding>;

    /// The pause after so many failures in a row, counted from 1.
    fn pause_after(&self, failures: u32) -> Duration;
}

/// What an adapter needs to reach its platform.
#[derive(Clone)]
pub struct Settings {
    pub token: SecretString,
    /// Such as `https://api.telegram.org` or `https://discord.com`.
    pub api_base: String,
    pub network: Arc<dyn Network>,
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
}

/// The error with its deepest cause, and without the address, which may hold a token.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let Some(mut cause) = error.source() else {
        return error.to_string();
    };
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    format!("{error}: {cause}")
}

/// The body at `url`, refused once it passes `max_bytes`.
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
        let reason = format!("the download failed with {status}");
        if status.is_server_error() || status == 429 {
            return Err(SendError::TryAgain(reason));
        }
        return Err(SendError::Refused(reason));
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
