//! Telegram's HTML.

use std::ops::Range;

use super::{
    Part, address_length,
    document::{Document, Mark, Marks, Style},
    html::{code_in, escape, link, tag},
};

/// Besides 4096 characters, a message holds at most 32768 bytes of markup and 100 entities. Counting those as
/// their share of the 4096 lets one number stand for all three limits.
pub fn length(part: &Part) -> usize {
    let entities = part.formatted.matches("</").count();
    part.plain
        .encode_utf16()
        .count()
        .max(part.formatted.len().div_ceil(8))
        .max(entities * 41)
}

pub fn render(document: &Document, range: Range<usize>) -> Part {
    let mut formatted = String::new();
    let mut open = Marks::default();
    for (text, style) in document.runs(range.clone()) {
        let (closing, opening) = open.change_to(marks(style));
        let text = if style.link.is_some() {
            escape(&with_handles_broken(text))
        } else {
            escape(text)
        };
        formatted.extend([closing, opening, text]);
    }
    formatted += &open.change_to(Vec::new()).0;
    Part {
        formatted,
        plain: with_handles_broken(&document.plain(range)),
    }
}

fn marks(style: &Style) -> Vec<Mark> {
    match style.fence.as_deref() {
        Some("") => return vec![tag("pre")],
        Some(language) => return vec![tag("pre"), code_in(language)],
        None => {}
    }
    let marks = [
        style.quoted.then(|| tag("blockquote")),
        style.link.as_deref().map(link),
        style.bold.then(|| tag("b")),
        style.italic.then(|| tag("i")),
        style.struck.then(|| tag("s")),
        // Telegram drops a link that holds code.
        (style.code && style.link.is_none()).then(|| tag("code")),
    ];
    marks.into_iter().flatten().collect()
}

/// Telegram notifies every `@username` outside code. As code, a handle is silent and can still be copied.
pub fn with_handles_as_code(mut source: Document) -> Document {
    let mut document = Document::default();
    document.boundaries = std::mem::take(&mut source.boundaries);
    let end = source.text.len();
    for handle in handles(&source.text)
        .into_iter()
        .chain(std::iter::once(end..end))
    {
        for (text, style) in source.runs(document.text.len()..handle.start) {
            document.push(text, style);
        }
        for (text, style) in source.runs(handle) {
            let code = style.code || (style.fence.is_none() && style.link.is_none());
            document.push(
                text,
                &Style {
                    code,
                    ..style.clone()
                },
            );
        }
    }
    document
}

/// Where code is not possible, an invisible joiner after the `@` keeps a handle silent.
fn with_handles_broken(text: &str) -> String {
    let mut broken = String::with_capacity(text.len());
    let mut copied = 0;
    for handle in handles(text) {
        broken.extend([&text[copied..=handle.start], "\u{2060}"]);
        copied = handle.start + 1;
    }
    broken + &text[copied..]
}

/// Each `@name` that is not part of an e-mail or web address.
fn handles(text: &str) -> Vec<Range<usize>> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut handles = Vec::new();
    let mut address_end = 0;
    for (at, found) in text.match_indices(['@', 'h']) {
        if at < address_end || text[..at].ends_with(is_word) {
            continue;
        }
        let rest = &text[at + 1..];
        if found == "h" {
            address_end = at + address_length(&text[at..]);
        } else if rest.starts_with(is_word) {
            let name = rest
                .split(|c| !is_word(c) && c != '-')
                .next()
                .unwrap_or(rest);
            handles.push(at..at + 1 + name.trim_end_matches('-').len());
        }
    }
    handles
}
