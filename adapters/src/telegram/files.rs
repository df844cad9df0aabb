//! The files in a Telegram message.

use serde::Deserialize;

use crate::Attachment;

/// What every kind of file has. Any field may be missing.
#[derive(Deserialize)]
struct File {
    file_id: Option<String>,
    file_name: Option<String>,
    file_size: Option<u64>,
    #[serde(default)]
    width: u64,
}

/// The fields of a message that hold a file which can be read.
#[derive(Deserialize)]
pub struct Files {
    document: Option<File>,
    /// One picture in several sizes.
    photo: Option<Vec<File>>,
    voice: Option<File>,
    audio: Option<File>,
}

impl Files {
    /// A message has at most one.
    pub fn attachment(&self) -> Option<Attachment> {
        let largest_photo = self.photo.iter().flatten().max_by_key(|size| size.width);
        let kinds = [
            (self.document.as_ref(), "file"),
            (largest_photo, "photo.jpg"),
            (self.voice.as_ref(), "voice.ogg"),
            (self.audio.as_ref(), "audio.mp3"),
        ];
        kinds.into_iter().find_map(|(file, usual_name)| {
            let file = file?;
            Some(Attachment {
                name: file.file_name.as_deref().unwrap_or(usual_name).into(),
                size: file.file_size,
                source: file.file_id.clone(),
            })
        })
    }
}
