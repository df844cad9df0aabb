//! A post as the messages that a platform takes, and the next request that brings the chat closer to them.

use std::hash::Hasher;

use fnv::FnvHasher;
use teamgate_adapters::{
    Button, File, Limits, Outgoing,
    markdown::{self, Part, escape},
};

use crate::{
    chat::view::{Post, Urgency},
    config::Language,
    store::{Posted, Sent},
};

const MAX_PARTS: usize = 5;
const MAX_PARTS_WITHOUT_FILE: usize = 20;
/// A long result's file follows its opening.
const FILE_PAGE: usize = 1;
/// Room for a line break and a part's number after the heading.
const NUMBER_LENGTH: usize = 8;
const PLACEHOLDER: &str = "…";

/// One message, and what stands in for it until it is edited in.
#[derive(Debug, Clone, PartialEq)]
pub struct Page {
    pub heading: Outgoing,
    pub whole: Outgoing,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Send(Outgoing),
    Edit(Sent, Outgoing),
    Delete(Sent),
}

pub fn pages(
    post: &Post,
    posted: &Posted,
    limits: &Limits,
    language: Language,
) -> Vec<Option<Page>> {
    let render = |source: &str| {
        markdown::split(source, limits.markup, limits.max_length)
            .into_iter()
            .next()
    };
    let heading = render(&post.heading);
    let reserved = heading
        .as_ref()
        .map_or(0, |heading| heading.length(limits.markup))
        + NUMBER_LENGTH;
    let (parts, file) = match &post.file {
        Some(file) => (Vec::new(), Some(file.clone())),
        None => split(
            post,
            posted,
            limits,
            limits.max_length.saturating_sub(reserved),
        ),
    };

    let message = |lines: &[Option<&Part>]| {
        let text = lines.iter().flatten().map(|part| {
            if posted.plain {
                &*part.plain
            } else {
                &*part.formatted
            }
        });
        // Unsplit Markdown needs a blank line to end a paragraph.
        let text = text
            .collect::<Vec<_>>()
            .join(if limits.markup == markdown::Markup::Markdown {
                "\n\n"
            } else {
                "\n"
            });
        Outgoing {
            text: if text.is_empty() {
                PLACEHOLDER.into()
            } else {
                text
            },
            plain: posted.plain,
            ..Outgoing::default()
        }
    };
    let mut pages = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let numbered = heading.as_ref().map(|Part { formatted, plain }| {
            let number = if parts.len() > 1 {
                format!(" ({}/{})", index + 1, parts.len())
            } else {
                String::new()
            };
            Part {
                formatted: format!("{formatted}{number}"),
                plain: format!("{plain}{number}"),
            }
        });
        let buttons: Vec<Button> = if index + 1 == parts.len() {
            post.buttons.clone()
        } else {
            Vec::new()
        };
        let whole = Outgoing {
            buttons,
            ..message(&[numbered.as_ref(), Some(part)])
        };
        pages.push(Page {
            heading: message(&[numbered.as_ref()]),
            whole,
        });
    }
    if let Some(file) = file {
        let caption = if parts.is_empty() {
            heading
        } else {
            render(&language.whole_text_in_file())
        };
        let heading = message(&[caption.as_ref()]);
        let page = Page {
            whole: Outgoing {
                file: Some(file),
                ..heading.clone()
            },
            heading,
        };
        pages.insert(FILE_PAGE.min(pages.len()), page);
    }

    // A page that was refused becomes a notice, and one whose notice was refused too is left out.
    let amend = |(index, page): (usize, Page)| match posted
        .refused
        .iter()
        .filter(|&&refused| refused == index)
        .count()
    {
        0 => Some(page),
        1 => {
            let notice = page.whole.file.map_or_else(
                || language.text_refused(),
                |file| language.file_refused(escape(&file.name)),
            );
            Some(Page {
                whole: Outgoing {
                    buttons: page.whole.buttons,
                    ..message(&[render(&notice).as_ref()])
                },
                ..page
            })
        }
        _ => None,
    };
    pages.into_iter().enumerate().map(amend).collect()
}

/// A draft shows the part that is being written. A result that is too long shows its opening, and comes as a file.
/// Where that file is refused, the text goes on in messages after all.
fn split(post: &Post, posted: &Posted, limits: &Limits, room: usize) -> (Vec<Part>, Option<File>) {
    let has_no_file = posted.refused.contains(&FILE_PAGE);
    let most = if has_no_file {
        MAX_PARTS_WITHOUT_FILE
    } else {
        MAX_PARTS
    };
    // At four bytes for a character, more than this cannot fit, so it need not be laid out.
    let opening = &post.body[..post
        .body
        .floor_char_boundary(room.saturating_mul(4 * (most + 1)))];
    let mut parts = markdown::split(opening, limits.markup, room);
    if parts.is_empty() {
        parts.push(Part {
            formatted: PLACEHOLDER.into(),
            plain: PLACEHOLDER.into(),
        });
    }
    if post.urgency == Urgency::Progress {
        return (parts.split_off(parts.len() - 1), None);
    }
    if parts.len() <= MAX_PARTS && opening.len() == post.body.len() {
        return (parts, None);
    }
    parts.truncate(if has_no_file { most } else { 1 });
    (
        parts,
        Some(File {
            name: format!("{}.md", post.name),
            content: post.body.clone(),
        }),
    )
}

/// The first part that differs, and what to do about it. With `heading_first`, no send carries content.
pub fn next_change(
    pages: &[Option<Page>],
    posted: &Posted,
    heading_first: bool,
) -> Option<(usize, Change)> {
    (0..pages.len().max(posted.parts.len())).find_map(|index| {
        let change = match (pages.get(index), posted.parts.get(index).cloned().flatten()) {
            (Some(Some(page)), None) if heading_first => Change::Send(page.heading.clone()),
            (Some(Some(page)), None) => Change::Send(page.whole.clone()),
            (Some(Some(page)), Some(sent)) if sent.shows != of_message(&page.whole) => {
                Change::Edit(sent, page.whole.clone())
            }
            (None, Some(sent)) => Change::Delete(sent),
            _ => return None,
        };
        Some((index, change))
    })
}

pub fn of_post(post: &Post) -> u64 {
    let stage = if post.urgency == Urgency::Progress {
        "draft"
    } else {
        "final"
    };
    fingerprint(
        [stage, &post.heading, &post.body],
        post.file.as_ref(),
        &post.buttons,
    )
}

pub fn of_message(message: &Outgoing) -> u64 {
    fingerprint([&message.text], message.file.as_ref(), &message.buttons)
}

/// It is stored, so it uses a hash that is the same in every build.
pub fn fingerprint<const N: usize>(
    texts: [&str; N],
    file: Option<&File>,
    buttons: &[Button],
) -> u64 {
    let file = file
        .into_iter()
        .flat_map(|file| [&*file.name, &file.content]);
    let buttons = buttons
        .iter()
        .flat_map(|button| [&*button.label, &button.data]);
    let mut hasher = FnvHasher::default();
    for text in texts.into_iter().chain(file).chain(buttons) {
        hasher.write(text.as_bytes());
        hasher.write(&[0xff]);
    }
    hasher.finish()
}
