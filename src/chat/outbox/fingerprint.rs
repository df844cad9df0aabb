//! Hashes that tell whether a message still shows what it should. They are stored, so neither the
//! hash nor what goes into it may change.

use std::hash::Hasher;

use fnv::FnvHasher;
use teamgate_adapters::{Button, File, Outgoing};

use crate::chat::view::Post;

/// Stands for a message whose content is not known, so that it is edited again.
pub const UNKNOWN: u64 = 0;

pub fn of_post(post: &Post) -> u64 {
    let stage = if post.is_draft() { "draft" } else { "final" };
    let texts = [stage, &post.heading, &post.body];
    of_content(&texts, post.file.as_ref(), &post.buttons)
}

pub fn of_message(message: &Outgoing) -> u64 {
    of_content(&[&message.text], message.file.as_ref(), &message.buttons)
}

pub fn of_texts(texts: &[&str]) -> u64 {
    of_content(texts, None, &[])
}

fn of_content(texts: &[&str], file: Option<&File>, buttons: &[Button]) -> u64 {
    let mut fields = texts.to_vec();
    if let Some(file) = file {
        fields.extend([&*file.name, &file.content]);
    }
    for button in buttons {
        fields.extend([&*button.label, &button.data]);
    }
    let mut hasher = FnvHasher::default();
    for field in fields {
        hasher.write(field.as_bytes());
        // No text holds this byte, so it keeps the fields apart.
        hasher.write(&[0xff]);
    }
    hasher.finish()
}
