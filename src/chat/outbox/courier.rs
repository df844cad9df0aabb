//! The one task that writes to a chat: the most urgent request first, as soon as the budgets allow.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use chrono::{DateTime, Utc};
use futures_util::{StreamExt, stream::FuturesUnordered};
use teamgate_adapters::Limits;
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use super::{
    Outbox, Pacer,
    parcel::{Effort, Parcel},
};
use crate::{
    chat::{
        Bot,
        view::{CLOCK_STEP, Post, Urgency},
    },
    run::Address,
    store::{Result, Subject},
};

/// Streamed text changes far more often than it is worth looking at.
const LOOK_EVERY: Duration = Duration::from_millis(100);
const STORE_RETRY: Duration = Duration::from_secs(5);

pub struct Courier {
    outbox: Arc<Outbox>,
    bot: Arc<Bot>,
    room: String,
    limits: Limits,
    rings: watch::Receiver<()>,
    parcels: BTreeMap<Subject, Parcel>,
    pacer: Pacer,
    next_progress: Instant,
    /// When each post last showed progress, so that they take turns.
    refreshed: HashMap<(Subject, String), Instant>,
}

impl Courier {
    pub fn new(
        outbox: Arc<Outbox>,
        bot: Arc<Bot>,
        address: &Address,
        rings: watch::Receiver<()>,
    ) -> Self {
        let (parcels, pacer, refreshed) = Default::default();
        let (room, limits) = (address.room.clone(), bot.channel.limits(&address.place));
        Self {
            outbox,
            bot,
            room,
            limits,
            rings,
            parcels,
            pacer,
            next_progress: Instant::now(),
            refreshed,
        }
    }

    pub async fn run(mut self) {
        while let Err(error) = self.work().await {
            tracing::error!("posts wait: {error}");
            sleep(STORE_RETRY).await;
            self.rings.mark_changed();
        }
    }

    async fn work(&mut self) -> Result<()> {
        self.recall_wait().await;
        loop {
            if self.rings.has_changed().unwrap_or(false) {
                self.collect().await?;
            }
            let wake_at = match self.pick().await? {
                Ok((subject, urgency, post)) => match self.take_slot(urgency) {
                    Some(later) => later,
                    None => {
                        self.advance(subject, urgency, &post).await?;
                        continue;
                    }
                },
                Err(later) if !self.parcels.is_empty() => later,
                // It stays for as long as it has a budget to remember.
                Err(_) => {
                    match self
                        .pacer
                        .forgets_at(self.limits.rates)
                        .filter(|&time| time > Instant::now())
                    {
                        Some(later) => later,
                        None if self.outbox.release(&self.room, &self.rings) => return Ok(()),
                        None => continue,
                    }
                }
            };
            self.wait(wake_at).await;
        }
    }

    async fn collect(&mut self) -> Result<()> {
        self.rings.mark_unchanged();
        for due in self.outbox.store.due(Some(&self.room)).await? {
            if !self.parcels.contains_key(&due.subject) {
                self.parcels
                    .insert(due.subject, Parcel::open(&self.outbox, due).await?);
            }
        }
        Ok(())
    }

    /// The most urgent post, or else when to look again. Parcels that have arrived are settled on the way.
    async fn pick(&mut self) -> Result<Result<(Subject, Urgency, Post), Instant>> {
        let now = Instant::now();
        let (mut pending, mut arrived, mut look_again) = (Vec::new(), Vec::new(), now + CLOCK_STEP);
        for (&subject, parcel) in &mut self.parcels {
            let look = parcel.look();
            match (look.final_at, parcel.not_before.filter(|&time| time > now)) {
                (Some(events), _) if look.pending.is_empty() => arrived.push((subject, events)),
                (_, Some(later)) => look_again = look_again.min(later),
                _ => pending.extend(
                    look.pending
                        .into_iter()
                        .map(|(urgency, post)| (subject, urgency, post)),
                ),
            }
        }
        for (subject, events) in arrived {
            self.outbox
                .store
                .settle(&self.room, subject, events)
                .await?;
            self.parcels.remove(&subject);
            self.refreshed.retain(|(of, _), _| *of != subject);
        }
        let rank = |(subject, urgency, post): &(Subject, Urgency, Post)| {
            let turn = (*urgency == Urgency::Progress)
                .then(|| self.refreshed.get(&(*subject, post.key.clone())).copied());
            // A question holds up its run, so that run's posts go before those of other runs.
            let parcel = &self.parcels[subject];
            let can_wait = matches!(subject, Subject::Run(_)) && !parcel.asks();
            (*urgency, turn, can_wait, parcel.in_line_since())
        };
        Ok(pending.into_iter().min_by_key(rank).ok_or(look_again))
    }

    /// Counts a request against the bot's budget, or says when there will be room for one.
    fn take_slot(&mut self, urgency: Urgency) -> Option<Instant> {
        let pause = Some(self.next_progress)
            .filter(|&time| urgency == Urgency::Progress && time > Instant::now());
        let (mut bot_pacer, bot_rate) = (self.bot.pacer.lock(), self.bot.rate.as_slice());
        let later = pause
            .max(self.pacer.next_slot(self.limits.rates, urgency))
            .max(bot_pacer.next_slot(bot_rate, urgency));
        if later.is_none() {
            bot_pacer.count(bot_rate);
        }
        later
    }

    async fn advance(&mut self, subject: Subject, urgency: Urgency, post: &Post) -> Result<()> {
        let (store, Some(parcel)) = (&self.outbox.store, self.parcels.get_mut(&subject)) else {
            return Ok(());
        };
        let effort = parcel.advance(store, &self.bot, post).await;
        // Counted once it has ended, as the platform may have seen it that late.
        if !matches!(effort, Ok(Effort::None)) {
            self.pacer.count(self.limits.rates);
        }
        match effort? {
            Effort::Edited if urgency == Urgency::Progress => {
                self.next_progress = Instant::now() + self.limits.progress_every;
                self.refreshed
                    .insert((subject, post.key.clone()), Instant::now());
            }
            Effort::Wait { time, whole_bot } => {
                tracing::warn!("the platform asks for a wait of {time:?}");
                self.bot.flood_waits.fetch_add(1, Ordering::Relaxed);
                self.pacer.hold(time);
                if whole_bot {
                    self.bot.pacer.lock().hold(time);
                }
                let until = chrono::TimeDelta::from_std(time)
                    .ok()
                    .and_then(|time| Utc::now().checked_add_signed(time));
                store
                    .remember(
                        &self.bot.name,
                        &self.wait_key(),
                        until.unwrap_or_default().to_rfc3339(),
                    )
                    .await?;
            }
            _ => {}
        }
        Ok(())
    }

    /// A 429 holds across a restart.
    async fn recall_wait(&mut self) {
        let until = self
            .outbox
            .store
            .recall(&self.bot.name, &self.wait_key())
            .await
            .ok()
            .flatten();
        let until = until.and_then(|until| until.parse::<DateTime<Utc>>().ok());
        if let Some(time) = until.and_then(|until| (until - Utc::now()).to_std().ok()) {
            self.pacer.hold(time);
        }
    }

    fn wait_key(&self) -> String {
        format!("wait/{}", self.room)
    }

    async fn wait(&mut self, until: Instant) {
        let earliest = (Instant::now() + LOOK_EVERY).min(until);
        let watches = self
            .parcels
            .values_mut()
            .filter_map(|parcel| parcel.watch.as_mut());
        let mut changes: FuturesUnordered<_> = watches.map(|watch| watch.changed()).collect();
        tokio::select! {
            () = sleep_until(until) => {}
            Ok(()) = self.rings.changed() => self.rings.mark_changed(),
            Some(()) = changes.next() => sleep_until(earliest).await,
        }
    }
}
