//! Each table's rows as records. A backup also holds the indexes that sled keeps as records.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::{
    json,
    value::{RawValue, to_raw_value},
};
use tokio_postgres::Row;

use super::Record;
use crate::{
    identity::ChatId,
    run::{Blob, RunId, Summary},
    store::{
        Due, Memory, Schedule, Session, StoredTeam, Target, Undelivered,
        blobs::PIECE_BYTES,
        error::Result,
        keys,
        postgres::{column::Cells, usage},
    },
};

/// One query, and the records that each of its rows stands for.
pub struct Export {
    pub query: fn() -> String,
    pub rows_at_once: usize,
    pub records: fn(&Row) -> Result<Vec<Record>>,
}

macro_rules! export {
    ($query:expr, $records:expr) => {
        export!($query, $records, 100)
    };
    ($query:expr, $records:expr, $rows_at_once:expr) => {
        Export {
            query: || $query.into(),
            rows_at_once: $rows_at_once,
            records: $records,
        }
    };
}

pub const EXPORTS: &[Export] = &[
    export!("SELECT body, name FROM singletons ORDER BY name", |row| {
        body(row, row.text(1))
    }),
    export!("SELECT body FROM teams ORDER BY id", team),
    export!("SELECT body, id FROM evals ORDER BY id", |row| {
        body(row, keys::eval(&row.text(1)))
    }),
    export!(
        "SELECT body, eval, number FROM trials ORDER BY eval, number",
        |row| { body(row, keys::trial(&row.text(1), row.count(2) as usize)) }
    ),
    export!(
        "SELECT summary, id IN (SELECT run FROM open_runs) FROM runs ORDER BY id",
        run
    ),
    export!(
        "SELECT records, run, events FROM appends ORDER BY run, events",
        |row| {
            body(
                row,
                keys::append(RunId(row.count(1)), row.count(2) as usize),
            )
        }
    ),
    export!("SELECT request, run FROM requests ORDER BY run", request),
    export!(
        "SELECT body, request, at FROM effects ORDER BY request",
        |row| {
            let dated = json!({"at": time(row, 2), "effect": row.json::<Box<RawValue>>(0)?});
            Ok(vec![record(keys::effect(&row.id(1)?), &dated)])
        }
    ),
    export!(
        "SELECT hash, unclaimed_since, bytes FROM blobs ORDER BY hash",
        blob,
        1
    ),
    export!(
        "SELECT hash, run FROM blob_holders ORDER BY hash, run",
        blob_holder
    ),
    export!(usage::tallies_where("true"), |row| {
        let tally = usage::tally_in(row)?;
        Ok(vec![record(keys::tally(&tally), &tally)])
    }),
    export!("SELECT name, given_at FROM alerts ORDER BY name", |row| {
        Ok(vec![record(keys::alert(&row.text(0)), &time(row, 1))])
    }),
    export!("SELECT body FROM sessions ORDER BY id", session),
    export!(
        "SELECT body, id FROM conversations ORDER BY id",
        |row| body(row, keys::conversation(&row.id(1)?))
    ),
    export!(
        "SELECT body, session, id FROM messages ORDER BY session, id",
        |row| { body(row, keys::message(&row.id(1)?, row.count(2))) }
    ),
    export!(
        "SELECT body, session, id, nonce FROM lines ORDER BY session, id",
        line
    ),
    export!(
        "SELECT body, session, number FROM remarks ORDER BY session, number",
        |row| {
            body(
                row,
                keys::remarks(&row.id(1)?) + &keys::padded(row.count(2)),
            )
        }
    ),
    export!("SELECT body, number FROM inputs ORDER BY number", |row| {
        body(row, keys::input(row.count(1)))
    }),
    export!(
        "SELECT day, channel, id FROM seen_inputs ORDER BY day, channel, id",
        |row| {
            Ok(vec![record(
                keys::seen(row.get(0), &row.text(1), &row.text(2)),
                &(),
            )])
        }
    ),
    export!("SELECT body FROM dues ORDER BY room, subject", |row| {
        let due: Due = row.json(0)?;
        body(row, keys::due(&due.address.room, due.subject))
    }),
    export!(
        "SELECT body, subject FROM deliveries ORDER BY subject",
        |row| body(row, keys::delivery(row.json(1)?))
    ),
    export!(
        "SELECT body, channel, chat, message FROM targets ORDER BY channel, chat, message",
        target
    ),
    export!(
        "SELECT body FROM undelivered ORDER BY day, subject",
        |row| {
            let post: Undelivered = row.json(0)?;
            body(row, keys::undelivered(post.at.date_naive(), post.subject))
        }
    ),
    export!(
        "SELECT body, channel FROM admissions ORDER BY channel",
        |row| body(row, keys::admissions(&row.text(1)))
    ),
    export!(
        "SELECT body, channel, id FROM strangers ORDER BY channel, id",
        |row| { body(row, keys::stranger(&row.text(1), &row.text(2))) }
    ),
    export!(
        "SELECT digest, until FROM sign_ins ORDER BY digest",
        |row| { Ok(vec![record(keys::sign_in(&row.text(0)), &time(row, 1))]) }
    ),
    export!(
        "SELECT channel, old_id, new_id FROM moved_chats ORDER BY channel, old_id",
        moved_chat
    ),
    export!(
        "SELECT body, channel, name FROM notes ORDER BY channel, name",
        |row| { body(row, keys::note(&row.text(1), &row.text(2))) }
    ),
    export!("SELECT body, room FROM known_chats ORDER BY room", |row| {
        body(row, keys::known_chat(&row.id(1)?))
    }),
    export!(
        "SELECT channel, person, room FROM private_chats ORDER BY channel, person",
        |row| {
            Ok(vec![record(
                keys::private_chat(&row.text(0), &row.text(1)),
                &row.text(2),
            )])
        }
    ),
    export!("SELECT body FROM memories ORDER BY chat, number", memory),
    export!(
        "SELECT chat, count, last_number FROM memory_states ORDER BY chat",
        memory_state
    ),
    export!("SELECT body FROM schedules ORDER BY id", schedule),
];

pub fn record(key: String, value: &impl Serialize) -> Record {
    (
        key,
        to_raw_value(value).expect("stored types have only text keys"),
    )
}

/// The JSON in the first column, as it is stored.
fn body(row: &Row, key: String) -> Result<Vec<Record>> {
    Ok(vec![(key, row.json(0)?)])
}

fn time(row: &Row, column: usize) -> DateTime<Utc> {
    row.get(column)
}

fn team(row: &Row) -> Result<Vec<Record>> {
    let stored: StoredTeam = row.json(0)?;
    let team = &stored.team;
    let mut records = body(row, keys::team(&stored.id))?;
    for name in team.names() {
        let entry = json!({"name": name, "team": stored.id, "active": team.is_active, "restricted": team.restricted});
        records.push(record(keys::name(name), &entry));
    }
    Ok(records)
}

fn run(row: &Row) -> Result<Vec<Record>> {
    let run: Summary = row.json(0)?;
    let mut records = body(row, keys::summary(run.id))?;
    if run.is_listed() {
        records.push(record(keys::listed_run(run.id), &run.id));
    }
    if let Some(room) = &run.room {
        records.push(record(keys::run_in(room, run.id), &run.id));
    }
    if !run.status.has_ended() {
        records.push(record(keys::unended_run(run.id), &run.status));
    }
    if row.get(1) {
        records.push(record(keys::open_run(run.id), &run.id));
    }
    Ok(records)
}

fn request(row: &Row) -> Result<Vec<Record>> {
    let request = row.id(0)?;
    let run = RunId(row.count(1));
    Ok(vec![
        record(keys::run_of_request(&request), &run),
        record(keys::request_of_run(run), &request),
    ])
}

fn blob(row: &Row) -> Result<Vec<Record>> {
    let blob = Blob(row.text(0));
    let unclaimed_since: Option<DateTime<Utc>> = row.get(1);
    let bytes: &[u8] = row.get(2);
    let mut records = Vec::new();
    for (piece, number) in bytes.chunks(PIECE_BYTES).zip(0..) {
        records.push(record(
            keys::blob_pieces(&blob) + &keys::padded(number),
            &BASE64_STANDARD.encode(piece),
        ));
    }
    let head = json!({"blob": blob, "size": bytes.len(), "unclaimed_since": unclaimed_since});
    records.push(record(keys::blob_head(&blob), &head));
    Ok(records)
}

fn blob_holder(row: &Row) -> Result<Vec<Record>> {
    let blob = Blob(row.text(0));
    let run = RunId(row.count(1));
    Ok(vec![
        record(keys::blob_holder(&blob, run), &run),
        record(keys::blobs_of(run) + &blob.0, &blob),
    ])
}

fn session(row: &Row) -> Result<Vec<Record>> {
    let session: Session = row.json(0)?;
    let mut records = body(row, keys::session(&session.id))?;
    records.push(record(keys::recent_session(&session), &session.id));
    Ok(records)
}

fn line(row: &Row) -> Result<Vec<Record>> {
    let session = row.id(1)?;
    let mut records = body(row, keys::line(&session, row.count(2)))?;
    if row.get::<_, Option<&str>>(3).is_some() {
        records.push(record(
            keys::line_of_nonce(&session, &row.text(3)),
            &row.count(2),
        ));
    }
    Ok(records)
}

fn target(row: &Row) -> Result<Vec<Record>> {
    let target: Target = row.json(0)?;
    let key = keys::target(&row.text(1), &row.text(2), &row.text(3));
    Ok(vec![
        record(keys::targets_of(target.run()) + &key, &key),
        record(key, &target),
    ])
}

fn moved_chat(row: &Row) -> Result<Vec<Record>> {
    let [channel, old, new] = [0, 1, 2].map(|column| row.text(column));
    Ok(vec![
        record(keys::moved_chat(&channel, &old), &new),
        record(keys::former_chat(&channel, &new), &old),
    ])
}

fn memory(row: &Row) -> Result<Vec<Record>> {
    let memory: Memory = row.json(0)?;
    let key = keys::memory(memory.chat.as_ref(), memory.number);
    Ok(vec![
        record(keys::memory_by_id(&memory.id), &key),
        record(key, &memory),
    ])
}

fn memory_state(row: &Row) -> Result<Vec<Record>> {
    let has_chat = !row.text(0).is_empty();
    let chat: Option<ChatId> = has_chat.then(|| row.id(0)).transpose()?;
    let state = json!({"count": row.count(1), "last_number": row.count(2)});
    Ok(vec![record(keys::memory_state(chat.as_ref()), &state)])
}

fn schedule(row: &Row) -> Result<Vec<Record>> {
    let schedule: Schedule = row.json(0)?;
    let mut records = body(row, keys::schedule(schedule.id))?;
    records.push(record(
        keys::schedule_in(&schedule.address.room, schedule.id),
        &schedule.id,
    ));
    Ok(records)
}
