//! Lays a post out as the messages that a platform takes.

use teamgate_adapters::{
    Buttons, File, Limits, Outgoing,
    markdown::{self, Part, escape},
};

use super::repeat;
use crate::{chat::view::Post, config::Language, store::Posted};

const MAX_PARTS: usize = 5;
const MAX_PARTS_WITHOUT_FILE: usize = 20;
/// A long result's file follows its opening.
const FILE_PAGE: usize = 1;
/// Room for a part's number after the heading.
const NUMBER_LENGTH: usize = 7;
const PLACEHOLDER: &str = "…";

/// One message, and what stands in for it until it is edited in.
#[derive(Debug, Clone, PartialEq)]
pub struct Page {
    pub heading: Outgoing,
    pub whole: Outgoing,
    /// If not, it stays as it was first sent.
    pub is_editable: bool,
}

/// What is left of a page after the platform's refusals.
#[derive(PartialEq)]
enum PageState {
    Whole,
    /// The page was refused, and a notice says so.
    NoticeOnly,
    /// The notice was refused too.
    Dropped,
}

impl PageState {
    fn of(posted: &Posted, page: usize) -> Self {
        let refusals = posted.refused.iter().filter(|&&refused| refused == page);
        match refusals.count() {
            0 => Self::Whole,
            1 => Self::NoticeOnly,
            _ => Self::Dropped,
        }
    }
}

/// The messages that show `post`, given what the platform has refused of it. A page that the
/// platform takes in no form is `None`, so that the others keep their numbers.
pub fn pages(
    post: &Post,
    posted: &Posted,
    limits: &Limits,
    language: Language,
) -> Vec<Option<Page>> {
    if post.is_withdrawn {
        return Vec::new();
    }
    let layout = Layout {
        post,
        posted,
        limits,
        language,
    };
    let pages = layout.whole_pages().into_iter().enumerate();
    let mut pages: Vec<_> = pages
        .map(|(number, page)| match PageState::of(posted, number) {
            PageState::Whole => Some(page),
            PageState::NoticeOnly => Some(layout.as_notice(page)),
            PageState::Dropped => None,
        })
        .collect();
    if let Some(page) = layout.buttons_page() {
        // The text has the same choices, so a refusal needs no notice.
        let is_taken = PageState::of(posted, pages.len()) == PageState::Whole;
        pages.push(is_taken.then_some(page));
    }
    pages
}

/// About how many messages `post` takes, without the work of laying it out.
pub fn estimate_pages(post: &Post, limits: &Limits) -> usize {
    let length = limits.markup.measure(&post.body);
    length.div_ceil(limits.max_length).clamp(1, MAX_PARTS)
}

struct Layout<'a> {
    post: &'a Post,
    posted: &'a Posted,
    limits: &'a Limits,
    language: Language,
}

impl Layout<'_> {
    fn whole_pages(&self) -> Vec<Page> {
        let heading = self.render(&self.post.heading);
        if let Some(file) = &self.post.file {
            let caption_apart = heading.as_ref().filter(|_| !self.limits.files_in_messages);
            let caption_apart = caption_apart.map(|caption| self.text_page(None, caption));
            let file = self.file_page(heading, file.clone());
            return caption_apart.into_iter().chain([file]).collect();
        }
        let heading_length = heading
            .as_ref()
            .map_or(0, |heading| heading.length(self.limits.markup));
        let markup = self.limits.markup;
        let reserved = heading_length
            + NUMBER_LENGTH
            + markup.measure(markup.line_break(false))
            + repeat::room_for_mark(self.limits);
        let (parts, file) = self.split_body(self.limits.max_length.saturating_sub(reserved));

        let mut pages = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let heading = heading
                .as_ref()
                .map(|heading| numbered(heading, index + 1, parts.len()));
            let mut page = self.text_page(heading.as_ref(), part);
            if index + 1 == parts.len() && matches!(self.limits.buttons, Buttons::InMessage(_)) {
                page.whole.buttons = self.post.buttons.clone();
            }
            pages.push(page);
        }
        if let Some(file) = file {
            let caption = self.render(&self.language.whole_text_in_file());
            pages.insert(FILE_PAGE, self.file_page(caption, file));
        }
        pages
    }

    /// Gives at least one part. A draft shows the part that is being written. A result that is too
    /// long shows its opening, and comes as a file. Where that file is refused, the text goes on in
    /// messages after all.
    fn split_body(&self, room: usize) -> (Vec<Part>, Option<File>) {
        let body = &self.post.body;
        let is_file_refused = PageState::of(self.posted, FILE_PAGE) != PageState::Whole;
        let most_parts = if is_file_refused {
            MAX_PARTS_WITHOUT_FILE
        } else {
            MAX_PARTS
        };
        // At four bytes for a character, more than this cannot fit, so it need not be laid out.
        let most_bytes = room.saturating_mul(4 * (most_parts + 1));
        let opening = &body[..body.floor_char_boundary(most_bytes)];
        let mut parts = markdown::split(opening, self.limits.markup, room);
        if parts.is_empty() {
            parts.push(Part {
                formatted: PLACEHOLDER.into(),
                plain: PLACEHOLDER.into(),
            });
        }
        if self.post.is_draft() {
            return (parts.split_off(parts.len() - 1), None);
        }
        if parts.len() <= MAX_PARTS && opening.len() == body.len() {
            return (parts, None);
        }
        parts.truncate(if is_file_refused { most_parts } else { 1 });
        let file = File {
            name: format!("{}.md", self.post.file_stem),
            content: body.clone(),
        };
        (parts, Some(file))
    }

    fn text_page(&self, heading: Option<&Part>, part: &Part) -> Page {
        Page {
            heading: self.message(heading),
            whole: self.message(heading.into_iter().chain([part])),
            is_editable: self.limits.edits,
        }
    }

    /// The post's buttons under its heading, where they cannot stand with its text.
    fn buttons_page(&self) -> Option<Page> {
        if self.post.buttons.is_empty() || !matches!(self.limits.buttons, Buttons::Apart(_)) {
            return None;
        }
        let whole = Outgoing {
            text: self.render(&self.post.heading)?.plain,
            plain: true,
            buttons: self.post.buttons.clone(),
            ..Outgoing::default()
        };
        Some(Page {
            heading: whole.clone(),
            whole,
            is_editable: false,
        })
    }

    /// A platform on which a file stands alone drops the caption.
    fn file_page(&self, caption: Option<Part>, file: File) -> Page {
        let heading = self.message(&caption);
        let whole = Outgoing {
            file: Some(file),
            ..heading.clone()
        };
        Page {
            heading,
            whole,
            is_editable: self.limits.edits && self.limits.files_in_messages,
        }
    }

    fn as_notice(&self, page: Page) -> Page {
        let notice = match page.whole.file {
            Some(file) => self.language.file_refused(escape(&file.name)),
            None => self.language.text_refused(),
        };
        let whole = Outgoing {
            buttons: page.whole.buttons,
            ..self.message(&self.render(&notice))
        };
        Page { whole, ..page }
    }

    /// A short text in the platform's markup. `None` if there is nothing to see.
    fn render(&self, source: &str) -> Option<Part> {
        let parts = markdown::split(source, self.limits.markup, self.limits.max_length);
        parts.into_iter().next()
    }

    fn message<'p>(&self, lines: impl IntoIterator<Item = &'p Part>) -> Outgoing {
        let plain = self.posted.plain;
        let lines: Vec<&str> = lines
            .into_iter()
            .map(|line| {
                if plain {
                    &*line.plain
                } else {
                    &*line.formatted
                }
            })
            .collect();
        let mut text = lines.join(self.limits.markup.line_break(plain));
        if text.is_empty() {
            text = PLACEHOLDER.into();
        }
        Outgoing {
            text,
            plain,
            ..Outgoing::default()
        }
    }
}

fn numbered(heading: &Part, number: usize, total: usize) -> Part {
    if total == 1 {
        return heading.clone();
    }
    Part {
        formatted: format!("{} ({number}/{total})", heading.formatted),
        plain: format!("{} ({number}/{total})", heading.plain),
    }
}
