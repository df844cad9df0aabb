//! The `[channels.NAME]` tables, and the token variables that switch a channel on.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{
    Channel, ChannelKind,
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

const PLATFORMS: [Platform; 2] = [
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
        let is_it = |platform: &&Platform| {
            table
                .kind
                .map_or(platform.name == name, |kind| kind == platform.kind)
        };
        let Some(platform) = PLATFORMS.iter().find(is_it) else {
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

/// `None`: it is switched off until its token variable is set.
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
        None => match source.variable(platform.variable) {
            Some(token) => Ok(token),
            None if name == platform.name => return Ok(None),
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
