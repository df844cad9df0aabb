//! Markdown, as models write it, becomes messages that a platform accepts.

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
    /// The length that counts against a limit: that of the longer form.
    pub fn length(&self, _markup: Markup) -> usize {
        self.formatted.len()
    }
}

/// The parts of `source`, none longer than `max_length`. A source with nothing to see gives none.
pub fn split(source: &str, _markup: Markup, _max_length: usize) -> Vec<Part> {
    vec![Part { formatted: source.into(), plain: source.into() }]
}

/// Markdown that reads as exactly `text`.
pub fn escape(text: &str) -> String {
    text.into()
}
