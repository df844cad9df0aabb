//! Chooses a document's parser. Only the reader process may call this, as a parser can crash or loop.

use super::{office, pdf};
use crate::run::{Content, Unread};

/// DOCX, XLSX and PPTX are zip archives.
pub fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

pub fn parse(bytes: &[u8]) -> Result<Content, Unread> {
    if is_zip(bytes) {
        office::read(bytes)?.into_content()
    } else {
        pdf::read(bytes)
    }
}
