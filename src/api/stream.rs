//! Server-sent events, written by a future that lives only as long as its response.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::{Body, Bytes},
    response::{IntoResponse, Response},
};
use futures_util::{FutureExt, StreamExt, future::ready, stream};
use serde::Serialize;
use tokio::{sync::mpsc, time::timeout};

use crate::engine::Watch;

/// Well within what proxies and clients allow a silent connection.
pub const KEEP_ALIVE: Duration = Duration::from_secs(10);
const PACE: Duration = Duration::from_millis(100);

/// One event as it is sent. Its clones share their bytes.
#[derive(Clone, PartialEq)]
pub struct Frame(Bytes);

impl Frame {
    /// The end of a stream in OpenAI's protocol.
    pub const DONE: Self = Self(Bytes::from_static(b"data: [DONE]\n\n"));
    /// Clients ignore it.
    const COMMENT: Self = Self(Bytes::from_static(b":\n\n"));

    pub fn unnamed(data: impl Serialize) -> Self {
        Self::with_fields("", data)
    }

    pub fn named(name: &str, data: impl Serialize) -> Self {
        Self::with_fields(&format!("event: {name}\n"), data)
    }

    pub fn numbered(name: &str, id: usize, data: impl Serialize) -> Self {
        Self::with_fields(&format!("event: {name}\nid: {id}\n"), data)
    }

    /// JSON has no line breaks, so it is always one `data` line.
    fn with_fields(fields: &str, data: impl Serialize) -> Self {
        match serde_json::to_string(&data) {
            Ok(json) => Self([fields, "data: ", &json, "\n\n"].concat().into()),
            Err(error) => {
                tracing::error!("an event is left out of a stream: {error}");
                Self::COMMENT
            }
        }
    }
}

pub struct Events(mpsc::Sender<Frame>);

impl Events {
    pub async fn send(&self, name: &str, data: impl Serialize) {
        self.send_frame(Frame::named(name, data)).await;
    }

    pub async fn send_frame(&self, frame: Frame) {
        // The receiver is dropped only together with the future that writes.
        let _ = self.0.send(frame).await;
    }
}

/// A slow reader holds `write` up, and one that hangs up drops it.
pub fn respond<F: Future<Output: Send> + Send + 'static>(
    write: impl FnOnce(Events) -> F,
) -> Response {
    let (sender, receiver) = mpsc::channel(1);
    let writing = write(Events(sender))
        .into_stream()
        .filter_map(|_| ready(None));
    let frames = stream::unfold(receiver, |mut receiver| async {
        let next = timeout(KEEP_ALIVE, receiver.recv()).await;
        let Frame(bytes) = next.unwrap_or(Some(Frame::COMMENT))?;
        Some((Ok::<_, Infallible>(bytes), receiver))
    });
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        // Else nginx holds the events back.
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(stream::select(writing, frames))).into_response()
}

/// Waits until there is something to tell a watcher.
pub async fn next_change(watch: &mut Watch) {
    watch.changed_after(PACE).await;
}
