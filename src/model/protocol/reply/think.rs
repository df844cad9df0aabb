//! Takes reasoning in tags such as `<think>` out of text that arrives in pieces.

use std::mem::take;

#[derive(Clone, Copy, PartialEq)]
struct Tags {
    open: &'static str,
    close: &'static str,
    /// Answers use the tag too, so it holds reasoning only where it opens the text.
    only_at_start: bool,
}

/// Its content goes back to the model.
const THINK: Tags = Tags {
    open: "<think>",
    close: "</think>",
    only_at_start: false,
};
const ALL_TAGS: [Tags; 4] = [
    THINK,
    Tags {
        open: "<thought>",
        close: "</thought>",
        only_at_start: false,
    },
    Tags {
        open: "<thinking>",
        close: "</thinking>",
        only_at_start: false,
    },
    Tags {
        open: "<reasoning>",
        close: "</reasoning>",
        only_at_start: true,
    },
];

/// A block that is open.
struct Thought {
    tags: Tags,
    text: String,
}

/// A tag is ordinary text inside code, and where an answer only mentions it.
#[derive(Default)]
pub struct ThinkFilter {
    text: String,
    /// The text is more than white space.
    begun: bool,
    /// The start of what may be a tag.
    held: String,
    thought: Option<Thought>,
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
            let may_be_tag = |tags: &Tags| {
                tags.open.starts_with(&self.held) || tags.close.starts_with(&self.held)
            };
            let Some(tags) = ALL_TAGS.into_iter().find(may_be_tag) else {
                // The character is looked at again: it may start a tag of its own.
                self.held.pop();
                self.release();
                continue;
            };
            piece = &piece[next.len_utf8()..];
            if self.held == tags.open {
                self.open(tags);
            } else if self.held == tags.close {
                self.close(tags);
            }
        }
    }

    /// Gives what stood in `<think>` tags. A block that opened inside the answer and never closed was a mention.
    pub fn finish(&mut self) -> String {
        self.release();
        if let Some(thought) = self.thought.take().filter(|_| self.begun) {
            self.text.extend([thought.tags.open, &thought.text]);
        }
        take(&mut self.thoughts)
    }

    fn open(&mut self, tags: Tags) {
        if self.thought.is_some() || self.in_code || tags.only_at_start && self.begun {
            return self.release();
        }
        self.held.clear();
        self.thought = Some(Thought {
            tags,
            text: String::new(),
        });
        if !self.begun {
            self.text.clear();
        }
    }

    fn close(&mut self, tags: Tags) {
        let Some(thought) = self.thought.take_if(|thought| thought.tags == tags) else {
            return self.close_unopened(tags);
        };
        self.held.clear();
        // As in "between <think> and </think>".
        let is_mention = self.begun && thought.text.starts_with([' ', '.', ',', '…', '、', '，']);
        if is_mention {
            return self.write(&[tags.open, &thought.text, tags.close].concat());
        }
        if tags == THINK {
            self.thoughts.push_str(&thought.text);
        }
        self.after_thought = true;
    }

    /// Some chat templates open the block themselves, so that only its end arrives.
    fn close_unopened(&mut self, tags: Tags) {
        let begins_line = !self.begun || self.text.ends_with('\n');
        let is_text =
            self.thought.is_some() || self.in_code || self.after_thought || tags.only_at_start;
        if is_text || !begins_line {
            return self.release();
        }
        self.held.clear();
        let thought = take(&mut self.text);
        if tags == THINK {
            self.thoughts = thought;
        }
        self.begun = false;
        self.after_thought = true;
        self.retracted = true;
    }

    fn release(&mut self) {
        let held = take(&mut self.held);
        self.write(&held);
    }

    fn write(&mut self, piece: &str) {
        if let Some(thought) = &mut self.thought {
            return thought.text.push_str(piece);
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
