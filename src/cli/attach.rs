//! The files of `run --attach`, as the API takes them.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::run::{MAX_FILE_BYTES, Unread};

/// One entry of a request's `attachments`.
pub fn attachment(path: &Path) -> Result<Value> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("{} cannot be read", path.display()))?;
    ensure!(
        bytes.len() <= MAX_FILE_BYTES,
        "{} is unread: {}",
        path.display(),
        Unread::TooLarge
    );
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(json!({"name": name, "data": BASE64_STANDARD.encode(bytes)}))
}
