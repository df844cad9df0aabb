//! Every part fits, shows something and is valid alone, and Telegram's parts together lose no character.
#![no_main]

use teamgate_fuzz::markdown::{Markup, Part, escape, split};

const LONGEST: usize = 300;

/// What Telegram shows of the parts, without white space.
fn shown(parts: &[Part]) -> String {
    let mut text = String::new();
    for Part {
        formatted: html, ..
    } in parts
    {
        let (mut open, mut pieces) = (Vec::new(), html.split('<'));
        text.extend(pieces.next());
        for piece in pieces {
            let (tag, rest) = piece.split_once('>').expect(html);
            match tag.strip_prefix('/') {
                Some(name) => assert_eq!(open.pop(), Some(name), "{html}"),
                None => open.extend(tag.split(' ').next()),
            }
            text += rest;
        }
        assert!(open.is_empty(), "{html}");
    }
    visible(
        &text
            .replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&amp;", "&"),
    )
}

/// The parser replaces NUL with U+FFFD, and keeps the noncharacter U+FDD0 for itself.
fn visible(text: &str) -> String {
    let unseen = |c: char| {
        matches!(
            c,
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{fffd}' | '\u{fdd0}'
        )
    };
    text.chars()
        .filter(|&c| !c.is_whitespace() && !c.is_control() && !unseen(c))
        .collect()
}

libfuzzer_sys::fuzz_target!(|source: &str| {
    let [telegram, _] = [Markup::TelegramHtml, Markup::Discord].map(|markup| {
        let parts = split(source, markup, LONGEST);
        for part in &parts {
            assert!(
                part.length(markup) <= LONGEST && !part.formatted.trim().is_empty(),
                "{part:?}"
            );
            let fences = part.formatted.replace(r"\`", "'").matches("```").count();
            assert!(markup != Markup::Discord || fences % 2 == 0, "{part:?}");
        }
        parts
    });
    assert!(teamgate_fuzz::escape_for_discord(source).len() >= source.len());
    // A long address is a link or text, depending on the limit.
    let cut = shown(&telegram);
    if !source.contains(':') {
        assert_eq!(cut, shown(&split(source, Markup::TelegramHtml, usize::MAX)));
    }
    assert_eq!(
        shown(&split(&escape(source), Markup::TelegramHtml, LONGEST)),
        visible(source)
    );
});
