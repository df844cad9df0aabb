//! A file that came with a request, and what has been read of it. This is a stored format.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::run::{Blob, Failure, Picture, Sight, Usage, excerpt};

/// The largest file that is taken.
pub const MAX_FILE_BYTES: usize = 20 << 20;
/// Of one request. Claude takes only small images in a request that has more.
pub const MAX_ATTACHMENTS: usize = 20;
const NAME_CHARS: usize = 100;

/// The most that Claude counts for one image, which it shrinks to this.
const MOST_IMAGE_TOKENS: u64 = 4784;
/// The side of the square of pixels that makes one token.
const PATCH_PIXELS: u32 = 28;
/// A provider makes an image of each page.
const PAGE_TOKENS: u64 = 1500;

/// A file in a chat's message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteFile {
    pub channel: String,
    /// What its channel needs to download it.
    pub source: String,
    pub size: Option<u64>,
}

/// A run's spec holds it as it came, and the run as far as it has been read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attachment {
    pub name: String,
    /// Where a channel has it, until it is downloaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<RemoteFile>,
    /// The bytes of a picture or of speech. Of a document, only the text is kept.
    pub blob: Option<Blob>,
    /// `None` until it has been opened.
    pub content: Option<Content>,
    /// The transcript of speech, or the description of a picture.
    pub words: Option<Arc<str>>,
    /// Why its last step failed.
    pub unread: Option<Unread>,
    /// The sender has said to go on without what failed.
    pub is_waived: bool,
    /// Speech in it is the sender's own message, and not material beside one.
    pub is_message: bool,
    /// The step that has begun and not ended, with what it has reserved.
    #[serde(skip)]
    pub in_flight: Option<(ReadingStep, Usage)>,
}

/// What one step of reading has found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    Opened {
        content: Content,
        blob: Option<Blob>,
    },
    /// A transcript or a description, and the `provider/model` that has made it.
    Words {
        text: Arc<str>,
        model: String,
    },
    Unread(Unread),
}

/// What a file turns out to be.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text {
        text: Arc<str>,
        /// The file has more than this opening.
        is_cut: bool,
    },
    Image {
        media_type: String,
        width: u32,
        height: u32,
    },
    /// A PDF with no text.
    Scan { pages: u32 },
    /// `format` is the file ending by which a transcription server knows it.
    Speech { format: String },
}

/// One step of reading a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReadingStep {
    /// Downloads it, stores it and finds its [`Content`].
    Open,
    Transcribe,
    Describe,
}

/// Why a file does not reach the team. The text completes "NAME is unread: ".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Unread {
    #[error("it is over the limit of 20 MB")]
    TooLarge,
    #[error("a request takes at most {MAX_ATTACHMENTS} files")]
    TooMany,
    #[error("it could not be downloaded")]
    Unavailable,
    #[error("only text, PDF, DOCX, XLSX, PPTX, PNG, JPEG, GIF, WebP and audio files are read")]
    Unsupported,
    #[error("it has no text")]
    Empty,
    #[error("it is damaged, or not what its name says")]
    Broken,
    #[error("it is protected by a password")]
    Encrypted,
    #[error("reading it takes too much time or memory")]
    TooComplex,
    #[error("the gateway could not read it just now")]
    Internal,
    #[error("speech needs `transcribe` under [model]")]
    NoTranscriber,
    #[error("no speech was heard in it")]
    Silent,
    #[error("the model cannot see it, or not at this size, and no `vision` under [model] can")]
    CannotSee,
    #[error("the PDF has no text, and neither the model nor `vision` under [model] takes it whole")]
    ScanNotTaken,
    /// The transcribing or describing model failed.
    #[error("the model that reads it failed ({})", .0.cause)]
    ModelFailed(Failure),
}

/// A file that is unread, with the cause.
#[derive(Debug, Clone, PartialEq)]
pub struct UnreadFile {
    pub name: String,
    pub why: Unread,
}

impl fmt::Display for UnreadFile {
    /// It may quote a provider, so it never goes to a chat.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is unread: {}", self.name, self.why)?;
        match &self.why {
            Unread::ModelFailed(failure) => write!(f, ": {}", failure.detail),
            _ => Ok(()),
        }
    }
}

impl Sight {
    pub const FULL: Self = Self {
        images: true,
        pdfs: true,
    };
    pub const NONE: Self = Self {
        images: false,
        pdfs: false,
    };

    /// Whether the model can be shown this picture as it is.
    pub fn takes(self, file: &Attachment) -> bool {
        match file.content {
            Some(Content::Image { .. }) => self.images,
            Some(Content::Scan { .. }) => self.pdfs,
            _ => false,
        }
    }
}

impl Picture {
    const PDF: &str = "application/pdf";

    /// The protocols have another kind of part for it than for an image.
    pub fn is_pdf(&self) -> bool {
        self.media_type == Self::PDF
    }

    /// Its bytes as a `data:` address.
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}

impl ReadingStep {
    /// It calls a model, and so counts as usage.
    pub fn is_call(self) -> bool {
        self != Self::Open
    }
}

impl Attachment {
    /// A file of which only the name is known yet. The name is cut to one short line.
    pub fn named(name: &str) -> Self {
        let mut short = excerpt(name, NAME_CHARS);
        // The ending says what kind of file it is.
        if let Some((_, ending)) = name.rsplit_once('.').filter(|_| short.ends_with('…')) {
            short += &format!(".{}", excerpt(ending, 8));
        }
        Self {
            name: short,
            ..Self::default()
        }
    }

    /// Takes in what a step has found.
    pub fn take(&mut self, reading: Reading) {
        self.in_flight = None;
        match reading {
            Reading::Opened { content, blob } => {
                self.content = Some(content);
                self.blob = blob;
                self.remote = None;
            }
            Reading::Words { text, .. } => self.words = Some(text),
            Reading::Unread(why) => self.unread = Some(why),
        }
    }

    /// Makes the step that has failed due again, unless the sender has said to go on without it.
    pub fn try_again(&mut self) {
        if !self.is_waived && (self.content.is_some() || self.remote.is_some()) {
            self.unread = None;
        }
    }

    /// `None` for anything but an image or a PDF with no text.
    pub fn picture(&self) -> Option<Picture> {
        let (media_type, tokens) = match self.content.as_ref()? {
            Content::Image {
                media_type,
                width,
                height,
            } => {
                let patches = |side: &u32| u64::from(side.div_ceil(PATCH_PIXELS));
                let tokens = patches(width) * patches(height);
                (media_type.as_str(), tokens.min(MOST_IMAGE_TOKENS))
            }
            Content::Scan { pages } => (Picture::PDF, u64::from(*pages) * PAGE_TOKENS),
            Content::Text { .. } | Content::Speech { .. } => return None,
        };
        Some(Picture {
            name: self.name.clone(),
            media_type: media_type.into(),
            blob: self.blob.clone()?,
            tokens,
            data: "".into(),
        })
    }

    /// A document's text, a transcript or a description.
    pub fn text(&self) -> Option<&Arc<str>> {
        match &self.content {
            Some(Content::Text { text, .. }) => Some(text),
            _ => self.words.as_ref(),
        }
    }

    /// Whether it has been found to be audio.
    pub fn is_speech(&self) -> bool {
        matches!(self.content, Some(Content::Speech { .. }))
    }

    /// What was heard in it, if that is the sender's own message.
    pub fn spoken_message(&self) -> Option<&Arc<str>> {
        let is_spoken = self.is_message && self.is_speech();
        self.words.as_ref().filter(|_| is_spoken)
    }

    /// Its name with the cause, if a step has failed and the sender has not said to go on.
    pub fn as_unread(&self) -> Option<UnreadFile> {
        Some(UnreadFile {
            name: self.name.clone(),
            why: self.unread.clone().filter(|_| !self.is_waived)?,
        })
    }
}
