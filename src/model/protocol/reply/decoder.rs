//! Cuts a response into events, and keeps a watcher up to date with the text.

use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

use super::draft::Draft;
use crate::{
    config::Price,
    model::{
        delta::{Delta, OnDelta},
        fault::{Fault, WEB_PAGE},
        protocol::kept::Kept,
    },
    run::{Cause, Prompt, Reply, Usage},
};

/// The data of the last event in Chat Completions. Relays add it to the other protocols.
pub const DONE: &str = "[DONE]";

/// Adds one event to the draft. It is given a JSON object, which may be a whole reply, or [`DONE`].
pub type EventReader = fn(&str, &mut Draft) -> Result<(), Fault>;

const STREAM_BYTES: NonZeroUsize = NonZeroUsize::new(16 << 20).unwrap();

pub struct Decoder {
    read_event: EventReader,
    framing: Framing,
    received: usize,
    draft: Draft,
    /// How much of the text the watcher has.
    shown: usize,
}

/// Told by the first byte, since servers label their bodies carelessly.
enum Framing {
    Unknown,
    Events(SseDecoder),
    /// The server ignored `stream`.
    Whole(Vec<u8>),
}

fn stream_too_large() -> Fault {
    Fault::new(Cause::TooLarge, "the stream is over the limit of 16 MiB")
}

impl Decoder {
    /// `kept` is what the reply must remember of its request.
    pub fn new(read_event: EventReader, kept: Kept) -> Self {
        Self {
            read_event,
            framing: Framing::Unknown,
            received: 0,
            draft: Draft::new(kept),
            shown: 0,
        }
    }

    /// The model has said why it stopped. Its usage may yet follow.
    pub fn has_finished(&self) -> bool {
        self.draft.stop.is_some()
    }

    /// The model thinks, and may send nothing until it is done.
    pub fn is_thinking(&self) -> bool {
        self.draft.is_thinking
    }

    /// The end marker has come.
    pub fn has_ended(&self) -> bool {
        self.draft.ended
    }

    /// Says whether the model made progress, which a keep-alive is not.
    pub fn feed(&mut self, bytes: &[u8], on_delta: OnDelta) -> Result<bool, Fault> {
        self.received += bytes.len();
        if self.received > STREAM_BYTES.get() {
            return Err(stream_too_large());
        }
        let before = self.draft.progress;
        self.frame(bytes)?;
        self.show(on_delta);
        Ok(self.draft.progress > before)
    }

    /// No more bytes will come.
    pub fn close(&mut self) -> Result<(), Fault> {
        let Framing::Whole(body) = &self.framing else {
            // The last event may lack its blank line. If it is torn, a finished reply loses only its usage.
            let finished = self.has_finished();
            return self
                .frame(b"\n\n")
                .or_else(|fault| if finished { Ok(()) } else { Err(fault) });
        };
        let body = String::from_utf8_lossy(body);
        if body.starts_with('[') {
            return Err(Fault::reported(None, &body));
        }
        (self.read_event)(&body, &mut self.draft)?;
        self.draft.end();
        Ok(())
    }

    pub fn usage(&self, prompt: &Prompt, price: Option<Price>) -> Usage {
        self.draft.usage(prompt, price)
    }

    /// The reply, if it counts as one. Its `model` is left to the caller.
    pub fn reply(
        &mut self,
        prompt: &Prompt,
        origin: &str,
        on_delta: OnDelta,
    ) -> Result<Reply, Fault> {
        let reply = self.draft.reply(prompt, origin)?;
        self.show(on_delta);
        Ok(reply)
    }

    pub fn retract(&mut self, on_delta: OnDelta) {
        if std::mem::take(&mut self.shown) > 0 {
            on_delta(Delta::Restart);
        }
    }

    fn show(&mut self, on_delta: OnDelta) {
        if self.draft.text.take_retracted() {
            self.retract(on_delta);
        }
        let text = self.draft.text.visible();
        if text.len() > self.shown {
            on_delta(Delta::Text(&text[self.shown..]));
            self.shown = text.len();
        }
    }

    fn frame(&mut self, mut bytes: &[u8]) -> Result<(), Fault> {
        match &mut self.framing {
            Framing::Unknown => {
                let padding =
                    |byte: &u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
                let Some(start) = bytes.iter().position(|byte| !padding(byte)) else {
                    return Ok(());
                };
                self.framing = match bytes[start] {
                    b'{' | b'[' => Framing::Whole(Vec::new()),
                    b'<' => {
                        return Err(Fault::new(Cause::Rejected, WEB_PAGE));
                    }
                    _ => Framing::Events(SseDecoder::with_limit(STREAM_BYTES)),
                };
                return self.frame(&bytes[start..]);
            }
            Framing::Whole(body) => {
                body.extend_from_slice(bytes);
                self.draft.progress += bytes.trim_ascii().len();
            }
            Framing::Events(events) => {
                while !self.draft.ended
                    && let Some(event) = events.next(&mut bytes)
                {
                    let SseEvent::Message(event) = event.map_err(|_| stream_too_large())? else {
                        continue;
                    };
                    let data = event.data.trim();
                    if event.event == "error" {
                        return Err(Fault::reported(None, data));
                    }
                    // Some relays keep the connection alive with words of their own.
                    if data == DONE || data.starts_with('{') {
                        (self.read_event)(data, &mut self.draft)?;
                    }
                }
            }
        }
        Ok(())
    }
}
