//! All that every channel shares: the inbox, what each command does, what a chat shows, and the outbox.
//!
//! A message passes `host`, `reception`, `inbox` and `commands` in that order, and its replies leave by `outbox`.

mod bot;
mod commands;
mod details;
mod goal;
mod host;
mod inbox;
mod input;
mod local;
mod outbox;
mod pairing;
mod paste;
mod quotation;
mod reception;
mod senders;
mod tasks;
mod texts;
mod view;

use std::sync::Arc;

pub use bot::{Bot, ChannelState};
pub use commands::Outcome;
pub use details::details;
pub use local::Local;
pub use teamgate_adapters::markdown;
pub use texts::{cause, delay, language, menu};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use self::{
    bot::Bots, commands::Commands, host::ChannelHost, inbox::Inbox, outbox::Outbox,
    pairing::Pairing, reception::Reception, tasks::Tasks,
};
use crate::{
    run::Address,
    service::{Services, StartError},
    store::{Due, Result, Session, Store, Undelivered, past_outages},
};

/// Joins the parts, and is all that the rest of the gateway sees of them.
pub struct Chat {
    services: Arc<Services>,
    store: Store,
    bots: Arc<Bots>,
    reception: Arc<Reception>,
    commands: Arc<Commands>,
    pairing: Arc<Pairing>,
    outbox: Arc<Outbox>,
    tasks: Tasks,
}

impl Chat {
    /// `store` is for the chat's own records: the inbox, the outbox and each channel's notes.
    pub fn new(services: Arc<Services>, store: Store, bots: Vec<Bot>) -> Arc<Self> {
        let mut by_name = Bots::new();
        for bot in bots {
            by_name.insert(bot.name.clone(), Arc::new(bot));
        }
        let bots = Arc::new(by_name);
        let tasks = Tasks::default();
        let pairing = Arc::new(Pairing::new(services.access.clone()));
        let outbox = Outbox::new(services.clone(), store.clone(), bots.clone(), tasks.clone());
        let commands = Commands::new(services.clone(), pairing.clone(), outbox.clone());
        let inbox = Inbox::new(
            services.clone(),
            store.clone(),
            commands.clone(),
            outbox.clone(),
            tasks.clone(),
        );
        Arc::new(Self {
            reception: Reception::new(services.clone(), store.clone(), inbox),
            services,
            store,
            bots,
            commands,
            pairing,
            outbox,
            tasks,
        })
    }

    /// Serves every bot until `closing`. What is stored for a channel that is not among them is left alone.
    pub async fn serve(
        self: Arc<Self>,
        mut news: mpsc::Receiver<Address>,
        closing: CancellationToken,
    ) {
        if let Some(Err(error)) = closing.run_until_cancelled(self.resume()).await {
            tracing::error!("stored messages are not resumed: {error}");
        }
        for bot in self.bots.values() {
            self.listen(bot.clone());
        }
        while let Some(Some(address)) = closing.run_until_cancelled(news.recv()).await {
            self.outbox.deliver(&address);
        }
        drop(news);
        self.tasks.shut_down().await;
    }

    /// One message of the operator's in a session that no chat shows.
    pub async fn converse(&self, session: Session, text: &str) -> Result<Outcome, StartError> {
        self.commands.converse(session, text).await
    }

    /// The state of each bot on a platform. It answers even while the store does not.
    pub async fn channels(&self) -> Vec<ChannelState> {
        let access = &self.services.access;
        let mut states = Vec::new();
        for bot in self.bots.values().filter(|bot| !bot.is_local) {
            let admitted = access.admissions(&bot.name).await;
            let admitted = admitted.unwrap_or_else(|error| {
                tracing::warn!("only the configured admissions are shown: {error}");
                access.configured(&bot.name)
            });
            states.push(bot.state(admitted, self.pairing.code(&bot.name).await));
        }
        states
    }

    /// The runs and replies of which any chat is still owed something.
    pub async fn owed(&self) -> Result<Vec<Due>> {
        self.store.due(None).await
    }

    /// The latest posts that were given up on.
    pub async fn undelivered(&self, limit: usize) -> Result<Vec<Undelivered>> {
        self.store.undelivered(limit).await
    }

    /// Takes up what was acknowledged or owed when the gateway went down.
    async fn resume(&self) -> Result<()> {
        self.reception.resume(&self.bots).await?;
        for due in past_outages(|| self.owed()).await? {
            self.outbox.deliver(&due.address);
        }
        Ok(())
    }

    fn listen(&self, bot: Arc<Bot>) {
        let span = tracing::info_span!("channel", name = bot.name);
        let host = Arc::new(ChannelHost {
            bot: bot.clone(),
            reception: self.reception.clone(),
            services: self.services.clone(),
            store: self.store.clone(),
            tasks: self.tasks.clone(),
        });
        let pairing = self.pairing.clone();
        let listening = async move {
            if !bot.is_local {
                pairing.offer(&bot.name).await;
            }
            bot.channel.listen(host).await;
        };
        self.tasks.spawn(listening.instrument(span));
    }
}
