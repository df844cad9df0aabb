//! What each chat is owed and has been sent, and what a reply to each message means.

use async_trait::async_trait;
use chrono::Utc;

use super::{
    column::{Json, args},
    connection::{Connection, Transaction},
    database::PostgresStore,
};
use crate::{
    identity::ChatId,
    run::Address,
    store::{
        cluster::Topic,
        error::Result,
        outbox::{
            Delivery, Due, MAX_NOTICES_IN_A_CHAT, Notice, OutboxStore, Sent, Subject, Target,
            Undelivered,
        },
    },
};

const DUE: &str = "SELECT body FROM dues WHERE room = $1 AND subject = $2";

#[async_trait]
impl OutboxStore for PostgresStore {
    async fn due(&self, room: Option<&ChatId>) -> Result<Vec<Due>> {
        let db = self.read().await?;
        let mut dues: Vec<Due> = match room {
            Some(room) => {
                db.list("SELECT body FROM dues WHERE room = $1", args![room])
                    .await?
            }
            None => db.list("SELECT body FROM dues", args![]).await?,
        };
        dues.sort_by(|a, b| (&a.address.room, a.subject).cmp(&(&b.address.room, b.subject)));
        Ok(dues)
    }

    async fn delivery(&self, subject: Subject) -> Result<Delivery> {
        delivery(&self.read().await?, subject).await
    }

    async fn save_delivery(
        &self,
        subject: Subject,
        delivery: Delivery,
        new: Option<(String, Sent, Target)>,
    ) -> Result<()> {
        let tx = self.write().await?;
        if let Some((channel, sent, target)) = new {
            put_target(&tx, &channel, &sent.place.chat, &sent.id, target).await?;
        }
        put_delivery(&tx, subject, &delivery).await?;
        tx.commit().await
    }

    async fn target(&self, channel: &str, chat: &str, message: &str) -> Result<Option<Target>> {
        let sql = "SELECT body FROM targets WHERE channel = $1 AND chat = $2 AND message = $3";
        self.read()
            .await?
            .get(sql, args![channel, chat, message])
            .await
    }

    async fn settle(&self, room: &ChatId, subject: Subject, events: usize) -> Result<()> {
        let tx = self.write().await?;
        let sql = "DELETE FROM dues WHERE room = $1 AND subject = $2 AND events <= $3";
        let is_settled = tx.execute(sql, args![room, Json(&subject), events]).await? == 1;
        if is_settled && subject.run().is_none() {
            tx.execute(
                "DELETE FROM deliveries WHERE subject = $1",
                args![Json(&subject)],
            )
            .await?;
        }
        tx.commit().await?;
        self.presence.wake(Topic::Transcripts);
        Ok(())
    }

    async fn note_undelivered(
        &self,
        address: Address,
        subject: Subject,
        reason: String,
    ) -> Result<()> {
        let tx = self.write().await?;
        let due = tx
            .get_readable::<Due>(DUE, args![address.room, Json(&subject)])
            .await?;
        let undelivered = Undelivered {
            at: Utc::now(),
            address,
            subject,
            reason,
            notice: due.and_then(|due| due.notice),
        };
        put_undelivered(&tx, &undelivered).await?;
        tx.commit().await
    }

    async fn undelivered(&self, limit: usize) -> Result<Vec<Undelivered>> {
        let sql = "SELECT body FROM undelivered ORDER BY day DESC, subject DESC LIMIT $1";
        self.read().await?.list(sql, args![limit]).await
    }

    async fn make_due_again(&self, post: Undelivered) -> Result<()> {
        let tx = self.write().await?;
        let subject = post.subject;
        let sql = "DELETE FROM undelivered WHERE day = $1 AND subject = $2";
        let was_listed = tx
            .execute(sql, args![post.at.date_naive(), Json(&subject)])
            .await?
            == 1;
        if !was_listed
            || tx
                .finds(DUE, args![post.address.room, Json(&subject)])
                .await?
        {
            return Ok(());
        }
        let mut sent = delivery(&tx, subject).await?;
        sent.forget_refusals();
        put_delivery(&tx, subject, &sent).await?;
        let due = Due {
            subject,
            address: post.address,
            since: Utc::now(),
            events: 0,
            notice: post.notice,
        };
        put_due(&tx, &due).await?;
        tx.commit().await?;
        self.presence.wake(Topic::Chats);
        Ok(())
    }
}

impl PostgresStore {
    /// Puts the notices into the outbox, commits, and wakes whichever node holds their bots.
    pub(super) async fn commit_with(
        &self,
        tx: Transaction,
        mut notices: Vec<Notice>,
    ) -> Result<()> {
        let has_news = !notices.is_empty();
        // Chats are locked in one order.
        notices.sort_by(|a, b| a.address.room.cmp(&b.address.room));
        for notice in notices {
            add_notice(&tx, notice).await?;
        }
        tx.commit().await?;
        if has_news {
            self.presence.wake(Topic::Chats);
        }
        Ok(())
    }
}

async fn add_notice(tx: &Transaction, notice: Notice) -> Result<()> {
    let room = &notice.address.room;
    tx.lock(&format!("notices/{}", room.key())).await?;
    let sql = "SELECT body FROM dues WHERE room = $1 AND is_notice FOR UPDATE";
    let mut waiting: Vec<Due> = tx.list(sql, args![room]).await?;
    waiting.sort_by_key(|due| due.subject);
    for due in &mut waiting {
        if due.merge_refusal(&notice) {
            return put_due(tx, due).await;
        }
    }
    if waiting.len() >= MAX_NOTICES_IN_A_CHAT {
        tracing::warn!(chat = %room, "a reply is dropped: {MAX_NOTICES_IN_A_CHAT} are already waiting for this chat");
        return Ok(());
    }
    put_due(
        tx,
        &Due::of_notice(tx.next_of("notice_numbers").await?, notice),
    )
    .await
}

async fn delivery(db: &Connection, subject: Subject) -> Result<Delivery> {
    let stored = db
        .get_readable(
            "SELECT body FROM deliveries WHERE subject = $1",
            args![Json(&subject)],
        )
        .await?;
    Ok(stored.unwrap_or_default())
}

pub async fn put_due(tx: &Transaction, due: &Due) -> Result<()> {
    let sql = "INSERT INTO dues VALUES ($1, $2, $3, $4, $5) ON CONFLICT (room, subject) DO UPDATE SET events = $4, body = $5";
    let is_notice = due.subject.run().is_none();
    tx.execute(
        sql,
        args![
            due.address.room,
            Json(&due.subject),
            is_notice,
            due.events,
            Json(due)
        ],
    )
    .await?;
    Ok(())
}

pub async fn put_delivery(tx: &Transaction, subject: Subject, delivery: &Delivery) -> Result<()> {
    let sql =
        "INSERT INTO deliveries VALUES ($1, $2, $3) ON CONFLICT (subject) DO UPDATE SET body = $3";
    tx.execute(sql, args![Json(&subject), subject.run(), Json(delivery)])
        .await?;
    Ok(())
}

pub async fn put_target(
    tx: &Transaction,
    channel: &str,
    chat: &str,
    message: &str,
    target: Target,
) -> Result<()> {
    let sql = "
        INSERT INTO targets VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (channel, chat, message) DO UPDATE SET run = $4, body = $5";
    tx.execute(
        sql,
        args![channel, chat, message, target.run(), Json(&target)],
    )
    .await?;
    Ok(())
}

pub async fn put_undelivered(tx: &Transaction, post: &Undelivered) -> Result<()> {
    let sql = "INSERT INTO undelivered VALUES ($1, $2, $3) ON CONFLICT (day, subject) DO UPDATE SET body = $3";
    tx.execute(
        sql,
        args![post.at.date_naive(), Json(&post.subject), Json(post)],
    )
    .await?;
    Ok(())
}
