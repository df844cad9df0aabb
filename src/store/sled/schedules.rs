//! Schedules by their ids, and an index of each chat's.

use async_trait::async_trait;

use super::{database::SledStore, keys, outbox, receipts, table::Tx};
use crate::{
    identity::ChatId,
    run::ScheduleId,
    store::{
        error::Result,
        outbox::Notice,
        receipts::{Effect, Receipt},
        schedules::{MAX_SCHEDULES_IN_A_CHAT, Saved, Schedule, ScheduleStore},
    },
};

#[async_trait]
impl ScheduleStore for SledStore {
    async fn add_schedule(
        &self,
        mut schedule: Schedule,
        receipt: Option<Receipt>,
    ) -> Result<Saved> {
        self.write(move |tx| {
            if is_full(tx, &schedule.address.room)? {
                return Ok(Saved::ChatIsFull);
            }
            schedule.id = ScheduleId(tx.count(keys::SCHEDULE_COUNTER)?);
            put(tx, &schedule);
            tell(tx, Vec::new(), receipt)?;
            Ok(Saved::As(schedule.id))
        })
        .await
    }

    async fn replace_schedule(
        &self,
        schedule: Schedule,
        notices: Vec<Notice>,
        receipt: Option<Receipt>,
    ) -> Result<Saved> {
        self.write(move |tx| {
            let Some(old) = tx.get::<Schedule>(&keys::schedule(schedule.id))? else {
                return Ok(Saved::As(schedule.id));
            };
            if old.address.room != schedule.address.room {
                if is_full(tx, &schedule.address.room)? {
                    return Ok(Saved::ChatIsFull);
                }
                tx.remove(&keys::schedule_in(&old.address.room, old.id));
            }
            put(tx, &schedule);
            tell(tx, notices, receipt)?;
            Ok(Saved::As(schedule.id))
        })
        .await
    }

    async fn remove_schedule(
        &self,
        id: ScheduleId,
        notices: Vec<Notice>,
        receipt: Option<Receipt>,
    ) -> Result<bool> {
        self.write(move |tx| {
            let Some(old) = tx.get::<Schedule>(&keys::schedule(id))? else {
                return Ok(false);
            };
            tx.remove(&keys::schedule(id));
            tx.remove(&keys::schedule_in(&old.address.room, id));
            tell(tx, notices, receipt)?;
            Ok(true)
        })
        .await
    }

    async fn schedule(&self, id: ScheduleId) -> Result<Option<Schedule>> {
        self.table.get(&keys::schedule(id))
    }

    async fn schedules(&self, room: Option<&ChatId>) -> Result<Vec<Schedule>> {
        let index = room.map(keys::schedules_in);
        self.scan(move |db| {
            let Some(index) = index else {
                return db.readable(keys::SCHEDULES).collect();
            };
            let mut schedules = Vec::new();
            for id in db.readable(&index) {
                schedules.extend(db.get_readable::<Schedule>(&keys::schedule(id?))?);
            }
            Ok(schedules)
        })
        .await
    }
}

fn is_full(tx: &Tx, room: &ChatId) -> Result<bool> {
    let mut held = tx.raw(&keys::schedules_in(room)).keys();
    Ok(held.nth(MAX_SCHEDULES_IN_A_CHAT - 1).transpose()?.is_some())
}

fn put(tx: &mut Tx, schedule: &Schedule) {
    tx.put(&keys::schedule(schedule.id), schedule);
    tx.put(
        &keys::schedule_in(&schedule.address.room, schedule.id),
        &schedule.id,
    );
}

/// Stores what people hear of a change.
fn tell(tx: &mut Tx, notices: Vec<Notice>, receipt: Option<Receipt>) -> Result<()> {
    if let Some(Receipt { request, reply }) = receipt {
        receipts::put_effect(tx, &request, Effect::Changed { reply });
    }
    outbox::add_notices(tx, notices)
}
