//! The gateway, as one listening channel sees it.

use std::sync::Arc;

use async_trait::async_trait;
use teamgate_adapters::{Acceptance, Host, Incoming, MenuEntry, NotStored, Place, Status};
use tracing::Instrument;

use super::{Bot, input::place, reception::Reception, tasks::Tasks, texts};
use crate::{
    run::Origin,
    service::{Services, Standing},
    store::{Store, StoreError, past_outages},
};

/// What one bot's adapter calls.
pub struct ChannelHost {
    pub bot: Arc<Bot>,
    pub reception: Arc<Reception>,
    pub services: Arc<Services>,
    /// For the notes that the adapter keeps across restarts.
    pub store: Store,
    pub tasks: Tasks,
}

fn not_stored(error: StoreError) -> NotStored {
    tracing::error!("nothing is acknowledged: {error}");
    NotStored
}

#[async_trait]
impl Host for ChannelHost {
    async fn accept(&self, incoming: Incoming) -> Result<Acceptance, NotStored> {
        // A task of its own, so that input that is stored is also acted on when the channel stops waiting.
        let reception = self.reception.clone();
        let bot = self.bot.clone();
        let receiving = async move { reception.receive(&bot, incoming).await };
        match self
            .tasks
            .spawn_to_finish(receiving.in_current_span())
            .await
        {
            Ok(received) => received.map_err(not_stored),
            Err(_panic) => Err(NotStored),
        }
    }

    async fn welcomes(&self, place: &Place, sender: &str) -> Result<bool, NotStored> {
        let access = &self.services.access;
        let channel = &self.bot.name;
        let admitted = access.admissions(channel).await.map_err(not_stored)?;
        let standing = access
            .standing(channel, &place::from_channel(place), sender)
            .await
            .map_err(not_stored)?;
        Ok(admitted.owners.is_empty() || standing != Standing::Stranger)
    }

    fn report(&self, status: Status) {
        self.bot.report(status);
    }

    fn menu(&self) -> Vec<MenuEntry> {
        texts::menu()
    }

    async fn complete(&self, place: &Place, sender: &str, typed: &str) -> Vec<String> {
        let completing = async {
            let access = &self.services.access;
            let place = place::from_channel(place);
            let standing = access.standing(&self.bot.name, &place, sender).await?;
            if standing == Standing::Stranger {
                return Ok(Vec::new());
            }
            let origin = Origin {
                owner: standing == Standing::Owner,
                address: Some(access.address(&self.bot.name, &place, None).await?),
                ..Origin::default()
            };
            Ok(self
                .services
                .rules
                .team_names(&origin)
                .await?
                .complete(typed))
        };
        completing.await.unwrap_or_else(|error: StoreError| {
            tracing::error!("no team is suggested: {error}");
            Vec::new()
        })
    }

    async fn note(&self, key: &str) -> Option<String> {
        // An adapter that took an outage for "no note" would write over its note.
        past_outages(|| self.store.note(&self.bot.name, key))
            .await
            .unwrap_or_else(|damage| {
                tracing::error!("{damage}");
                None
            })
    }

    async fn save_note(&self, key: &str, value: String) -> Result<(), NotStored> {
        self.store
            .save_note(&self.bot.name, key, value)
            .await
            .map_err(not_stored)
    }
}
