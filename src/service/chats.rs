//! The chats that are known, and how one is reached when nobody in it has just asked.

use std::collections::BTreeMap;

use super::access::{Access, Standing};
use crate::{
    config::{Language, Settings, split_address},
    identity::ChatId,
    run::{Address, Place, excerpt},
    store::{KnownChat, Result, Store, StoreError},
};

const TITLE_CHARS: usize = 128;

/// Why the gateway may not post at an address.
#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error("a chat's address is CHANNEL:CHAT, as /id shows it")]
    Malformed,
    #[error("there is no channel named '{0}'")]
    NoSuchChannel(String),
    #[error("the chat '{0}' is not admitted; an owner admits it by sending /allow there")]
    NotAdmitted(String),
    #[error("on this platform `topic` must be a number")]
    TopicIsNoNumber,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Where an owner hears of things in private, and in which language.
pub struct OwnerChat {
    pub address: Address,
    pub language: Language,
}

/// The service for known chats. A chat becomes known when someone who is admitted writes in it.
#[derive(Clone)]
pub struct Chats {
    settings: Settings,
    store: Store,
    access: Access,
}

impl Chats {
    pub(super) fn new(settings: Settings, store: Store, access: Access) -> Self {
        Self {
            settings,
            store,
            access,
        }
    }

    /// Notes what an input tells of its chat. An empty title keeps the one that is known.
    /// It writes only if something has changed.
    pub async fn note(&self, mut chat: KnownChat) -> Result<()> {
        chat.place.topic = None;
        chat.title = excerpt(&chat.title, TITLE_CHARS);
        let address = self
            .access
            .address(&chat.channel, &chat.place, None)
            .await?;
        if let Some(known) = self.store.known_chat(&address.room).await? {
            if chat.title.is_empty() {
                chat.title.clone_from(&known.title);
            }
            if chat == known {
                return Ok(());
            }
        }
        self.store.save_known_chat(&address.room, chat).await
    }

    /// The known chats of the channels that are configured, by address.
    pub async fn all(&self) -> Result<Vec<KnownChat>> {
        let config = self.settings.now();
        let mut by_address = BTreeMap::new();
        for mut chat in self.store.known_chats().await? {
            if config.channels.contains_key(&chat.channel) {
                chat.place.chat = self.present_id(&chat.channel, &chat.place.chat).await?;
                by_address.insert(chat.address(), chat);
            }
        }
        Ok(by_address.into_values().collect())
    }

    /// The chat's title. `None` if none is known.
    pub async fn title(&self, room: &ChatId) -> Result<Option<String>> {
        let known = self.store.known_chat(room).await?;
        Ok(known
            .map(|chat| chat.title)
            .filter(|title| !title.is_empty()))
    }

    /// The bot's private chat with a person, if it is known.
    pub async fn private_chat(&self, channel: &str, person: &str) -> Result<Option<KnownChat>> {
        self.store.private_chat(channel, person).await
    }

    /// Turns `CHANNEL:CHAT` into the address of a chat that is admitted at this moment, or whose one person is.
    /// The id of a person stands for the private chat with them. `place.private` says which kind it is.
    pub async fn admitted_address(
        &self,
        written: &str,
        topic: Option<String>,
    ) -> Result<Address, AddressError> {
        let written = written.trim();
        let (channel, id) = split_address(written).ok_or(AddressError::Malformed)?;
        let Some(kind) = self.settings.now().channels.get(channel).map(|it| it.kind) else {
            return Err(AddressError::NoSuchChannel(excerpt(channel, TITLE_CHARS)));
        };
        let is_no_number = |topic: &String| topic.parse::<u64>().is_err();
        if kind.has_numbered_topics && topic.as_ref().is_some_and(is_no_number) {
            return Err(AddressError::TopicIsNoNumber);
        }
        let chat = self.chat_named(channel, id).await?;
        let place = Place {
            topic,
            ..chat.place
        };
        // In a group nobody is asking, so only the chat's own admission counts.
        let person = chat.person.unwrap_or_default();
        if self.access.standing(channel, &place, &person).await? == Standing::Stranger {
            return Err(AddressError::NotAdmitted(excerpt(written, TITLE_CHARS)));
        }
        Ok(self.access.address(channel, &place, None).await?)
    }

    /// The private chat of each owner of this bot.
    pub async fn owners_of(&self, channel: &str) -> Result<Vec<OwnerChat>> {
        let configured_language = self.settings.now().language;
        let mut chats = Vec::new();
        for owner in self.access.admissions(channel).await?.owners {
            let chat = self.chat_with(channel, &owner).await?;
            chats.push(OwnerChat {
                address: self.access.address(channel, &chat.place, None).await?,
                language: configured_language.or(chat.language).unwrap_or_default(),
            });
        }
        Ok(chats)
    }

    /// The private chat of each owner of every bot.
    pub async fn owners(&self) -> Result<Vec<OwnerChat>> {
        let config = self.settings.now();
        let mut chats = Vec::new();
        for channel in config.channels.keys() {
            chats.extend(self.owners_of(channel).await?);
        }
        Ok(chats)
    }

    /// Whether the address names a person in place of the private chat with them, which is not known.
    pub async fn names_a_person(&self, address: &Address) -> Result<bool> {
        let is_unprompted = address.place.private && address.request.is_none();
        Ok(is_unprompted && self.store.known_chat(&address.room).await?.is_none())
    }

    /// A known chat, else the private chat with an admitted person of this id, else a group.
    async fn chat_named(&self, channel: &str, id: &str) -> Result<KnownChat> {
        let place = Place {
            chat: self.present_id(channel, id).await?,
            ..Place::default()
        };
        let room = self.access.address(channel, &place, None).await?.room;
        if let Some(mut known) = self.store.known_chat(&room).await? {
            known.place.chat = place.chat;
            return Ok(known);
        }
        let admitted = self.access.admissions(channel).await?;
        if admitted.owners.contains(id) || admitted.users.contains(id) {
            return self.chat_with(channel, id).await;
        }
        Ok(KnownChat {
            channel: channel.into(),
            place,
            title: String::new(),
            person: None,
            language: None,
        })
    }

    /// A private chat that is not known is taken to have its person's id.
    async fn chat_with(&self, channel: &str, person: &str) -> Result<KnownChat> {
        let known = self.private_chat(channel, person).await?;
        Ok(known.unwrap_or_else(|| KnownChat {
            channel: channel.into(),
            place: Place {
                chat: person.into(),
                private: true,
                ..Place::default()
            },
            title: String::new(),
            person: Some(person.into()),
            language: None,
        }))
    }

    async fn present_id(&self, channel: &str, id: &str) -> Result<String> {
        let moved_to = self.store.moved_to(channel, id).await?;
        Ok(moved_to.unwrap_or_else(|| id.into()))
    }
}
