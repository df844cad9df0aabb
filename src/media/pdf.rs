//! A PDF's text, page by page.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use pdf_extract::{Document, PlainTextOutput, output_doc_page};

use super::text::Text;
use crate::run::{Content, Unread};

const MAGIC: &[u8] = b"%PDF-";
/// Readers look this far for the mark, since some servers put other bytes before it.
const HEADER_BYTES: usize = 1024;
/// After this, a long document is cut at the next page, before its process runs out of time.
const TIME_FOR_PAGES: Duration = Duration::from_secs(5);

/// Whether the bytes open as a PDF does.
pub fn is_pdf(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Whether a PDF's mark stands after some other bytes.
pub fn has_late_mark(bytes: &[u8]) -> bool {
    let mut windows = bytes.windows(MAGIC.len()).take(HEADER_BYTES);
    windows.any(|window| window == MAGIC)
}

/// Its text, or a scan if no page has any.
pub fn read(bytes: &[u8]) -> Result<Content, Unread> {
    let began = Instant::now();
    let document = Document::load_mem(bytes).map_err(|_| Unread::Broken)?;
    // Loading has tried the empty password, with which many documents only forbid printing.
    if document.is_encrypted() {
        return Err(Unread::Encrypted);
    }
    let pages = document.get_pages();
    let mut text = Text::default();
    let mut pages_read = 0;
    for &page in pages.keys() {
        if text.is_cut() || began.elapsed() > TIME_FOR_PAGES {
            text.cut_here();
            break;
        }
        if let Some(words) = page_text(&document, page) {
            pages_read += 1;
            text.push_section(&format!("Page {page}"), Text::from(words.as_str()));
        } else if !text.is_blank() {
            text.push(&format!("\n\n[Page {page} cannot be read]"));
        }
    }
    if !text.is_blank() {
        text.into_content()
    } else if text.is_cut() {
        Err(Unread::TooComplex)
    } else if pages_read == 0 {
        Err(Unread::Broken)
    } else {
        Ok(Content::Scan {
            pages: pages.len() as u32,
        })
    }
}

/// pdf-extract sets words and lines by their places. It panics on the fonts that Chinese documents
/// name without embedding them, which lopdf's plainer extraction reads.
fn page_text(document: &Document, page: u32) -> Option<String> {
    let laid_out = catch_unwind(AssertUnwindSafe(|| {
        let mut text = String::new();
        let outcome = output_doc_page(document, &mut PlainTextOutput::new(&mut text), page);
        outcome.ok().map(|()| text)
    }));
    match laid_out {
        Ok(Some(text)) => Some(text),
        _ => document.extract_text(&[page]).ok(),
    }
}
