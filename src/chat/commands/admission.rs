//! `/id`, `/pair`, `/allow` and `/revoke`.

use teamgate_adapters::{Named, markdown::escape};

use super::context::{CommandContext, Via};
use crate::{chat::input::place, command::Verb, service::Admit, store::Result};

impl CommandContext<'_> {
    pub(super) fn ids(&self) -> String {
        let Some(Via { bot, incoming }) = self.via else {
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
            + &self
                .language
                .chat_address(escape(&format!("{}:{}", bot.name, incoming.place.chat)))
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

    /// `/allow` and `/revoke`. Without an id they mean this chat.
    pub(super) async fn change_admission(&self, verb: Verb, id: &str) -> Result<String> {
        let Some(Via { bot, incoming }) = self.via.filter(|via| !via.bot.is_local) else {
            return Ok(self.language.needs_a_chat());
        };
        if !self.origin.owner {
            return Ok(self.language.owners_only());
        }
        let access = &self.services.access;
        let here = access
            .chat_ids(&bot.name, &place::from_channel(&incoming.place))
            .await?;
        let is_in_group = !incoming.place.private;
        let who = match bot.read_id(id) {
            None if id.is_empty() && is_in_group => Admit::Chat(incoming.place.chat.clone()),
            None => return Ok(self.language.needs_an_id()),
            // On some platforms a chat's id looks like a person's.
            Some(Named::Person(id)) if is_in_group && here.contains(&id) => Admit::Chat(id),
            Some(Named::Person(id)) => Admit::User(id),
            Some(Named::Chat(id)) => Admit::Chat(id),
        };
        let (Admit::User(named) | Admit::Chat(named)) = who.clone();
        if verb == Verb::Allow {
            let mut reply = self.language.admitted(escape(&named));
            let address = self.origin.address.as_ref();
            let has_no_context = address.is_some_and(|it| self.services.talk.context_of(it) == 0);
            if matches!(who, Admit::Chat(_)) && has_no_context {
                reply += &format!("\n\n{}", self.language.how_to_give_context());
            }
            access.admit(&bot.name, who, self.receipt(&reply)).await?;
            return Ok(reply);
        }
        let admitted = access.admissions(&bot.name).await?;
        if admitted.users.contains(&named) && admitted.chats.contains(&named) {
            return self.revoke_one_of_two(&bot.name, who).await;
        }
        // Without an id it shuts this place out, whichever of its ids was admitted.
        let ids = if id.is_empty() { here } else { vec![named] };
        self.revoke(Via { bot, incoming }, ids).await
    }

    /// A person and a group are admitted under the same id, and only one of them is meant.
    async fn revoke_one_of_two(&self, channel: &str, who: Admit) -> Result<String> {
        let access = &self.services.access;
        let configured = access.configured(channel);
        let reply = match &who {
            Admit::User(id) if !configured.users.contains(id) => self.language.revoked(escape(id)),
            Admit::Chat(id) if !configured.chats.contains(id) => self.language.revoked(escape(id)),
            Admit::User(id) | Admit::Chat(id) => self.language.still_admitted(escape(id)),
        };
        let receipt = self.receipt(&reply);
        access.revoke_only(channel, who, receipt).await?;
        Ok(reply)
    }

    /// The reply names each id whose admission ends, and each by which the place stays admitted.
    async fn revoke(&self, via: Via<'_>, ids: Vec<String>) -> Result<String> {
        let access = &self.services.access;
        let channel = &via.bot.name;
        let language = self.language;
        let server = via.incoming.place.server.as_ref();
        let revocation = access.revocation(channel, &ids).await?;

        let mut lines = Vec::new();
        for id in &revocation.ending {
            if Some(id) == server {
                lines.push(language.server_revoked(escape(id)));
            } else {
                lines.push(language.revoked(escape(id)));
            }
        }
        for id in &revocation.staying {
            lines.push(language.still_admitted(escape(id)));
        }
        if let Some(server) = server
            && !ids.contains(server)
            && ids.contains(&via.incoming.place.chat)
            && access.admissions(channel).await?.chats.contains(server)
        {
            lines.push(language.admitted_by_server(escape(server)));
        }
        if lines.is_empty() {
            lines.push(language.was_not_admitted(escape(&ids[0])));
        }

        let reply = lines.join("\n");
        access.revoke(channel, ids, self.receipt(&reply)).await?;
        Ok(reply)
    }
}
