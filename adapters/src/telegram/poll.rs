//! The `getUpdates` loop. teloxide's own acknowledges updates that are still being handled.

use std::time::Duration;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use teloxide_core::{
    payloads::{AnswerCallbackQuery, GetMe, GetUpdates, SetMyCommands},
    types::{AllowedUpdate, BotCommand, CallbackQueryId},
};
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, sleep, sleep_until},
};
use tracing::{debug, info, warn};

use super::{
    api::{Api, Failure},
    me::Me,
    update::Update,
};
use crate::{Host, MenuEntry, NotStored, Settings, Status, outgoing::clip};

const LONG_POLL_SECONDS: u32 = 25;
const OVERDUE: Duration = Duration::from_secs(30);

/// Hands every update to `host` until the future is dropped.
pub async fn listen(api: &Api, settings: &Settings, host: &dyn Host) {
    let (presses, mut unanswered) = mpsc::channel(100);
    let signed_in = Notify::new();
    let mut poller = Poller {
        api,
        settings,
        host,
        presses,
        signed_in: &signed_in,
        failures: 0,
        connected: false,
    };
    let answer_presses = async {
        while let Some(id) = unanswered.recv().await {
            let answer = AnswerCallbackQuery::new(CallbackQueryId(id));
            if let Err(failure) = api
                .call_within::<_, IgnoredAny>(&answer, Duration::from_secs(5))
                .await
            {
                debug!(
                    "a press on Telegram was not answered: {}",
                    failure.description
                );
            }
        }
    };
    let fill_menu = async {
        signed_in.notified().await;
        while let Err(failure) = set_menu(api, &host.menu()).await {
            warn!(
                "Telegram's command menu was not set: {}",
                failure.description
            );
            if failure.code == Some(400) {
                break;
            }
            sleep(failure.retry_after().unwrap_or(Duration::from_secs(60))).await;
        }
    };
    tokio::join!(poller.run(), answer_presses, fill_menu);
}

struct Poller<'a> {
    api: &'a Api,
    settings: &'a Settings,
    host: &'a dyn Host,
    presses: mpsc::Sender<String>,
    signed_in: &'a Notify,
    failures: u32,
    connected: bool,
}

impl Poller<'_> {
    async fn run(&mut self) {
        let mut first_wait = 0;
        loop {
            // A client of its own each time, so that no dead connection is used again.
            let api = Api::new(self.settings);
            let Err(failure) = self
                .poll(api.as_ref().unwrap_or(self.api), first_wait)
                .await;
            self.failures += 1;
            let is_lasting = matches!(failure.code, Some(401 | 404 | 409));
            if is_lasting || self.failures > 1 || !self.connected {
                self.connected = false;
                self.host.report(Status::Down(failure.finding()));
            } else {
                info!(
                    "a poll of Telegram failed and is made again: {}",
                    failure.description
                );
            }
            // An instant poll succeeds even beside a rival, and would pass for a recovery.
            first_wait = if failure.code == Some(409) { 5 } else { 0 };
            sleep(
                failure
                    .retry_after()
                    .unwrap_or_else(|| self.settings.network.pause_after(self.failures)),
            )
            .await;
        }
    }

    /// An offset is sent once, to acknowledge the batch before. Kept longer, it would hide ids that start over.
    async fn poll(
        &mut self,
        api: &Api,
        first_wait: u32,
    ) -> Result<std::convert::Infallible, Failure> {
        let who = GetMe::new();
        let (me, mut batch) =
            tokio::try_join!(api.call::<_, Me>(&who), fetch(api, None, first_wait))?;
        if !self.connected {
            self.connected = true;
            self.host.report(Status::Connected {
                bot_name: me.username.clone(),
                warnings: me.warnings(),
            });
            self.signed_in.notify_one();
        }
        loop {
            self.host.report(Status::Alive);
            let offset = self.hand_over(&batch, &me).await;
            let earliest_repeat = Instant::now() + Duration::from_millis(500);
            batch = fetch(api, offset, LONG_POLL_SECONDS).await?;
            self.failures = 0;
            if batch.is_empty() {
                sleep_until(earliest_repeat).await;
            }
        }
    }

    /// Returns the offset that acknowledges exactly the updates that were dealt with.
    async fn hand_over(&self, batch: &[Box<RawValue>], me: &Me) -> Option<i32> {
        #[derive(Deserialize)]
        struct Numbered {
            update_id: i32,
        }
        let mut offset = None;
        for update in batch {
            if let Err(error) = self.accept(update, me).await {
                warn!("a Telegram update stays unacknowledged: {error}");
                sleep(Duration::from_secs(1)).await;
                return offset;
            }
            if let Ok(Numbered { update_id }) = serde_json::from_str(update.get()) {
                offset = update_id.checked_add(1);
            }
        }
        if offset.is_none() && !batch.is_empty() {
            sleep(Duration::from_secs(1)).await;
        }
        offset
    }

    async fn accept(&self, update: &RawValue, me: &Me) -> Result<(), NotStored> {
        let update: Update = match serde_json::from_str(update.get()) {
            Ok(update) => update,
            Err(error) => {
                warn!(
                    "ignored a Telegram update of an unknown shape: {}",
                    clip(&error.to_string(), 200)
                );
                return Ok(());
            }
        };
        let press = update.press_id();
        match update.translate(me) {
            Ok(incoming) => drop(self.host.accept(incoming).await?),
            Err(reason) => info!("ignored a Telegram update: {reason}"),
        }
        if press.is_some_and(|id| self.presses.try_send(id).is_err()) {
            debug!("too many presses on Telegram to answer them all");
        }
        Ok(())
    }
}

async fn fetch(api: &Api, offset: Option<i32>, wait: u32) -> Result<Vec<Box<RawValue>>, Failure> {
    let allowed_updates = Some(vec![AllowedUpdate::Message, AllowedUpdate::CallbackQuery]);
    let request = GetUpdates {
        offset,
        limit: None,
        timeout: Some(wait),
        allowed_updates,
    };
    api.call_within(&request, Duration::from_secs(wait.into()) + OVERDUE)
        .await
}

async fn set_menu(api: &Api, menu: &[MenuEntry]) -> Result<(), Failure> {
    for language in [None, Some("zh")] {
        let commands = menu.iter().map(|entry| {
            BotCommand::new(
                entry.command,
                clip(
                    if language.is_some() {
                        &entry.chinese
                    } else {
                        &entry.english
                    },
                    256,
                ),
            )
        });
        let request = SetMyCommands {
            language_code: language.map(Into::into),
            ..SetMyCommands::new(commands)
        };
        api.call::<_, IgnoredAny>(&request).await?;
    }
    Ok(())
}
