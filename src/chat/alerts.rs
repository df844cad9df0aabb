//! Keeps watch for what the owners should hear of, while the chat is served.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::{Chat, texts::money};
use crate::{service::Alert, store::Result};

const LOOK_EVERY: Duration = Duration::from_secs(15);
/// A shorter outage mends itself before anyone could act.
const DOWN_FOR: Duration = Duration::from_mins(5);

impl Chat {
    pub(super) fn start_alerts(self: &Arc<Self>) {
        let alerts = self.services.alerts.clone();
        self.tasks.spawn(async move {
            while let Err(error) = alerts.watch_spending(money::alert).await {
                tracing::error!("the owners' alerts wait: {error}");
                sleep(LOOK_EVERY).await;
            }
        });
        let chat = self.clone();
        self.tasks.spawn(async move {
            let mut outages = Outages::default();
            loop {
                sleep(LOOK_EVERY).await;
                if let Err(error) = chat.review_bots(&mut outages).await {
                    tracing::error!("the owners' alerts wait: {error}");
                }
            }
        });
    }

    async fn review_bots(&self, outages: &mut Outages) -> Result<()> {
        let alerts = &self.services.alerts;
        for state in self.channels().await {
            let has_lasted = outages.has_lasted(&state.name, state.healthy, Instant::now());
            let alert = Alert::BotDown(state.name);
            if has_lasted {
                alerts.give(&alert, money::alert).await?;
            } else if state.healthy && state.bot_name.is_some() {
                alerts.withdraw(&alert).await?;
            }
        }
        Ok(())
    }
}

/// Since when each bot that is down has been seen so.
#[derive(Default)]
struct Outages(HashMap<String, Instant>);

impl Outages {
    /// Takes in one look at a bot. Whether it has been down for long enough to tell of.
    fn has_lasted(&mut self, bot: &str, is_healthy: bool, now: Instant) -> bool {
        if is_healthy {
            self.0.remove(bot);
            return false;
        }
        now - *self.0.entry(bot.into()).or_insert(now) >= DOWN_FOR
    }
}

#[cfg(test)]
#[test]
fn only_five_minutes_in_a_row_count() {
    let mut outages = Outages::default();
    let start = Instant::now();
    for (minute, is_healthy, expected) in [
        (0, false, false),
        (4, true, false),
        (5, false, false),
        (9, false, false),
        (10, false, true),
    ] {
        let now = start + Duration::from_mins(minute);
        assert_eq!(
            outages.has_lasted("bot", is_healthy, now),
            expected,
            "{minute}"
        );
    }
}
