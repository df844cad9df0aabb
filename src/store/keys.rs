//! The key of every record, in a backup and in sled's tree. Its first segment says what the value is.
//!
//! A name in the plural gives the prefix of a range, which ends in `/`.

use chrono::NaiveDate;

use crate::{
    identity::{ChatId, ConversationId, PersonId, RequestId, SessionId, escape_segment},
    run::{Blob, RunId, ScheduleId},
    store::{outbox::Subject, sessions::Session, usage::Tally},
    team::comparable,
};

pub const FORMAT: &str = "meta/format";
/// There from a restore's first write to its last.
pub const RESTORING: &str = "meta/restoring";
pub const SETTINGS: &str = "meta/settings";
pub const FIRST_ADDRESSES: &str = "meta/first-addresses";
pub const RUN_COUNTER: &str = "meta/runs";
pub const INPUT_COUNTER: &str = "meta/inputs";
pub const NOTICE_COUNTER: &str = "meta/notices";
pub const LINE_COUNTER: &str = "meta/lines";
pub const SCHEDULE_COUNTER: &str = "meta/schedules";
pub const REMARK_COUNTER: &str = "meta/remarks";
/// The bytes of the events that have been removed since the store last shrank.
pub const FREED_BYTES: &str = "meta/freed";
pub const STARTERS: &str = "meta/starters";
/// Changes whenever a team does.
pub const TEAMS_VERSION: &str = "meta/teams";

pub const BLOB_HEADS: &str = "blob/head/";
pub const TALK: &str = "talk/";
pub const TEAMS: &str = "team/";
pub const NAMES: &str = "name/";
pub const SUMMARIES: &str = "run/";
pub const LISTED_RUNS: &str = "listed/";
pub const OPEN_RUNS: &str = "open/";
pub const UNENDED_RUNS: &str = "unended/";
pub const USAGE: &str = "usage/";
pub const ALERTS: &str = "alert/";
pub const RECENT_SESSIONS: &str = "recent/";
pub const MEMORIES: &str = "memory/";
pub const SCHEDULES: &str = "schedule/";
pub const EVALS: &str = "eval/";
pub const KNOWN_CHATS: &str = "chat/";
pub const INPUTS: &str = "input/";
pub const SEEN: &str = "seen/";
pub const EFFECTS: &str = "effect/";
pub const DUE: &str = "due/";
pub const UNDELIVERED: &str = "undelivered/";
pub const STRANGERS: &str = "stranger/";
pub const SIGN_INS: &str = "sign-in/";

pub fn eval(id: &str) -> String {
    format!("{EVALS}{id}")
}

pub fn trials(eval: &str) -> String {
    prefix("trial", &[eval])
}

pub fn trial(eval: &str, number: usize) -> String {
    trials(eval) + &padded(number as u64)
}

/// A number in a key, padded so that keys sort by it.
pub fn padded(number: u64) -> String {
    format!("{number:012}")
}

/// The start of all keys with these ids, and of no key with others. What follows it is the end of
/// the key, and so needs no escape.
pub fn prefix(kind: &str, ids: &[&str]) -> String {
    let mut prefix = kind.to_owned();
    for id in ids {
        prefix.push_str(&escape_segment(id));
        prefix.push('/');
    }
    prefix
}

pub fn team(id: &str) -> String {
    format!("{TEAMS}{id}")
}

pub fn name(name: &str) -> String {
    format!("{NAMES}{}", comparable(name))
}

pub fn summary(id: RunId) -> String {
    SUMMARIES.to_owned() + &padded(id.0)
}

pub fn listed_run(id: RunId) -> String {
    LISTED_RUNS.to_owned() + &padded(id.0)
}

pub fn open_run(id: RunId) -> String {
    OPEN_RUNS.to_owned() + &padded(id.0)
}

pub fn unended_run(id: RunId) -> String {
    UNENDED_RUNS.to_owned() + &padded(id.0)
}

pub fn appends(id: RunId) -> String {
    prefix("event/", &[&padded(id.0)])
}

/// The records of one append, by how many events the run had after it.
pub fn append(id: RunId, events: usize) -> String {
    appends(id) + &padded(events as u64)
}

pub fn blob_head(blob: &Blob) -> String {
    format!("{BLOB_HEADS}{}", blob.0)
}

pub fn blob_pieces(blob: &Blob) -> String {
    prefix("blob/data/", &[&blob.0])
}

pub fn blob_holders(blob: &Blob) -> String {
    prefix("blob/holder/", &[&blob.0])
}

pub fn blob_holder(blob: &Blob, run: RunId) -> String {
    blob_holders(blob) + &padded(run.0)
}

/// The index of a run's `blob/holder` keys, by which they expire with it.
pub fn blobs_of(run: RunId) -> String {
    prefix("blob/of/", &[&padded(run.0)])
}

pub fn runs_in(room: &ChatId) -> String {
    prefix("room/", &[room.key()])
}

pub fn run_in(room: &ChatId, id: RunId) -> String {
    runs_in(room) + &padded(id.0)
}

pub fn run_of_request(request: &RequestId) -> String {
    format!("request/{}", request.key())
}

pub fn effect(request: &RequestId) -> String {
    format!("{EFFECTS}{}", request.key())
}

pub fn request_of_run(id: RunId) -> String {
    format!("requested/{}", padded(id.0))
}

pub fn tallies(day: NaiveDate, person: &PersonId) -> String {
    prefix(USAGE, &[&day.to_string(), person.key()])
}

pub fn tally(tally: &Tally) -> String {
    let of_person = tallies(tally.day, &tally.person);
    let chat = tally.chat.as_ref().map_or("", ChatId::key);
    match &tally.model {
        Some(model) => prefix(&of_person, &[&tally.team, chat]) + model,
        None => of_person + &tally.team,
    }
}

pub fn alert(alert: &str) -> String {
    format!("{ALERTS}{alert}")
}

pub fn session(id: &SessionId) -> String {
    format!("session/{}", id.key())
}

pub fn recent_session(session: &Session) -> String {
    let updated = format!("{:020}", session.updated_at.timestamp_micros());
    prefix(RECENT_SESSIONS, &[&updated]) + session.id.key()
}

pub fn conversation(id: &ConversationId) -> String {
    format!("place/{}", id.key())
}

pub fn messages(session: &SessionId) -> String {
    prefix("message/", &[session.key()])
}

pub fn message(session: &SessionId, id: u64) -> String {
    messages(session) + &padded(id)
}

pub fn remarks(session: &SessionId) -> String {
    prefix(TALK, &[session.key()])
}

/// A session's lines and their nonces.
pub fn transcript(session: &SessionId) -> String {
    prefix("transcript/", &[session.key()])
}

pub fn lines(session: &SessionId) -> String {
    transcript(session) + "line/"
}

pub fn line(session: &SessionId, id: u64) -> String {
    lines(session) + &padded(id)
}

pub fn line_of_nonce(session: &SessionId, nonce: &str) -> String {
    transcript(session) + "nonce/" + nonce
}

/// A chat's id holds a `:`, so none is like the word for the facts that hold everywhere.
fn memory_holder(chat: Option<&ChatId>) -> &str {
    chat.map_or("everywhere", ChatId::key)
}

pub fn memories(chat: Option<&ChatId>) -> String {
    prefix(MEMORIES, &[memory_holder(chat)])
}

pub fn memory(chat: Option<&ChatId>, number: u64) -> String {
    memories(chat) + &padded(number)
}

pub fn memory_state(chat: Option<&ChatId>) -> String {
    format!("memories/{}", memory_holder(chat))
}

pub fn memory_by_id(id: &str) -> String {
    format!("memory-id/{id}")
}

pub fn schedule(id: ScheduleId) -> String {
    SCHEDULES.to_owned() + &padded(id.0)
}

pub fn schedules_in(room: &ChatId) -> String {
    prefix("scheduled/", &[room.key()])
}

pub fn schedule_in(room: &ChatId, id: ScheduleId) -> String {
    schedules_in(room) + &padded(id.0)
}

pub fn known_chat(room: &ChatId) -> String {
    format!("{KNOWN_CHATS}{}", room.key())
}

pub fn private_chat(channel: &str, person: &str) -> String {
    prefix("private-chat/", &[channel]) + person
}

pub fn input(number: u64) -> String {
    INPUTS.to_owned() + &padded(number)
}

pub fn seen(day: NaiveDate, channel: &str, input: &str) -> String {
    prefix(SEEN, &[&day.to_string(), channel]) + input
}

fn subject(subject: Subject) -> String {
    match subject {
        Subject::Notice(number) => format!("n{}", padded(number)),
        Subject::Run(id) => format!("r{}", padded(id.0)),
        Subject::Approvals(id, owner) => format!("{}{owner}", approvals(id)),
    }
}

/// The subject that ends a `due` or `delivery` key.
pub fn subject_named(name: &str) -> Option<Subject> {
    match name.split_at_checked(1)? {
        ("n", number) => number.parse().ok().map(Subject::Notice),
        ("r", id) => id.parse().ok().map(RunId).map(Subject::Run),
        ("q", rest) => {
            let (id, owner) = rest.split_once('-')?;
            Some(Subject::Approvals(
                RunId(id.parse().ok()?),
                owner.parse().ok()?,
            ))
        }
        _ => None,
    }
}

fn approvals(id: RunId) -> String {
    format!("q{}-", padded(id.0))
}

/// What each owner has been sent of the run's requests for approval.
pub fn deliveries_of_approvals(id: RunId) -> String {
    format!("delivery/{}", approvals(id))
}

pub fn dues(room: &ChatId) -> String {
    prefix(DUE, &[room.key()])
}

pub fn due_notices(room: &ChatId) -> String {
    dues(room) + "n"
}

pub fn due(room: &ChatId, about: Subject) -> String {
    dues(room) + &subject(about)
}

pub fn delivery(about: Subject) -> String {
    format!("delivery/{}", subject(about))
}

pub fn undelivered(day: NaiveDate, about: Subject) -> String {
    prefix(UNDELIVERED, &[&day.to_string()]) + &subject(about)
}

pub fn target(channel: &str, chat: &str, message: &str) -> String {
    prefix("target/", &[channel, chat]) + message
}

/// The index of a run's `target` keys, by which they expire with it.
pub fn targets_of(id: RunId) -> String {
    prefix("targets/", &[&padded(id.0)])
}

pub fn admissions(channel: &str) -> String {
    format!("admitted/{channel}")
}

pub fn strangers(channel: &str) -> String {
    prefix(STRANGERS, &[channel])
}

pub fn stranger(channel: &str, id: &str) -> String {
    strangers(channel) + id
}

pub fn sign_in(digest: &str) -> String {
    format!("{SIGN_INS}{digest}")
}

pub fn moved_chat(channel: &str, old_id: &str) -> String {
    prefix("moved/", &[channel]) + old_id
}

pub fn former_chat(channel: &str, new_id: &str) -> String {
    prefix("former/", &[channel]) + new_id
}

pub fn note(channel: &str, name: &str) -> String {
    prefix("note/", &[channel]) + name
}
