//! The one task that writes to a chat. It reads what is wanted, asks the chat's queue what to do,
//! and does it. It also keeps to the budget that the bot's chats share.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use chrono::{DateTime, TimeDelta, Utc};
use futures_util::{StreamExt, stream::FuturesUnordered};
use teamgate_adapters::{Channel, SendError};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use super::{
    line::Turn,
    queue::{ChatQueue, Next, Situation},
    request::{Action, Effect, Outcome, Request, Success},
    source::{Source, Sources},
    wanted::Wanted,
};
use crate::{
    chat::{Bot, input::place},
    identity::ChatId,
    run::Address,
    store::{Result, Store, Subject},
};

const STORE_RETRY: Duration = Duration::from_secs(5);

pub struct Courier {
    sources: Arc<Sources>,
    store: Store,
    bot: Arc<Bot>,
    room: ChatId,
    /// Rings when the store has something new for the chat.
    bell: watch::Receiver<()>,
    queue: ChatQueue,
    /// One for each subject in the queue.
    open_sources: BTreeMap<Subject, Source>,
    /// No request is made while any is left.
    unstored: VecDeque<Effect>,
    /// The request whose intent is among the unstored effects.
    intended: Option<Box<Request>>,
    /// Held from the front of the bot's line until the next decision.
    turn: Option<Turn>,
    /// The last request failed in a way that may pass, and the log has said so.
    is_retrying: bool,
}

impl Courier {
    /// Obeys a wait that the platform asked for before a restart.
    pub async fn new(
        sources: Arc<Sources>,
        store: Store,
        bot: Arc<Bot>,
        address: &Address,
        bell: watch::Receiver<()>,
    ) -> Self {
        let mut courier = Self {
            queue: ChatQueue::new(bot.channel.limits(&place::for_channel(&address.place))),
            sources,
            store,
            bot,
            room: address.room.clone(),
            bell,
            open_sources: BTreeMap::new(),
            unstored: VecDeque::new(),
            intended: None,
            turn: None,
            is_retrying: false,
        };
        if let Some(time) = courier.stored_wait().await {
            courier.queue.hold(time, Instant::now());
        }
        courier
    }

    /// Returns once the chat is owed nothing or the bot is retired, having waited out any failure of the store.
    pub async fn deliver_all(&mut self) {
        while let Err(error) = self.work().await {
            tracing::error!("posts wait: {error}");
            self.turn = None;
            sleep(STORE_RETRY).await;
            self.bell.mark_changed();
        }
    }

    pub fn has_news(&self) -> bool {
        self.bell.has_changed().unwrap_or(false)
    }

    async fn work(&mut self) -> Result<()> {
        loop {
            while let Some(effect) = self.unstored.front().cloned() {
                self.store_effect(effect).await?;
                self.unstored.pop_front();
            }
            // The store cannot refuse a send, so a node that may have lost the bot asks first.
            if let Some(cluster) = self.store.cluster().filter(|_| self.intended.is_some()) {
                cluster.check_membership().await?;
            }
            if let Some(request) = self.intended.take() {
                self.make(&request).await;
                continue;
            }
            if self.bot.retired.is_cancelled() {
                return Ok(());
            }
            if self.has_news() {
                self.collect().await?;
            }
            let next = self.decide();
            if !matches!(next, Next::WaitInLine { .. }) {
                self.turn = None;
            }
            match next {
                Next::Request(request) => {
                    self.unstored.extend(self.queue.intend(&request));
                    self.intended = Some(request);
                }
                Next::Store(effect) => self.unstored.push_back(*effect),
                Next::SleepUntil(time) => self.wait(time).await,
                Next::WaitInLine {
                    is_first_message,
                    until,
                } => self.wait_in_line(is_first_message, until).await,
                Next::Done => return Ok(()),
            }
        }
    }

    /// Adds what has become due to the queue.
    async fn collect(&mut self) -> Result<()> {
        self.bell.mark_unchanged();
        for due in self.store.due(Some(&self.room)).await? {
            let subject = due.subject;
            if !self.open_sources.contains_key(&subject) {
                let (source, delivery) = self.sources.open(due, &self.bot).await?;
                self.open_sources.insert(subject, source);
                self.queue.add(delivery);
            } else if let Some(notice) = &due.notice {
                // Another refusal may have been merged into it.
                let wanted = Wanted::of_notice(notice, due.events);
                self.open_sources.insert(subject, Source::Fixed(wanted));
            }
        }
        Ok(())
    }

    /// A request is counted against the bot's budget at once, since other chats draw on it too.
    fn decide(&mut self) -> Next {
        let sources = self.open_sources.iter_mut();
        let wanted = sources.map(|(&subject, source)| (subject, source.wanted()));
        let wanted = wanted.collect();
        let bot_rates = self.bot.rates.as_slice();
        let mut bot_pacer = self.bot.pacer.lock();
        let next = self.queue.next(&Situation {
            wanted: &wanted,
            limits_at: &|place| self.bot.channel.limits(&place::for_channel(place)),
            bot_pacer: &bot_pacer,
            bot_rates,
            are_others_ahead: self.turn.is_none() && !self.bot.line.is_empty(),
            now: Instant::now(),
            clock: Utc::now(),
        });
        if matches!(next, Next::Request(_)) {
            bot_pacer.count(bot_rates, Instant::now());
        }
        next
    }

    async fn make(&mut self, request: &Request) {
        let outcome = call(&*self.bot.channel, request).await;
        self.bot.note_outcome(outcome.as_ref().err());
        let now = Instant::now();
        match &outcome {
            Err(SendError::Wait { time, whole_bot }) => {
                tracing::warn!("the platform asks for a wait of {time:?}");
                self.bot.flood_waits.fetch_add(1, Ordering::Relaxed);
                if *whole_bot {
                    self.bot.pacer.lock().hold(*time, now);
                }
            }
            Err(error) if error.may_pass() && !self.is_retrying => {
                tracing::warn!("a post is tried again: {error}");
            }
            _ => {}
        }
        self.is_retrying = outcome.as_ref().is_err_and(SendError::may_pass);
        let effects = self.queue.record_outcome(request, outcome, now);
        self.unstored.extend(effects);
    }

    async fn store_effect(&mut self, effect: Effect) -> Result<()> {
        let store = &self.store;
        let channel = &self.bot.name;
        match effect {
            Effect::Save {
                subject,
                delivery,
                new,
            } => {
                let new = new.map(|(sent, target)| (channel.clone(), sent, target));
                store.save_delivery(subject, delivery, new).await
            }
            Effect::Settle { subject, events } => {
                self.open_sources.remove(&subject);
                store.settle(&self.room, subject, events).await
            }
            Effect::MoveChat { from, to } => store.move_chat(channel, from, to).await,
            Effect::NoteUndelivered {
                subject,
                address,
                reason,
            } => {
                tracing::warn!(?subject, "a post cannot be delivered: {reason}");
                store.note_undelivered(address, subject, reason).await
            }
            Effect::Hold(time) => {
                let time = TimeDelta::from_std(time).ok();
                let until = time.and_then(|time| Utc::now().checked_add_signed(time));
                let until = until.unwrap_or_default().to_rfc3339();
                store.save_note(channel, &self.wait_note(), until).await
            }
        }
    }

    /// What is left of the last wait. If it cannot be read, the platform asks for it again.
    async fn stored_wait(&self) -> Option<Duration> {
        let note = self.store.note(&self.bot.name, &self.wait_note()).await;
        let note = note.inspect_err(|error| tracing::warn!("{error}")).ok()??;
        let until: DateTime<Utc> = note.parse().ok()?;
        (until - Utc::now()).to_std().ok()
    }

    fn wait_note(&self) -> String {
        format!("wait/{}", self.room.key())
    }

    async fn wait_in_line(&mut self, is_first_message: bool, until: Instant) {
        let waiting = async {
            if self.turn.is_none() {
                self.turn = Some(self.bot.line.wait(is_first_message).await);
            }
            sleep_until(until).await;
        };
        self.bot.retired.run_until_cancelled(waiting).await;
    }

    /// Sleeps until then, or until what is wanted may have changed.
    async fn wait(&mut self, until: Instant) {
        let sources = self.open_sources.values_mut();
        let mut changes: FuturesUnordered<_> = sources.map(Source::changed).collect();
        tokio::select! {
            () = sleep_until(until) => {}
            () = self.bot.retired.cancelled() => {}
            Ok(()) = self.bell.changed() => self.bell.mark_changed(),
            Some(()) = changes.next() => {}
        }
    }
}

async fn call(channel: &dyn Channel, request: &Request) -> Outcome {
    let place = &place::for_channel(&request.place);
    match &request.action {
        Action::Send { message, .. } => channel.send(place, message).await.map(Success::Sent),
        Action::Edit { id, message, .. } => {
            channel.edit(place, id, message).await?;
            Ok(Success::Changed)
        }
        Action::Delete { id, .. } => {
            channel.delete(place, id).await?;
            Ok(Success::Changed)
        }
        Action::LookUp { message, since, .. } => {
            let found = channel.find_sent(place, message, *since).await?;
            Ok(Success::LookedUp(found))
        }
        Action::OpenThread { under, title } => {
            let thread = channel.open_thread(place, under, title).await?;
            Ok(Success::ThreadOpened(place::from_channel(&thread)))
        }
    }
}
