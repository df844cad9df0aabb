//! Which keys the file and the environment have taken.

use std::collections::BTreeMap;

use anyhow::Result;

use super::addresses;
use crate::config::{ConfigFile, Key, Lock, channels, document, providers, search, source::Source};

type Locks = BTreeMap<Key, Lock>;

/// Those of the keys for the file only that every gateway has.
const ALWAYS_LOCKED: [&[&str]; 6] = [
    &["data_dir"],
    &["skills_dir"],
    &["http", "listen"],
    &["http", "token"],
    &["http", "trust_loopback"],
    &["http", "ask_in_stream"],
];

/// `source` is the file alone, so nothing that is stored can lift a lock.
pub fn find(file: &ConfigFile, source: &Source) -> Result<Locks> {
    let mut locks = Locks::new();
    for (key, value) in document::leaves(&source.document()?) {
        if !value.is_object() {
            let line = source.line_of(&key.parts());
            locks.insert(
                key,
                Lock::File {
                    path: file.name(),
                    line,
                },
            );
        }
    }

    let tables = source.file()?;
    let mut by_variable = providers::set_by_variables(source, &tables.providers, &tables.model);
    by_variable.extend(channels::set_by_variables(source, &tables.channels));
    by_variable.extend(search::set_by_variables(source, &tables.search));
    for (key, variable) in by_variable {
        locks.entry(key).or_insert(Lock::Variable(variable));
    }

    for secret in Vec::from_iter(locks.keys().cloned()) {
        for key in addresses::deciding_keys(&secret) {
            locks.entry(key).or_insert(Lock::AddressOf(secret.clone()));
        }
    }
    for parts in ALWAYS_LOCKED {
        locks.entry(Key::of(parts)).or_insert(Lock::FileOnly);
    }
    Ok(locks)
}

/// The lock that setting or removing `key` would break: its own, or one on a key around or within it.
pub fn against(locks: &Locks, key: &Key) -> Option<(Key, Lock)> {
    let mut all = locks.iter();
    if let Some((locked, lock)) = all.find(|(locked, _)| locked.holds(key) || key.holds(locked)) {
        return Some((locked.clone(), lock.clone()));
    }
    is_for_the_file_only(key).then(|| (key.clone(), Lock::FileOnly))
}

/// They reach the machine's files, ports and programs.
fn is_for_the_file_only(key: &Key) -> bool {
    matches!(
        key.parts()[..],
        ["data_dir" | "skills_dir" | "http" | "store", ..]
            | ["mcp", _, "command" | "args" | "env", ..]
    )
}
