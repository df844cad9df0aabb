//! Discord's Markdown, which the other dialects build on. Pings are switched off by each request, not here.

use std::{mem, ops::Range};

use super::{
    Part, address_length,
    document::{Document, Mark, Marks, Style},
};

/// Keeps two marks apart that would be read as one.
const SPACER: &str = "\u{200b}";

/// `escape` keeps text outside code from being read as markup.
pub fn render(document: &Document, range: Range<usize>, escape: fn(&str) -> String) -> Part {
    let mut writer = Writer {
        escape,
        out: String::new(),
        open: Marks::default(),
        spaces: String::new(),
    };
    for (text, style) in document.runs(range.clone()) {
        if let Some(language) = &style.fence {
            let code = text.replace("```", &format!("`{SPACER}`{SPACER}`{SPACER}"));
            writer.out += &format!("```{language}\n{code}\n```");
            continue;
        }
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                writer.end_line(style.quoted);
            }
            writer.write(line, style);
        }
    }
    writer.close();
    Part {
        formatted: writer.out,
        plain: document.plain(range),
    }
}

struct Writer {
    escape: fn(&str) -> String,
    out: String,
    open: Marks,
    /// Held back, since Discord takes no space just inside a mark.
    spaces: String,
}

impl Writer {
    fn at_line_start(&self) -> bool {
        self.out.is_empty() || self.out.ends_with('\n')
    }

    fn write(&mut self, text: &str, style: &Style) {
        if style.quoted && !text.is_empty() && self.at_line_start() {
            self.out += "> ";
        }
        let words = if style.code && !text.trim().is_empty() {
            text
        } else {
            text.trim()
        };
        let leading = if words.len() == text.len() {
            0
        } else {
            text.len() - text.trim_start().len()
        };
        self.spaces += &text[..leading];
        if words.is_empty() {
            return;
        }
        let (closing, opening) = self.open.change_to(marks(style));
        let touching = self.spaces.is_empty() && closing.ends_with('*') && opening.starts_with('*');
        let between = if touching {
            SPACER.into()
        } else {
            mem::take(&mut self.spaces)
        };
        let escape = self.escape;
        let shown = match style {
            Style { code: true, .. } => code(words),
            Style { link: Some(_), .. } => escape(words).replace('[', "\\[").replace(']', "\\]"),
            _ => escape(words),
        };
        self.out.extend([closing, between, opening, shown]);
        self.spaces = text[leading + words.len()..].into();
    }

    fn close(&mut self) {
        self.out += &self.open.change_to(Vec::new()).0;
        self.spaces.clear();
    }

    fn end_line(&mut self, quoted: bool) {
        self.close();
        if quoted && self.at_line_start() {
            self.out += "> ";
        }
        self.out.push('\n');
    }
}

fn marks(style: &Style) -> Vec<Mark> {
    let pair = |mark: &str| (mark.into(), mark.into());
    let link = |address: &str| {
        (
            "[".into(),
            format!("]({})", address.replace('(', "%28").replace(')', "%29")),
        )
    };
    let marks = [
        style.struck.then(|| pair("~~")),
        style.bold.then(|| pair("**")),
        style.italic.then(|| pair("*")),
        style.link.as_deref().map(link),
    ];
    marks.into_iter().flatten().collect()
}

fn code(text: &str) -> String {
    if text.contains('`') {
        let text = text.replace("``", &format!("`{SPACER}`{SPACER}"));
        format!("`` {text} ``")
    } else {
        format!("`{text}`")
    }
}

/// Escapes only what Discord would read as markup, because a backslash counts against the limit.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut address_end = 0;
    let mut line_start = true;
    for (at, c) in text.char_indices() {
        if c == 'h' && at >= address_end {
            address_end = at + address_length(&text[at..]);
        }
        let rest = &text[at + c.len_utf8()..];
        let around = [text[..at].chars().next_back(), rest.chars().next()];
        let special = match c {
            _ if at < address_end => false,
            '`' => true,
            '\\' => around[1].is_none_or(|next| !next.is_ascii_alphanumeric()),
            '*' => line_start || around != [Some(' '); 2],
            '_' => !around
                .iter()
                .all(|c| c.is_some_and(|c| c.is_ascii_alphanumeric())),
            '~' | '|' => around.iter().any(|next| next.is_none_or(|next| next == c)),
            '(' => around[0] == Some(']'),
            '<' => ["@", "#", ":", "/", "t:", "a:", "http"]
                .iter()
                .any(|start| rest.starts_with(start)),
            '>' => line_start,
            '#' => line_start && rest.trim_start_matches('#').starts_with(' '),
            '-' => line_start && rest.starts_with("# "),
            _ => false,
        };
        if special {
            escaped.push('\\');
        }
        escaped.push(c);
        line_start = c == '\n' || (line_start && c == ' ');
    }
    escaped
}
