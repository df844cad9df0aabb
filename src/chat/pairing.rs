//! All that a stranger gets from a bot: ownership for the right code, or one notice an hour.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use teamgate_adapters::{Incoming, markdown::escape};

use super::input::{place, request_id};
use crate::{
    config::Language,
    service::Access,
    store::{Receipt, Result, Stranger},
    team::comparable,
};

const WRONG_CODES: usize = 5;
const HOUR: TimeDelta = TimeDelta::hours(1);

/// The way in for each bot's first owner.
pub struct Pairing {
    access: Access,
    /// By channel. A lock is held while a stranger is dealt with, as one may write in two chats at once.
    codes: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Codes>>>>,
}

#[derive(Default)]
struct Codes {
    /// `None` once the bot has an owner.
    current: Option<String>,
    /// Who posted the code before this one in a group, and that code.
    spilled: Option<(String, String)>,
}

impl Codes {
    fn renew(&mut self, channel: &str) {
        let random = uuid::Uuid::new_v4().simple().to_string().to_uppercase();
        let code = format!("{}-{}-{}", &random[..4], &random[4..8], &random[8..12]);
        tracing::warn!(
            "{channel} has no owner. To become it, send the bot this in a private chat: /pair {code}"
        );
        self.current = Some(code);
    }
}

impl Pairing {
    pub fn new(access: Access) -> Self {
        Self {
            access,
            codes: Mutex::default(),
        }
    }

    /// Makes a code and logs it, if the bot has neither an owner nor a code. One with an owner loses its code.
    pub async fn offer(&self, channel: &str) {
        let mut codes = self.codes_of(channel).await;
        match self.access.admissions(channel).await {
            Ok(admitted) if !admitted.owners.is_empty() => *codes = Codes::default(),
            Ok(_) if codes.current.is_none() => codes.renew(channel),
            Ok(_) => {}
            Err(error) => tracing::error!("no pairing code is offered: {error}"),
        }
    }

    /// The code that would make its sender the bot's owner.
    pub async fn code(&self, channel: &str) -> Option<String> {
        self.codes_of(channel).await.current.clone()
    }

    /// The reply to someone who is not admitted, if one is due. `code` is what they gave with `/pair`.
    pub async fn meet_stranger(
        &self,
        channel: &str,
        incoming: &Incoming,
        code: Option<&str>,
        language: Language,
    ) -> Result<Option<String>> {
        if let Some(code) = code
            && let Some(outcome) = self.pair(channel, incoming, code, language).await?
        {
            return Ok(Some(outcome));
        }
        let sender = &incoming.sender.id;
        let chat = &incoming.place.chat;
        tracing::info!(sender, chat, "ignored: neither is admitted");
        let _one_at_a_time = self.codes_of(channel).await;
        let mut stranger = self.stranger(channel, incoming).await?;
        let is_due = stranger
            .told_at
            .is_none_or(|told| stranger.asked_at - told >= HOUR);
        if !is_due {
            self.access.save_stranger(channel, stranger, None).await?;
            return Ok(None);
        }
        stranger.told_at = Some(stranger.asked_at);
        let reply = language.not_admitted(escape(sender), escape(chat));
        self.save_and_reply(channel, incoming, stranger, reply)
            .await
    }

    /// The reply to `/pair`. `None` where the attempt does not count: the bot has an owner, the sender is locked
    /// out, or others can read it.
    pub async fn pair(
        &self,
        channel: &str,
        incoming: &Incoming,
        code: &str,
        language: Language,
    ) -> Result<Option<String>> {
        let sender = incoming.sender.id.clone();
        let code = comparable(code);
        let mut codes = self.codes_of(channel).await;
        let Some(current) = &codes.current else {
            return Ok(None);
        };
        let is_right = comparable(current) == code;
        if !incoming.place.private {
            if is_right {
                tracing::warn!(
                    "the pairing code was posted in a group, so only its sender can still use it"
                );
                codes.spilled = Some((sender, code));
                codes.renew(channel);
            }
            return Ok(None);
        }
        let mut stranger = self.stranger(channel, incoming).await?;
        if is_locked_out(&mut stranger.wrong_codes, stranger.asked_at) {
            return Ok(None);
        }
        if is_right || codes.spilled == Some((sender.clone(), code)) {
            tracing::info!(owner = sender, "paired");
            self.access.add_owner(channel, sender).await?;
            *codes = Codes::default();
            return Ok(Some(language.paired()));
        }
        stranger.wrong_codes.push(stranger.asked_at);
        let reply = if stranger.wrong_codes.len() >= WRONG_CODES {
            language.locked_out()
        } else {
            language.wrong_code()
        };
        self.save_and_reply(channel, incoming, stranger, reply)
            .await
    }

    async fn save_and_reply(
        &self,
        channel: &str,
        incoming: &Incoming,
        stranger: Stranger,
        reply: String,
    ) -> Result<Option<String>> {
        let receipt = Receipt {
            request: request_id(channel, incoming),
            reply: reply.clone(),
        };
        self.access
            .save_stranger(channel, stranger, Some(receipt))
            .await?;
        Ok(Some(reply))
    }

    async fn codes_of(&self, channel: &str) -> tokio::sync::OwnedMutexGuard<Codes> {
        let codes = self.codes.lock().entry(channel.into()).or_default().clone();
        codes.lock_owned().await
    }

    /// What is known of the sender, as of this message.
    async fn stranger(&self, channel: &str, incoming: &Incoming) -> Result<Stranger> {
        let sender = &incoming.sender;
        Ok(Stranger {
            id: sender.id.clone(),
            name: sender.name.clone(),
            place: place::from_channel(&incoming.place),
            asked_at: Utc::now(),
            ..self.access.stranger(channel, &sender.id).await?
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
