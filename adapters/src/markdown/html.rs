//! HTML as a browser reads it, in which a line break needs a tag.

use std::ops::Range;

use super::{
    Part,
    document::{Document, Mark, Marks, Style},
};

pub fn render(document: &Document, range: Range<usize>) -> Part {
    let mut formatted = String::new();
    let mut open = Marks::default();
    for (text, style) in document.runs(range.clone()) {
        let (closing, opening) = open.change_to(marks(style));
        let mut text = escape(text);
        if style.fence.is_none() {
            // A browser would drop the indentation of nested lists.
            text = text.replace('\n', "<br>").replace("  ", "\u{a0}\u{a0}");
        }
        formatted.extend([closing, opening, text]);
    }
    formatted += &open.change_to(Vec::new()).0;
    Part {
        formatted,
        plain: document.plain(range),
    }
}

fn marks(style: &Style) -> Vec<Mark> {
    match style.fence.as_deref() {
        Some("") => vec![tag("pre"), tag("code")],
        Some(language) => vec![tag("pre"), code_in(language)],
        None => {
            let marks = [
                style.quoted.then(|| tag("blockquote")),
                style.link.as_deref().map(link),
                style.bold.then(|| tag("strong")),
                style.italic.then(|| tag("em")),
                style.struck.then(|| tag("del")),
                style.code.then(|| tag("code")),
            ];
            marks.into_iter().flatten().collect()
        }
    }
}

pub fn tag(name: &str) -> Mark {
    (format!("<{name}>"), format!("</{name}>"))
}

pub fn code_in(language: &str) -> Mark {
    let opening = format!("<code class=\"language-{language}\">");
    (opening, "</code>".into())
}

pub fn link(address: &str) -> Mark {
    let address = escape(address).replace('"', "&quot;");
    (format!("<a href=\"{address}\">"), "</a>".into())
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// What a reader sees of text in [`super::Markup::Html`].
pub fn text_of_html(html: &str) -> String {
    let lines = html.replace("<br>", "\n");
    let mut pieces = lines.split('<');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    text.extend(pieces.map(|piece| piece.split_once('>').map_or(piece, |(_tag, words)| words)));
    text.replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}
