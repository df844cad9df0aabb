//! What each message and button does. The same input twice has the effect of once.

mod admission;
mod context;
mod dispatch;
mod live_run;
mod memory;
mod quoted_run;
mod rules;
mod runs;
mod schedules;
mod sessions;
mod talk;
mod teams;
#[cfg(test)]
mod tests;
mod usage;
mod web;

use std::sync::Arc;

pub use context::Reply;
use teamgate_adapters::{Body, Incoming};

use self::context::{CommandContext, Via};
use super::{
    Bot,
    input::{command_in, origin_of, pairing_code},
    outbox::Outbox,
    pairing::Pairing,
    remark::remark_of,
    texts,
};
use crate::{
    command::parse,
    engine::Watch,
    identity::SessionId,
    run::{Address, Origin},
    service::{Services, Standing, StartError},
    store::{Effect, KnownChat, Result, Session, Target},
};

/// What came of a message that no chat shows.
pub enum Outcome {
    Run(Watch),
    /// A command's reply, in Markdown.
    Reply(String),
}

/// Works out who is asking, and has their command carried out.
pub struct Commands {
    services: Arc<Services>,
    pairing: Arc<Pairing>,
    outbox: Arc<Outbox>,
}

impl Commands {
    pub fn new(services: Arc<Services>, pairing: Arc<Pairing>, outbox: Arc<Outbox>) -> Arc<Self> {
        Arc::new(Self {
            services,
            pairing,
            outbox,
        })
    }

    /// Acts on a channel's input, and gives the replies. What a run posts is not among them.
    ///
    /// `earlier` is what the input has done already, if this is a replay.
    pub async fn respond(
        &self,
        bot: &Bot,
        incoming: &Incoming,
        address: Address,
        earlier: Option<Effect>,
    ) -> Result<Vec<Reply>> {
        let ordered = match earlier {
            Some(Effect::Changed { reply }) => return Ok(vec![reply.into()]),
            Some(Effect::Ordered(run)) => Some(run),
            None => None,
        };
        if incoming.body == Body::Encrypted {
            let languages = self.services.config().language;
            return Ok(vec![texts::encrypted_chat(languages).into()]);
        }
        let sender = &incoming.sender;
        let origin = origin_of(&self.services, bot, incoming).await?;
        let language = origin.language;
        let command = command_in(&self.services, bot, incoming).await?;
        let standing = self
            .services
            .access
            .standing(&bot.name, &address.place, &sender.id)
            .await?;
        if standing == Standing::Stranger {
            let code = pairing_code(command.as_ref());
            let reply = self
                .pairing
                .meet_stranger(&bot.name, incoming, code, language)
                .await?;
            if code.is_some() && origin_of(&self.services, bot, incoming).await?.owner {
                self.note_chat(bot, incoming, &address, &origin).await?;
            }
            return Ok(reply.into_iter().map(Reply::from).collect());
        }
        self.note_chat(bot, incoming, &address, &origin).await?;

        let session = address
            .place
            .topic
            .clone()
            .filter(|_| bot.is_local)
            .map(SessionId::named);
        let mut context = CommandContext::new(&self.services, &self.pairing, origin, session);
        context.ordered = ordered;
        context.via = Some(Via { bot, incoming });
        context.replied = match self.replied_to(bot, incoming).await? {
            None => context.run_in_quote().await?,
            known => known,
        };
        let remark = remark_of(&bot.name, incoming, command.as_ref());
        match (&incoming.body, command) {
            (Body::Written(written), Some(command)) => {
                context.written(incoming, written, command).await?
            }
            (Body::Pressed(data), _) => context.pressed(data).await?,
            _ => {}
        }
        let talk = &self.services.talk;
        if let Some(mut remark) = remark.filter(|_| talk.context_of(&address) > 0)
            && let Some(session) = context.session().await?
        {
            let started = context.started.as_ref().and_then(|it| it.as_ref().ok());
            remark.run = started.map(|watch| watch.run().id).or(context.amended);
            talk.note(&address, &session.id, remark).await?;
        }
        if let Some(Err(error)) = context.started.take() {
            context.refuse(texts::start_error(error, language)?);
        }
        Ok(context.replies)
    }

    /// One message of the operator's in a session that no chat shows.
    pub async fn converse(&self, session: Session, text: &str) -> Result<Outcome, StartError> {
        let origin = Origin::operator(texts::language(&self.services.config(), text, None));
        let mut context =
            CommandContext::new(&self.services, &self.pairing, origin, Some(session.id));
        let names = self.services.teams.names().await?;
        context.obey(parse(text, "", &names)).await?;
        if let Some(started) = context.started {
            return started.map(Outcome::Run);
        }
        let mut texts = Vec::new();
        for reply in context.replies {
            texts.push(match reply.file {
                Some((_name, content)) => content.to_string(),
                None => reply.text,
            });
        }
        Ok(Outcome::Reply(texts.join("\n\n")))
    }

    /// Makes the chat known, with its title.
    async fn note_chat(
        &self,
        bot: &Bot,
        incoming: &Incoming,
        address: &Address,
        sender: &Origin,
    ) -> Result<()> {
        if bot.is_local {
            return Ok(());
        }
        let mut chat = KnownChat {
            channel: bot.name.clone(),
            place: address.place.clone(),
            title: incoming.chat_title.clone().unwrap_or_default(),
            person: None,
            language: None,
        };
        if address.place.private {
            chat.title.clone_from(&sender.name);
            chat.person = Some(incoming.sender.id.clone());
            chat.language = Some(sender.language);
        }
        self.services.chats.note(chat).await
    }

    /// What the quoted message is about, if it is one of this bot's.
    async fn replied_to(&self, bot: &Bot, incoming: &Incoming) -> Result<Option<Target>> {
        if let Body::Written(written) = &incoming.body
            && let Some(quoted) = &written.reply_to
            // An adapter that could not fetch the quoted message knows only its id.
            && (quoted.by_this_bot || quoted.author.is_empty())
        {
            return self
                .outbox
                .target(&bot.name, &incoming.place.chat, &quoted.message)
                .await;
        }
        Ok(None)
    }
}
