//! `/id`, `/pair`, `/allow` and `/revoke`.

use teamgate_adapters::markdown::escape;

use super::Asking;
use crate::{
    chat::Admit,
    command::Verb,
    store::{Admissions, Result},
    team::fold,
};

impl Asking<'_> {
    pub(super) fn ids(&self) -> String {
        let Some((_, incoming)) = self.via else {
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
        let Some((bot, incoming)) = self.via.filter(|_| !self.origin.owner) else {
            return Ok(self.language.paired());
        };
        let outcome = self.chat.pair(bot, incoming, code, self.language).await?;
        Ok(outcome.unwrap_or_else(|| self.language.cannot_pair()))
    }

    pub(super) async fn change_admission(&self, verb: Verb, id: &str) -> Result<String> {
        let Some((bot, incoming)) = self.via.filter(|(bot, _)| !bot.is_local) else {
            return Ok(self.language.needs_a_chat());
        };
        if !self.origin.owner {
            return Ok(self.language.owners_only());
        }
        let here = self.chat.chat_ids(bot, &incoming.place).await?;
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
            self.chat.admit(&bot.name, who).await?;
            return Ok(self.language.admitted(escape(&named)));
        }

        let ids = if id.is_empty() {
            here
        } else {
            vec![named.clone()]
        };
        let revoked = ids.clone();
        let revoke = move |admitted: &mut Admissions| {
            admitted.users.retain(|id| !revoked.contains(id));
            admitted.chats.retain(|id| !revoked.contains(id));
        };
        self.engine
            .store
            .update_admissions(&bot.name, revoke)
            .await?;
        let Admissions {
            owners,
            users,
            chats,
        } = self.chat.admissions(bot).await?;
        Ok(
            match ids
                .iter()
                .any(|id| owners.contains(id) || users.contains(id) || chats.contains(id))
            {
                true => self.language.still_admitted(escape(&named)),
                false => self.language.revoked(escape(&named)),
            },
        )
    }
}
