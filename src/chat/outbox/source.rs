//! Reads a due subject from the store and the engine, in the form that the decisions take.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use teamgate_adapters::SendError;
use tokio::time::{Instant, sleep};

use super::{
    pending::{GIVE_UP_AFTER, PendingDelivery},
    wanted::Wanted,
};
use crate::{
    chat::{Bot, texts},
    engine::Watch,
    service::Services,
    store::{Due, Result, Store, StoreError, Subject},
};

const OPENING_RETRY: Duration = Duration::from_secs(10);

/// Streamed text changes far more often than it is worth looking at.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Where a subject's posts come from.
pub enum Source {
    Run(Watch),
    /// The same run, as an owner who is asked for its approvals sees it.
    Approvals(Watch),
    /// A notice, or a run that cannot be read.
    Fixed(Wanted),
}

impl Source {
    pub fn wanted(&mut self) -> Wanted {
        let watch = match self {
            Self::Run(watch) => watch,
            Self::Approvals(watch) => {
                let (run, is_driven) =
                    watch.read(|progress| (progress.run.clone(), progress.driven));
                return Wanted::of_approvals(&run, is_driven);
            }
            Self::Fixed(wanted) => return wanted.clone(),
        };
        // The run's driver waits while this reads, so the view is made afterwards.
        let (run, drafts, is_driven) = watch.read(|progress| {
            let drafts = progress.drafts.iter();
            let texts = drafts.map(|(&agent, draft)| (agent, Arc::from(&*draft.text)));
            (progress.run.clone(), texts.collect(), progress.driven)
        });
        Wanted::of_run(&run, &drafts, is_driven, Utc::now())
    }

    /// Returns when [`Self::wanted`] may give something else than last time.
    pub async fn changed(&mut self) {
        match self {
            Self::Run(watch) | Self::Approvals(watch) => watch.changed_after(LOOK_EVERY).await,
            Self::Fixed(_) => std::future::pending().await,
        }
    }
}

/// Opens the sources of all chats.
pub struct Sources {
    services: Arc<Services>,
    store: Store,
    started_at: DateTime<Utc>,
}

impl Sources {
    pub fn new(services: Arc<Services>, store: Store) -> Self {
        Self {
            services,
            store,
            started_at: Utc::now(),
        }
    }

    /// What the subject should show, and what has been sent of it.
    pub async fn open(&self, due: Due, bot: &Bot) -> Result<(Source, PendingDelivery)> {
        let watch = self.watch(due.subject).await?;
        let run = watch.as_ref().map(Watch::run);
        let language = match &run {
            Some(run) => run.spec.origin.language,
            None => {
                let text = due.notice.as_ref().map_or("", |notice| &notice.text);
                texts::language(&self.services.config(), text, None)
            }
        };
        let source = match (watch, &due.notice) {
            (Some(watch), _) if matches!(due.subject, Subject::Approvals(..)) => {
                Source::Approvals(watch)
            }
            (Some(watch), _) => Source::Run(watch),
            (None, Some(notice)) => Source::Fixed(Wanted::of_notice(notice, due.events)),
            (None, None) => Source::Fixed(Wanted::of_unreadable(due.subject, language)),
        };

        let record = self.store.delivery(due.subject).await?;
        let age = (Utc::now() - due.since).to_std().unwrap_or_default();
        let give_up_at = Instant::now() + GIVE_UP_AFTER.saturating_sub(age);
        let address = due.address;
        let mut moved_to = self
            .store
            .moved_to(&address.channel, &address.place.chat)
            .await?;
        if self.services.chats.names_a_person(&address).await? {
            moved_to = moved_to.or(private_chat_with(&address.place.chat, bot).await);
        }
        let sends_since = bot.taken_over_at().unwrap_or(self.started_at);
        let delivery = PendingDelivery {
            moved_to,
            is_in_doubt: run.is_some_and(|run| run.created_at < sends_since),
            ..PendingDelivery::new(due.subject, address, language, record, give_up_at)
        };
        Ok((source, delivery))
    }

    /// `None` for a notice, and for a damaged run, which must not hold up the chat's other posts.
    async fn watch(&self, subject: Subject) -> Result<Option<Watch>> {
        let Some(id) = subject.run() else {
            return Ok(None);
        };
        match self.services.runs.watch(id).await {
            Err(error @ StoreError::Damaged { .. }) => {
                tracing::error!("{error}");
                Ok(None)
            }
            watch => watch,
        }
    }
}

/// The id of the private chat, where that is not the person's own. It waits out a platform that is down.
async fn private_chat_with(person: &str, bot: &Bot) -> Option<String> {
    loop {
        let pause = match bot.channel.open_private_chat(person).await {
            Ok(chat) => return chat,
            Err(SendError::Wait { time, .. }) => time,
            Err(error) if error.may_pass() => OPENING_RETRY,
            Err(error) => {
                tracing::warn!("a private chat cannot be opened: {error}");
                return None;
            }
        };
        bot.retired.run_until_cancelled(sleep(pause)).await?;
    }
}
