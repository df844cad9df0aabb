//! One call of a platform's JSON API, and the access token that some of them want with it.

use std::time::Duration;

use reqwest::{
    RequestBuilder, StatusCode,
    header::{HeaderMap, RETRY_AFTER},
};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use crate::{SendError, json, network::describe};

const CALL_TIME: Duration = Duration::from_secs(30);
const USUAL_WAIT: Duration = Duration::from_secs(1);
/// A token is renewed this long before its end.
const RENEW_AHEAD: Duration = Duration::from_mins(5);
const LONGEST_LIFE: Duration = Duration::from_hours(24);

/// What the platform has answered, with any status.
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Null if it is not JSON.
    pub body: Value,
}

impl Answer {
    /// The wait that this header gives in seconds.
    pub fn wait_in(&self, header: &str) -> Option<Duration> {
        let seconds = self.headers.get(header)?.to_str().ok()?.parse().ok()?;
        Some(Duration::from_secs(seconds))
    }

    /// The error that tells the caller to wait for as long as the answer asks.
    pub fn wait(&self, whole_bot: bool) -> SendError {
        let time = self.wait_in(RETRY_AFTER.as_str()).unwrap_or(USUAL_WAIT);
        SendError::Wait { time, whole_bot }
    }

    /// For a failure whose code says nothing more than its status does.
    pub fn by_status(&self, reason: String) -> SendError {
        let reason = format!("{} {reason}", self.status).trim_end().to_owned();
        match self.status {
            StatusCode::TOO_MANY_REQUESTS => self.wait(false),
            StatusCode::SERVICE_UNAVAILABLE => SendError::NotSent(reason),
            status if status.is_server_error() => SendError::TryAgain(reason),
            // What is no JSON comes from something in front of the platform.
            status if self.body.is_null() && status.is_success() => SendError::TryAgain(reason),
            _ if self.body.is_null() => SendError::NotSent(reason),
            _ => SendError::Refused(reason),
        }
    }
}

/// Makes the request once, within 30 s.
pub async fn exchange(request: RequestBuilder) -> Result<Answer, SendError> {
    exchange_within(CALL_TIME, request).await
}

/// Makes the request once.
pub async fn exchange_within(time: Duration, request: RequestBuilder) -> Result<Answer, SendError> {
    let failed = |error: reqwest::Error| {
        if error.is_connect() || error.is_builder() {
            SendError::NotSent(describe(error))
        } else {
            SendError::TryAgain(describe(error))
        }
    };
    let response = request.timeout(time).send().await.map_err(failed)?;
    Ok(Answer {
        status: response.status(),
        headers: response.headers().clone(),
        body: json::parse(response.bytes().await.map_err(failed)?),
    })
}

/// A token that the platform gives for the bot's credentials, and when it is to be renewed.
#[derive(Default)]
pub struct AccessToken(Mutex<Option<(String, Instant)>>);

impl AccessToken {
    /// `fetching` is awaited only if a new one is needed. It gives the token and its life in seconds.
    pub async fn get(
        &self,
        fetching: impl Future<Output = Result<(String, u64), SendError>>,
    ) -> Result<String, SendError> {
        let mut held = self.0.lock().await;
        if let Some((token, renew_at)) = &*held
            && Instant::now() < *renew_at
        {
            return Ok(token.clone());
        }
        let (token, seconds) = fetching.await.map_err(SendError::before_send)?;
        let life = Duration::from_secs(seconds).min(LONGEST_LIFE);
        *held = Some((
            token.clone(),
            Instant::now() + life.saturating_sub(RENEW_AHEAD),
        ));
        Ok(token)
    }

    /// The next call fetches a new one.
    pub async fn forget(&self) {
        *self.0.lock().await = None;
    }
}
