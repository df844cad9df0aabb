//! A response's bytes in, a reply out. Nothing here does I/O or reads a clock.

mod anthropic;
mod draft;
mod openai;
mod think;
mod written_call;

use std::{borrow::Cow, num::NonZeroUsize};

use serde::Deserialize;
use sse_core::{SseDecoder, SseEvent};

use self::draft::Draft;
use super::{Delta, OnDelta, fault::Fault};
use crate::{
    config::{Price, Protocol},
    run::{Cause, Prompt, Reply, Usage},
};

const STREAM_BYTES: NonZeroUsize = NonZeroUsize::new(16 << 20).unwrap();

pub struct Decoder {
    protocol: Protocol,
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

/// A JSON string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

fn text<'a>(field: &'a Option<Str>) -> &'a str {
    field.as_ref().map_or("", |field| &field.0)
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Fault> {
    // serde's own message could quote the model's reasoning.
    serde_json::from_str(json)
        .map_err(|_| Fault::new(Cause::CutOff, "the reply has broken or unexpected JSON"))
}

fn stream_too_large() -> Fault {
    Fault::new(Cause::TooLarge, "the stream is over the limit of 16 MiB")
}

impl Decoder {
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            framing: Framing::Unknown,
            received: 0,
            draft: Draft::default(),
            shown: 0,
        }
    }

    /// The model has said why it stopped. Its usage may yet follow.
    pub fn has_finished(&self) -> bool {
        self.draft.stop.is_some()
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
        match self.protocol {
            _ if body.starts_with('[') => Err(Fault::reported(None, &body)),
            Protocol::Openai | Protocol::Responses => openai::event(&body, &mut self.draft),
            Protocol::Anthropic => anthropic::event(&body, &mut self.draft),
        }?;
        self.draft.end();
        Ok(())
    }

    pub fn usage(&self, prompt: &Prompt, price: Option<Price>) -> Usage {
        let usage = self.draft.usage(prompt);
        Usage {
            cost: price.map(|price| price.of(usage.input_tokens, usage.output_tokens)),
            ..usage
        }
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
                        return Err(Fault::new(
                            Cause::Rejected,
                            "the reply is a web page; check `api_base`",
                        ));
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
                    match (event.data.trim(), self.protocol) {
                        (data, _) if event.event == "error" => {
                            return Err(Fault::reported(None, data));
                        }
                        ("[DONE]", _) => self.draft.end(),
                        // Some relays keep the connection alive with words of their own.
                        (data, _) if !data.starts_with('{') => {}
                        (data, Protocol::Openai | Protocol::Responses) => {
                            openai::event(data, &mut self.draft)?
                        }
                        (data, Protocol::Anthropic) => anthropic::event(data, &mut self.draft)?,
                    }
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
