//! A scripted reply, in no protocol's terms.

use serde_json::Value;
use tokio_util::sync::CancellationToken;

/// What every whole reply reports.
pub const INPUT_TOKENS: u64 = 70;
pub const OUTPUT_TOKENS: u64 = 30;

/// Holds streams open, halfway through their text, until it is opened.
#[derive(Clone, Default)]
pub struct Gate(pub(super) CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }
}

#[derive(Clone, Default)]
pub struct Reply {
    pub(super) text: String,
    pub(super) calls: Vec<(String, Value)>,
    pub(super) thinking: Option<String>,
    pub(super) cached_tokens: u64,
    pub(super) cache_write_tokens: u64,
    pub(super) gate: Option<Gate>,
    pub(super) status: Option<u16>,
    pub(super) cut: bool,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::default().and_tool(name, arguments)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self {
            status: Some(status),
            ..Self::text(message)
        }
    }

    pub fn and_tool(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.into(), arguments));
        self
    }

    /// The model thinks first. With no words, its thinking is hidden.
    pub fn after_thinking(self, words: &str) -> Self {
        Self {
            thinking: Some(words.into()),
            ..self
        }
    }

    /// So many of the [`INPUT_TOKENS`] were read from the cache, and so many written to it.
    pub fn with_cache(self, read: u64, written: u64) -> Self {
        Self {
            cached_tokens: read,
            cache_write_tokens: written,
            ..self
        }
    }

    /// The stream ends halfway through the text.
    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }

    pub fn held_by(self, gate: &Gate) -> Self {
        Self {
            gate: Some(gate.clone()),
            ..self
        }
    }
}

/// A reply's events, in the two parts that its gate stands between.
#[derive(Default)]
pub struct Stream {
    pub before_gate: String,
    pub after_gate: String,
}

impl Stream {
    pub fn push(&mut self, event: &str) {
        self.after_gate.push_str(event);
    }

    /// Puts the gate after the events so far.
    pub fn gate_here(&mut self) {
        self.before_gate = std::mem::take(&mut self.after_gate);
    }
}

pub fn halves(text: &str) -> (&str, &str) {
    text.split_at(text.floor_char_boundary(text.len() / 2))
}
