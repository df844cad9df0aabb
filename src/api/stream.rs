//! Server-sent events, written by a future that lives only as long as its response.

use std::{convert::Infallible, time::Duration};

use axum::response::{
    IntoResponse, Response,
    sse::{Event, KeepAlive, Sse},
};
use futures_util::{FutureExt, StreamExt, future::ready, stream};
use serde::Serialize;
use tokio::sync::mpsc;

use crate::engine::Watch;

/// Well within what proxies and clients allow a silent connection.
pub const KEEP_ALIVE: Duration = Duration::from_secs(10);
const PACE: Duration = Duration::from_millis(100);
/// One event may hold a whole answer, and a watcher that reads nothing keeps this many in memory.
const UNSENT_EVENTS: usize = 1;

pub struct Events(mpsc::Sender<Event>);

impl Events {
    pub async fn send(&self, name: &str, data: impl Serialize) {
        self.send_as(Event::default().event(name), data).await;
    }

    pub async fn send_as(&self, event: Event, data: impl Serialize) {
        match serde_json::to_string(&data) {
            Ok(json) => self.send_raw(event.data(json)).await,
            Err(error) => tracing::error!("an event is left out of a stream: {error}"),
        }
    }

    pub async fn send_raw(&self, event: Event) {
        // The receiver is dropped only together with the future that writes.
        let _ = self.0.send(event).await;
    }
}

/// A slow reader holds `write` up, and one that hangs up drops it.
pub fn respond<F: Future<Output: Send> + Send + 'static>(
    write: impl FnOnce(Events) -> F,
) -> Response {
    let (sender, mut receiver) = mpsc::channel(UNSENT_EVENTS);
    let writing = write(Events(sender))
        .into_stream()
        .filter_map(|_| ready(None));
    let events = stream::select(
        writing,
        stream::poll_fn(move |context| receiver.poll_recv(context)),
    );
    let events =
        Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new().interval(KEEP_ALIVE));
    // Else nginx holds the events back.
    ([("x-accel-buffering", "no")], events).into_response()
}

/// Waits until there is something to tell a watcher.
pub async fn next_change(watch: &mut Watch) {
    watch.changed_after(PACE).await;
}
