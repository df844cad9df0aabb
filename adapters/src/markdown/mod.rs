//! Markdown, as models write it, becomes messages that a platform accepts.
//!
//! The source is parsed once into a flat [`Document`]. Any range of that can be rendered alone, so splitting
//! only has to choose the ranges.

mod backslash;
mod cut;
mod discord;
mod document;
mod link;
mod literal;
mod parse;
mod table;
mod telegram;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use backslash::{escape, without_references};
pub(crate) use discord::escape as escape_for_discord;
use document::Document;
pub use literal::{protect, restore};

/// The formatting that a platform reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Markup {
    TelegramHtml,
    Discord,
    /// Markdown as it was written, in one part of any length.
    Markdown,
}

/// One message's worth of text, valid alone. Two parts joined by a line break are valid too.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Part {
    pub formatted: String,
    /// The same words, for when the formatting is refused.
    pub plain: String,
}

impl Part {
    /// The length that counts against a limit: that of the longer form. Parts whose lengths and joining line
    /// breaks add up to no more than the limit fit one message.
    pub fn length(&self, markup: Markup) -> usize {
        match markup {
            Markup::TelegramHtml => telegram::length(self),
            _ => self
                .formatted
                .chars()
                .count()
                .max(self.plain.chars().count()),
        }
    }
}

/// The parts of `source`, none longer than `max_length`. A source with nothing to see gives none.
pub fn split(source: &str, markup: Markup, max_length: usize) -> Vec<Part> {
    // A link must leave room for its label, and is otherwise written out as text.
    let parse = || parse::parse(source, (max_length / 4).min(1000));
    let (document, render): (_, fn(&Document, Range<usize>) -> Part) = match markup {
        _ if is_blank(source) => return Vec::new(),
        Markup::Markdown => {
            return vec![Part {
                formatted: source.into(),
                plain: source.into(),
            }];
        }
        Markup::TelegramHtml => (telegram::with_handles_as_code(parse()), telegram::render),
        Markup::Discord => (parse(), discord::render),
    };
    let fits = |range| render(&document, range).length(markup) <= max_length;
    cut::ranges(&document, max_length, fits)
        .into_iter()
        .map(|range| render(&document, range))
        .collect()
}

/// Platforms refuse a message of spaces and zero-width characters as empty.
fn is_blank(text: &str) -> bool {
    text.chars().all(|c| {
        c.is_whitespace()
            || c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    })
}

/// The length of the web address that `text` starts with, or zero.
fn address_length(text: &str) -> usize {
    if !text.starts_with("https://") && !text.starts_with("http://") {
        return 0;
    }
    text.find(|c: char| !c.is_ascii_graphic() || "<>\"`".contains(c))
        .unwrap_or(text.len())
}
