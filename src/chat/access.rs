//! Who may use a bot, and how a stranger becomes its owner.

use chrono::{DateTime, TimeDelta, Utc};
use teamgate_adapters::{Incoming, Place, markdown::escape};

use super::{Bot, Chat, lock};
use crate::{
    config::Language,
    store::{Admissions, Result, Stranger},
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

impl Chat {
    pub async fn admit(&self, channel: &str, who: Admit) -> Result<()> {
        let admit = |admitted: &mut Admissions| match who {
            Admit::User(id) => admitted.users.insert(id),
            Admit::Chat(id) => admitted.chats.insert(id),
        };
        self.engine.store.update_admissions(channel, admit).await.map(drop)
    }

    /// Those of the configuration and those of the store together.
    pub(super) async fn admissions(&self, bot: &Bot) -> Result<Admissions> {
        let mut admitted = self.engine.store.admissions(&bot.name).await?;
        let Admissions { owners, users, chats } = bot.configured.clone();
        admitted.owners.extend(owners);
        admitted.users.extend(users);
        admitted.chats.extend(chats);
        Ok(admitted)
    }

    pub(super) async fn standing(&self, bot: &Bot, place: &Place, sender: &str) -> Result<Standing> {
        let admitted = self.admissions(bot).await?;
        if bot.is_local || admitted.owners.contains(sender) {
            return Ok(Standing::Owner);
        }
        let in_admitted_chat = self.chat_ids(bot, place).await?.iter().any(|id| admitted.chats.contains(id));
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
        Ok([Some(place.chat.clone()), former, place.server.clone(), thread].into_iter().flatten().collect())
    }

    /// While the bot has no owner, makes a new code and logs the line to send.
    pub(super) async fn offer_pairing(&self, bot: &Bot) {
        if bot.is_local || !self.admissions(bot).await.is_ok_and(|admitted| admitted.owners.is_empty()) {
            return;
        }
        let random = uuid::Uuid::new_v4().simple().to_string().to_uppercase();
        let code = format!("{}-{}-{}", &random[..4], &random[4..8], &random[8..12]);
        tracing::warn!(
            "{} has no owner. To become it, send the bot this in a private chat: /pair {code}",
            bot.name
        );
        *lock(&bot.pairing_code) = Some(code);
    }

    /// All that a stranger can get: ownership for the right `code`, or one notice an hour.
    pub(super) async fn meet_stranger(
        &self,
        bot: &Bot,
        incoming: &Incoming,
        code: Option<&str>,
        language: Language,
    ) -> Result<Option<String>> {
        let (store, sender, now) = (&self.engine.store, &incoming.sender, Utc::now());
        let known = store.stranger(&bot.name, &sender.id).await?;
        let (id, name, place) = (sender.id.clone(), sender.name.clone(), incoming.place.clone());
        let mut stranger = Stranger { id, name, place, asked_at: now, ..known };
        let pairing = match code {
            Some(code) => self.pair(bot, incoming, code, &mut stranger, language).await?,
            None => None,
        };
        let reply = pairing.or_else(|| {
            tracing::info!(sender = sender.id, chat = incoming.place.chat, "ignored: neither is admitted");
            let told_lately = stranger.told_at.is_some_and(|told| now - told < HOUR);
            (!told_lately).then(|| {
                stranger.told_at = Some(now);
                language.not_admitted(escape(&sender.id), escape(&incoming.place.chat))
            })
        });
        store.save_stranger(&bot.name, stranger).await?;
        Ok(reply)
    }

    /// `None` where the attempt does not count: the bot has an owner, the sender is locked out, or others can read it.
    pub(super) async fn pair(
        &self,
        bot: &Bot,
        incoming: &Incoming,
        code: &str,
        stranger: &mut Stranger,
        language: Language,
    ) -> Result<Option<String>> {
        let now = Utc::now();
        if !incoming.place.private {
            if lock(&bot.pairing_code).as_ref().is_some_and(|ours| ours.eq_ignore_ascii_case(code)) {
                tracing::warn!("the pairing code was posted in a group, so it is replaced");
                self.offer_pairing(bot).await;
            }
            return Ok(None);
        }
        if is_locked_out(&mut stranger.wrong_codes, now) || lock(&bot.pairing_code).is_none() {
            return Ok(None);
        }
        if lock(&bot.pairing_code).take_if(|ours| ours.eq_ignore_ascii_case(code)).is_none() {
            stranger.wrong_codes.push(now);
            let locked = stranger.wrong_codes.len() >= WRONG_CODES;
            return Ok(Some(if locked { language.locked_out() } else { language.wrong_code() }));
        }
        let owner = incoming.sender.id.clone();
        tracing::info!(owner, "paired");
        self.engine.store.update_admissions(&bot.name, |admitted| admitted.owners.insert(owner)).await?;
        Ok(Some(language.paired()))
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
        for (wrong, minutes_later, locked) in [(4, 0, false), (5, 0, true), (5, 59, true), (5, 60, false)] {
            assert_eq!(
                is_locked_out(&mut vec![then; wrong], then + TimeDelta::minutes(minutes_later)),
                locked
            );
        }
    }
}
