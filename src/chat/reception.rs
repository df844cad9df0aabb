//! Decides what becomes of each piece of input, and stores what is to be acted on before it is acknowledged.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;
use teamgate_adapters::{Acceptance, Body, Incoming};

use super::{
    bot::Bot,
    inbox::Inbox,
    input::{
        address_of, command_in, language_of, pairing_code, place,
        slash::restore_slash,
        stored::{store_input, unfinished_inputs},
    },
    remark::remark_of,
    senders::{REQUESTS_A_MINUTE, Senders, Verdict},
};
use crate::{
    identity::ConversationId,
    service::{Services, Standing},
    store::{Remark, Result, Store, past_outages},
};

/// The way into the inbox, for every bot.
pub struct Reception {
    services: Arc<Services>,
    store: Store,
    inbox: Arc<Inbox>,
    senders: Mutex<Senders>,
    /// By channel: the stored input that [`Self::take_up_new`] has handed to the inbox.
    taken_up: Mutex<HashMap<String, HashSet<u64>>>,
}

impl Reception {
    pub fn new(services: Arc<Services>, store: Store, inbox: Arc<Inbox>) -> Arc<Self> {
        Arc::new(Self {
            services,
            store,
            inbox,
            senders: Mutex::default(),
            taken_up: Mutex::default(),
        })
    }

    /// After `Ok` the platform need not deliver the input again.
    pub async fn receive(&self, bot: &Arc<Bot>, mut incoming: Incoming) -> Result<Acceptance> {
        let access = &self.services.access;
        if let Body::Moved(to) = incoming.body {
            access.move_chat(&bot.name, incoming.place.chat, to).await?;
            return Ok(Acceptance::Ignored);
        }
        restore_slash(&self.services, bot, &mut incoming).await?;
        let command = command_in(&self.services, bot, &incoming).await?;
        let standing = access
            .standing(
                &bot.name,
                &place::from_channel(&incoming.place),
                &incoming.sender.id,
            )
            .await?;
        let is_admitted = standing != Standing::Stranger;
        // Before earlier parts of a paste are put in front of it.
        let remark = remark_of(&bot.name, &incoming, command.as_ref()).filter(|_| is_admitted);
        let verdict = self
            .senders
            .lock()
            .judge(&bot.name, &mut incoming, command.as_ref());
        let sender = &incoming.sender.id;
        let chat = &incoming.place.chat;
        match verdict {
            Verdict::Ignore(reason) => {
                tracing::info!(sender, chat, "ignored: {reason}");
                if let Some(remark) = remark {
                    self.keep_as_talk(bot, &incoming, remark).await?;
                }
                return Ok(Acceptance::Ignored);
            }
            // The operator may pipe in a whole script.
            Verdict::TooFast { warn } if !bot.is_local => {
                tracing::info!(
                    sender,
                    chat,
                    "ignored: over {REQUESTS_A_MINUTE} requests a minute"
                );
                if warn && is_admitted {
                    self.warn_of_flooding(bot, &incoming).await?;
                }
                return Ok(Acceptance::Ignored);
            }
            Verdict::TooFast { .. } | Verdict::Store => {}
        }
        match store_input(&self.store, &bot.name, incoming).await? {
            Some(_) if self.store.cluster().is_some() => bot.has_input.notify_one(),
            Some(input) => self.inbox.enqueue(bot.clone(), input).await?,
            None => tracing::info!("ignored: it was delivered before"),
        }
        // A platform may echo what was taken, and a pairing code must not be shown to a server.
        if is_admitted && pairing_code(command.as_ref()).is_none() {
            Ok(Acceptance::Taken)
        } else {
            Ok(Acceptance::Ignored)
        }
    }

    /// Hands the inbox what this bot had acknowledged, but not finished, when the gateway went down.
    pub async fn resume(&self, bot: &Arc<Bot>) -> Result<()> {
        for input in past_outages(|| unfinished_inputs(&self.store)).await? {
            if input.channel == bot.name {
                self.senders.lock().expect_more(&bot.name, &input.incoming);
                self.inbox.enqueue(bot.clone(), input).await?;
            }
        }
        Ok(())
    }

    /// Hands the inbox what any node has stored for this bot, each input once.
    pub async fn take_up_new(&self, bot: &Arc<Bot>) -> Result<()> {
        let mut inputs = unfinished_inputs(&self.store).await?;
        inputs.retain(|input| input.channel == bot.name);
        let is_takeover = !self.taken_up.lock().contains_key(&bot.name);
        let unfinished: HashSet<_> = inputs.iter().map(|input| input.number).collect();
        self.with_taken_up(bot, |taken| {
            taken.retain(|number| unfinished.contains(number));
            inputs.retain(|input| !taken.contains(&input.number));
        });
        for input in inputs {
            if is_takeover {
                self.senders.lock().expect_more(&bot.name, &input.incoming);
            }
            let number = input.number;
            self.inbox.enqueue(bot.clone(), input).await?;
            self.with_taken_up(bot, |taken| {
                taken.insert(number);
            });
        }
        Ok(())
    }

    fn with_taken_up(&self, bot: &Bot, change: impl FnOnce(&mut HashSet<u64>)) {
        change(self.taken_up.lock().entry(bot.name.clone()).or_default());
    }

    /// For a group's message that is not meant for the bot. One that is, is kept once it has been acted on.
    async fn keep_as_talk(&self, bot: &Bot, incoming: &Incoming, remark: Remark) -> Result<()> {
        let Services { talk, sessions, .. } = &*self.services;
        let address = address_of(&self.services, bot, incoming).await?;
        if talk.context_of(&address) == 0 {
            return Ok(());
        }
        let conversation = ConversationId::new(&address.room, address.place.topic.as_deref());
        let session = sessions.current(&conversation).await?;
        talk.note(&address, &session.id, remark).await
    }

    async fn warn_of_flooding(&self, bot: &Bot, incoming: &Incoming) -> Result<()> {
        let text = language_of(&self.services, incoming).too_fast(REQUESTS_A_MINUTE);
        let address = address_of(&self.services, bot, incoming).await?;
        self.inbox
            .finish(Vec::new(), &address, vec![text.into()])
            .await
    }
}
