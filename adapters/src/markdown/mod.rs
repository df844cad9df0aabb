//! Markdown, as models write it, becomes messages that a platform accepts.
//!
//! The source is parsed once into a flat [`Document`]. Any range of that can be rendered alone, so splitting
//! only has to choose the ranges.

mod backslash;
mod cut;
mod dialect;
mod discord;
mod document;
mod html;
mod link;
mod literal;
mod parse;
mod table;
mod telegram;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use backslash::{escape, without_references};
pub use dialect::{Dialect, Escaping};
pub(crate) use discord::escape as escape_for_discord;
use document::Document;
pub use html::text_of_html;
pub use literal::{protect, restore};

/// The formatting that a platform reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Markup {
    TelegramHtml,
    Discord,
    /// Markdown as it was written, in one part of any length.
    Markdown,
    /// A platform's own kind of Markdown.
    Dialect(&'static Dialect),
    /// HTML as a browser reads it, measured in bytes.
    Html,
    /// None at all.
    Text,
}

impl Markup {
    /// What `text` counts against a limit.
    pub fn measure(self, text: &str) -> usize {
        match self {
            Self::Dialect(Dialect {
                counts_bytes: true, ..
            })
            | Self::Html => bytes_in_a_request(text),
            _ => text.chars().count(),
        }
    }

    /// What puts one part under another, in their plain or their formatted form.
    pub fn line_break(self, is_plain: bool) -> &'static str {
        match self {
            // Unsplit Markdown needs a blank line to end a paragraph.
            Self::Markdown => "\n\n",
            Self::Dialect(dialect) if !is_plain => dialect.line_break,
            Self::Html if !is_plain => "<br>",
            _ => "\n",
        }
    }
}

/// One message's worth of text, valid alone. Two parts joined by [`Markup::line_break`] are valid too.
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
            _ => markup
                .measure(&self.formatted)
                .max(markup.measure(&self.plain)),
        }
    }
}

/// The parts of `source`, none longer than `max_length`. A source with nothing to see gives none.
pub fn split(source: &str, markup: Markup, max_length: usize) -> Vec<Part> {
    if is_blank(source) {
        return Vec::new();
    }
    if markup == Markup::Markdown {
        return vec![unformatted(source.into())];
    }
    // A link must leave room for its label, and is otherwise written out as text.
    let mut document = parse::parse(source, (max_length / 4).min(1000));
    if markup == Markup::TelegramHtml {
        document = telegram::with_handles_as_code(document);
    }
    let fits = |range| render(&document, range, markup).length(markup) <= max_length;
    cut::ranges(&document, max_length, fits)
        .into_iter()
        .map(|range| render(&document, range, markup))
        .collect()
}

fn render(document: &Document, range: Range<usize>, markup: Markup) -> Part {
    match markup {
        Markup::TelegramHtml => telegram::render(document, range),
        Markup::Discord => discord::render(document, range, discord::escape),
        Markup::Dialect(dialect) => dialect.render(document, range),
        Markup::Html => html::render(document, range),
        Markup::Text | Markup::Markdown => unformatted(document.plain(range)),
    }
}

fn unformatted(text: String) -> Part {
    Part {
        formatted: text.clone(),
        plain: text,
    }
}

/// The bytes of `text` as a JSON string inside a JSON string, which is the most that any request makes of it.
fn bytes_in_a_request(text: &str) -> usize {
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' => 4,
        b'\n' | b'\t' | b'\r' => 3,
        ..b' ' => 7,
        _ => 1,
    });
    escaped.sum()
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
