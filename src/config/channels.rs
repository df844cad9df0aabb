//! The `[channels.NAME]` tables, and the token variables that switch a channel on.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{
    Channel, ChannelKind, Key,
    file::{ChannelTable, Id, at_once},
    source::{PROXY, Source, WEB, filled},
};
use crate::secret::Secret;

struct Platform {
    name: &'static str,
    kind: ChannelKind,
    variable: &'static str,
    api_base: &'static str,
    requests_per_second: usize,
}

static PLATFORMS: [Platform; 2] = [
    Platform {
        name: "telegram",
        kind: ChannelKind::Telegram,
        variable: "TELEGRAM_BOT_TOKEN",
        api_base: "https://api.telegram.org",
        requests_per_second: 30,
    },
    Platform {
        name: "discord",
        kind: ChannelKind::Discord,
        variable: "DISCORD_BOT_TOKEN",
        api_base: "https://discord.com",
        requests_per_second: 50,
    },
];

/// The gateway's own ways in, whose people are owners.
const RESERVED: [&str; 3] = ["web", "terminal", "api"];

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
        let Some(platform) = platform_of(&name, table.kind) else {
            return Err(source.error(
                &["channels", &name],
                r#"needs `kind = "telegram"` or `kind = "discord"`"#,
            ));
        };
        let Some(channel) = channel(source, &name, platform, table)? else {
            continue;
        };
        // Two connections of one bot would take each other's messages.
        if let Some((twin, _)) = channels
            .iter()
            .find(|(_, other)| other.token == channel.token)
        {
            return Err(source.error(
                &["channels", &name, "token"],
                format!("is also the token of `{twin}`"),
            ));
        }
        channels.insert(name, channel);
    }
    for platform in &PLATFORMS {
        if !channels.contains_key(platform.name)
            && let Some(channel) =
                channel(source, platform.name, platform, ChannelTable::default())?
            && channels.values().all(|other| other.token != channel.token)
        {
            channels.insert(platform.name.into(), channel);
        }
    }
    Ok(channels)
}

/// The tokens that variables give where the file, of which these are the tables, does not.
pub fn set_by_variables(
    source: &Source,
    tables: &BTreeMap<String, ChannelTable>,
) -> Vec<(Key, &'static str)> {
    let usual_names = PLATFORMS.iter().map(|platform| platform.name);
    let mut keys = Vec::new();
    for name in tables.keys().map(String::as_str).chain(usual_names) {
        let kind = tables.get(name).and_then(|table| table.kind);
        if let Some(platform) = platform_of(name, kind)
            && token_from_variable(source, name, platform).is_some()
        {
            keys.push((Key::of(&["channels", name, "token"]), platform.variable));
        }
    }
    keys
}

/// Where a table without `api_base` connects to.
pub fn usual_address(name: &str, kind: Option<ChannelKind>) -> Option<&'static str> {
    platform_of(name, kind).map(|platform| platform.api_base)
}

fn platform_of(name: &str, kind: Option<ChannelKind>) -> Option<&'static Platform> {
    let mut platforms = PLATFORMS.iter();
    platforms.find(|platform| kind.map_or(platform.name == name, |kind| kind == platform.kind))
}

/// A table that only the store has made a bot of may name any address, so it does not get the variable.
fn token_from_variable(source: &Source, name: &str, platform: &Platform) -> Option<String> {
    let is_meant = name == platform.name || source.is_in_file(&["channels", name, "kind"]);
    source.variable(platform.variable).filter(|_| is_meant)
}

/// `None`: it is switched off until it has a token that it may use.
fn channel(
    source: &Source,
    name: &str,
    platform: &Platform,
    table: ChannelTable,
) -> Result<Option<Channel>> {
    let key = |key| ["channels", name, key];
    let api_base = source.url(&key("api_base"), table.api_base, WEB)?;
    let proxy = source
        .url(&key("proxy"), table.proxy, PROXY)?
        .map(Secret::new);
    let token = match table.token {
        Some(token) => filled(Some(token)).ok_or("is empty"),
        None => match token_from_variable(source, name, platform) {
            Some(token) => Ok(token),
            None if name == platform.name || source.is_withheld(&key("token")) => return Ok(None),
            None => Err("is missing"),
        },
    };
    let ids = |ids: Vec<Id>| ids.into_iter().map(|id| id.0).collect();
    Ok(Some(Channel {
        kind: platform.kind,
        token: Secret::new(token.map_err(|rule| source.error(&key("token"), rule))?),
        api_base: api_base
            .as_deref()
            .unwrap_or(platform.api_base)
            .trim_end_matches('/')
            .into(),
        owners: ids(table.owners),
        allow_users: ids(table.allow_users),
        allow_chats: ids(table.allow_chats),
        requests_per_second: at_once(table.requests_per_second, platform.requests_per_second),
        proxy,
    }))
}
