//! Text that is shown exactly as it was written, however long it is.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;
use serde_json::{Map, Value};

use super::{layout::icon, words};
use crate::config::Language;

/// A text with more of either is folded.
const FOLDED_CHARS: usize = 1200;
const FOLDED_LINES: usize = 16;
/// A browser takes very long over one block of many thousand characters.
const PIECE_BYTES: usize = 4000;
/// More of a tool call's arguments are shown as one text.
const MOST_ARGUMENTS: usize = 50;

/// It ends before the punctuation that ends a sentence, and before Chinese text.
static WEB_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    let inner = r"[A-Za-z0-9\-._~:/?#@!$&*+,;=%]";
    let bracketed = format!(r"\({inner}*\)");
    let pattern = format!(r"https?://(?:{inner}|{bracketed})*(?:[A-Za-z0-9\-_/#&+=%]|{bracketed})");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The text, with each web address in it as a link.
pub fn linked(text: &str) -> Markup {
    let mut addresses = WEB_ADDRESS.find_iter(text);
    html! { @for before in WEB_ADDRESS.split(text) {
        (before)
        @if let Some(address) = addresses.next() {
            a href=(address.as_str()) target="_blank" rel="noopener noreferrer" { (address.as_str()) }
        }
    } }
}

/// The text with its spaces and line breaks. A long one shows its opening, and the whole on request.
pub fn verbatim(text: &str, language: Language) -> Markup {
    let Some(opening) = opening(text) else {
        return html! { .verbatim { (linked(text)) } };
    };
    let count = words::number(text.chars().count() as u64);
    html! { .long {
        .start { (linked(opening)) "…" }
        details {
            summary { (language.pick(format!("All {count} characters"), format!("全部 {count} 个字符"))) }
            .pieces tabindex="0" { @for piece in pieces(text) { div { (linked(piece)) } } }
        }
    } }
}

/// [`verbatim`] in a code font, with a button that copies it.
pub fn code(text: &str, language: Language) -> Markup {
    html! { .snippet { .mono { (verbatim(text, language)) } (copy_icon(text, language)) } }
}

/// A tool call's arguments, each under its name and without JSON's escapes. What is no JSON object is shown as it is.
pub fn arguments(json: &str, language: Language) -> Markup {
    let named = serde_json::from_str::<Map<String, Value>>(json).ok();
    let Some(named) = named.filter(|named| (1..=MOST_ARGUMENTS).contains(&named.len())) else {
        return code(json, language);
    };
    html! { dl.arguments { @for (name, value) in &named {
        dt { (verbatim(name, language)) }
        dd { @match value {
            Value::String(text) => (code(text, language)),
            other => (code(&format!("{other:#}"), language)),
        } }
    } } }
}

/// A button that copies `text`, for the corner of a `.snippet`.
pub fn copy_icon(text: &str, language: Language) -> Markup {
    let label = language.pick("Copy", "复制");
    html! { button.quiet type="button" data-copy=(text) title=(label) aria-label=(label) { (icon("copy")) } }
}

/// A button that copies `text`, with its name.
pub fn copy_button(text: &str, language: Language) -> Markup {
    html! { button.quiet type="button" data-copy=(text) { (icon("copy")) (language.pick("Copy", "复制")) } }
}

/// `None` for a text that is shown whole.
fn opening(text: &str) -> Option<&str> {
    let by_chars = text.char_indices().nth(FOLDED_CHARS).map(|(at, _)| at);
    let by_lines = text
        .trim_end()
        .match_indices('\n')
        .nth(FOLDED_LINES - 1)
        .map(|(at, _)| at);
    let end = by_chars.into_iter().chain(by_lines).min()?;
    Some(&text[..end])
}

/// Each ends with a line where it can.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > PIECE_BYTES {
        let most = text.floor_char_boundary(PIECE_BYTES);
        let end = text[..most].rfind('\n').map_or(most, |at| at + 1);
        pieces.push(&text[..end]);
        text = &text[end..];
    }
    pieces.push(text);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_ends_where_a_reader_sees_it_end() {
        for (text, expected) in [
            (
                "See https://a.test/x?y=1&z.",
                Some("https://a.test/x?y=1&z"),
            ),
            ("见https://a.test/x，然后", Some("https://a.test/x")),
            ("(https://a.test/x)", Some("https://a.test/x")),
            (
                "https://a.test/Rust_(language), too",
                Some("https://a.test/Rust_(language)"),
            ),
            ("\"http://a.test\"><img>", Some("http://a.test")),
            ("javascript:alert(1) https://", None),
        ] {
            assert_eq!(WEB_ADDRESS.find(text).map(|found| found.as_str()), expected);
        }
    }

    #[test]
    fn pieces_are_small_and_lose_nothing() {
        for text in ["字".repeat(9000), "line\n".repeat(9000), String::new()] {
            let pieces = pieces(&text);
            assert!(pieces.iter().all(|piece| piece.len() <= PIECE_BYTES));
            assert_eq!(pieces.concat(), text);
        }
    }
}
