//! What the owners hear of in private: each trouble once, until it is over.

use std::{collections::BTreeMap, sync::Arc};

use super::Chats;
use crate::{
    config::Language,
    engine::{CapAlert, Engine},
    model::{Account, AccountState, LiveModels},
    run::Cause,
    store::{Notice, Result, Store},
};

/// One trouble.
#[derive(Debug, Clone)]
pub enum Alert {
    /// With the title of the chat that the cap binds, if it has one.
    Cap(CapAlert, Option<String>),
    /// `Auth` or `Quota`.
    Refused(Account, Cause),
    /// By its channel's name.
    BotDown(String),
}

/// Puts an alert into words, in Markdown.
pub type Wording = fn(&Alert, Language) -> String;

/// The service for alerts. Whether one has been given is stored, so a restart repeats none.
#[derive(Clone)]
pub struct Alerts {
    store: Store,
    chats: Chats,
    models: Arc<LiveModels>,
    engine: Arc<Engine>,
}

impl Alert {
    /// The same for as long as it is the same trouble.
    fn key(&self) -> String {
        match self {
            Self::Cap(CapAlert { cap, is_reached }, _) => {
                let chat = cap.chat().map_or("", |chat| chat.key());
                let level = if *is_reached { "reached" } else { "near" };
                let limit = cap.limit.key();
                format!(
                    "cap/{limit}/{}/{}/{level}/{chat}",
                    cap.first_day,
                    cap.dollars()
                )
            }
            Self::Refused(account, cause) => {
                format!(
                    "account/{cause}/{}/{}",
                    account.fingerprint, account.provider
                )
            }
            Self::BotDown(channel) => format!("bot/{channel}"),
        }
    }
}

impl Alerts {
    pub(super) fn new(
        store: Store,
        chats: Chats,
        models: Arc<LiveModels>,
        engine: Arc<Engine>,
    ) -> Self {
        Self {
            store,
            chats,
            models,
            engine,
        }
    }

    /// Tells the owners of each cap that is near or reached, and of each refused key. It ends only in an error.
    pub async fn watch_spending(&self, wording: Wording) -> Result<()> {
        let mut caps = self.engine.cap_alerts();
        let mut accounts = self.models.now().accounts().states();
        loop {
            let raised = caps.borrow_and_update().clone();
            for alert in raised {
                let title = match alert.cap.chat() {
                    Some(chat) => self.chats.title(chat).await?,
                    None => None,
                };
                self.give(&Alert::Cap(alert, title), wording).await?;
            }
            let states = accounts.borrow_and_update().clone();
            self.review_accounts(states, wording).await?;
            // Both senders live as long as this service.
            tokio::select! {
                _ = caps.changed() => {}
                _ = accounts.changed() => {}
            }
        }
    }

    /// Tells every owner who can be reached, unless they have been told.
    pub async fn give(&self, alert: &Alert, wording: Wording) -> Result<()> {
        let key = alert.key();
        if self.store.is_alert_given(&key).await? {
            return Ok(());
        }
        tracing::warn!("{}", wording(alert, Language::En));
        let mut owners = self.chats.owners().await?;
        if let Alert::BotDown(channel) = alert {
            owners.retain(|owner| owner.address.channel != *channel);
        }
        let notices = owners
            .iter()
            .map(|owner| Notice::plain(owner.address.clone(), wording(alert, owner.language)));
        self.store.give_alert(&key, notices.collect()).await?;
        for owner in owners {
            self.engine.announce(owner.address).await;
        }
        Ok(())
    }

    /// The trouble is over, so the owners hear of it again if it returns.
    pub async fn withdraw(&self, alert: &Alert) -> Result<()> {
        let key = alert.key();
        if self.store.is_alert_given(&key).await? {
            self.store.withdraw_alert(&key).await?;
        }
        Ok(())
    }

    async fn review_accounts(
        &self,
        states: BTreeMap<Account, AccountState>,
        wording: Wording,
    ) -> Result<()> {
        for (account, state) in states {
            if let Some((cause, _model)) = state.refusal {
                self.give(&Alert::Refused(account, cause), wording).await?;
                continue;
            }
            for cause in [Cause::Auth, Cause::Quota] {
                self.withdraw(&Alert::Refused(account.clone(), cause))
                    .await?;
            }
        }
        Ok(())
    }
}
