//! Schedules by their ids.

use async_trait::async_trait;

use super::{
    column::{Json, args},
    connection::Transaction,
    database::PostgresStore,
};
use crate::{
    identity::ChatId,
    run::ScheduleId,
    store::{
        cluster::Topic,
        error::Result,
        outbox::Notice,
        receipts::Receipt,
        schedules::{MAX_SCHEDULES_IN_A_CHAT, Saved, Schedule, ScheduleStore},
    },
};

#[async_trait]
impl ScheduleStore for PostgresStore {
    async fn add_schedule(
        &self,
        mut schedule: Schedule,
        receipt: Option<Receipt>,
    ) -> Result<Saved> {
        let tx = self.write_for(receipt).await?;
        if is_full_without(&tx, &schedule.address.room, ScheduleId::default()).await? {
            return Ok(Saved::ChatIsFull);
        }
        schedule.id = ScheduleId(tx.next_of("schedule_ids").await?);
        self.save_schedule(tx, &schedule, Vec::new()).await
    }

    async fn replace_schedule(
        &self,
        schedule: Schedule,
        notices: Vec<Notice>,
        receipt: Option<Receipt>,
    ) -> Result<Saved> {
        let tx = self.write_for(receipt).await?;
        if !tx
            .finds(
                "SELECT FROM schedules WHERE id = $1 FOR UPDATE",
                args![schedule.id],
            )
            .await?
        {
            return Ok(Saved::As(schedule.id));
        }
        if is_full_without(&tx, &schedule.address.room, schedule.id).await? {
            return Ok(Saved::ChatIsFull);
        }
        self.save_schedule(tx, &schedule, notices).await
    }

    async fn remove_schedule(
        &self,
        id: ScheduleId,
        notices: Vec<Notice>,
        receipt: Option<Receipt>,
    ) -> Result<bool> {
        let tx = self.write_for(receipt).await?;
        if tx
            .execute("DELETE FROM schedules WHERE id = $1", args![id])
            .await?
            == 0
        {
            return Ok(false);
        }
        self.commit_with(tx, notices).await?;
        Ok(true)
    }

    async fn schedule(&self, id: ScheduleId) -> Result<Option<Schedule>> {
        self.read()
            .await?
            .get("SELECT body FROM schedules WHERE id = $1", args![id])
            .await
    }

    async fn schedules(&self, room: Option<&ChatId>) -> Result<Vec<Schedule>> {
        let db = self.read().await?;
        match room {
            Some(room) => {
                db.list(
                    "SELECT body FROM schedules WHERE room = $1 ORDER BY id",
                    args![room],
                )
                .await
            }
            None => {
                db.list("SELECT body FROM schedules ORDER BY id", args![])
                    .await
            }
        }
    }
}

impl PostgresStore {
    async fn save_schedule(
        &self,
        tx: Transaction,
        schedule: &Schedule,
        notices: Vec<Notice>,
    ) -> Result<Saved> {
        put_schedule(&tx, schedule).await?;
        self.commit_with(tx, notices).await?;
        self.presence.wake(Topic::Schedules);
        Ok(Saved::As(schedule.id))
    }
}

async fn is_full_without(tx: &Transaction, room: &ChatId, id: ScheduleId) -> Result<bool> {
    tx.lock(&format!("schedules/{}", room.key())).await?;
    let others = tx
        .number(
            "SELECT count(*) FROM schedules WHERE room = $1 AND id <> $2",
            args![room, id],
        )
        .await?;
    Ok(others as usize >= MAX_SCHEDULES_IN_A_CHAT)
}

pub async fn put_schedule(tx: &Transaction, schedule: &Schedule) -> Result<()> {
    let sql = "INSERT INTO schedules VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET room = $2, body = $3";
    tx.execute(
        sql,
        args![schedule.id, schedule.address.room, Json(schedule)],
    )
    .await?;
    Ok(())
}
