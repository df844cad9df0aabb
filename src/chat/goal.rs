//! What comes with a message: the message that it replies to, and attached text files.

use std::time::Duration;

use teamgate_adapters::{Attachment, Channel, SendError, Written, markdown::escape};

use super::{quotation, view::fenced};
use crate::{
    config::Language,
    run::{MAX_GOAL_BYTES, excerpt},
};

const MAX_FILE_BYTES: u64 = 1 << 20;
const DOWNLOAD_ATTEMPTS: u32 = 3;

/// What a run is given for one message.
#[derive(Debug, Default, PartialEq)]
pub struct Goal {
    /// Empty when there is neither a task nor anything readable with it.
    pub text: String,
    /// A notice for the sender about what was not read.
    pub unread: Option<String>,
}

enum Unread {
    NotText,
    TooLarge,
    Unavailable,
}

/// The task, then the quoted message if `quote` is set, then the forwards, then each attachment that is text.
pub async fn compose(
    channel: &dyn Channel,
    task: String,
    written: &Written,
    quote: bool,
    language: Language,
) -> Goal {
    let quoted = written.reply_to.as_ref().filter(|_| quote);
    let mut sections = Vec::from_iter((!task.trim().is_empty()).then_some(task));
    sections.extend(quoted.and_then(quotation::of_reply));
    sections.extend(written.forwards.iter().filter_map(quotation::of_forward));
    let passed_on = quoted.into_iter().chain(&written.forwards);
    let mut missing = Vec::new();
    let mut notices = Vec::new();
    for file in written
        .attachments
        .iter()
        .chain(passed_on.flat_map(|message| &message.attachments))
    {
        // The goal will be refused for its size, so the rest need not be fetched.
        if sections.iter().map(String::len).sum::<usize>() > MAX_GOAL_BYTES {
            break;
        }
        let name = excerpt(&file.name, 100);
        match read(channel, file).await {
            Ok(text) => sections.push(format!("Attached file {name}:\n{}", fenced(&text))),
            Err(why) => {
                missing.push(format!(
                    "(The attachment {name} is unread: its content is not available.)"
                ));
                notices.push(match why {
                    Unread::NotText => language.unread_not_text(escape(&name)),
                    Unread::TooLarge => language.unread_too_large(escape(&name)),
                    Unread::Unavailable => language.unread_unavailable(escape(&name)),
                });
            }
        }
    }
    if !sections.is_empty() {
        sections.extend(missing);
    }
    Goal {
        text: sections.join("\n\n"),
        unread: (!notices.is_empty()).then(|| notices.join("\n")),
    }
}

async fn read(channel: &dyn Channel, file: &Attachment) -> Result<String, Unread> {
    if file.source.is_none() {
        return Err(Unread::NotText);
    }
    if file.size.is_some_and(|size| size > MAX_FILE_BYTES) {
        return Err(Unread::TooLarge);
    }
    let mut attempt = 1;
    let bytes = loop {
        match channel.download(file, MAX_FILE_BYTES).await {
            Ok(bytes) => break bytes,
            Err(SendError::TryAgain(_) | SendError::Wait { .. }) if attempt < DOWNLOAD_ATTEMPTS => {
                tokio::time::sleep(Duration::from_secs(attempt.into())).await;
                attempt += 1;
            }
            Err(error) => {
                tracing::warn!("an attachment cannot be fetched: {error}");
                return Err(Unread::Unavailable);
            }
        }
    };
    // Windows saves text with a byte-order mark, in UTF-8 or UTF-16.
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(Unread::NotText),
    }
}
