//! Who may use a bot, and how a stranger becomes its owner.

use chrono::{DateTime, TimeDelta, Utc};
use teamgate_adapters::{Incoming, Place, Sender, markdown::escape};

use super::{Bot, Chat};
use crate::{
    config::Language,
    store::{Admissions, Result, Stranger},
    team::fold,
};

const WRONG_CODES: usize = 5;
const HOUR: TimeDelta = TimeDelta::hours(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Owner,
    Admitted,
    Stranger,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Admit {
    User(String),
    Chat(String),
}

/// The way in for a bot's first owner.
#[derive(Default)]
pub struct Door {
    /// `None` once the bot has an owner.
    pub code: Option<String>,
    /// Who posted the code before this one in a group, and that code.
    spilled: Option<(String, String)>,
}

impl Door {
    fn renew(&mut self, bot: &str) {
        let random = uuid::Uuid::new_v4().simple().to_string().to_uppercase();
        let code = format!("{}-{}-{}", &random[..4], &random[4..8], &random[8..12]);
        tracing::warn!(
            "{bot} has no owner. To become it, send the bot this in a private chat: /pair {code}"
        );
        self.code = Some(code);
    }
}

impl Chat {
    pub async fn admit(&self, channel: &str, who: Admit) -> Result<()> {
        let admit = |admitted: &mut Admissions| match who {
            Admit::User(id) => admitted.users.insert(id),
            Admit::Chat(id) => admitted.chats.insert(id),
        };
        self.engine
            .store
            .update_admissions(channel, admit)
            .await
            .map(drop)
    }

    /// Those of the configuration and those of the store together.
    pub(super) async fn admissions(&self, bot: &Bot) -> Result<Admissions> {
        let mut admitted = self.engine.store.admissions(&bot.name).await?;
        let Admissions {
            owners,
            users,
            chats,
        } = bot.configured.clone();
        admitted.owners.extend(owners);
        admitted.users.extend(users);
        admitted.chats.extend(chats);
        Ok(admitted)
    }

    pub(super) async fn standing(
        &self,
        bot: &Bot,
        place: &Place,
        sender: &str,
    ) -> Result<Standing> {
        let admitted = self.admissions(bot).await?;
        if bot.is_local || admitted.owners.contains(sender) {
            return Ok(Standing::Owner);
        }
        let in_admitted_chat = self
            .chat_ids(bot, place)
            .await?
            .iter()
            .any(|id| admitted.chats.contains(id));
        Ok(if in_admitted_chat || admitted.users.contains(sender) {
            Standing::Admitted
        } else {
            Standing::Stranger
        })
    }

    /// Every id that admits this place: its chat's, the one that the chat had before it moved, and its server's.
    pub(super) async fn chat_ids(&self, bot: &Bot, place: &Place) -> Result<Vec<String>> {
        let former = self.engine.store.former_id(&bot.name, &place.chat).await?;
        // Only in a server is a topic's id unique.
        let thread = place.topic.clone().filter(|_| place.server.is_some());
        Ok([
            Some(place.chat.clone()),
            former,
            place.server.clone(),
            thread,
        ]
        .into_iter()
        .flatten()
        .collect())
    }

    pub(super) async fn offer_pairing(&self, bot: &Bot) {
        if !bot.is_local
            && self
                .admissions(bot)
                .await
                .is_ok_and(|admitted| admitted.owners.is_empty())
        {
            bot.door.lock().await.renew(&bot.name);
        }
    }

    /// All that a stranger can get: ownership for the right `code`, or one notice an hour.
    pub(super) async fn meet_stranger(
        &self,
        bot: &Bot,
        incoming: &Incoming,
        code: Option<&str>,
        language: Language,
    ) -> Result<Option<String>> {
        if let Some(code) = code
            && let Some(outcome) = self.pair(bot, incoming, code, language).await?
        {
            return Ok(Some(outcome));
        }
        let (sender, chat) = (&incoming.sender.id, &incoming.place.chat);
        tracing::info!(sender, chat, "ignored: neither is admitted");
        let _door = bot.door.lock().await;
        let mut stranger = self.stranger(bot, incoming).await?;
        let is_due = stranger
            .told_at
            .is_none_or(|told| stranger.asked_at - told >= HOUR);
        if is_due {
            stranger.told_at = Some(stranger.asked_at);
        }
        self.engine.store.save_stranger(&bot.name, stranger).await?;
        Ok(is_due.then(|| language.not_admitted(escape(sender), escape(chat))))
    }

    /// `None` where the attempt does not count: the bot has an owner, the sender is locked out, or others can read it.
    pub(super) async fn pair(
        &self,
        bot: &Bot,
        incoming: &Incoming,
        code: &str,
        language: Language,
    ) -> Result<Option<String>> {
        let (store, sender, code) = (&self.engine.store, incoming.sender.id.clone(), fold(code));
        let mut door = bot.door.lock().await;
        let Some(is_right) = door.code.as_ref().map(|ours| fold(ours) == code) else {
            return Ok(None);
        };
        if !incoming.place.private {
            if is_right {
                tracing::warn!(
                    "the pairing code was posted in a group, so only its sender can still use it"
                );
                door.spilled = Some((sender, code));
                door.renew(&bot.name);
            }
            return Ok(None);
        }
        let mut stranger = self.stranger(bot, incoming).await?;
        if is_locked_out(&mut stranger.wrong_codes, stranger.asked_at) {
            return Ok(None);
        }
        if is_right || door.spilled == Some((sender.clone(), code)) {
            tracing::info!(owner = sender, "paired");
            store
                .update_admissions(&bot.name, |admitted| admitted.owners.insert(sender))
                .await?;
            *door = Door::default();
            return Ok(Some(language.paired()));
        }
        stranger.wrong_codes.push(stranger.asked_at);
        let locked = stranger.wrong_codes.len() >= WRONG_CODES;
        store.save_stranger(&bot.name, stranger).await?;
        Ok(Some(if locked {
            language.locked_out()
        } else {
            language.wrong_code()
        }))
    }

    /// What is known of the sender, as of this message.
    async fn stranger(&self, bot: &Bot, incoming: &Incoming) -> Result<Stranger> {
        let Sender { id, name, .. } = incoming.sender.clone();
        let known = self.engine.store.stranger(&bot.name, &id).await?;
        Ok(Stranger {
            id,
            name,
            place: incoming.place.clone(),
            asked_at: Utc::now(),
            ..known
        })
    }
}

/// Wrong codes are forgotten an hour after the last one.
fn is_locked_out(wrong_codes: &mut Vec<DateTime<Utc>>, now: DateTime<Utc>) -> bool {
    if wrong_codes.last().is_some_and(|&last| now - last >= HOUR) {
        wrong_codes.clear();
    }
    wrong_codes.len() >= WRONG_CODES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_wrong_codes_lock_out_for_an_hour() {
        let then = DateTime::UNIX_EPOCH;
        for (wrong, minutes_later, locked) in
            [(4, 0, false), (5, 0, true), (5, 59, true), (5, 60, false)]
        {
            assert_eq!(
                is_locked_out(
                    &mut vec![then; wrong],
                    then + TimeDelta::minutes(minutes_later)
                ),
                locked
            );
        }
    }
}
