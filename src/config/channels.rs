//! The `[channels.NAME]` tables, and the variables that switch a channel on. Each kind of channel
//! says which keys and variables it has.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;
use teamgate_adapters::{ApiBase, KINDS, Kind, kind_named};

use super::{
    Channel, Key,
    file::{ChannelTable, Id, at_once},
    mistake::Mistake,
    source::{PROXY, Source, filled, reword},
};
use crate::secret::Secret;

/// The gateway's own ways in, whose people are owners.
const RESERVED: [&str; 3] = ["web", "terminal", "api"];
/// The keys of [`ChannelTable`] that every kind has.
const COMMON_KEYS: [&str; 7] = [
    "kind",
    "api_base",
    "owners",
    "allow_users",
    "allow_chats",
    "requests_per_second",
    "proxy",
];

pub fn read(
    source: &Source,
    tables: BTreeMap<String, ChannelTable>,
) -> Result<BTreeMap<String, Channel>> {
    let mut channels = BTreeMap::<String, Channel>::new();
    for (name, table) in tables {
        if RESERVED.contains(&name.as_str()) {
            return Err(source.error(
                &["channels", &name],
                "has a name that the gateway uses; choose another",
            ));
        }
        let Some(kind) = kind_of(&name, table.kind.as_deref()) else {
            return Err(unknown_kind(source, &name, &table));
        };
        let reader = Reader {
            source,
            name: &name,
            kind,
        };
        let Some(channel) = reader.channel(table)? else {
            continue;
        };
        // Two connections of one bot would take each other's messages.
        if let Some((twin, _)) = channels.iter().find(|(_, other)| is_twin(other, &channel)) {
            let key = kind.credentials[0].key;
            return Err(reader.error(key, format!("is also the {key} of `{twin}`")));
        }
        channels.insert(name, channel);
    }
    for &kind in KINDS {
        let name = kind.name;
        if !channels.contains_key(name)
            && let Some(channel) =
                (Reader { source, name, kind }).channel(ChannelTable::default())?
            && !channels.values().any(|other| is_twin(other, &channel))
        {
            channels.insert(name.into(), channel);
        }
    }
    Ok(channels)
}

/// The keys that variables give where the file, of which these are the tables, does not.
pub fn set_by_variables(
    source: &Source,
    tables: &BTreeMap<String, ChannelTable>,
) -> Vec<(Key, &'static str)> {
    let usual_names = KINDS.iter().map(|kind| kind.name);
    let mut keys = Vec::new();
    for name in tables.keys().map(String::as_str).chain(usual_names) {
        let written_kind = tables.get(name).and_then(|table| table.kind.as_deref());
        let Some(kind) = kind_of(name, written_kind) else {
            continue;
        };
        let reader = Reader { source, name, kind };
        for (key, variable) in needed_keys(kind) {
            if reader.variable_for(key).is_some() {
                keys.push((Key::of(&["channels", name, key]), variable));
            }
        }
    }
    keys
}

/// Where a table without `api_base` connects to.
pub fn usual_address(name: &str, written_kind: Option<&str>) -> Option<&'static str> {
    match kind_of(name, written_kind)?.api_base {
        ApiBase::Usual(address) => Some(address),
        ApiBase::Variable(_) => None,
    }
}

/// Whether any kind of channel has a secret under this key.
pub fn is_secret(key: &str) -> bool {
    let mut credentials = KINDS.iter().flat_map(|kind| kind.credentials);
    credentials.any(|credential| credential.is_secret && credential.key == key)
}

/// What is said of a setting that is no id on this kind of channel.
pub fn id_rule(kind: &Kind) -> String {
    let form = kind.id_form;
    format!("must be {form}, never a name; `/id` in the chat shows it")
}

fn kind_of(name: &str, written_kind: Option<&str>) -> Option<&'static Kind> {
    kind_named(written_kind.map_or(name, str::trim))
}

fn unknown_kind(source: &Source, name: &str, table: &ChannelTable) -> anyhow::Error {
    let kinds = backticked(KINDS.iter().map(|kind| kind.name));
    match table.kind {
        Some(_) => source.error(
            &["channels", name, "kind"],
            format!("must be one of {kinds}"),
        ),
        None => source.error(
            &["channels", name],
            format!("needs `kind`, which is one of {kinds}"),
        ),
    }
}

fn backticked<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let words: Vec<_> = words.map(|word| format!("`{word}`")).collect();
    words.join(", ")
}

/// The keys without which a channel cannot connect, each with its variable.
fn needed_keys(kind: &Kind) -> impl Iterator<Item = (&'static str, &'static str)> {
    let address = match kind.api_base {
        ApiBase::Usual(_) => None,
        ApiBase::Variable(variable) => Some(("api_base", variable)),
    };
    let credentials = kind.credentials.iter();
    let credentials = credentials.map(|credential| (credential.key, credential.variable));
    credentials.chain(address)
}

/// On servers of their own, two bots may have the same token.
fn is_twin(one: &Channel, other: &Channel) -> bool {
    let key = one.kind.credentials[0].key;
    let has_one_server = matches!(one.kind.api_base, ApiBase::Usual(_));
    one.kind == other.kind
        && one.credentials[key] == other.credentials[key]
        && (has_one_server || one.api_base == other.api_base)
}

/// Reads the table of one channel.
#[derive(Clone, Copy)]
struct Reader<'a> {
    source: &'a Source<'a>,
    name: &'a str,
    kind: &'static Kind,
}

impl Reader<'_> {
    /// `None`: it is switched off until it has all the credentials, and may use them.
    fn channel(self, table: ChannelTable) -> Result<Option<Channel>> {
        let source = self.source;
        let written_address = filled(table.api_base).or_else(|| self.variable_for("api_base"));
        let address = source.url(&self.path("api_base"), written_address, self.kind.schemes)?;
        let proxy = source.url(&self.path("proxy"), table.proxy, PROXY)?;
        let owners = self.ids("owners", table.owners)?;
        let allow_users = self.ids("allow_users", table.allow_users)?;
        let allow_chats = self.ids("allow_chats", table.allow_chats)?;
        let credentials = self.credentials(table.credentials)?;

        let mut keys = self
            .kind
            .credentials
            .iter()
            .map(|credential| credential.key);
        if let Some(key) = keys.find(|key| !credentials.contains_key(key)) {
            return self.lacking(key);
        }
        let api_base = match (&address, self.kind.api_base) {
            (Some(address), _) => address,
            (None, ApiBase::Usual(address)) => address,
            (None, ApiBase::Variable(_)) => return self.lacking("api_base"),
        };
        Ok(Some(Channel {
            kind: self.kind,
            credentials,
            api_base: api_base.trim_end_matches('/').into(),
            owners,
            allow_users,
            allow_chats,
            requests_per_second: at_once(table.requests_per_second, self.kind.requests_per_second),
            proxy: proxy.map(Secret::new),
        }))
    }

    /// Those that the table or the variables give. `written` holds all keys but the common ones.
    fn credentials(
        self,
        written: BTreeMap<String, Value>,
    ) -> Result<BTreeMap<&'static str, Secret>> {
        let keys = || {
            self.kind
                .credentials
                .iter()
                .map(|credential| credential.key)
        };
        if let Some(unknown) = written.keys().find(|name| keys().all(|key| key != *name)) {
            let expected = backticked(keys().chain(COMMON_KEYS));
            let message = format!("unknown field `{unknown}`, expected one of {expected}");
            return Err(self.error(unknown, reword(&message)));
        }
        let mut credentials = BTreeMap::new();
        for key in keys() {
            let value = match written.get(key) {
                None => self.variable_for(key),
                Some(Value::String(text)) if text.trim().is_empty() => {
                    return Err(self.error(key, "is empty"));
                }
                Some(Value::String(text)) => Some(text.trim().into()),
                Some(_) => return Err(self.error(key, "must be a string")),
            };
            credentials.extend(value.map(|value| (key, Secret::new(value))));
        }
        Ok(credentials)
    }

    /// A channel of the usual name waits for its credentials, unless the file has begun to give them.
    fn lacking(self, key: &str) -> Result<Option<Channel>> {
        let mut credentials = self.kind.credentials.iter();
        let is_begun = credentials.any(|given| self.source.is_in_file(&self.path(given.key)));
        let is_awaited = self.name == self.kind.name && !is_begun;
        if is_awaited || self.source.is_withheld(&self.path(key)) {
            return Ok(None);
        }
        Err(self.error(key, "is missing"))
    }

    /// Variables count only if, with the file, they give all that is needed: one alone may be set for another
    /// program. A table that only the store has made a bot of may name any address, so it gets none.
    fn variable_for(self, wanted: &str) -> Option<String> {
        let source = self.source;
        let is_meant = self.name == self.kind.name || source.is_in_file(&self.path("kind"));
        let is_complete = needed_keys(self.kind).all(|(key, variable)| {
            source.is_in_file(&self.path(key)) || source.variable(variable).is_some()
        });
        let (_, variable) = needed_keys(self.kind).find(|(key, _)| *key == wanted)?;
        source
            .variable(variable)
            .filter(|_| is_meant && is_complete)
    }

    fn ids(self, key: &str, written: Vec<Id>) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for (index, Id(id)) in written.into_iter().enumerate() {
            let Some(named) = (self.kind.read_id)(&id) else {
                let mut error = self.error(key, id_rule(self.kind));
                if let Some(mistake) = error.downcast_mut::<Mistake>() {
                    mistake.item = Some(index);
                }
                return Err(error);
            };
            ids.push(named.into_id());
        }
        Ok(ids)
    }

    fn path<'k>(&'k self, key: &'k str) -> [&'k str; 3] {
        ["channels", self.name, key]
    }

    fn error(self, key: &str, rule: impl std::fmt::Display) -> anyhow::Error {
        self.source.error(&self.path(key), rule)
    }
}
