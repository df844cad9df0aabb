//! What each chat is still owed, and what it has been sent.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use teamgate_adapters::Place;

use super::{Result, Store, Tx, table::padded};
use crate::run::{Address, Run, RunId, Source};

const MAX_DUE_IN_A_CHAT: usize = 200;

/// What a set of posts is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Notice(u64),
    Run(RunId),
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
}

/// A subject whose posts may differ from what was sent. A run's posts follow from its events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Due {
    pub subject: Subject,
    pub address: Address,
    pub since: DateTime<Utc>,
    /// How many events the run had.
    pub events: usize,
    pub notice: Option<Notice>,
}

/// What a chat has been sent of one subject, by each post's key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    pub posts: BTreeMap<String, Posted>,
    pub thread: Thread,
    pub topic_gone: bool,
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
    /// The parts that the platform will not take.
    pub refused: Vec<usize>,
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
}

impl Subject {
    fn key(self) -> String {
        match self {
            Self::Notice(number) => format!("n{}", padded(number)),
            Self::Run(id) => format!("r{}", padded(id.0)),
        }
    }
}

pub(super) fn due_key(room: &str, subject: Subject) -> String {
    format!("due/{room}/{}", subject.key())
}

fn delivery_key(subject: Subject) -> String {
    format!("delivery/{}", subject.key())
}

fn target_key(channel: &str, chat: &str, message: &str) -> String {
    format!("target/{channel}/{chat}/{message}")
}

impl Store {
    /// What one chat is owed, or with `None` all chats. Notices come first.
    pub async fn due(&self, room: Option<&str>) -> Result<Vec<Due>> {
        self.db
            .readable(&room.map_or("due/".into(), |room| format!("due/{room}/")))
            .collect()
    }

    pub async fn delivery(&self, subject: Subject) -> Result<Delivery> {
        Ok(self
            .db
            .get_readable(&delivery_key(subject))?
            .unwrap_or_default())
    }

    /// `new` is a message that has just been sent: its channel, where it stands and what a reply to it means.
    pub async fn save_delivery(
        &self,
        subject: Subject,
        delivery: Delivery,
        new: Option<(String, Sent, Target)>,
    ) -> Result<()> {
        self.write(move |tx| {
            if let Some((channel, sent, target)) = new {
                let key = target_key(&channel, &sent.place.chat, &sent.id);
                tx.put(&key, &target);
                tx.put(&format!("targets/{}/{key}", padded(target.run().0)), &key);
            }
            tx.put(&delivery_key(subject), &delivery);
            Ok(())
        })
        .await
    }

    pub async fn target(&self, channel: &str, chat: &str, message: &str) -> Result<Option<Target>> {
        self.db.get(&target_key(channel, chat, message))
    }

    /// The chat has all that follows from the subject's first `events` events. A run that has more stays due.
    pub async fn settle(&self, room: &str, subject: Subject, events: usize) -> Result<()> {
        let key = due_key(room, subject);
        self.write(move |tx| {
            if tx
                .get_readable::<Due>(&key)?
                .is_none_or(|due| due.events <= events)
            {
                tx.remove(&key);
            }
            if let Subject::Notice(_) = subject {
                tx.remove(&delivery_key(subject));
            }
            Ok(())
        })
        .await
    }

    pub async fn note_undelivered(
        &self,
        address: Address,
        subject: Subject,
        reason: String,
    ) -> Result<()> {
        let at = Utc::now();
        self.write(move |tx| {
            let key = format!("undelivered/{}/{}", at.date_naive(), subject.key());
            tx.put(
                &key,
                &Undelivered {
                    at,
                    address,
                    subject,
                    reason,
                },
            );
            Ok(())
        })
        .await
    }

    /// The latest days first.
    pub async fn undelivered(&self, limit: usize) -> Result<Vec<Undelivered>> {
        self.db.readable("undelivered/").rev().take(limit).collect()
    }
}

pub(super) fn mark_due(tx: &mut Tx, run: &Run) {
    if let Some(address) = run.spec.origin.address.clone() {
        let due = Due {
            subject: Subject::Run(run.id),
            address,
            since: run.updated_at,
            events: run.events,
            notice: None,
        };
        tx.put(&due_key(&due.address.room, due.subject), &due);
    }
}

pub(super) fn add_notices(tx: &mut Tx, notices: Vec<Notice>) -> Result<()> {
    let mut number: u64 = tx.get("meta/notices")?.unwrap_or_default();
    for notice in notices {
        let address = notice.address.clone();
        if tx
            .raw(&format!("due/{}/n", address.room))
            .keys()
            .nth(MAX_DUE_IN_A_CHAT)
            .is_some()
        {
            tracing::warn!(
                chat = address.room,
                "a reply is dropped: {MAX_DUE_IN_A_CHAT} are already waiting for this chat"
            );
            continue;
        }
        number += 1;
        let due = Due {
            subject: Subject::Notice(number),
            address,
            since: Utc::now(),
            events: 0,
            notice: Some(notice),
        };
        tx.put(&due_key(&due.address.room, due.subject), &due);
        tx.put("meta/notices", &number);
    }
    Ok(())
}

pub(super) fn forget_run(tx: &mut Tx, id: RunId) -> Result<()> {
    let index = format!("targets/{}/", padded(id.0));
    for key in tx.readable::<String>(&index) {
        tx.remove(&key?);
    }
    tx.remove(&delivery_key(Subject::Run(id)));
    tx.remove_under(&index)
}
