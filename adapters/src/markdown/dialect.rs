//! The Markdown of a platform that also reads codes of its own, such as those that mention everyone.

use std::ops::Range;

use super::{Part, address_length, discord, document::Document};

/// Invisible, and enough to keep a code from being read.
const JOINER: char = '\u{2060}';

/// How a platform's Markdown differs from the usual.
#[derive(Debug, PartialEq, Eq)]
pub struct Dialect {
    pub escaping: Escaping,
    /// How the platform's own codes begin, in lower case. They are broken up wherever they stand.
    pub codes: &'static [&'static str],
    /// What ends a line outside a code block.
    pub line_break: &'static str,
    /// Its limit counts bytes, not characters.
    pub counts_bytes: bool,
}

/// How a sign is kept from being read as markup.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Escaping {
    Backslash,
    /// As in HTML: `&#42;`.
    References,
}

impl Dialect {
    pub(super) fn render(&self, document: &Document, range: Range<usize>) -> Part {
        let escape = match self.escaping {
            Escaping::Backslash => with_backslashes,
            Escaping::References => with_references,
        };
        let part = discord::render(document, range, escape);
        Part {
            formatted: self.defuse(&self.with_line_breaks(&part.formatted)),
            plain: self.defuse(&part.plain),
        }
    }

    /// `text` with a joiner after the first sign of each of the platform's codes.
    pub fn defuse(&self, text: &str) -> String {
        let mut defused = String::with_capacity(text.len());
        for (at, sign) in text.char_indices() {
            defused.push(sign);
            let starts_here = |code: &&str| {
                let here = text.get(at..at + code.len());
                here.is_some_and(|here| here.eq_ignore_ascii_case(code))
            };
            if self.codes.iter().any(starts_here) {
                defused.push(JOINER);
            }
        }
        defused
    }

    fn with_line_breaks(&self, text: &str) -> String {
        let mut broken = String::with_capacity(text.len());
        let mut is_in_code = false;
        let mut lines = text.split('\n').peekable();
        while let Some(line) = lines.next() {
            broken += line;
            let is_fence = line.starts_with("```");
            is_in_code ^= is_fence;
            let Some(next) = lines.peek() else { break };
            let is_inside_paragraph =
                !(is_in_code || is_fence || line.is_empty() || next.is_empty());
            broken += if is_inside_paragraph {
                self.line_break
            } else {
                "\n"
            };
        }
        broken
    }
}

/// A tag is broken up and not escaped, since a platform may look for tags before it reads backslashes.
fn with_backslashes(text: &str) -> String {
    let mut without_tags = String::with_capacity(text.len());
    let mut signs = text.chars().peekable();
    while let Some(sign) = signs.next() {
        without_tags.push(sign);
        let opens_tag = |next: &char| next.is_ascii_alphabetic() || "/@#!:".contains(*next);
        if sign == '<' && signs.peek().is_some_and(opens_tag) {
            without_tags.push(JOINER);
        }
    }
    discord::escape(&without_tags)
}

/// A web address stays as it is, so that it still becomes a link.
fn with_references(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut address_end = 0;
    for (at, sign) in text.char_indices() {
        if sign == 'h' && at >= address_end {
            address_end = at + address_length(&text[at..]);
        }
        let is_special = "&<>*_~`[]\\".contains(sign) || sign == '#' && at == 0;
        if is_special && at >= address_end {
            escaped += &format!("&#{};", u32::from(sign));
        } else {
            escaped.push(sign);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::{
        super::{Markup, split},
        *,
    };

    static BACKSLASH: Dialect = Dialect {
        escaping: Escaping::Backslash,
        codes: &["<@", "@here"],
        line_break: "  \n",
        counts_bytes: true,
    };
    static REFERENCES: Dialect = Dialect {
        escaping: Escaping::References,
        codes: &["<at"],
        line_break: "\n",
        counts_bytes: false,
    };

    fn written(source: &str, markup: Markup) -> String {
        let part = split(source, markup, 1000).remove(0);
        part.formatted.replace(JOINER, "·")
    }

    #[test]
    fn text_stays_text_and_codes_are_broken_up_even_in_code() {
        for (source, backslash, references) in [
            ("**a** 1 < 2", "**a** 1 < 2", "**a** 1 &#60; 2"),
            ("<@all> @HERE", "<·@all> @·HERE", "&#60;@all&#62; @HERE"),
            (
                "`<@a> <at id=all>`",
                "`<·@a> <at id=all>`",
                "`<@a> <·at id=all>`",
            ),
            (
                "Vec<T> *.csv",
                "Vec<·T> \\*.csv",
                "Vec&#60;T&#62; &#42;.csv",
            ),
            ("a\nb\n\nc", "a  \nb\n\nc", "a\nb\n\nc"),
            ("```\na\nb\n```", "```\na\nb\n```", "```\na\nb\n```"),
            (
                "http://e.example/?a_&b",
                "http://e.example/?a_&b",
                "http://e.example/?a_&b",
            ),
        ] {
            assert_eq!(written(source, Markup::Dialect(&BACKSLASH)), backslash);
            assert_eq!(written(source, Markup::Dialect(&REFERENCES)), references);
        }
    }

    #[test]
    fn html_and_plain_text_keep_lines_links_and_tables_readable() {
        let source = "**a**\n<b>[c](https://e.example)\n\n|x|y|\n|-|-|\n|1|2|";
        let grid = "x | y\n--+--\n1 | 2";
        assert_eq!(
            written(source, Markup::Html),
            format!(
                "<strong>a</strong><br>&lt;b&gt;<a href=\"https://e.example\">c</a><br><br><pre><code>{grid}</code></pre>"
            )
        );
        assert_eq!(
            written(source, Markup::Text),
            format!("a\n<b>c (https://e.example)\n\n{grid}")
        );
    }

    #[test]
    fn a_limit_in_bytes_holds_for_the_text_as_a_request_carries_it() {
        let source = "汉字 \"quoted\" C:\\dir\n".repeat(200);
        for markup in [Markup::Dialect(&BACKSLASH), Markup::Html] {
            let parts = split(&source, markup, 500);
            for part in &parts {
                let once = serde_json::to_string(&part.formatted).unwrap();
                let quotes_around = 6;
                assert!(serde_json::to_string(&once).unwrap().len() <= 500 + quotes_around);
            }
            let words = parts.iter().map(|part| part.plain.matches('汉').count());
            assert_eq!(words.sum::<usize>(), 200);
        }
    }
}
