//! `/id`, `/pair`, `/allow` and `/revoke`.

use teamgate_adapters::markdown::escape;

use super::context::{CommandContext, Via};
use crate::{command::Verb, service::Admit, store::Result, team::fold};

impl CommandContext<'_> {
    pub(super) fn ids(&self) -> String {
        let Some(Via { incoming, .. }) = self.via else {
            return self.language.needs_a_chat();
        };
        let server = incoming
            .place
            .server
            .as_ref()
            .map(|server| self.language.server_id(escape(server)));
        self.language
            .ids(escape(&incoming.sender.id), escape(&incoming.place.chat))
            + &server.unwrap_or_default()
    }

    /// Someone who is admitted, on a bot that has no owner yet, pairs as a stranger does.
    pub(super) async fn pair(&self, code: &str) -> Result<String> {
        let Some(Via { bot, incoming }) = self.via.filter(|_| !self.origin.owner) else {
            return Ok(self.language.paired());
        };
        let outcome = self
            .pairing
            .pair(&bot.name, incoming, code, self.language)
            .await?;
        Ok(outcome.unwrap_or_else(|| self.language.cannot_pair()))
    }

    pub(super) async fn change_admission(&self, verb: Verb, id: &str) -> Result<String> {
        let Some(Via { bot, incoming }) = self.via.filter(|via| !via.bot.is_local) else {
            return Ok(self.language.needs_a_chat());
        };
        if !self.origin.owner {
            return Ok(self.language.owners_only());
        }
        let access = &self.services.access;
        let here = access.chat_ids(&bot.name, &incoming.place).await?;
        let who = match fold(id) {
            id if id.is_empty() && !incoming.place.private => {
                Admit::Chat(incoming.place.chat.clone())
            }
            // On Discord, a channel's or a server's id looks like a person's.
            id if here.contains(&id) && !incoming.place.private => Admit::Chat(id),
            // Only a group has a negative id.
            id if id.parse::<i64>().is_ok_and(i64::is_negative) => Admit::Chat(id),
            id if id.parse::<u64>().is_ok() => Admit::User(id),
            _ => return Ok(self.language.needs_an_id()),
        };
        let (Admit::User(named) | Admit::Chat(named)) = who.clone();
        if verb == Verb::Allow {
            access.admit(&bot.name, who).await?;
            return Ok(self.language.admitted(escape(&named)));
        }

        let ids = if id.is_empty() {
            here
        } else {
            vec![named.clone()]
        };
        access.revoke(&bot.name, ids.clone()).await?;
        let left = access.admissions(&bot.name).await?;
        let stays = |id: &String| {
            left.owners.contains(id) || left.users.contains(id) || left.chats.contains(id)
        };
        if ids.iter().any(stays) {
            Ok(self.language.still_admitted(escape(&named)))
        } else {
            Ok(self.language.revoked(escape(&named)))
        }
    }
}
