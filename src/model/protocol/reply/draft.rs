//! A reply as it grows, and whether it counts as one in the end.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::{think::ThinkFilter, tokens::Tokens, written_call::is_written_call};
use crate::{
    config::Price,
    model::{
        fault::{Fault, Recourse},
        protocol::kept::{Item, Kept},
    },
    run::{Cause, Prompt, Reply, ToolCall, Usage, estimate_tokens},
};

const OUTPUT_BYTES: usize = 1 << 20;
/// Arguments are JSON, so an output of the full size takes more room in them.
const ARGUMENT_BYTES: usize = 4 << 20;
const MOST_CALLS: usize = 1000;
/// Room for reasoning and a message before each call.
const MOST_ITEMS: usize = 4 * MOST_CALLS;

#[derive(Default)]
pub struct Draft {
    pub text: ThinkFilter,
    pub calls: Vec<PendingCall>,
    pub kept: Kept,
    pub stop: Option<Stop>,
    pub ended: bool,
    pub tokens: Tokens,
    /// The model has said that it thinks, which it may do in silence.
    pub is_thinking: bool,
    /// Grows with all that the model writes.
    pub progress: usize,
    /// The same, with a byte of ASCII as 1 and any other character as 4, for an estimate.
    quarter_tokens: u64,
    argument_bytes: usize,
}

#[derive(Default)]
pub struct PendingCall {
    pub index: Option<i64>,
    pub call: ToolCall,
    pub signature: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stop {
    Done,
    Length,
    Refused,
    ContextFull,
    Broken,
}

impl Draft {
    /// `kept` is what the reply must remember of its request.
    pub fn new(kept: Kept) -> Self {
        Self {
            kept,
            ..Self::default()
        }
    }

    pub fn begin_thinking(&mut self) {
        self.progress += 1;
        self.is_thinking = true;
    }

    pub fn end_thinking(&mut self) {
        self.progress += usize::from(self.is_thinking);
        self.is_thinking = false;
    }

    pub fn keep_item(&mut self, item: Item) -> Result<(), Fault> {
        if self.kept.items.len() == MOST_ITEMS {
            return Err(Fault::new(
                Cause::TooLarge,
                "the reply is over the limit of 4000 items",
            ));
        }
        self.kept.items.push(item);
        Ok(())
    }
    /// Notes something that the model wrote, shown or not.
    pub fn wrote(&mut self, piece: &str) {
        self.progress += piece.len();
        self.quarter_tokens += if piece.is_ascii() {
            piece.len() as u64
        } else {
            estimate_tokens(piece) * 4
        };
    }

    pub fn add_text(&mut self, piece: &str) -> Result<(), Fault> {
        self.wrote(piece);
        if !piece.is_empty() {
            self.end_thinking();
        }
        self.text.push(piece);
        self.check_size()
    }

    /// Gives the new call's place.
    pub fn add_call(&mut self, index: Option<i64>) -> Result<usize, Fault> {
        if self.calls.len() == MOST_CALLS {
            return Err(Fault::new(
                Cause::TooLarge,
                "the reply is over the limit of 1000 tool calls",
            ));
        }
        self.progress += 1;
        self.end_thinking();
        self.calls.push(PendingCall {
            index,
            ..PendingCall::default()
        });
        Ok(self.calls.len() - 1)
    }

    pub fn add_arguments(&mut self, place: usize, piece: &str) -> Result<(), Fault> {
        self.wrote(piece);
        self.calls[place].call.arguments.push_str(piece);
        self.argument_bytes += piece.len();
        self.check_size()
    }

    fn check_size(&self) -> Result<(), Fault> {
        if self.text.visible().len() > OUTPUT_BYTES {
            Err(Fault::new(
                Cause::TooLarge,
                "the output is over the limit of 1 MiB",
            ))
        } else if self.argument_bytes > ARGUMENT_BYTES {
            Err(Fault::new(
                Cause::TooLarge,
                "the tool calls' arguments are over the limit of 4 MiB",
            ))
        } else {
            Ok(())
        }
    }

    /// Takes the word of Chat Completions or Messages for it.
    pub fn stopped(&mut self, reason: &str) {
        let stop = match reason {
            "" => return,
            "length" | "max_tokens" | "model_length" => Stop::Length,
            "content_filter" | "refusal" | "sensitive" => Stop::Refused,
            "model_context_window_exceeded" => Stop::ContextFull,
            "error" | "abort" | "network_error" | "insufficient_system_resource" | "pause_turn" => {
                Stop::Broken
            }
            _ => Stop::Done,
        };
        self.stop_with(stop);
    }

    /// A plain stop never overrides a worse one.
    pub fn stop_with(&mut self, stop: Stop) {
        self.end_thinking();
        if matches!(self.stop, None | Some(Stop::Done)) {
            self.progress += usize::from(self.stop.is_none());
            self.stop = Some(stop);
        }
    }

    pub fn end(&mut self) {
        self.stopped("stop");
        self.ended = true;
    }

    /// An attempt that the model never began costs only what the provider reported.
    pub fn usage(&self, prompt: &Prompt, price: Option<Price>) -> Usage {
        let began = self.quarter_tokens > 0 || self.stop.is_some() || self.is_thinking;
        let input = self.tokens.input.filter(|&tokens| tokens > 0);
        let output = self
            .tokens
            .output
            .filter(|&tokens| tokens > 0 || self.quarter_tokens == 0);
        let usage = Usage {
            input_tokens: input.unwrap_or_else(|| if began { prompt.estimate_tokens() } else { 0 }),
            output_tokens: output.unwrap_or(self.quarter_tokens.div_ceil(4)),
            estimated: began && (input.is_none() || output.is_none()),
            ..Usage::default()
        };
        self.tokens.bill(usage, price)
    }

    pub fn reply(&mut self, prompt: &Prompt, origin: &str) -> Result<Reply, Fault> {
        self.kept.think = self.text.finish();
        self.check_size()?;
        self.calls
            .retain(|it| !it.call.name.is_empty() || !it.call.arguments.is_empty());
        let shortened = self.judge(prompt)?;
        let mut kept = std::mem::take(&mut self.kept);
        if self.calls.iter().any(|call| call.signature.is_some()) {
            kept.signatures = self
                .calls
                .iter_mut()
                .map(|call| call.signature.take())
                .collect();
        }
        let calls =
            self.calls
                .drain(..)
                .map(|PendingCall { call, .. }| match call.arguments.trim() {
                    "" => ToolCall {
                        arguments: "{}".into(),
                        ..call
                    },
                    _ => call,
                });
        let calls: Vec<_> = calls.collect();
        // Providers want their reasoning back only in a conversation with tools.
        let reasoning = if calls.is_empty() && prompt.tools.is_empty() {
            None
        } else {
            kept.into_reasoning(origin)
        };
        Ok(Reply {
            text: self.text.visible().into(),
            calls,
            shortened,
            model: String::new(),
            reasoning,
        })
    }

    /// Says whether the reply is shortened, if it is a reply.
    fn judge(&self, prompt: &Prompt) -> Result<bool, Fault> {
        let text = self.text.visible();
        let nothing = text.is_empty() && self.calls.is_empty();
        let torn =
            |it: &PendingCall| serde_json::from_str::<IgnoredAny>(&it.call.arguments).is_err();
        let (cause, message) = match self.stop {
            None => (Cause::CutOff, "the stream ended before the reply did"),
            Some(Stop::Broken) => (Cause::CutOff, "the provider broke off the reply"),
            Some(Stop::Refused) => (Cause::Filtered, "the model or its content filter refused"),
            Some(Stop::ContextFull) => (Cause::ContextOverflow, "the reply ran out of context"),
            Some(Stop::Length) if nothing => {
                return Err(spent(
                    Cause::Empty,
                    "`max_tokens` was spent before any text; raise it",
                ));
            }
            Some(Stop::Length) if self.calls.iter().any(torn) => {
                return Err(spent(
                    Cause::CutOff,
                    "`max_tokens` was spent inside a tool call; raise it",
                ));
            }
            _ if nothing => (Cause::Empty, "the reply is empty"),
            _ if self.calls.is_empty() && is_written_call(text, &prompt.tools) => (
                Cause::Empty,
                "the reply is a tool call written out as text; check the server's tool support",
            ),
            Some(stop) => return Ok(stop == Stop::Length && self.calls.is_empty()),
        };
        Err(Fault::new(cause, message))
    }
}

/// The same request would be paid for in full again, and most likely end in the same way.
fn spent(cause: Cause, message: &str) -> Fault {
    Fault {
        recourse: Recourse::None,
        ..Fault::new(cause, message)
    }
}
