//! Files to text: what a file is, and what a model can read of it.
//!
//! Documents are parsed in a process of their own, so that no file can take the gateway down.

mod document;
mod office;
mod pdf;
mod plain;
mod sandbox;
mod sheet;
mod text;

use std::sync::Arc;

use imagesize::ImageType;
pub use pdf::is_pdf;
pub use sandbox::{READER_COMMAND, serve_as_reader};

use crate::run::{Content, MAX_FILE_BYTES, Unread};

/// A file with one of these endings is never taken for plain text.
const BINARY_ENDINGS: [&str; 9] = [
    "pdf", "docx", "xlsx", "pptx", "png", "jpg", "jpeg", "gif", "webp",
];
/// Office keeps a document that has a password in its older container.
const OLD_OFFICE_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";

/// What the file is, by its bytes. `name` only settles what they leave open.
/// Any input is safe, and is answered within seconds of its turn.
pub async fn open(name: &str, bytes: Arc<[u8]>) -> Result<Content, Unread> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Unread::TooLarge);
    }
    if bytes.is_empty() {
        return Err(Unread::Empty);
    }
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let ending = ending.trim().to_ascii_lowercase();
    if document::is_zip(&bytes) || is_pdf(&bytes) || ending == "pdf" && pdf::has_late_mark(&bytes) {
        return sandbox::read(&bytes).await;
    }
    let opening = tokio::task::spawn_blocking(move || open_in_place(&ending, &bytes));
    opening.await.unwrap_or(Err(Unread::Broken))
}

/// A PDF's text, read as safely as [`open`] does.
pub async fn pdf_text(bytes: Arc<[u8]>) -> Result<Arc<str>, Unread> {
    match open("", bytes).await? {
        Content::Text { text, is_cut: true } => {
            Ok(format!("{text}\n\n[The rest is unread.]").into())
        }
        Content::Text { text, .. } => Ok(text),
        _ => Err(Unread::Empty),
    }
}

/// For files of which no more than a header is parsed.
fn open_in_place(ending: &str, bytes: &[u8]) -> Result<Content, Unread> {
    let claims_binary = BINARY_ENDINGS.contains(&ending);
    // Text comes first, as the marks of some formats are words: "GIFT" is no GIF.
    if !claims_binary && let Some(text) = plain::decode(bytes) {
        return text.into_content();
    }
    if let Some(media_type) = image_type(bytes) {
        return image(media_type, bytes);
    }
    if let Some(format) = audio_format(ending, bytes) {
        return Ok(Content::Speech {
            format: format.into(),
        });
    }
    if claims_binary && bytes.starts_with(OLD_OFFICE_MAGIC) {
        Err(Unread::Encrypted)
    } else if claims_binary && infer::get(bytes).is_none_or(is_text) {
        Err(Unread::Broken)
    } else {
        Err(Unread::Unsupported)
    }
}

fn is_text(kind: infer::Type) -> bool {
    kind.matcher_type() == infer::MatcherType::Text
}

/// The four formats that every provider takes.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(bytes).ok()? {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Gif => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

fn image(media_type: &str, bytes: &[u8]) -> Result<Content, Unread> {
    let size = imagesize::blob_size(bytes).map_err(|_| Unread::Broken)?;
    match (u32::try_from(size.width), u32::try_from(size.height)) {
        (Ok(width @ 1..), Ok(height @ 1..)) => Ok(Content::Image {
            media_type: media_type.into(),
            width,
            height,
        }),
        _ => Err(Unread::Broken),
    }
}

/// The ending under which transcription servers take it. They refuse Telegram's `.oga`.
fn audio_format(ending: &str, bytes: &[u8]) -> Option<&'static str> {
    match (infer::get(bytes).map(|kind| kind.mime_type()), ending) {
        (Some("audio/ogg" | "audio/opus"), _) => Some("ogg"),
        (Some("audio/x-wav"), _) => Some("wav"),
        (Some("audio/x-flac"), _) => Some("flac"),
        (Some("audio/mpeg"), _) | (None, "mp3" | "mpga") => Some("mp3"),
        // These containers hold video as well, so the name decides.
        (Some("audio/m4a"), _) | (Some("video/mp4"), "m4a") => Some("m4a"),
        (Some("video/webm"), "webm" | "weba") => Some("webm"),
        _ => None,
    }
}

#[cfg(test)]
mod tests;
