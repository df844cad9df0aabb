//! How a platform is reached. The gateway hands over the HTTP client, so no adapter builds one.

use std::{collections::BTreeMap, error::Error, sync::Arc, time::Duration};

use reqwest::{Client, RequestBuilder, Url};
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
    /// By [`crate::Credential::key`].
    pub credentials: BTreeMap<&'static str, SecretString>,
    /// Such as `https://api.telegram.org` or `https://discord.com`.
    pub api_base: String,
    pub network: Arc<dyn Network>,
}

impl Settings {
    /// The credential without what a paste brings along. Whether the rest is one is for the platform to say.
    pub(crate) fn credential(&self, key: &str) -> String {
        let given = self.credentials.get(key);
        let given = given.map_or("", |given| given.expose_secret().trim());
        given
            .strip_prefix("Bot ")
            .unwrap_or(given)
            .chars()
            .filter(char::is_ascii_graphic)
            .collect()
    }

    /// The credential that most platforms have.
    pub(crate) fn token(&self) -> String {
        self.credential("token")
    }

    /// `api_base`, parsed.
    pub(crate) fn base_url(&self) -> Result<Url, Finding> {
        Url::parse(&self.api_base)
            .map_err(|_| Finding::new("`api_base` is not a URL", "write it as scheme://host"))
    }

    /// A request for an address that the platform has named, which must be a web address.
    pub(crate) fn get(&self, url: &str) -> Result<RequestBuilder, SendError> {
        Ok(self.client_for(url)?.get(url))
    }

    /// A client for such an address.
    pub(crate) fn client_for(&self, url: &str) -> Result<Client, SendError> {
        let client = self.network.client_for(url);
        client.map_err(|finding| SendError::Refused(finding.problem))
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
    fetch(client.get(url), max_bytes).await
}

/// The body of the answer to `request`, refused once it passes `max_bytes`.
pub(crate) async fn fetch(request: RequestBuilder, max_bytes: u64) -> Result<Vec<u8>, SendError> {
    let broken = |error| SendError::TryAgain(describe(error));
    let mut response = request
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
            return Err(too_large(max_bytes));
        }
    }
    Ok(bytes)
}

pub(crate) fn too_large(max_bytes: u64) -> SendError {
    SendError::Refused(format!("the file is larger than {max_bytes} bytes"))
}

/// For an attachment that has no source, or one that cannot be read.
pub(crate) fn no_source() -> SendError {
    SendError::Refused("this attachment cannot be downloaded".into())
}
