//! One bot's groups and people, gathered from its admissions, its known chats and today's usage.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    identity::PersonId,
    run::Place,
    service::{Grouping, Services, UsageRow},
    store::{KnownChat, Result},
};

pub struct Roster {
    pub groups: Vec<Entry>,
    pub people: Vec<Entry>,
}

/// A group or a person.
pub struct Entry {
    /// The platform's.
    pub id: String,
    /// Empty if none is known.
    pub name: String,
    /// Of the group, or of the private chat with the person.
    pub address: String,
    pub standing: Standing,
    pub today: UsageRow,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Owner,
    /// By the bot's settings, so only those can take it back.
    Configured,
    Admitted,
    /// A group whose server, or former id, is admitted.
    ByServer,
    NotAdmitted,
}

pub async fn read(services: &Services, channel: &str) -> Result<Roster> {
    let mut known = services.chats.all().await?;
    known.retain(|chat| chat.channel == channel);
    let (private, groups) = known.into_iter().partition(|chat| chat.place.private);
    Ok(Roster {
        groups: read_groups(services, channel, groups).await?,
        people: read_people(services, channel, private).await?,
    })
}

async fn spent_today(services: &Services, by: Grouping) -> Result<BTreeMap<String, UsageRow>> {
    let today = services.config().today();
    let rows = services.usage.rows(today, today, by).await?;
    Ok(rows.into_iter().map(|row| (row.key.clone(), row)).collect())
}

async fn read_groups(
    services: &Services,
    channel: &str,
    known: Vec<KnownChat>,
) -> Result<Vec<Entry>> {
    let access = &services.access;
    let admitted = access.admissions(channel).await?.chats;
    let configured = access.configured(channel).chats;
    let mut spent = spent_today(services, Grouping::Chat).await?;
    let known_ids = known.iter().map(|chat| &chat.place.chat);
    let mut entries = Vec::new();
    for id in known_ids.chain(&admitted).collect::<BTreeSet<_>>() {
        let chat = known.iter().find(|chat| chat.place.chat == *id);
        let unknown_place = || Place {
            chat: id.clone(),
            ..Place::default()
        };
        let place = chat.map_or_else(unknown_place, |chat| chat.place.clone());
        let room = access.address(channel, &place, None).await?.room;
        let standing = if configured.contains(id) {
            Standing::Configured
        } else if admitted.contains(id) {
            Standing::Admitted
        } else if access
            .chat_ids(channel, &place)
            .await?
            .iter()
            .any(|id| admitted.contains(id))
        {
            Standing::ByServer
        } else {
            Standing::NotAdmitted
        };
        entries.push(Entry {
            id: id.clone(),
            name: chat.map(|chat| chat.title.clone()).unwrap_or_default(),
            address: format!("{channel}:{id}"),
            standing,
            today: spent.remove(&room.to_string()).unwrap_or_default(),
        });
    }
    Ok(entries)
}

async fn read_people(
    services: &Services,
    channel: &str,
    known: Vec<KnownChat>,
) -> Result<Vec<Entry>> {
    let admitted = services.access.admissions(channel).await?;
    let configured = services.access.configured(channel).users;
    let mut spent = spent_today(services, Grouping::Person).await?;
    let prefix = format!("{channel}:");
    let mut ids: BTreeSet<String> = admitted.owners.union(&admitted.users).cloned().collect();
    ids.extend(known.iter().filter_map(|chat| chat.person.clone()));
    ids.extend(
        spent
            .keys()
            .filter_map(|person| person.strip_prefix(&prefix))
            .map(String::from),
    );
    let mut entries = Vec::new();
    for id in ids {
        let chat = known.iter().find(|chat| chat.person.as_ref() == Some(&id));
        let today = spent
            .remove(&PersonId::new(channel, &id).to_string())
            .unwrap_or_default();
        let name = match chat
            .map(|chat| &chat.title)
            .filter(|title| !title.is_empty())
            .or(today.name.as_ref())
        {
            Some(name) => name.clone(),
            None => services.access.stranger(channel, &id).await?.name,
        };
        let standing = if admitted.owners.contains(&id) {
            Standing::Owner
        } else if configured.contains(&id) {
            Standing::Configured
        } else if admitted.users.contains(&id) {
            Standing::Admitted
        } else {
            Standing::NotAdmitted
        };
        entries.push(Entry {
            address: chat.map_or_else(|| format!("{channel}:{id}"), KnownChat::address),
            id,
            name,
            standing,
            today,
        });
    }
    Ok(entries)
}
