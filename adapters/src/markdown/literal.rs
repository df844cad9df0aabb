//! Keeps text that is not meant as Markdown from being read as it.
//!
//! Before parsing, each such mark is swapped for a Unicode noncharacter, which the parser takes for
//! a letter. It is swapped back afterwards, so a swap inside code does no harm.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use super::backslash::has_literal_backslash;

/// The marks that one pass leaves can pair up anew.
const MAX_PASSES: usize = 3;
/// It stands for nothing, and only steers the parser.
const GLUE: char = '\u{fdd0}';
const BACKSLASH: char = '\u{fdd1}';
const STAND_INS: [(char, char); 5] = [
    ('\\', BACKSLASH),
    ('*', '\u{fdd2}'),
    ('_', '\u{fdd3}'),
    ('~', '\u{fdd4}'),
    ('[', '\u{fdd5}'),
];

/// The source as the parser should see it. Whatever comes out must go through [`restore`].
pub fn protect(source: &str) -> String {
    let source = source.replace("\r\n", "\n");
    let paragraphs = source.split_inclusive("\n\n");
    let source: String = paragraphs
        .map(|paragraph| protect_comments(&protect_backslashes(paragraph)))
        .collect();
    let mut source = glue(&source);
    for _ in 0..MAX_PASSES {
        let protected = protect_false_spans(&source);
        if protected == source {
            break;
        }
        source = protected;
    }
    source
}

/// Undoes [`protect`] in any piece of the parser's output.
pub fn restore(text: &str) -> String {
    let original = |c: char| {
        let pair = STAND_INS.iter().find(|(_, stand_in)| *stand_in == c);
        pair.map_or(c, |(mark, _)| *mark)
    };
    text.chars().filter(|&c| c != GLUE).map(original).collect()
}

fn stand_in(c: char) -> char {
    let pair = STAND_INS.iter().find(|(mark, _)| *mark == c);
    pair.map_or(c, |(_, stand_in)| *stand_in)
}

fn protect_backslashes(paragraph: &str) -> String {
    if !has_literal_backslash(paragraph) {
        return paragraph.into();
    }
    let mut protected = String::with_capacity(paragraph.len());
    for line in paragraph.split_inclusive('\n') {
        let is_table_row = line.trim_start().starts_with('|');
        for (at, c) in line.char_indices() {
            let rest = &line[at..];
            let is_literal = if c == '\\' {
                !(is_table_row && rest.starts_with("\\|"))
            } else {
                // Bold text may end with a backslash.
                protected.ends_with(BACKSLASH) && !rest.starts_with("**")
            };
            protected.push(if is_literal { stand_in(c) } else { c });
        }
    }
    protected
}

/// The stars of `/* … */` are neither emphasis nor a list.
fn protect_comments(paragraph: &str) -> String {
    let mut protected = String::with_capacity(paragraph.len());
    let mut rest = paragraph;
    while let Some(start) = rest.find("/*") {
        let inside = rest[start + 1..].trim_start_matches('*');
        let mut end = start + 1;
        if inside.starts_with(char::is_whitespace) {
            let Some(length) = rest[start + 2..].find("*/") else {
                break;
            };
            end = start + 2 + length + 2;
        }
        protected += &rest[..start];
        let comment = rest[start..end].chars();
        protected.extend(comment.map(|c| if c == '*' { stand_in(c) } else { c }));
        rest = &rest[end..];
    }
    protected + rest
}

/// Lets emphasis end at punctuation in scripts without spaces, as in `**结论：**文字`, and keeps
/// `[1]: address` from becoming an invisible definition.
fn glue(source: &str) -> String {
    let is_punctuation = |c: char| !c.is_alphanumeric() && !c.is_whitespace();
    let mut glued = String::with_capacity(source.len());
    let mut rest = source;
    let mut before = ' ';
    while let Some(c) = rest.chars().next() {
        let is_mark = matches!(c, '*' | '~') && before != '\\';
        let length = if is_mark {
            rest.len() - rest.trim_start_matches(c).len()
        } else {
            c.len_utf8()
        };
        let after = rest[length..].chars().next().unwrap_or(' ');
        let is_unspaced = is_mark && !(before.is_ascii() && after.is_ascii());
        let closes_at_punctuation =
            is_unspaced && is_punctuation(before) && after.is_alphanumeric();
        if closes_at_punctuation || (before == ']' && c == ':') {
            glued.push(GLUE);
        }
        glued += &rest[..length];
        if is_unspaced && before.is_alphanumeric() && is_punctuation(after) {
            glued.push(GLUE);
        }
        rest = &rest[length..];
        before = c;
    }
    glued
}

/// Lets the parser find emphasis and links, and takes the marks of those that are none.
fn protect_false_spans(source: &str) -> String {
    let mut is_literal = vec![false; source.len()];
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        let Event::Start(tag) = event else { continue };
        let width = match tag {
            Tag::Emphasis if Span::at(source, &range, 1).is_false_italic() => 1,
            Tag::Strong if Span::at(source, &range, 2).is_false_bold() => 2,
            // `3~5 or 7~9`
            Tag::Strikethrough if !source[range.clone()].starts_with("~~") => 1,
            Tag::Link {
                link_type: LinkType::Inline,
                dest_url,
                ..
            } if is_false_link(&source[..range.start], &dest_url) => 1,
            _ => continue,
        };
        is_literal[range.start..range.start + width].fill(true);
        is_literal[range.end - width..range.end].fill(true);
    }
    let chars = source.char_indices();
    chars
        .map(|(at, c)| if is_literal[at] { stand_in(c) } else { c })
        .collect()
}

/// `table[i](x)` and `[a-z](\d+)` link to nothing.
fn is_false_link(before: &str, address: &str) -> bool {
    let follows_name = before.ends_with(|c: char| c.is_ascii_alphanumeric() || "])^".contains(c));
    let is_path = address.contains(['.', '/', '#', ':']) && !address.contains(BACKSLASH);
    !address.contains("://") && !address.is_empty() && (follows_name || !is_path)
}

/// What the parser takes for emphasis, with the text on both sides of its marks.
struct Span<'a> {
    before: &'a str,
    inside: &'a str,
    after: &'a str,
    has_underscores: bool,
}

impl<'a> Span<'a> {
    fn at(source: &'a str, range: &Range<usize>, mark_width: usize) -> Self {
        let inside = source.get(range.start + mark_width..range.end - mark_width);
        Self {
            before: &source[..range.start],
            inside: inside.unwrap_or_default().trim_matches(GLUE),
            after: &source[range.end..],
            has_underscores: source[range.start..].starts_with('_'),
        }
    }

    /// As in `2*3*4`, `.*a.*`, `*.csv;*.tsv`, `*test*.py`, `/_old_/` and `_a_b_`.
    fn is_false_italic(&self) -> bool {
        let follows_code = self.before.ends_with(alphanumeric_or("./^$)]}"));
        let starts_as_code = self.inside.starts_with(['.', ',', ';', '/', '=', ')', '{'])
            && !self.inside.starts_with("...");
        let ends_as_code = self.inside.ends_with(['/', '(', '[', '=', '^']);
        let name_goes_on = self.after.strip_prefix('.').unwrap_or(self.after);
        let is_snake_case = self.is_identifier() && self.inside.contains('_');
        follows_code
            || starts_as_code
            || ends_as_code
            || name_goes_on.starts_with(alphanumeric_or(""))
            || is_snake_case
    }

    /// As in `__init__`, `a**2 + b**2` and `src/**/tests/**/*.rs`.
    fn is_false_bold(&self) -> bool {
        let is_power = self.before.ends_with(alphanumeric_or(")"))
            && self.after.starts_with(alphanumeric_or("("));
        let is_glob = self.inside.starts_with('/')
            && (self.before.ends_with('/') || self.inside.ends_with(['/', ',', ';']));
        self.is_identifier() || is_power || is_glob
    }

    fn is_identifier(&self) -> bool {
        self.has_underscores && self.inside.chars().all(alphanumeric_or("_"))
    }
}

fn alphanumeric_or(others: &str) -> impl Fn(char) -> bool {
    move |c| c.is_ascii_alphanumeric() || others.contains(c)
}
