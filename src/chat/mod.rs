//! All that every channel shares: the inbox, what each command does, what a chat shows, and the outbox.
//!
//! A message passes `host`, `reception`, `inbox` and `commands` in that order, and its replies leave by `outbox`.

mod alerts;
mod bot;
mod bots;
mod commands;
mod details;
mod downloads;
mod forwards;
mod goal;
mod host;
mod inbox;
mod input;
mod listening;
mod local;
mod outbox;
mod pairing;
mod paste;
mod quotation;
mod reception;
mod remark;
mod schedule_host;
mod senders;
mod sharing;
mod tasks;
mod texts;
mod view;

use std::{
    collections::HashSet,
    sync::{Arc, Weak},
};

pub use bot::{Bot, ChannelState};
pub use commands::Outcome;
pub use details::details;
use futures_util::future::join_all;
pub use local::Local;
use parking_lot::Mutex;
pub use teamgate_adapters::markdown;
pub use texts::{cause, delay, language, menu, unread};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::{
    bots::Bots, commands::Commands, inbox::Inbox, outbox::Outbox, pairing::Pairing,
    reception::Reception, tasks::Tasks,
};
use crate::{
    engine::Downloads,
    finding::Finding,
    run::Address,
    service::{Services, StartError},
    store::{Due, Result, Session, Store, Undelivered},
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
    /// The channels whose stored input has been taken up. `None` until the chat serves.
    resumed: Mutex<Option<HashSet<String>>>,
}

impl Chat {
    /// `store` is for the chat's own records: the inbox, the outbox and each channel's notes.
    pub fn new(services: Arc<Services>, store: Store, bots: Vec<Bot>) -> Arc<Self> {
        let served = Arc::new(Bots::default());
        for bot in bots {
            served.put(bot.on(&store));
        }
        let tasks = Tasks::default();
        let pairing = Arc::new(Pairing::new(services.access.clone()));
        let outbox = Outbox::new(
            services.clone(),
            store.clone(),
            served.clone(),
            tasks.clone(),
        );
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
            bots: served,
            resumed: Mutex::default(),
            commands,
            pairing,
            outbox,
            tasks,
        })
    }

    /// Serves every bot until `closing`. What is stored for a channel that is not among them is left alone.
    /// `news` names each chat in which a run has begun to change.
    pub async fn serve(
        self: Arc<Self>,
        mut news: mpsc::Receiver<Address>,
        closing: CancellationToken,
    ) {
        self.start_bots();
        self.start_alerts();
        while let Some(Some(address)) = closing.run_until_cancelled(news.recv()).await {
            self.outbox.deliver(&address);
        }
        drop(news);
        self.tasks.shut_down().await;
    }

    /// What fetches the files of its chats, for as long as it lives.
    pub fn downloads(&self) -> Weak<dyn Downloads> {
        Arc::<Bots>::downgrade(&self.bots)
    }

    /// One message of the operator's in a session that no chat shows.
    pub async fn converse(&self, session: Session, text: &str) -> Result<Outcome, StartError> {
        self.commands.converse(session, text).await
    }

    /// The state of each bot on a platform. It answers even while the store does not.
    pub async fn channels(&self) -> Vec<ChannelState> {
        let access = &self.services.access;
        let mut states = Vec::new();
        for bot in self.bots.all().iter().filter(|bot| !bot.is_local) {
            let admitted = access.admissions(&bot.name).await;
            let admitted = admitted.unwrap_or_else(|error| {
                tracing::warn!("only the configured admissions are shown: {error}");
                access.configured(&bot.name)
            });
            let mut state = bot.state(admitted, self.pairing.code(&bot.name).await);
            self.add_holders_report(bot, &mut state).await;
            states.push(state);
        }
        states
    }

    /// For `doctor`: asks each bot's platform whether it is set up right. Gives its warnings, or the fault.
    pub async fn check_bots(&self) -> Vec<(String, Result<Vec<Finding>, Finding>)> {
        let mut trials = Vec::new();
        for bot in self.bots.all().into_iter().filter(|bot| !bot.is_local) {
            trials.push(async move { (bot.name.clone(), bot.channel.check().await) });
        }
        join_all(trials).await
    }

    /// The runs and replies of which any chat is still owed something.
    pub async fn owed(&self) -> Result<Vec<Due>> {
        self.store.due(None).await
    }

    /// Tries once more what was given up on. What the chat did get is not sent twice.
    pub async fn send_again(&self, post: Undelivered) -> Result<()> {
        let address = post.address.clone();
        self.store.make_due_again(post).await?;
        self.outbox.deliver(&address);
        Ok(())
    }

    /// The latest posts that were given up on.
    pub async fn undelivered(&self, limit: usize) -> Result<Vec<Undelivered>> {
        self.store.undelivered(limit).await
    }
}
