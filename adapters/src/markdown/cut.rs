//! Chooses where a document is cut: between blocks if it can be, else lines, sentences, words or graphemes.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{document::Document, is_blank};

/// Each cut depends only on the text near it, so earlier parts hold still while a result streams in.
pub fn ranges(
    document: &Document,
    max_length: usize,
    fits: impl Fn(Range<usize>) -> bool,
) -> Vec<Range<usize>> {
    let cutter = Cutter {
        document,
        text: &document.text,
        max_bytes: max_length.saturating_mul(4),
        fits,
    };
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < document.text.len() {
        let end = cutter.end_of_part(start);
        if !is_blank(&document.text[start..end]) {
            ranges.push(start..end);
        }
        start = cutter.start_after(end);
    }
    ranges
}

struct Cutter<'a, F> {
    document: &'a Document,
    text: &'a str,
    max_bytes: usize,
    fits: F,
}

impl<F: Fn(Range<usize>) -> bool> Cutter<'_, F> {
    fn fits(&self, range: Range<usize>) -> bool {
        range.len() <= self.max_bytes && (self.fits)(range)
    }

    fn end_of_part(&self, start: usize) -> usize {
        if self.fits(start..self.text.len()) {
            return self.text.len();
        }
        let limit = self.furthest_end(start);
        let window = &self.text[start..limit];
        let half = start + window.len() / 2;
        let after_last = |is_end: fn(&(usize, &str)) -> bool| {
            let marks =
                window.rmatch_indices(|c: char| c.is_whitespace() || "。！？；".contains(c));
            let mut ends =
                marks.map(|(at, mark)| (at + mark.trim().len(), &window[..at + mark.len()]));
            ends.find(is_end)
                .map(|(at, _)| start + at)
                .filter(|end| *end >= half)
        };
        let line = window.rfind('\n').map(|at| start + at);
        let line = if self.text[limit..].starts_with('\n') {
            Some(limit)
        } else {
            line
        };
        let sentence = || {
            after_last(|(_, text)| {
                text.ends_with(['。', '！', '？', '；'])
                    || [". ", "! ", "? "].iter().any(|end| text.ends_with(end))
            })
        };
        let line = line.filter(|&end| end >= half || self.next_line_fits(end));
        [
            self.block_end(start, limit),
            line,
            sentence(),
            after_last(|_| true),
            self.grapheme_end(start, limit),
        ]
        .into_iter()
        .flatten()
        .find(|&end| end > start && self.fits(start..end))
        .unwrap_or(limit)
    }

    /// The end of the longest part that fits. It holds at least one character, so that cutting always ends.
    fn furthest_end(&self, start: usize) -> usize {
        let mut good = self.text.ceil_char_boundary(start + 1);
        let mut bad = self.text.len();
        let mut step = self.max_bytes / 16 + 4;
        loop {
            let end = self
                .text
                .ceil_char_boundary(good + step.min((bad - good) / 2).max(1));
            let end = if end < bad {
                end
            } else {
                self.text.ceil_char_boundary(good + 1)
            };
            if end >= bad {
                return good;
            } else if self.fits(start..end) {
                good = end;
                step = step.saturating_mul(2);
            } else {
                bad = end;
            }
        }
    }

    /// An early boundary is worth a short part only if it keeps the next block whole.
    fn block_end(&self, start: usize, limit: usize) -> Option<usize> {
        let boundaries = &self.document.boundaries;
        let next = boundaries.partition_point(|&end| end <= limit);
        let end = boundaries[..next]
            .last()
            .copied()
            .filter(|&end| end > start)?;
        let next_block =
            self.start_after(end)..boundaries.get(next).copied().unwrap_or(self.text.len());
        (end - start >= limit.saturating_sub(end) || self.fits(next_block)).then_some(end)
    }

    fn next_line_fits(&self, end: usize) -> bool {
        let start = self.start_after(end);
        let line = self.text[start..]
            .bytes()
            .take(self.max_bytes.saturating_add(1))
            .take_while(|&b| b != b'\n');
        self.fits(start..start + line.count())
    }

    fn grapheme_end(&self, start: usize, limit: usize) -> Option<usize> {
        let with_next = &self.text[start..self.text.ceil_char_boundary(limit + 1)];
        with_next
            .grapheme_indices(true)
            .next_back()
            .map(|(at, _)| start + at)
    }

    /// Skips the separator at a cut. Indentation stays, and so do the empty lines of code.
    fn start_after(&self, end: usize) -> usize {
        let rest = &self.text[end..];
        let kept = match rest.strip_prefix('\n') {
            Some(line) if self.document.is_fenced(end) => line,
            None if self.document.is_fenced(end) => rest,
            Some(lines) => lines.trim_start_matches('\n'),
            None => rest.trim_start_matches(' '),
        };
        self.text.len() - kept.len()
    }
}
