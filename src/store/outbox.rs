//! What each chat is still owed, and what it has been sent.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::error::Result;
use crate::{
    identity::ChatId,
    run::{Address, Place, Run, RunId, Source},
};

pub const MAX_NOTICES_IN_A_CHAT: usize = 200;
const MAX_MERGED_REFUSALS: usize = 5;

/// What a set of posts is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Notice(u64),
    /// A run's requests for approval, in the private chat of the owner at this place in its `owners_copy`.
    Approvals(RunId, usize),
    Run(RunId),
}

impl Subject {
    /// The run from whose events its posts follow.
    pub fn run(self) -> Option<RunId> {
        match self {
            Self::Notice(_) => None,
            Self::Approvals(id, _) | Self::Run(id) => Some(id),
        }
    }
}

/// A reply to a command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub address: Address,
    /// Markdown.
    pub text: Arc<str>,
    /// Its name and content.
    pub file: Option<(String, Arc<str>)>,
    /// The run that a reply to this notice means.
    pub about: Option<RunId>,
    /// It says in one line that nothing was done. In a group, those that wait share one message.
    #[serde(default)]
    pub is_refusal: bool,
}

impl Notice {
    /// One that is only this Markdown.
    pub fn plain(address: Address, text: String) -> Self {
        Self {
            address,
            text: text.into(),
            file: None,
            about: None,
            is_refusal: false,
        }
    }
}

/// A subject whose posts may differ from what was sent. A run's posts follow from its events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Due {
    pub subject: Subject,
    pub address: Address,
    pub since: DateTime<Utc>,
    /// How many events the run had, or how many refusals were merged into the notice.
    pub events: usize,
    pub notice: Option<Notice>,
}

impl Due {
    /// The marks that each append leaves: one for each chat that shows something of the run.
    pub(super) fn of_run(run: &Run) -> Vec<Self> {
        let mark = |subject, address: &Address| Self {
            subject,
            address: address.clone(),
            since: run.updated_at,
            events: run.events,
            notice: None,
        };
        let mut marks = Vec::new();
        if let Some(address) = &run.spec.origin.address {
            marks.push(mark(Subject::Run(run.id), address));
        }
        for (owner, address) in run.owners_asked().iter().enumerate() {
            marks.push(mark(Subject::Approvals(run.id, owner), address));
        }
        marks
    }

    pub(super) fn of_notice(number: u64, notice: Notice) -> Self {
        Self {
            subject: Subject::Notice(number),
            address: notice.address.clone(),
            since: Utc::now(),
            events: 0,
            notice: Some(notice),
        }
    }

    /// Takes `later` in, if both are refusals at one place in a group. Whether it has.
    /// A repeat adds nothing, and neither does one past `MAX_MERGED_REFUSALS`.
    pub(super) fn merge_refusal(&mut self, later: &Notice) -> bool {
        let place = &later.address.place;
        let Some(first) = self.notice.as_mut().filter(|first| first.is_refusal) else {
            return false;
        };
        if !later.is_refusal || place.private || first.address.place != *place {
            return false;
        }
        let has_room = first.text.lines().count() < MAX_MERGED_REFUSALS;
        if has_room && !first.text.contains(&*later.text) {
            first.text = format!("{}\n{}", first.text, later.text).into();
            first.about = first.about.filter(|&run| later.about == Some(run));
            self.events += 1;
        }
        true
    }
}

/// What a chat has been sent of one subject, by each post's key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    pub posts: BTreeMap<String, Posted>,
    pub thread: Thread,
    pub topic_gone: bool,
}

impl Delivery {
    /// What was refused is then tried again as it first was.
    pub(super) fn forget_refusals(&mut self) {
        for posted in self
            .posts
            .values_mut()
            .filter(|posted| !posted.refused.is_empty())
        {
            posted.refused.clear();
            posted.plain = false;
            posted.complete = None;
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thread {
    #[default]
    Untried,
    Open(Place),
    Refused,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Posted {
    /// A part that was deleted, or never sent, is `None`.
    pub parts: Vec<Option<Sent>>,
    /// The fingerprint of the post when all its parts last stood.
    pub complete: Option<u64>,
    /// Messages that went out of reach.
    pub losses: u32,
    /// Messages that were sent. It is part of a nonce, so that a repost is not taken for a repeat.
    pub sends: u32,
    pub plain: bool,
    /// A part's number for each refusal: once for its content, and again for the notice in its place.
    pub refused: Vec<usize>,
    /// The keys of the later steps that are shown in this post.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<Intent>,
}

/// A send that may have arrived. It is stored before the send, and goes once the outcome is known.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    /// The number of the message within its post.
    pub page: usize,
    /// When the first attempt began.
    pub since: DateTime<Utc>,
    /// The attempts whose outcome is not known.
    pub attempts: u32,
    /// The history has been asked about the latest of them.
    pub is_looked_up: bool,
    /// Nothing can rule out a copy in the chat, so a further attempt says that it may be a repeat.
    pub may_repeat: bool,
}

impl Posted {
    /// The first of its messages that stands in the chat.
    pub fn first_message(&self) -> Option<&Sent> {
        self.parts.iter().flatten().next()
    }

    /// Whether the platform has neither taken nor refused anything of it, and cannot have.
    pub fn is_untried(&self) -> bool {
        let is_unsent = self.sends == 0 && self.losses == 0 && self.intent.is_none();
        is_unsent && !self.plain && self.refused.is_empty()
    }

    /// Records a change to one message, after which the post may be incomplete.
    pub fn set_part(&mut self, number: usize, sent: Option<Sent>) {
        if self.parts.len() <= number {
            self.parts.resize(number + 1, None);
        }
        self.parts[number] = sent;
        self.complete = None;
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    pub place: Place,
    pub id: String,
    /// The fingerprint of what it shows.
    pub shows: u64,
}

/// What a reply to one of the bot's messages is about.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Card(RunId),
    Result(RunId, Source),
    Question(RunId, usize),
    Other(RunId),
}

impl Target {
    pub fn run(self) -> RunId {
        match self {
            Self::Card(run) | Self::Result(run, _) | Self::Question(run, _) | Self::Other(run) => {
                run
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Undelivered {
    pub at: DateTime<Utc>,
    pub address: Address,
    pub subject: Subject,
    pub reason: String,
    /// What a notice said, which nothing else keeps.
    #[serde(default)]
    pub notice: Option<Notice>,
}

#[async_trait]
pub trait OutboxStore {
    /// What one chat is owed, or with `None` all chats. In a chat, notices come before runs, and
    /// the older before the newer.
    async fn due(&self, room: Option<&ChatId>) -> Result<Vec<Due>>;

    /// Empty if nothing has been sent.
    async fn delivery(&self, subject: Subject) -> Result<Delivery>;

    /// `new` is a message that has just been sent: its channel, where it stands and what a reply to
    /// it means.
    async fn save_delivery(
        &self,
        subject: Subject,
        delivery: Delivery,
        new: Option<(String, Sent, Target)>,
    ) -> Result<()>;

    /// What a reply to this message of the bot means.
    async fn target(&self, channel: &str, chat: &str, message: &str) -> Result<Option<Target>>;

    /// The chat has all that follows from the subject's first `events` events. One that has more
    /// stays due. A settled notice's delivery is forgotten.
    async fn settle(&self, room: &ChatId, subject: Subject, events: usize) -> Result<()>;

    /// Notes that the subject's posts were given up, for the console to list.
    async fn note_undelivered(
        &self,
        address: Address,
        subject: Subject,
        reason: String,
    ) -> Result<()>;

    /// The latest days first.
    async fn undelivered(&self, limit: usize) -> Result<Vec<Undelivered>>;

    /// Makes the subject due again with its refusals forgotten, and no longer lists it for that day.
    /// Nothing happens while it is due, or if it is not listed.
    async fn make_due_again(&self, post: Undelivered) -> Result<()>;
}
