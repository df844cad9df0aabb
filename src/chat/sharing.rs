//! Serving a bot from one of several nodes. Whoever has the bot's lease listens, works off its
//! inbox and sends its posts. The others only write to the store.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Bot, ChannelState, Chat};
use crate::{
    finding::Finding,
    store::{Cluster, Result, Subject, Topic, next_look},
};

/// What the holder of a bot writes on its lease, for the other nodes' health and console.
#[derive(PartialEq, Serialize, Deserialize)]
struct Report {
    bot_name: Option<String>,
    healthy: bool,
    down: Option<Finding>,
    warnings: Vec<Finding>,
    pairing_code: Option<String>,
}

/// What the last look has found and done.
#[derive(Default)]
struct LastLook {
    /// Each subject that was owed, with its number of events.
    owed: BTreeSet<(Subject, usize)>,
    report: Option<Report>,
}

impl Chat {
    /// Returns once the bot is retired. The lease stays here for a bot that replaces it.
    pub(super) async fn serve_on_lease(&self, cluster: &dyn Cluster, bot: &Arc<Bot>) {
        let lease = lease_of(bot);
        let holding = async {
            cluster.wait_for_lease(&lease).await;
            bot.take_over();
            if bot.is_local {
                self.keep_up(cluster, bot).await;
            } else {
                tokio::join!(
                    self.listen_unless_cut_off(cluster, bot),
                    self.keep_up(cluster, bot)
                );
            }
        };
        // The operator's own chats take input on any node.
        let taking_input = async {
            if bot.is_local {
                self.listen(bot).await;
            }
        };
        bot.retired
            .run_until_cancelled(async { tokio::join!(holding, taking_input) })
            .await;
        if self.bots.get(&bot.name).is_none()
            && let Err(error) = cluster.release_lease(&lease).await
        {
            tracing::error!("no other node can serve it until this one ends: {error}");
        }
    }

    /// A node that cannot reach the store never learns that another has the bot, so it hangs up in good time.
    async fn listen_unless_cut_off(&self, cluster: &dyn Cluster, bot: &Arc<Bot>) {
        loop {
            tokio::select! {
                biased;
                () = cluster.until_cut_off_is(true) => {}
                () = self.listen(bot) => return,
            }
            tracing::warn!("is disconnected until this node reaches the database again");
            cluster.until_cut_off_is(false).await;
        }
    }

    /// Puts in what the node that holds the bot has reported, if that is another one.
    pub(super) async fn add_holders_report(&self, bot: &Bot, state: &mut ChannelState) {
        let Some(cluster) = self.store.cluster().filter(|_| !bot.is_served_here()) else {
            return;
        };
        let note = cluster.read_lease(&lease_of(bot)).await.ok().flatten();
        if let Some(report) = note.and_then(|note| serde_json::from_value::<Report>(note).ok()) {
            state.bot_name = report.bot_name;
            state.healthy = report.healthy;
            state.down = report.down;
            state.warnings = report.warnings;
            state.pairing_code = report.pairing_code;
        }
    }

    /// Never returns. Takes up the input and the posts that any node stores.
    async fn keep_up(&self, cluster: &dyn Cluster, bot: &Arc<Bot>) {
        let mut wakes = cluster.wakes(Topic::Chats);
        let mut last = LastLook::default();
        loop {
            if let Err(error) = self.look(cluster, bot, &mut last).await {
                tracing::debug!("input and posts wait: {error}");
            }
            tokio::select! {
                () = next_look(&mut wakes) => {}
                () = bot.has_input.notified() => {}
            }
        }
    }

    async fn look(&self, cluster: &dyn Cluster, bot: &Arc<Bot>, last: &mut LastLook) -> Result<()> {
        self.reception.take_up_new(bot).await?;

        let mut owed = BTreeSet::new();
        for due in self
            .owed()
            .await?
            .iter()
            .filter(|due| due.address.channel == bot.name)
        {
            let entry = (due.subject, due.events);
            if !last.owed.contains(&entry) || !self.outbox.has_courier(&due.address.room) {
                self.outbox.deliver(&due.address);
            }
            owed.insert(entry);
        }
        last.owed = owed;

        let state = bot.state(Default::default(), self.pairing.code(&bot.name).await);
        let report = Report {
            bot_name: state.bot_name,
            healthy: state.healthy,
            down: state.down,
            warnings: state.warnings,
            pairing_code: state.pairing_code,
        };
        if last.report.as_ref() != Some(&report) {
            cluster
                .write_on_lease(&lease_of(bot), serde_json::json!(report))
                .await?;
            last.report = Some(report);
        }
        Ok(())
    }
}

fn lease_of(bot: &Bot) -> String {
    format!("bot/{}", bot.name)
}
