//! What each chat is owed and has been sent, and what a reply to each message means.

use async_trait::async_trait;
use chrono::Utc;

use super::{database::SledStore, keys, table::Tx};
use crate::{
    identity::ChatId,
    run::{Address, RunId},
    store::{
        error::Result,
        outbox::{
            Delivery, Due, MAX_NOTICES_IN_A_CHAT, Notice, OutboxStore, Sent, Subject, Target,
            Undelivered,
        },
    },
};

#[async_trait]
impl OutboxStore for SledStore {
    async fn due(&self, room: Option<&ChatId>) -> Result<Vec<Due>> {
        let prefix = match room {
            Some(room) => keys::dues(room),
            None => keys::DUE.to_owned(),
        };
        self.scan(move |db| db.readable(&prefix).collect()).await
    }

    async fn delivery(&self, subject: Subject) -> Result<Delivery> {
        let stored = self.table.get_readable(&keys::delivery(subject))?;
        Ok(stored.unwrap_or_default())
    }

    async fn save_delivery(
        &self,
        subject: Subject,
        delivery: Delivery,
        new: Option<(String, Sent, Target)>,
    ) -> Result<()> {
        self.write(move |tx| {
            if let Some((channel, sent, target)) = new {
                let key = keys::target(&channel, &sent.place.chat, &sent.id);
                tx.put(&key, &target);
                tx.put(&(keys::targets_of(target.run()) + &key), &key);
            }
            tx.put(&keys::delivery(subject), &delivery);
            Ok(())
        })
        .await
    }

    async fn target(&self, channel: &str, chat: &str, message: &str) -> Result<Option<Target>> {
        self.table.get(&keys::target(channel, chat, message))
    }

    async fn settle(&self, room: &ChatId, subject: Subject, events: usize) -> Result<()> {
        let key = keys::due(room, subject);
        self.write(move |tx| {
            let due = tx.get_readable::<Due>(&key)?;
            if due.is_none_or(|due| due.events <= events) {
                tx.remove(&key);
                if let Subject::Notice(_) = subject {
                    tx.remove(&keys::delivery(subject));
                }
            }
            Ok(())
        })
        .await
    }

    async fn note_undelivered(
        &self,
        address: Address,
        subject: Subject,
        reason: String,
    ) -> Result<()> {
        let at = Utc::now();
        let due = self
            .table
            .get_readable::<Due>(&keys::due(&address.room, subject))?;
        let undelivered = Undelivered {
            notice: due.and_then(|due| due.notice),
            at,
            address,
            subject,
            reason,
        };
        self.put(keys::undelivered(at.date_naive(), subject), undelivered)
            .await
    }

    async fn undelivered(&self, limit: usize) -> Result<Vec<Undelivered>> {
        self.scan(move |db| db.readable(keys::UNDELIVERED).rev().take(limit).collect())
            .await
    }

    async fn make_due_again(&self, post: Undelivered) -> Result<()> {
        self.write(move |tx| {
            let listed = keys::undelivered(post.at.date_naive(), post.subject);
            if !tx.has(&listed)? || tx.has(&keys::due(&post.address.room, post.subject))? {
                return Ok(());
            }
            tx.remove(&listed);
            tx.update(&keys::delivery(post.subject), Delivery::forget_refusals)?;
            let due = Due {
                subject: post.subject,
                address: post.address,
                since: Utc::now(),
                events: 0,
                notice: post.notice,
            };
            put_due(tx, &due);
            Ok(())
        })
        .await
    }
}

pub fn put_due(tx: &mut Tx, due: &Due) {
    tx.put(&keys::due(&due.address.room, due.subject), due);
}

pub fn add_notices(tx: &mut Tx, notices: Vec<Notice>) -> Result<()> {
    let mut number: u64 = tx.get(keys::NOTICE_COUNTER)?.unwrap_or_default();
    for notice in notices {
        if notice.is_refusal && merge_refusal(tx, &notice)? {
            continue;
        }
        let room = &notice.address.room;
        let mut waiting = tx.raw(&keys::due_notices(room)).keys();
        if waiting
            .nth(MAX_NOTICES_IN_A_CHAT - 1)
            .transpose()?
            .is_some()
        {
            tracing::warn!(
                chat = %room,
                "a reply is dropped: {MAX_NOTICES_IN_A_CHAT} are already waiting for this chat"
            );
            continue;
        }
        number += 1;
        put_due(tx, &Due::of_notice(number, notice));
        tx.put(keys::NOTICE_COUNTER, &number);
    }
    Ok(())
}

/// Whether a refusal that waits has taken this one in.
fn merge_refusal(tx: &mut Tx, refusal: &Notice) -> Result<bool> {
    for waiting in tx.readable::<Due>(&keys::due_notices(&refusal.address.room)) {
        let mut waiting = waiting?;
        if waiting.merge_refusal(refusal) {
            put_due(tx, &waiting);
            return Ok(true);
        }
    }
    Ok(false)
}

/// Removes what the run's chat has been sent, and what replies to it mean.
pub fn remove_delivery_of_run(tx: &mut Tx, id: RunId) -> Result<()> {
    let index = keys::targets_of(id);
    for key in tx.readable::<String>(&index) {
        tx.remove(&key?);
    }
    tx.remove(&keys::delivery(Subject::Run(id)));
    tx.remove_under(&keys::deliveries_of_approvals(id))?;
    tx.remove_under(&index)
}
