//! Files that come in a request's JSON, in base64.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::error::{Error, Result};
use crate::{service::Upload, team::PathPart};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Deserialize, ToSchema)]
pub struct NewAttachment {
    /// The file's name, with its ending.
    name: String,
    /// Its bytes in base64, at most 20 MB of them.
    data: String,
}

/// `data` is base64, or a `data:` address with that. `None` if it is neither.
pub fn upload(name: &str, data: &str) -> Option<Upload> {
    let encoded = match data.strip_prefix("data:") {
        Some(address) => address.split_once(";base64,")?.1,
        None => data,
    };
    // The `base64` program breaks its output into lines.
    let bytes = BASE64.decode(encoded.lines().collect::<String>());
    Some(Upload {
        name: name.into(),
        bytes: bytes.ok()?.into(),
    })
}

/// The `attachments` of a request's body.
pub fn uploads(attachments: Vec<NewAttachment>) -> Result<Vec<Upload>> {
    let mut uploads = Vec::new();
    for (index, NewAttachment { name, data }) in attachments.into_iter().enumerate() {
        let refusal = || {
            let error = Error::bad_value(&["body", "data"], "`data` is not base64");
            error.within(["attachments".into(), PathPart::Index(index)])
        };
        uploads.push(upload(&name, &data).ok_or_else(refusal)?);
    }
    Ok(uploads)
}
