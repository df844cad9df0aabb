//! Brings a store of an older format up to the present one.
//!
//! Format 2 reads every value of format 1. It adds events that version 0.1 would take for damage,
//! and it escapes the ids inside a key.

use super::{
    keys,
    table::{Reader, Tx},
};
use crate::store::{backup::FORMAT, error::Result, usage::Tally};

/// The kinds of key with a channel's name inside. In format 1, that name was the only id in the
/// middle of a key that could hold `/` or `%`.
const KINDS_WITH_A_CHANNEL: [&str; 9] = [
    "room/",
    "due/",
    "stranger/",
    "moved/",
    "former/",
    "note/",
    "target/",
    "seen/",
    "usage/",
];

/// It is one write, so a kill leaves the old format or the new one.
pub fn migrate(db: &Reader) -> Result<()> {
    let Some(found) = db.get::<u32>(keys::FORMAT)? else {
        return Ok(());
    };
    if found >= FORMAT {
        return Ok(());
    }
    let mut tx = db.begin();
    escape_keys(&mut tx)?;
    escape_index_of_targets(&mut tx)?;
    tx.put(keys::FORMAT, &FORMAT);
    tx.commit()?;
    db.flush()?;
    tracing::info!("the store is migrated from format {found} to format {FORMAT}");
    Ok(())
}

fn escape_keys(tx: &mut Tx) -> Result<()> {
    let mut moved = Vec::new();
    for kind in KINDS_WITH_A_CHANNEL {
        for entry in tx.raw(kind) {
            let (old, value) = entry?;
            let old = String::from_utf8_lossy(&old);
            if let Some(new) = escaped_key(kind, &old[kind.len()..], &value)
                && new != old
            {
                tx.remove(&old);
                moved.push((new, value));
            }
        }
    }
    // One record's new key may be another's old one, so all removals come first.
    for (key, value) in moved {
        tx.put_raw(&key, value);
    }
    Ok(())
}

/// The index holds each `target` key, both in its own key and as its value.
fn escape_index_of_targets(tx: &mut Tx) -> Result<()> {
    let mut moved = Vec::new();
    for entry in tx.raw("targets/").keys() {
        let entry = entry?;
        let old = String::from_utf8_lossy(&entry);
        if let Some((of_run, rest)) = old.split_once("/target/")
            && let Some(target) = escaped_key("target/", rest, &[])
        {
            let new = format!("{of_run}/{target}");
            if new != old {
                tx.remove(&old);
                moved.push((new, target));
            }
        }
    }
    for (key, target) in moved {
        tx.put(&key, &target);
    }
    Ok(())
}

/// The key in format 2, from what followed its kind in format 1. `None` for a damaged record.
fn escaped_key(kind: &str, rest: &str, value: &[u8]) -> Option<String> {
    match kind {
        // A team's name could hold `/` too, so only the value tells where the person ends.
        "usage/" => {
            let tally: Tally = serde_json::from_slice(value).ok()?;
            Some(keys::tally(&tally))
        }
        "seen/" => {
            let (day, rest) = rest.split_once('/')?;
            let (channel, input) = rest.rsplit_once('/')?;
            Some(keys::seen(day.parse().ok()?, channel, input))
        }
        "target/" => {
            let (rest, message) = rest.rsplit_once('/')?;
            let (channel, chat) = rest.rsplit_once('/')?;
            Some(keys::target(channel, chat, message))
        }
        "note/" => {
            let (channel, name) = split_note(rest)?;
            Some(keys::note(channel, name))
        }
        _ => {
            let (middle, last) = rest.rsplit_once('/')?;
            Some(keys::prefix(kind, &[middle]) + last)
        }
    }
}

/// A note's name was one word, or `wait/CHANNEL:CHAT`.
fn split_note(rest: &str) -> Option<(&str, &str)> {
    for (at, _) in rest.match_indices('/') {
        let channel = &rest[..at];
        let name = &rest[at + 1..];
        if name.starts_with(&format!("wait/{channel}:")) {
            return Some((channel, name));
        }
    }
    rest.rsplit_once('/')
}
