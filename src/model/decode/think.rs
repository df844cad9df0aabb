//! Takes `<think>` blocks out of text that arrives in pieces.

use std::mem::take;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// A tag is ordinary text inside code, and where an answer only mentions it.
#[derive(Default)]
pub struct ThinkFilter {
    text: String,
    /// The text is more than white space.
    begun: bool,
    /// The start of what may be a tag.
    held: String,
    /// The block that is open.
    thought: Option<String>,
    thoughts: String,
    /// A block has closed, and the white space after it is not part of the answer.
    after_thought: bool,
    in_code: bool,
    retracted: bool,
}

impl ThinkFilter {
    pub fn visible(&self) -> &str {
        if self.begun { &self.text } else { "" }
    }

    /// Whether text that was visible has turned out to be reasoning since the last call.
    pub fn take_retracted(&mut self) -> bool {
        take(&mut self.retracted)
    }

    pub fn push(&mut self, mut piece: &str) {
        while !piece.is_empty() {
            if self.held.is_empty() {
                let (plain, rest) = piece.split_at(piece.find('<').unwrap_or(piece.len()));
                self.write(plain);
                piece = rest;
            }
            let Some(next) = piece.chars().next() else {
                return;
            };
            self.held.push(next);
            if !OPEN.starts_with(&self.held) && !CLOSE.starts_with(&self.held) {
                // The character is looked at again: it may start a tag of its own.
                self.held.pop();
                self.release();
                continue;
            }
            piece = &piece[next.len_utf8()..];
            if self.held == OPEN || self.held == CLOSE {
                self.tag();
            }
        }
    }

    /// Gives the reasoning. A block that opened inside the answer and never closed was a mention.
    pub fn finish(&mut self) -> String {
        self.release();
        if let Some(thought) = self.thought.take().filter(|_| self.begun) {
            self.text.extend([OPEN, &thought]);
        }
        take(&mut self.thoughts)
    }

    fn tag(&mut self) {
        // As in "between <think> and </think>".
        let mention =
            |thought: &str| self.begun && thought.starts_with([' ', '.', ',', '…', '、', '，']);
        match (self.held == OPEN, self.thought.take()) {
            (true, None) if !self.in_code => {
                self.thought = Some(String::new());
                if !self.begun {
                    self.text.clear();
                }
            }
            (false, Some(thought)) if mention(&thought) => {
                self.write(&[OPEN, &thought, CLOSE].concat())
            }
            (false, Some(thought)) => {
                self.thoughts.push_str(&thought);
                self.after_thought = true;
            }
            // Some chat templates open the block themselves, so that only its end arrives.
            (false, None)
                if !self.in_code
                    && !self.after_thought
                    && (!self.begun || self.text.ends_with('\n')) =>
            {
                self.thoughts = take(&mut self.text);
                (self.begun, self.after_thought, self.retracted) = (false, true, true);
            }
            (_, thought) => {
                self.thought = thought;
                self.release();
            }
        }
        self.held.clear();
    }

    fn release(&mut self) {
        let held = take(&mut self.held);
        self.write(&held);
    }

    fn write(&mut self, piece: &str) {
        if let Some(thought) = &mut self.thought {
            return thought.push_str(piece);
        }
        let piece = if self.after_thought && !self.begun {
            piece.trim_start()
        } else {
            piece
        };
        self.begun = self.begun || !piece.trim_start().is_empty();
        // A span has one backtick at each end and a fence three, so either is open while the count is odd.
        self.in_code ^= piece.bytes().filter(|&byte| byte == b'`').count() % 2 == 1;
        self.text.push_str(piece);
    }
}
