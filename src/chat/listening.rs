//! Starts and stops each bot's listener, at the gateway's start and as the settings change.

use std::{collections::HashSet, sync::Arc};

use tracing::Instrument;

use super::{Bot, Chat, host::ChannelHost};
use crate::store::{Result, past_outages};

impl Chat {
    /// Serves this bot, in place of any of its name. What that one still owed is sent by this one.
    pub fn put_bot(self: &Arc<Self>, bot: Bot) {
        let bot = bot.on(&self.store);
        let mut resumed = self.resumed.lock();
        self.bots.put(bot.clone());
        if let Some(resumed) = resumed.as_mut() {
            self.start(bot, resumed);
        }
    }

    /// Disconnects a bot. What its chats are owed stays in the store, for when it comes back.
    pub fn remove_bot(&self, name: &str) {
        self.bots.remove(name);
        tracing::info!("{name} is switched off");
    }

    /// Offers or withdraws the bot's pairing code, by whether it has an owner.
    pub async fn review_pairing(&self, name: &str) {
        if self.bots.get(name).is_some_and(|bot| bot.is_served_here()) {
            self.pairing.offer(name).await;
        }
    }

    pub(super) fn start_bots(self: &Arc<Self>) {
        let mut resumed = self.resumed.lock();
        let resumed = resumed.insert(HashSet::new());
        for bot in self.bots.all() {
            self.start(bot, resumed);
        }
    }

    fn start(self: &Arc<Self>, bot: Arc<Bot>, resumed: &mut HashSet<String>) {
        // The inbox goes on with an earlier bot's input, and must not be given it twice.
        let is_first = resumed.insert(bot.name.clone());
        let span = tracing::info_span!("channel", name = bot.name);
        let chat = self.clone();
        let serving = async move {
            if let Some(cluster) = chat.store.cluster() {
                return chat.serve_on_lease(&*cluster, &bot).await;
            }
            if let Err(error) = chat.resume(&bot, is_first).await {
                tracing::error!("stored messages are not resumed: {error}");
            }
            bot.retired.run_until_cancelled(chat.listen(&bot)).await;
        };
        self.tasks.spawn(serving.instrument(span));
    }

    /// Takes up what was acknowledged or owed while the channel was not served.
    async fn resume(&self, bot: &Arc<Bot>, is_first: bool) -> Result<()> {
        if is_first {
            self.reception.resume(bot).await?;
        }
        for due in past_outages(|| self.owed()).await? {
            if due.address.channel == bot.name {
                self.outbox.deliver(&due.address);
            }
        }
        Ok(())
    }

    pub(super) async fn listen(&self, bot: &Arc<Bot>) {
        if !bot.is_local {
            self.pairing.offer(&bot.name).await;
        }
        let host = Arc::new(ChannelHost {
            bot: bot.clone(),
            reception: self.reception.clone(),
            services: self.services.clone(),
            store: self.store.clone(),
            tasks: self.tasks.clone(),
        });
        bot.channel.listen(host).await;
    }
}
