//! Works off stored input, in each chat's order. Input leaves the store only once it has been acted on.

use std::{
    collections::{HashMap, VecDeque},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use teamgate_adapters::{Body, Incoming};
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use super::{
    Bot,
    commands::{Commands, Reply},
    input::{address_of, command_in, is_stop, language_of, request_id, stored::Input},
    outbox::Outbox,
    paste,
    tasks::Tasks,
};
use crate::{
    identity::ChatId,
    run::{Address, MAX_GOAL_BYTES},
    service::Services,
    store::{Notice, Result, Store, StoreError, past_outages},
};

const PASTE_POLL: Duration = Duration::from_millis(50);
/// Lets a request that came just before a `/stop` start the run that it means.
const STOP_GRACE: Duration = Duration::from_millis(250);
const STORE_RETRY: Duration = Duration::from_secs(1);

/// One queue and one task for each chat that has input waiting.
pub struct Inbox {
    services: Arc<Services>,
    store: Store,
    commands: Arc<Commands>,
    outbox: Arc<Outbox>,
    tasks: Tasks,
    /// A chat is here while its task runs. The rate limits of senders and platforms bound each queue.
    queues: Mutex<HashMap<ChatId, VecDeque<Input>>>,
}

/// Which queue input belongs to, and whether it goes past that queue.
struct Route {
    room: ChatId,
    is_urgent: bool,
}

impl Inbox {
    pub fn new(
        services: Arc<Services>,
        store: Store,
        commands: Arc<Commands>,
        outbox: Arc<Outbox>,
        tasks: Tasks,
    ) -> Arc<Self> {
        Arc::new(Self {
            services,
            store,
            commands,
            outbox,
            tasks,
            queues: Mutex::default(),
        })
    }

    /// Puts stored input at the end of its chat's queue. Only a stop goes past it.
    /// It waits out an outage, as nothing else would take the input up before the next start.
    pub async fn enqueue(self: &Arc<Self>, bot: Arc<Bot>, input: Input) -> Result<()> {
        let Route { room, is_urgent } = past_outages(|| self.route(&bot, &input.incoming)).await?;

        let inbox = self.clone();
        let span = tracing::info_span!(parent: None, "chat", id = %room);
        let mut queues = self.queues.lock();
        match queues.get_mut(&room) {
            Some(_) if is_urgent => {
                let skipping = async move {
                    sleep(STOP_GRACE).await;
                    inbox.handle(&bot, vec![input.number], input.incoming).await;
                };
                self.tasks.spawn(skipping.instrument(span));
            }
            Some(queue) => queue.push_back(input),
            None => {
                queues.insert(room.clone(), [input].into());
                self.tasks.spawn(inbox.work_off(bot, room).instrument(span));
            }
        }
        Ok(())
    }

    /// In one write, takes the input with these numbers out of the store and hands its replies to the outbox.
    pub async fn finish(
        &self,
        numbers: Vec<u64>,
        address: &Address,
        replies: Vec<Reply>,
    ) -> Result<()> {
        let notice = |reply: Reply| Notice {
            address: address.clone(),
            text: reply.text.into(),
            file: reply.file,
            about: reply.about,
            is_refusal: reply.is_refusal,
        };
        let notices: Vec<_> = replies.into_iter().map(notice).collect();
        let has_news = !notices.is_empty();
        self.store.finish_inputs(numbers, notices).await?;
        if has_news {
            self.outbox.deliver(address);
        }
        Ok(())
    }

    async fn route(&self, bot: &Bot, incoming: &Incoming) -> Result<Route> {
        let room = address_of(&self.services, bot, incoming).await?.room;
        let command = command_in(&self.services, bot, incoming).await?;
        // With nothing to stop, it means a request that is still ahead of it.
        let is_urgent = is_stop(incoming, command.as_ref()) && self.has_open_run(&room).await?;
        Ok(Route { room, is_urgent })
    }

    async fn has_open_run(&self, room: &ChatId) -> Result<bool> {
        let recent = self.services.runs.recent(Some(room)).await?;
        Ok(recent.iter().any(|run| !run.status.has_ended()))
    }

    async fn work_off(self: Arc<Self>, bot: Arc<Bot>, room: ChatId) {
        while let Some(first) = self.next_input(&room) {
            let (numbers, incoming) = self.gather(&bot, &room, first).await;
            self.handle(&bot, numbers, incoming).await;
        }
    }

    fn next_input(&self, room: &ChatId) -> Option<Input> {
        let mut queues = self.queues.lock();
        let next = queues.get_mut(room)?.pop_front();
        if next.is_none() {
            queues.remove(room);
        }
        next
    }

    /// Joins the parts of a paste, an album or a comment with forwards into one message. Gives their numbers too.
    async fn gather(&self, bot: &Bot, room: &ChatId, first: Input) -> (Vec<u64>, Incoming) {
        let mut numbers = vec![first.number];
        let mut whole = first.incoming.clone();
        let mut last = first.incoming;
        while let Some(next) = self.next_part(bot, room, &last).await {
            if let Body::Written(whole) = &mut whole.body
                && let Body::Written(before) = &last.body
                && let Body::Written(part) = &next.incoming.body
                // It is refused for its size long before this, so the rest need not be held.
                && whole.text.len() <= 2 * MAX_GOAL_BYTES
            {
                // An app drops the white space at which it cuts, unless it had to cut at the limit itself.
                let limit = bot.channel.limits(&last.place).max_length;
                let at_limit = before.text.encode_utf16().count() >= limit;
                paste::append(whole, part.clone(), if at_limit { "" } else { "\n" });
            }
            numbers.push(next.number);
            last = next.incoming;
        }
        (numbers, whole)
    }

    /// Waits a little for the part that follows `last`, and takes it out of the queue.
    async fn next_part(&self, bot: &Bot, room: &ChatId, last: &Incoming) -> Option<Input> {
        let deadline = Instant::now() + paste::wait_after(last);
        loop {
            let Some(next) = self.next_from(room, &last.sender.id) else {
                if Instant::now() >= deadline {
                    return None;
                }
                sleep(PASTE_POLL).await;
                continue;
            };
            let command = past_outages(|| command_in(&self.services, bot, &next.incoming)).await;
            // The part stays in the queue, and meets the same error when its turn comes.
            let command = command.ok()?;
            if !paste::continues(last, &next.incoming, command.as_ref()) {
                return None;
            }
            self.queues
                .lock()
                .get_mut(room)?
                .retain(|input| input.number != next.number);
            return Some(next);
        }
    }

    fn next_from(&self, room: &ChatId, sender: &str) -> Option<Input> {
        let queues = self.queues.lock();
        queues
            .get(room)?
            .iter()
            .find(|input| input.incoming.sender.id == sender)
            .cloned()
    }

    /// Acting twice on one input changes nothing, so it is tried until the store takes the outcome.
    async fn handle(&self, bot: &Bot, numbers: Vec<u64>, incoming: Incoming) {
        while let Err(error) = self.attempt(bot, &numbers, &incoming).await {
            tracing::error!("a message waits: {error}");
            sleep(STORE_RETRY).await;
        }
    }

    async fn attempt(&self, bot: &Bot, numbers: &[u64], incoming: &Incoming) -> Result<()> {
        let address = address_of(&self.services, bot, incoming).await?;
        let responding = async {
            let earlier = self
                .store
                .effect_of(&request_id(&bot.name, incoming))
                .await?;
            self.commands
                .respond(bot, incoming, address.clone(), earlier)
                .await
        };
        // After any failure but an outage, trying again would fail again and hold up the chat for good.
        let apology = || {
            vec![
                language_of(&self.services, incoming)
                    .internal_error()
                    .into(),
            ]
        };
        let replies = match AssertUnwindSafe(responding).catch_unwind().await {
            Ok(Ok(replies)) => replies,
            Ok(Err(error @ StoreError::Io(_))) => return Err(error),
            Ok(Err(error)) => {
                tracing::error!("{error}");
                apology()
            }
            Err(_panic) => apology(),
        };
        self.finish(numbers.to_vec(), &address, replies).await
    }
}
