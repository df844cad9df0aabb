//! One HTTP request and its response, against the clock.

use std::{pin::pin, time::Duration};

use chrono::{DateTime, Utc};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Client, RequestBuilder, Response, header::HeaderMap};
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    Delta, OnDelta,
    batching::{OpenStream, Pieces, in_batches},
    choice::CallTarget,
    fault::{Fault, Recourse},
    protocol::Decoder,
};
use crate::{
    config::Provider,
    net::{client_for, root_cause},
    run::Cause,
    secret::Secret,
};

/// How long a model that has said that it thinks may send nothing at all.
const SILENT_THINKING: Duration = Duration::from_mins(10);
/// How long a finished reply waits for its usage and its end marker.
const USAGE_WAIT: Duration = Duration::from_secs(2);
/// How long the body may take to end after the marker. Only a body that ended frees its connection for reuse.
const CLOSE_WAIT: Duration = Duration::from_millis(100);
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);
const ERROR_BODY_BYTES: usize = 64 << 10;

pub fn client(target: &CallTarget) -> Result<Client, Fault> {
    let proxy = target.settings.proxy.as_ref().map(Secret::expose);
    client_for(target.url.as_str(), proxy)
        .map_err(|it| Fault::new(Cause::Misconfigured, format!("{} {}", it.problem, it.fix)))?
        .build()
        .map_err(|error| network(Cause::Misconfigured, error))
}

/// Sends the request and feeds its response to the decoder.
pub async fn run(
    request: RequestBuilder,
    provider: &Provider,
    decoder: &mut Decoder,
    on_delta: OnDelta<'_>,
) -> Result<(), Fault> {
    let patience = Patience::new(provider.first_token_timeout, provider.idle_timeout);
    let response = timeout_at(patience.deadline, request.send())
        .await
        .map_err(|_| patience.fault())?
        .map_err(|error| network(Cause::Unavailable, error))?;
    if !response.status().is_success() {
        return Err(refusal(response).await);
    }
    let body = response
        .bytes_stream()
        .map_ok(Vec::from)
        .map_err(|error| network(Cause::CutOff, error));
    read(body.boxed(), patience, decoder, on_delta).await
}

/// Sends a request whose reply is no stream, and gives its body.
pub async fn whole(request: RequestBuilder, max_bytes: usize) -> Result<Vec<u8>, Fault> {
    let sent = request.send().await;
    let mut response = sent.map_err(|error| network(Cause::Unavailable, error))?;
    if !response.status().is_success() {
        return Err(refusal(response).await);
    }
    let broken = |error| network(Cause::CutOff, error);
    let mut body = Vec::new();
    while let Some(bytes) = response.chunk().await.map_err(broken)? {
        body.extend_from_slice(&bytes);
        if body.len() > max_bytes {
            let message = format!("the reply is over {} MiB", max_bytes >> 20);
            return Err(Fault::new(Cause::TooLarge, message));
        }
    }
    Ok(body)
}

struct Patience {
    deadline: Instant,
    first_token: Duration,
    idle: Duration,
    started: bool,
    is_thinking: bool,
}

impl Patience {
    fn new(first_token: Duration, idle: Duration) -> Self {
        // A configured time may be too long to add to an instant.
        let [first_token, idle] =
            [first_token, idle].map(|it| it.min(Duration::from_secs(u32::MAX.into())));
        Self {
            deadline: Instant::now() + first_token,
            first_token,
            idle,
            started: false,
            is_thinking: false,
        }
    }

    fn renew(&mut self, decoder: &Decoder) {
        self.started = true;
        self.is_thinking = decoder.is_thinking();
        let wait = if decoder.has_finished() {
            self.idle.min(USAGE_WAIT)
        } else if self.is_thinking {
            self.idle.max(SILENT_THINKING)
        } else {
            self.idle
        };
        self.deadline = Instant::now() + wait;
    }

    fn fault(&self) -> Fault {
        let message = if self.is_thinking {
            format!(
                "the model thought for {:?} without a sign of life",
                self.idle.max(SILENT_THINKING)
            )
        } else if self.started {
            format!("the reply stalled for {:?} (idle_timeout)", self.idle)
        } else {
            format!(
                "no reply within {:?} (first_token_timeout)",
                self.first_token
            )
        };
        Fault::new(Cause::Timeout, message)
    }
}

async fn read(
    mut body: Pieces,
    mut patience: Patience,
    decoder: &mut Decoder,
    on_delta: OnDelta<'_>,
) -> Result<(), Fault> {
    // One timer for the whole stream: moving it later is cheaper than making one for each piece.
    let mut timer = pin!(tokio::time::sleep_until(patience.deadline));
    let stream = OpenStream::count();
    let mut is_batched = false;
    let mut has_shown_text = false;
    while !decoder.has_ended() {
        let next = tokio::select! {
            biased;
            next = body.next() => next,
            () = &mut timer => Some(Err(patience.fault())),
        };
        match next {
            Some(Ok(bytes)) => {
                let progressed = decoder.feed(&bytes, &mut |delta| {
                    has_shown_text |= matches!(delta, Delta::Text(_));
                    on_delta(delta);
                })?;
                // Hidden thinking shows no progress, so there a keep-alive counts.
                if progressed || decoder.is_thinking() {
                    if !patience.started {
                        on_delta(Delta::Began);
                    }
                    patience.renew(decoder);
                    timer.as_mut().reset(patience.deadline);
                }
                if has_shown_text && !is_batched && stream.is_one_of_many() {
                    body = in_batches(body);
                    is_batched = true;
                }
            }
            Some(Err(fault)) => {
                // Once the reply is whole, a break costs only the usage.
                let whole = decoder.close().is_ok() && decoder.has_finished();
                return if whole { Ok(()) } else { Err(fault) };
            }
            None => return decoder.close(),
        }
    }
    timeout(CLOSE_WAIT, async {
        while let Some(Ok(_)) = body.next().await {}
    })
    .await
    .ok();
    Ok(())
}

async fn refusal(mut response: Response) -> Fault {
    let mut body = Vec::new();
    let read = async {
        while body.len() < ERROR_BODY_BYTES
            && let Ok(Some(bytes)) = response.chunk().await
        {
            body.extend_from_slice(&bytes);
        }
    };
    // The status alone is enough to go on.
    timeout(ERROR_BODY_WAIT, read).await.ok();
    let fault = Fault::reported(
        Some(response.status().as_u16()),
        &String::from_utf8_lossy(&body),
    );
    Fault {
        wait: stated_wait(response.headers(), Utc::now()).or(fault.wait),
        ..fault
    }
}

fn stated_wait(headers: &HeaderMap, now: DateTime<Utc>) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name| header(name)?.parse::<f64>().ok();
    match number("retry-after-ms")
        .map(|ms| ms / 1000.0)
        .or(number("retry-after"))
    {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        None => (DateTime::parse_from_rfc2822(header("retry-after")?)
            .ok()?
            .to_utc()
            - now)
            .to_std()
            .ok(),
    }
}

/// Names the host and the innermost cause. The whole address may hold credentials.
fn network(cause: Cause, error: reqwest::Error) -> Fault {
    let host = error
        .url()
        .map(|url| format!(" to {}", url.origin().ascii_serialization()));
    let recourse = match cause {
        Cause::Misconfigured => Recourse::None,
        _ if error.is_connect() => Recourse::WaitIfKnown,
        _ => Recourse::Wait,
    };
    let root = root_cause(&error.without_url());
    let message = format!("the connection{} failed: {root}", host.unwrap_or_default());
    Fault {
        recourse,
        ..Fault::new(cause, message)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::stream;

    use super::*;
    use crate::{config::Protocol, model::protocol::decoder_for};

    #[tokio::test(start_paused = true)]
    async fn only_progress_buys_time() {
        let thought = "data: {\"choices\":[{\"delta\":{\"reasoning\":\"hm\"}}]}\n\n";
        let role =
            "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n";
        let stop = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n";
        for (pieces, seconds, cause) in [
            (vec![role], 35, Some(Cause::Timeout)),
            (vec![thought; 6], 75, Some(Cause::Timeout)),
            (vec![thought, stop], 22, None),
        ] {
            let body = stream::iter(pieces)
                .chain(stream::repeat(": ping\n\n"))
                .then(async |piece| {
                    tokio::time::sleep(Duration::from_secs(10)).await;
                    Ok(piece.into())
                });
            let start = Instant::now();
            let patience = Patience::new(Duration::from_secs(35), Duration::from_secs(15));
            let read = read(
                body.boxed(),
                patience,
                &mut decoder_for(Protocol::Openai),
                &mut |_| {},
            )
            .await;
            assert_eq!(
                (start.elapsed().as_secs(), read.err().map(|it| it.cause)),
                (seconds, cause)
            );
        }
    }

    #[tokio::test(start_paused = true)]
    async fn hidden_thinking_is_no_stall() {
        let claude = r#"{"type":"content_block_start","content_block":{"type":"thinking"}}"#;
        let claude_done = r#"{"type":"content_block_stop"}"#;
        let ping = r#"{"type":"ping"}"#;
        let openai = r#"{"type":"response.output_item.added","item":{"type":"reasoning"}}"#;
        let openai_done = r#"{"type":"response.output_item.done","item":{"type":"reasoning"}}"#;
        for (protocol, events, stalls_after) in [
            (
                Protocol::Anthropic,
                vec![claude, ping, ping, ping, claude_done],
                5 * 300 + 15,
            ),
            (Protocol::Anthropic, vec![claude], 300 + 600),
            (Protocol::Responses, vec![openai, openai_done], 2 * 300 + 15),
        ] {
            let body = stream::iter(events)
                .then(async |event| {
                    tokio::time::sleep(Duration::from_secs(300)).await;
                    Ok(format!("data: {event}\n\n").into())
                })
                .chain(stream::pending());
            let start = Instant::now();
            let patience = Patience::new(Duration::from_secs(301), Duration::from_secs(15));
            let read = read(
                body.boxed(),
                patience,
                &mut decoder_for(protocol),
                &mut |_| {},
            )
            .await;
            assert_eq!(read.unwrap_err().cause, Cause::Timeout);
            assert_eq!(start.elapsed().as_secs(), stalls_after, "{protocol:?}");
        }
    }

    #[test]
    fn stated_waits_are_read() {
        let now = "2030-01-01T00:00:00Z".parse().unwrap();
        for (name, value, millis) in [
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "1.5", Some(1500)),
            ("retry-after", "Tue, 01 Jan 2030 00:00:07 GMT", Some(7000)),
            ("retry-after", "-1", None),
            ("retry-after", "NaN", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(
                stated_wait(&headers, now),
                millis.map(Duration::from_millis),
                "{value}"
            );
        }
    }
}
