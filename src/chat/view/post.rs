//! One thing that a chat should show, before it is laid out for a platform.

use std::sync::Arc;

use teamgate_adapters::{Button, File};

use crate::{config::Language, run::RunId, store::Target};

/// The key of a run's card.
pub const CARD: &str = "card";

/// It becomes one message or several.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Post {
    /// Names it within its run or notice. What was sent is stored under it.
    pub key: String,
    /// Names the file that a body too long for messages becomes.
    pub file_stem: String,
    /// One line of Markdown above each part.
    pub heading: String,
    /// Markdown.
    pub body: Arc<str>,
    /// A post with a file has no body.
    pub file: Option<File>,
    pub buttons: Vec<Button>,
    /// Markdown that says what to type in place of the buttons. Empty if the body says so.
    pub typed_choices: String,
    /// Markdown that stands for a card, once and for all, where nothing can be edited.
    pub opening: String,
    pub urgency: Urgency,
    /// Not even a crash may double it.
    pub must_arrive_once: bool,
    /// It is not worth a new message, though it replaces what an old one shows.
    pub is_idle: bool,
    /// It replies to the message that asked.
    pub is_reply: bool,
    /// A result on the way to the answer. It goes into a thread where there are threads, and gives
    /// way when the chat's budget is short.
    pub is_step: bool,
    /// A step that nobody has asked to see. It is left out where nothing can be edited.
    pub is_optional: bool,
    /// What a reply to it means.
    pub target: Option<Target>,
    /// It is a draft that came to nothing, and its messages go.
    pub is_withdrawn: bool,
}

/// The first is the most urgent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// Results, questions and notices.
    #[default]
    Content,
    /// The last word on something that has been read already.
    Receipt,
    /// Soon outdated, so it only uses what the budget has to spare.
    Progress,
}

impl Post {
    /// Stands for the post of this key, which is no longer wanted.
    pub fn withdrawn(key: &str) -> Self {
        Self {
            key: key.into(),
            urgency: Urgency::Receipt,
            is_withdrawn: true,
            ..Self::default()
        }
    }

    /// Says that the run's record is damaged.
    pub fn unreadable(run: RunId, language: Language) -> Self {
        Self {
            key: "unreadable".into(),
            body: language.unreadable_run(run).into(),
            is_reply: true,
            ..Self::default()
        }
    }

    /// Whether it is the post that shows how its run stands.
    pub fn is_card(&self) -> bool {
        self.key == CARD
    }

    /// Whether a later version will replace it.
    pub fn is_draft(&self) -> bool {
        self.urgency == Urgency::Progress
    }
}
