//! The little that must be known about the bot and its servers to read a message: parents of threads, and the names
//! of channels and roles.

use std::{collections::HashMap, hash::Hash};

use parking_lot::{Mutex, MutexGuard};
use serde::Deserialize;
use serde_json::Value;
use serenity::all::{ChannelId, ChannelType, GuildId, Role, RoleId, UserId};

use super::{
    rest::{Failure, Rest},
    route::Route,
};
use crate::Place;

/// A table that grows past this starts again, and is refilled from the REST API.
const MOST_ENTRIES: usize = 10_000;

pub struct Directory<'a> {
    rest: &'a Rest,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    bot: UserId,
    bot_name: String,
    /// For each channel, its parent if it is a thread.
    parents: HashMap<ChannelId, Option<ChannelId>>,
    channel_names: HashMap<String, String>,
    roles: HashMap<RoleId, String>,
}

#[derive(Deserialize)]
struct Channel {
    id: ChannelId,
    #[serde(rename = "type")]
    kind: ChannelType,
    parent_id: Option<ChannelId>,
    name: Option<String>,
}

impl<'a> Directory<'a> {
    pub fn new(rest: &'a Rest) -> Self {
        Self {
            rest,
            known: Mutex::default(),
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock()
    }

    pub fn bot(&self) -> (UserId, String) {
        let known = self.known();
        (known.bot, known.bot_name.clone())
    }

    pub fn set_bot(&self, id: UserId, name: String) {
        let mut known = self.known();
        known.bot = id;
        known.bot_name = name;
    }

    /// Takes the channels and roles that a gateway event names. What has an unknown shape is
    /// skipped, and looked up when it is needed.
    pub fn learn(&self, event: &str, data: &Value) {
        let items = |field: &str| data[field].as_array().into_iter().flatten();
        let mut known = self.known();
        match event {
            "GUILD_CREATE" => {
                for channel in items("channels").chain(items("threads")) {
                    known.read_channel(channel);
                }
                for role in items("roles") {
                    known.read_role(role);
                }
            }
            "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" => known.read_channel(data),
            "GUILD_ROLE_CREATE" | "GUILD_ROLE_UPDATE" => known.read_role(&data["role"]),
            _ => {}
        }
    }

    pub fn add_channel(&self, id: ChannelId, kind: ChannelType, parent: Option<ChannelId>) {
        self.known().add_channel(id, kind, parent);
    }

    /// Where a channel stands. One that is not known yet is looked up.
    pub async fn place(&self, id: ChannelId, server: Option<GuildId>) -> Result<Place, Failure> {
        if server.is_some() && !self.known().parents.contains_key(&id) {
            let channel: Channel = self.rest.get(Route::Channel { channel_id: id }).await?;
            self.known().add_named_channel(Channel { id, ..channel });
        }
        Ok(place(
            id,
            self.known().parents.get(&id).copied().flatten(),
            server,
        ))
    }

    /// The name of the place's channel, if it is known.
    pub fn title(&self, place: &Place) -> Option<String> {
        self.known().channel_names.get(&place.chat).cloned()
    }

    /// Looks the roles up unless all are known. Without a name, a mention just stays as it was written.
    pub async fn learn_roles(&self, server: GuildId, ids: &[RoleId]) {
        if !ids.iter().all(|id| self.role_name(*id).is_some()) {
            let roles: Vec<Role> = self
                .rest
                .get(Route::GuildRoles { guild_id: server })
                .await
                .unwrap_or_default();
            for role in &roles {
                self.known().add_role(role);
            }
        }
    }

    /// The bot's own role goes by the bot's name.
    pub fn role_name(&self, id: RoleId) -> Option<String> {
        self.known().roles.get(&id).cloned()
    }
}

pub fn place(id: ChannelId, parent: Option<ChannelId>, server: Option<GuildId>) -> Place {
    Place {
        chat: parent.unwrap_or(id).to_string(),
        topic: parent.map(|_| id.to_string()),
        server: server.map(|server| server.to_string()),
        private: server.is_none(),
    }
}

impl Known {
    fn read_channel(&mut self, channel: &Value) {
        if let Ok(channel) = Channel::deserialize(channel) {
            self.add_named_channel(channel);
        }
    }

    fn add_named_channel(&mut self, channel: Channel) {
        self.add_channel(channel.id, channel.kind, channel.parent_id);
        if let Some(name) = channel.name {
            insert(&mut self.channel_names, channel.id.to_string(), name);
        }
    }

    fn read_role(&mut self, role: &Value) {
        if let Ok(role) = serde_json::from_value(role.clone()) {
            self.add_role(&role);
        }
    }

    /// The parent of an ordinary channel is only its category.
    fn add_channel(&mut self, id: ChannelId, kind: ChannelType, parent: Option<ChannelId>) {
        let is_thread = matches!(
            kind,
            ChannelType::PublicThread | ChannelType::PrivateThread | ChannelType::NewsThread
        );
        insert(&mut self.parents, id, parent.filter(|_| is_thread));
    }

    fn add_role(&mut self, role: &Role) {
        let name = if role.tags.bot_id == Some(self.bot) {
            &self.bot_name
        } else {
            &role.name
        };
        insert(&mut self.roles, role.id, name.clone());
    }
}

fn insert<K: Eq + Hash, V>(table: &mut HashMap<K, V>, key: K, value: V) {
    if table.len() >= MOST_ENTRIES {
        table.clear();
    }
    table.insert(key, value);
}
