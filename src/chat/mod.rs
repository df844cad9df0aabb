//! All that every channel shares: the inbox, access, what each command does, what a chat shows, and the outbox.

mod access;
mod bot;
mod commands;
mod details;
mod goal;
mod host;
mod inbox;
mod local;
mod outbox;
mod reception;
mod texts;
mod view;

use std::{collections::BTreeMap, sync::Arc};

pub use access::Admit;
pub use bot::{Bot, ChannelState};
pub use commands::Conversed;
pub use details::details;
pub use local::Local;
pub use texts::{cause, language, menu};
use tokio::sync::mpsc;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::{engine::Engine, run::Address, store::Result};

pub struct Chat {
    pub engine: Arc<Engine>,
    bots: BTreeMap<String, Arc<Bot>>,
    inbox: inbox::Inbox,
    outbox: outbox::Outbox,
    tasks: TaskTracker,
    closing: CancellationToken,
}

impl Chat {
    pub fn new(engine: Arc<Engine>, bots: Vec<Bot>) -> Arc<Self> {
        let bots = bots
            .into_iter()
            .map(|bot| (bot.name.clone(), Arc::new(bot)))
            .collect();
        let (inbox, outbox, tasks, closing) = Default::default();
        Arc::new(Self {
            engine,
            bots,
            inbox,
            outbox,
            tasks,
            closing,
        })
    }

    /// Serves every bot until `closing`. What is stored for a channel that is not among them is left alone.
    pub async fn serve(
        self: Arc<Self>,
        mut news: mpsc::Receiver<Address>,
        closing: CancellationToken,
    ) {
        if let Err(error) = self.resume().await {
            tracing::error!("stored messages are not resumed: {error}");
        }
        for bot in self.bots.values().cloned() {
            let span = tracing::info_span!("channel", name = bot.name);
            let host = Arc::new(host::Desk {
                chat: self.clone(),
                bot: bot.clone(),
            });
            let listening = async move {
                host.chat.offer_pairing(&bot).await;
                bot.channel.listen(host).await;
            };
            self.spawn(listening.instrument(span));
        }
        while let Some(Some(address)) = closing.run_until_cancelled(news.recv()).await {
            self.deliver(&address);
        }
        drop(news);
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Takes up what was acknowledged or owed when the gateway went down.
    async fn resume(self: &Arc<Self>) -> Result<()> {
        for input in self.engine.store.inputs().await? {
            self.take_up(input).await?;
        }
        self.engine
            .store
            .due(None)
            .await?
            .iter()
            .for_each(|due| self.deliver(&due.address));
        Ok(())
    }

    /// Every step of a chat's task is stored, so it can be dropped at any point.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks
            .spawn(self.closing.clone().run_until_cancelled_owned(task));
    }
}
