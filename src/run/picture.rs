//! What a prompt can hold beside text.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Names a file's bytes in the store, by their SHA-256 in hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob(pub String);

/// What a model takes beside text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sight {
    pub images: bool,
    pub pdfs: bool,
}

/// An image, or a PDF with no text, as a part of a prompt.
#[derive(Debug, Clone, PartialEq)]
pub struct Picture {
    pub name: String,
    pub media_type: String,
    pub blob: Blob,
    /// A guess at what it adds to the prompt.
    pub tokens: u64,
    /// Its bytes in base64. Empty until the engine has read them from the store.
    pub data: Arc<str>,
}
