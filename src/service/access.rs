//! Who may use a bot, and who may see a run.

use chrono::{DateTime, Utc};

use crate::{
    config::Settings,
    identity::ChatId,
    run::{Address, Origin, Place},
    store::{Admissions, Receipt, Result, Store, Stranger},
};

/// The channel of the console's chat page. No configured channel can have this name.
pub const WEB_CHANNEL: &str = "web";
/// The channel of `teamgate chat`. No configured channel can have this name.
pub const TERMINAL_CHANNEL: &str = "terminal";

/// What a sender is to a bot, in one place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Owner,
    Admitted,
    Stranger,
}

/// Whom to admit, by the platform's id.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Admit {
    User(String),
    Chat(String),
}

/// Ids that are admitted, by what a revocation does to them.
#[derive(Debug, Default)]
pub struct Revocation {
    pub ending: Vec<String>,
    /// Owners, and those that the configuration admits.
    pub staying: Vec<String>,
}

/// The service for admissions, and for the names by which a chat is known.
///
/// A `receipt` is stored in the same write as the change.
#[derive(Clone)]
pub struct Access {
    settings: Settings,
    store: Store,
}

impl Access {
    pub(super) fn new(settings: Settings, store: Store) -> Self {
        Self { settings, store }
    }

    /// A person is admitted by their own id, or by any of [`Self::chat_ids`].
    pub async fn standing(&self, channel: &str, place: &Place, sender: &str) -> Result<Standing> {
        let admitted = self.admissions(channel).await?;
        if is_operators(channel) || admitted.owners.contains(sender) {
            return Ok(Standing::Owner);
        }
        let chat_ids = self.chat_ids(channel, place).await?;
        let in_admitted_chat = chat_ids.iter().any(|id| admitted.chats.contains(id));
        if in_admitted_chat || admitted.users.contains(sender) {
            Ok(Standing::Admitted)
        } else {
            Ok(Standing::Stranger)
        }
    }

    /// Those of the configuration and those of the store together.
    pub async fn admissions(&self, channel: &str) -> Result<Admissions> {
        let mut admitted = self.store.admissions(channel).await?;
        let configured = self.configured(channel);
        admitted.owners.extend(configured.owners);
        admitted.users.extend(configured.users);
        admitted.chats.extend(configured.chats);
        Ok(admitted)
    }

    /// Those of the configuration alone, which nobody can revoke from a chat.
    pub fn configured(&self, channel: &str) -> Admissions {
        let mut admitted = Admissions::default();
        if let Some(settings) = self.settings.now().channels.get(channel) {
            admitted.owners.extend(settings.owners.clone());
            admitted.users.extend(settings.allow_users.clone());
            admitted.chats.extend(settings.allow_chats.clone());
        }
        admitted
    }

    /// Lets a person or a whole chat use the bot.
    pub async fn admit(&self, channel: &str, who: Admit, receipt: Option<Receipt>) -> Result<()> {
        let admit = |admitted: &mut Admissions| {
            match who {
                Admit::User(id) => admitted.users.insert(id),
                Admit::Chat(id) => admitted.chats.insert(id),
            };
        };
        self.store.update_admissions(channel, admit, receipt).await
    }

    /// What revoking these people or chats would come to.
    pub async fn revocation(&self, channel: &str, ids: &[String]) -> Result<Revocation> {
        let stored = self.store.admissions(channel).await?;
        let configured = self.configured(channel);
        let mut revocation = Revocation::default();
        for id in ids {
            let is_owner = stored.owners.contains(id) || configured.owners.contains(id);
            if is_owner || lists(&configured, id) {
                revocation.staying.push(id.clone());
            } else if lists(&stored, id) {
                revocation.ending.push(id.clone());
            }
        }
        Ok(revocation)
    }

    /// Takes back the stored admissions of these people or chats. Owners stay.
    pub async fn revoke(
        &self,
        channel: &str,
        ids: Vec<String>,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let revoke = move |admitted: &mut Admissions| {
            admitted.users.retain(|id| !ids.contains(id));
            admitted.chats.retain(|id| !ids.contains(id));
        };
        self.store.update_admissions(channel, revoke, receipt).await
    }

    /// Takes back the stored admission of the person or of the chat, and not that of the other with the same id.
    pub async fn revoke_only(
        &self,
        channel: &str,
        who: Admit,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let revoke = |admitted: &mut Admissions| {
            match who {
                Admit::User(id) => admitted.users.remove(&id),
                Admit::Chat(id) => admitted.chats.remove(&id),
            };
        };
        self.store.update_admissions(channel, revoke, receipt).await
    }

    /// Makes a person one of the bot's owners.
    pub async fn add_owner(&self, channel: &str, id: String) -> Result<()> {
        let add = |admitted: &mut Admissions| {
            admitted.owners.insert(id);
        };
        self.store.update_admissions(channel, add, None).await
    }

    /// What is known of someone who is not admitted. It is blank for one who has never written.
    pub async fn stranger(&self, channel: &str, id: &str) -> Result<Stranger> {
        self.store.stranger(channel, id).await
    }

    /// Replaces what is known of someone who is not admitted.
    pub async fn save_stranger(
        &self,
        channel: &str,
        stranger: Stranger,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        self.store.save_stranger(channel, stranger, receipt).await
    }

    /// Sets a stranger's request aside until they write again. Their wrong pairing codes still count.
    pub async fn dismiss(&self, channel: &str, id: &str) -> Result<()> {
        let mut stranger = self.stranger(channel, id).await?;
        if stranger.id.is_empty() {
            return Ok(());
        }
        stranger.dismissed_at = Some(stranger.asked_at);
        self.save_stranger(channel, stranger, None).await
    }

    /// Everyone who has written without being admitted, the latest first.
    pub async fn strangers(&self, channel: &str) -> Result<Vec<Stranger>> {
        self.store.strangers(channel).await
    }

    /// Lets a browser use the console, by the digest of its cookie.
    pub async fn sign_in(&self, digest: String, until: DateTime<Utc>) -> Result<()> {
        self.store.sign_in(digest, until).await
    }

    /// Lets other nodes take the link that this one has printed, by the digest of its code.
    pub async fn share_link(&self, digest: &str, until: DateTime<Utc>) -> Result<()> {
        match self.store.cluster() {
            Some(_) => self.store.sign_in(format!("link/{digest}"), until).await,
            None => Ok(()),
        }
    }

    /// Whether any node has printed this link, which is then used up. `None` with a store that one process holds.
    pub async fn take_shared_link(&self, digest: &str) -> Result<Option<bool>> {
        let Some(_one_at_a_time) = self.store.lock("links").await? else {
            return Ok(None);
        };
        let key = format!("link/{digest}");
        let is_unused = self.store.is_signed_in(&key).await?;
        self.store.sign_out(key).await?;
        Ok(Some(is_unused))
    }

    /// Whether the browser has signed in, and its time has not run out.
    pub async fn is_signed_in(&self, digest: &str) -> Result<bool> {
        self.store.is_signed_in(digest).await
    }

    /// Forgets the browser, if it is known.
    pub async fn sign_out(&self, digest: String) -> Result<()> {
        self.store.sign_out(digest).await
    }

    /// Every id that admits this place: its chat's, the one that the chat had before it moved, its server's and
    /// its thread's.
    pub async fn chat_ids(&self, channel: &str, place: &Place) -> Result<Vec<String>> {
        let mut ids = vec![place.chat.clone()];
        ids.extend(self.store.former_id(channel, &place.chat).await?);
        if let Some(server) = &place.server {
            ids.push(server.clone());
            // Only in a server is a topic's id unique.
            ids.extend(place.topic.clone());
        }
        Ok(ids)
    }

    /// Notes that the platform has given a chat a new id. It keeps its admission, sessions and runs.
    pub async fn move_chat(&self, channel: &str, from: String, to: String) -> Result<()> {
        self.store.move_chat(channel, from, to).await
    }

    /// Where the replies to `message` go.
    pub async fn address(
        &self,
        channel: &str,
        place: &Place,
        message: Option<String>,
    ) -> Result<Address> {
        let former_id = self.store.former_id(channel, &place.chat).await?;
        let first_id = former_id.as_ref().unwrap_or(&place.chat);
        Ok(Address {
            channel: channel.into(),
            room: ChatId::new(channel, first_id),
            place: place.clone(),
            request: message,
        })
    }
}

fn lists(admitted: &Admissions, id: &str) -> bool {
    admitted.users.contains(id) || admitted.chats.contains(id)
}

/// Only the operator can reach these channels, so they need no admissions.
pub(super) fn is_operators(channel: &str) -> bool {
    channel == WEB_CHANNEL || channel == TERMINAL_CHANNEL
}

/// A chat sees its own runs only. The operator sees all.
pub(super) fn may_see(by: &Origin, room_of_run: Option<&ChatId>) -> bool {
    match &by.address {
        Some(address) if !is_operators(&address.channel) => room_of_run == by.room(),
        _ => true,
    }
}
