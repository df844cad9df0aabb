//! A file's text as it is collected, up to the most that is kept.

use crate::run::{Content, Unread};

/// About half a million tokens, which is more than most models can read.
const MAX_TEXT_BYTES: usize = 2 << 20;

#[derive(Debug, Default)]
pub struct Text {
    kept: String,
    is_cut: bool,
}

impl Text {
    /// What no longer fits is dropped.
    pub fn push(&mut self, more: &str) {
        if !self.is_cut {
            let fitting = more.floor_char_boundary(MAX_TEXT_BYTES - self.kept.len());
            self.kept.push_str(&more[..fitting]);
            self.is_cut = fitting < more.len();
        }
    }

    /// Notes that the file has more, which is left unread.
    pub fn cut_here(&mut self) {
        self.is_cut = true;
    }

    /// Reading on would add nothing.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub fn is_blank(&self) -> bool {
        self.kept.trim_start().is_empty()
    }

    /// Adds a part of the file under its heading, unless it is blank.
    pub fn push_section(&mut self, heading: &str, section: Self) {
        if !section.is_blank() {
            self.push(&format!("\n\n[{heading}]\n"));
            self.push(section.kept.trim_matches('\n').trim_end_matches(' '));
        }
        self.is_cut |= section.is_cut;
    }

    pub fn into_content(self) -> Result<Content, Unread> {
        if self.is_blank() {
            return Err(Unread::Empty);
        }
        Ok(Content::Text {
            text: self.kept.trim_matches('\n').into(),
            is_cut: self.is_cut,
        })
    }
}

impl From<&str> for Text {
    fn from(whole: &str) -> Self {
        let mut text = Self::default();
        text.push(whole);
        text
    }
}
