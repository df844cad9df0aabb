//! Styled text without nesting: what a reader sees, and how each stretch of it looks.

use std::{ops::Range, rc::Rc};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Style {
    pub bold: bool,
    pub italic: bool,
    pub struck: bool,
    pub code: bool,
    pub quoted: bool,
    pub link: Option<Rc<str>>,
    /// The language of a code block, which has no other style.
    pub fence: Option<Rc<str>>,
}

#[derive(Debug, Default)]
pub struct Document {
    pub text: String,
    /// Where each stretch of one style ends.
    runs: Vec<(usize, Style)>,
    /// Where blocks end, in order.
    pub boundaries: Vec<usize>,
}

impl Document {
    pub fn push(&mut self, text: &str, style: &Style) {
        self.text += text;
        match self.runs.last_mut() {
            _ if text.is_empty() => {}
            Some((end, last)) if last == style => *end = self.text.len(),
            _ => self.runs.push((self.text.len(), style.clone())),
        }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.text.len()
    }

    pub fn runs(&self, range: Range<usize>) -> impl Iterator<Item = (&str, &Style)> {
        let first = self.runs.partition_point(|(end, _)| *end <= range.start);
        let mut start = range.start;
        self.runs[first..].iter().map_while(move |(end, style)| {
            let run = start..range.end.min(*end);
            start = run.end;
            (!run.is_empty()).then(|| (&self.text[run], style))
        })
    }

    pub fn is_fenced(&self, at: usize) -> bool {
        self.runs
            .get(self.runs.partition_point(|(end, _)| *end <= at))
            .is_some_and(|run| run.1.fence.is_some())
    }

    /// The text alone, with each link's address after its label.
    pub fn plain(&self, range: Range<usize>) -> String {
        let mut plain = String::new();
        let mut runs = self.runs(range).peekable();
        while let Some((text, style)) = runs.next() {
            plain += text;
            if let Some(link) = &style.link
                && runs.peek().is_none_or(|(_, next)| next.link != style.link)
            {
                plain += &format!(" ({link})");
            }
        }
        plain
    }
}

/// The marks that are open while a renderer goes from run to run.
#[derive(Default)]
pub struct Marks(Vec<Mark>);

/// What opens a style and what closes it.
pub type Mark = (String, String);

impl Marks {
    /// The text that closes the marks no longer wanted, and the text that opens the new ones.
    pub fn change_to(&mut self, wanted: Vec<Mark>) -> (String, String) {
        let kept = self
            .0
            .iter()
            .zip(&wanted)
            .take_while(|(open, wanted)| open == wanted)
            .count();
        let closing = self.0[kept..].iter().rev().map(|mark| &*mark.1).collect();
        let opening = wanted[kept..].iter().map(|mark| &*mark.0).collect();
        self.0 = wanted;
        (closing, opening)
    }
}
