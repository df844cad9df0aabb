//! Files, which come encrypted over HTTP and go in chunks over the websocket.

use aes::cipher::{BlockDecryptMut, KeyIvInit, block_padding::NoPadding};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use serde_json::json;

use super::api::Api;
use crate::{
    Attachment, File, SendError, Settings,
    json::{self, Lenient},
    network,
};

const CHUNK_BYTES: usize = 512 << 10;
const SMALLEST_FILE: usize = 5;
/// Twice the cipher's block, so the cipher's own unpadding would refuse it.
const LONGEST_PADDING: u8 = 32;
const IV_BYTES: usize = 16;

/// Gives the id by which a message can name the file.
pub async fn upload(api: &Api, file: &File) -> Result<String, SendError> {
    let mut bytes = file.content.as_bytes().to_vec();
    bytes.resize(bytes.len().max(SMALLEST_FILE), b'\n');
    let chunks = bytes.chunks(CHUNK_BYTES);
    let plan = json!({
        "type": "file", "filename": file.name,
        "total_size": bytes.len(), "total_chunks": chunks.len(),
    });
    let begun = api.call("aibot_upload_media_init", plan).await?;
    let upload = &begun["upload_id"];
    for (index, chunk) in chunks.enumerate() {
        let data = BASE64_STANDARD.encode(chunk);
        let chunk = json!({"upload_id": upload, "chunk_index": index, "base64_data": data});
        api.call("aibot_upload_media_chunk", chunk).await?;
    }
    let finish = json!({"upload_id": upload});
    Ok(api.call("aibot_upload_media_finish", finish).await?["media_id"].id())
}

/// An address holds for five minutes.
pub async fn download(
    settings: &Settings,
    file: &Attachment,
    max_bytes: u64,
) -> Result<Vec<u8>, SendError> {
    let source = json::parse(file.source.as_ref().ok_or_else(network::no_source)?);
    let with_padding = max_bytes.saturating_add(LONGEST_PADDING.into());
    let encrypted = network::fetch(settings.get(source["url"].text())?, with_padding).await?;
    let bytes = decrypt(encrypted, source["key"].text())
        .ok_or_else(|| SendError::Refused("the file cannot be decrypted".into()))?;
    if bytes.len() as u64 > max_bytes {
        return Err(network::too_large(max_bytes));
    }
    Ok(bytes)
}

fn decrypt(mut bytes: Vec<u8>, key: &str) -> Option<Vec<u8>> {
    let key = BASE64_STANDARD_NO_PAD
        .decode(key.trim_end_matches('='))
        .ok()?;
    let cipher = cbc::Decryptor::<aes::Aes256>::new_from_slices(&key, key.get(..IV_BYTES)?).ok()?;
    cipher.decrypt_padded_mut::<NoPadding>(&mut bytes).ok()?;
    let padding = *bytes.last()?;
    let length = bytes.len().checked_sub(padding.into())?;
    let is_padded = (1..=LONGEST_PADDING).contains(&padding)
        && bytes[length..].iter().all(|&byte| byte == padding);
    bytes.truncate(length);
    is_padded.then_some(bytes)
}
