//! Reads Markdown into a [`Document`]. HTML, and cells beyond a table's header, stay as text.

use std::{mem, ops::Range, rc::Rc};

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::{
    document::{Document, Style},
    link::LinkForm,
    literal::{protect, restore},
    table,
};

const DEEPEST_INDENT: usize = 6;

pub fn parse(source: &str, longest_link: usize) -> Document {
    let source = protect(source.trim_start_matches('\u{feff}'));
    let mut reader = Reader {
        source: &source,
        longest_link,
        ..Reader::default()
    };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
        reader.read(event, range);
    }
    reader.document
}

/// An open emphasis or link: the style around it, and the text that follows it.
#[derive(Default)]
struct Span {
    outer: Style,
    suffix: String,
    /// A link's address, and where its label starts.
    link: Option<(String, usize)>,
}

struct List {
    first: Option<u64>,
    items: u64,
}

#[derive(Default)]
struct Reader<'a> {
    source: &'a str,
    longest_link: usize,
    document: Document,
    style: Style,
    spans: Vec<Span>,
    lists: Vec<List>,
    quotes: usize,
    /// The line breaks owed before the next text.
    gap: usize,
    /// A list item has its marker and nothing else yet.
    after_marker: bool,
    after_heading: bool,
    last_was_quoted: bool,
    /// The text of an open code or HTML block.
    verbatim: Option<String>,
    rows: Vec<Vec<Document>>,
    cell: Option<Document>,
    cell_end: usize,
}

impl Reader<'_> {
    fn read(&mut self, event: Event, range: Range<usize>) {
        match event {
            Event::Start(tag) => self.start(tag, range),
            Event::End(tag) => self.end(tag, range),
            Event::InlineHtml(html) if self.cell.is_some() && html.starts_with("<br") => {
                self.write(" ")
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                match &mut self.verbatim {
                    Some(block) => *block += &text,
                    None => self.write(&text),
                }
            }
            Event::Code(code) => {
                self.style.code = true;
                self.write(&code);
                self.style.code = false;
            }
            Event::SoftBreak | Event::HardBreak => self.write(&format!("\n{}", self.indent(0))),
            Event::Rule => {
                self.separate();
                self.write("———");
                self.separate();
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag, range: Range<usize>) {
        match tag {
            Tag::Paragraph | Tag::Table(_) => self.separate(),
            Tag::Heading { .. } => {
                self.separate();
                self.style.bold = true;
            }
            Tag::BlockQuote(_) => {
                self.separate();
                self.quotes += 1;
            }
            Tag::CodeBlock(kind) => {
                self.separate();
                self.style.fence = Some(language(&kind));
                self.verbatim = Some(String::new());
            }
            Tag::HtmlBlock => {
                self.separate();
                self.verbatim = Some(String::new());
            }
            Tag::List(first) => {
                self.separate();
                self.lists.push(List { first, items: 0 });
            }
            Tag::Item => self.start_item(range),
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            Tag::TableCell => self.cell = Some(Document::default()),
            Tag::Emphasis => self.start_span().italic = true,
            Tag::Strong => self.start_span().bold = true,
            Tag::Strikethrough => self.start_span().struck = true,
            Tag::Link {
                link_type,
                dest_url,
                ..
            }
            | Tag::Image {
                link_type,
                dest_url,
                ..
            } => {
                let is_bare = matches!(link_type, LinkType::Autolink | LinkType::Email);
                let address = if is_bare { "" } else { &dest_url };
                self.start_link(restore(address), range);
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, range: Range<usize>) {
        match tag {
            TagEnd::Paragraph => self.separate(),
            TagEnd::Heading(_) => {
                self.style.bold = false;
                self.after_heading = true;
                self.separate();
            }
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                let block = self.verbatim.take().unwrap_or_default();
                if !block.trim().is_empty() {
                    self.write(block.trim_matches('\n'));
                }
                self.style.fence = None;
                self.separate();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.after_marker = false;
                self.separate();
            }
            TagEnd::TableCell => {
                self.cell_end = range.end;
                if let Some(cell) = self.cell.take()
                    && let Some(row) = self.rows.last_mut()
                {
                    row.push(cell);
                }
            }
            TagEnd::TableRow => self.keep_extra_cells(range),
            TagEnd::Table => {
                self.settle_gap(false);
                table::write(&mem::take(&mut self.rows), &mut self.document);
                self.separate();
            }
            TagEnd::Emphasis
            | TagEnd::Strong
            | TagEnd::Strikethrough
            | TagEnd::Link
            | TagEnd::Image => {
                self.end_span();
            }
            _ => {}
        }
    }

    fn start_item(&mut self, range: Range<usize>) {
        let Some(list) = self.lists.last_mut() else {
            return;
        };
        let source = self.source[range].trim_start();
        let digits = source.bytes().take_while(u8::is_ascii_digit).count();
        let marker = match (list.first, source[..digits].parse::<u64>()) {
            (Some(first), Ok(written)) if written != first => format!("{written}. "),
            (Some(first), _) => format!("{}. ", first + list.items),
            (None, _) => "• ".into(),
        };
        list.items += 1;
        self.gap = self.gap.max(1);
        self.write(&(self.indent(1) + &marker));
        self.after_marker = true;
    }

    /// Returns the style that holds until the span's end.
    fn start_span(&mut self) -> &mut Style {
        self.spans.push(Span {
            outer: self.style.clone(),
            ..Span::default()
        });
        &mut self.style
    }

    fn start_link(&mut self, address: String, range: Range<usize>) {
        let mut span = Span {
            outer: self.style.clone(),
            ..Span::default()
        };
        match LinkForm::of(&address, &self.source[range], self.longest_link) {
            LinkForm::LabelOnly => {}
            LinkForm::Clickable => {
                self.style.link = Some(address.as_str().into());
                span.link = Some((address, self.written()));
            }
            LinkForm::SpelledOut => span.suffix = format!(" ({address})"),
        }
        self.spans.push(span);
    }

    fn end_span(&mut self) {
        let Some(span) = self.spans.pop() else { return };
        self.style = span.outer;
        self.write(&span.suffix);
        if let Some((address, start)) = span.link
            && self.cell.as_ref().unwrap_or(&self.document).text[start..]
                .chars()
                .all(char::is_whitespace)
        {
            self.write(&address);
        }
    }

    /// The parser drops cells beyond the header's, which a `|` inside a cell is enough to cause.
    fn keep_extra_cells(&mut self, row: Range<usize>) {
        let extra = self
            .source
            .get(self.cell_end..row.end)
            .unwrap_or_default()
            .trim_end()
            .trim_end_matches('|');
        if let Some(cell) = self.rows.last_mut().and_then(|row| row.last_mut()) {
            cell.push(&restore(extra.trim_end()), &Style::default());
        }
    }

    fn written(&self) -> usize {
        self.cell.as_ref().unwrap_or(&self.document).text.len()
    }

    fn indent(&self, levels_less: usize) -> String {
        "  ".repeat(
            self.lists
                .len()
                .saturating_sub(levels_less)
                .min(DEEPEST_INDENT),
        )
    }

    /// Ends a block.
    fn separate(&mut self) {
        if !self.after_marker {
            self.gap = self.gap.max(if self.lists.is_empty() { 2 } else { 1 });
        }
    }

    fn settle_gap(&mut self, quoted: bool) {
        let needs_own_line =
            self.style.fence.is_some() || !self.rows.is_empty() || quoted != self.last_was_quoted;
        let leaves_marker_alone = mem::take(&mut self.after_marker) && needs_own_line;
        let gap = mem::take(&mut self.gap).max(usize::from(leaves_marker_alone));
        if gap > 0 && !self.document.text.is_empty() {
            // A heading stays with what it heads.
            if !mem::take(&mut self.after_heading) {
                self.document.boundaries.push(self.document.text.len());
            }
            let style = Style {
                quoted: quoted && self.last_was_quoted,
                ..Style::default()
            };
            self.document.push(&"\n".repeat(gap), &style);
        }
        self.last_was_quoted = quoted;
    }

    fn write(&mut self, text: &str) {
        let text = restore(text);
        if let Some(cell) = &mut self.cell {
            cell.push(&text, &self.style);
        } else if !text.is_empty() {
            let quoted = self.quotes > 0 && self.style.fence.is_none();
            self.settle_gap(quoted);
            self.document.push(
                &text,
                &Style {
                    quoted,
                    ..self.style.clone()
                },
            );
        }
    }
}

fn language(kind: &CodeBlockKind) -> Rc<str> {
    let CodeBlockKind::Fenced(info) = kind else {
        return "".into();
    };
    info.chars()
        .take_while(|c| c.is_ascii_alphanumeric() || "+-#._".contains(*c))
        .take(20)
        .collect::<String>()
        .into()
}
