//! The `[hooks.NAME]` tables.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::{
    chats::split_address,
    file::Id,
    source::{Source, filled},
};
use crate::secret::Secret;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HookTable {
    secret: Option<String>,
    team: Option<String>,
    task: Option<String>,
    deliver_to: Option<String>,
    topic: Option<Id>,
}

/// What `POST /hooks/NAME` starts.
#[derive(Debug, Clone)]
pub struct Hook {
    pub secret: Secret,
    /// A name or an alias, looked up for each delivery.
    pub team: String,
    /// Stands before the delivery's body.
    pub task: Option<String>,
    /// `CHANNEL:CHAT`. Without it, no chat shows the run.
    pub deliver_to: Option<String>,
    pub topic: Option<String>,
}

/// Every hook has a secret and a team.
pub fn read(
    source: &Source,
    tables: BTreeMap<String, HookTable>,
) -> Result<BTreeMap<String, Hook>> {
    let mut hooks = BTreeMap::new();
    for (name, table) in tables {
        let refuse = |key, rule| source.error(&["hooks", &name, key], rule);
        if name.trim().is_empty() || name.contains('/') {
            return Err(source.error(
                &["hooks", &name],
                "needs a name without `/`, as it is part of an address",
            ));
        }
        let secret = source.token(&["hooks", &name, "secret"], table.secret)?;
        let deliver_to = filled(table.deliver_to);
        if deliver_to
            .as_deref()
            .is_some_and(|address| split_address(address).is_none())
        {
            return Err(refuse(
                "deliver_to",
                "must be CHANNEL:CHAT, as `/id` shows it",
            ));
        }
        let hook = Hook {
            secret: Secret::new(secret.ok_or_else(|| refuse("secret", "is missing"))?),
            team: filled(table.team).ok_or_else(|| refuse("team", "is missing"))?,
            task: filled(table.task),
            deliver_to,
            topic: table.topic.map(|topic| topic.0),
        };
        hooks.insert(name, hook);
    }
    Ok(hooks)
}
