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
    Bot, Chat,
    commands::{self, RECENT_RUNS, Reply},
    reception::{self, Senders},
    texts,
};
use crate::{
    config::Language,
    run::{Address, MAX_GOAL_BYTES},
    store::{Input, Notice, Result, StoreError},
};

const PASTE_WAIT: Duration = Duration::from_millis(1500);
const PASTE_POLL: Duration = Duration::from_millis(50);
/// Lets a request that came just before a `/stop` start the run that it means.
const STOP_GRACE: Duration = Duration::from_millis(250);
const STORE_RETRY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Inbox {
    pub senders: Mutex<Senders>,
    /// A chat is here while its task runs. The rate limits of senders and platforms bound each queue.
    rooms: Mutex<HashMap<String, VecDeque<Input>>>,
}

impl Chat {
    pub(super) async fn take_up(self: &Arc<Self>, input: Input) -> Result<()> {
        let Some(bot) = self.bots.get(&input.channel).cloned() else {
            return Ok(());
        };
        let room = self.address_of(&bot, &input.incoming).await?.room;
        let is_stop = commands::is_stop(
            &input.incoming,
            self.command_in(&input.incoming).await?.as_ref(),
        );
        // With nothing to stop, it means a request that is still ahead of it.
        let is_urgent = is_stop && self.has_open_run(&room).await?;
        self.inbox
            .senders
            .lock()
            .expect_more(&bot.name, &input.incoming);

        let (chat, span) = (
            self.clone(),
            tracing::info_span!(parent: None, "chat", id = room),
        );
        let mut rooms = self.inbox.rooms.lock();
        match rooms.get_mut(&room) {
            Some(_) if is_urgent => {
                let skipping = async move {
                    sleep(STOP_GRACE).await;
                    chat.handle(&bot, vec![input.number], input.incoming).await;
                };
                self.spawn(skipping.instrument(span));
            }
            Some(queue) => queue.push_back(input),
            None => {
                rooms.insert(room.clone(), [input].into());
                self.spawn(chat.work_off(bot, room).instrument(span));
            }
        }
        Ok(())
    }

    async fn has_open_run(&self, room: &str) -> Result<bool> {
        Ok(self
            .engine
            .store
            .runs_in(room, RECENT_RUNS)
            .await?
            .iter()
            .any(|run| !run.status.has_ended()))
    }

    async fn work_off(self: Arc<Self>, bot: Arc<Bot>, room: String) {
        while let Some(first) = self.next_input(&room) {
            let (numbers, incoming) = self.gather(&bot, &room, first).await;
            self.handle(&bot, numbers, incoming).await;
        }
    }

    fn next_input(&self, room: &str) -> Option<Input> {
        let mut rooms = self.inbox.rooms.lock();
        let next = rooms.get_mut(room)?.pop_front();
        if next.is_none() {
            rooms.remove(room);
        }
        next
    }

    /// Joins the parts of a paste or an album into one message.
    async fn gather(&self, bot: &Bot, room: &str, first: Input) -> (Vec<u64>, Incoming) {
        let (mut numbers, mut whole, mut last) =
            (vec![first.number], first.incoming.clone(), first.incoming);
        while let Some(next) = self.next_part(room, &last).await {
            if let (Body::Written(whole), Body::Written(before), Body::Written(part)) =
                (&mut whole.body, &last.body, &next.incoming.body)
                // It is refused for its size long before this, so the rest need not be held.
                && whole.text.len() <= 2 * MAX_GOAL_BYTES
            {
                // An app drops the white space at which it cuts, unless it had to cut at the limit itself.
                let at_limit = before.text.encode_utf16().count()
                    >= bot.channel.limits(&last.place).max_length;
                reception::append(whole, part.clone(), if at_limit { "" } else { "\n" });
            }
            numbers.push(next.number);
            last = next.incoming;
        }
        (numbers, whole)
    }

    async fn next_part(&self, room: &str, last: &Incoming) -> Option<Input> {
        let deadline = Instant::now() + PASTE_WAIT;
        while matches!(&last.body, Body::Written(written) if written.may_continue)
            && Instant::now() < deadline
        {
            let from_sender = |input: &&Input| input.incoming.sender.id == last.sender.id;
            let Some(next) = self
                .inbox
                .rooms
                .lock()
                .get(room)?
                .iter()
                .find(from_sender)
                .cloned()
            else {
                sleep(PASTE_POLL).await;
                continue;
            };
            let command = self.command_in(&next.incoming).await.ok()?;
            if !reception::continues(last, &next.incoming, command.as_ref()) {
                break;
            }
            self.inbox
                .rooms
                .lock()
                .get_mut(room)?
                .retain(|input| input.number != next.number);
            return Some(next);
        }
        None
    }

    /// Acting twice on one input changes nothing, so it is tried until the store takes the outcome.
    async fn handle(self: &Arc<Self>, bot: &Bot, numbers: Vec<u64>, incoming: Incoming) {
        let attempt = async || {
            let address = self.address_of(bot, &incoming).await?;
            let outcome = AssertUnwindSafe(self.respond(bot, &incoming, address.clone()))
                .catch_unwind()
                .await;
            let replies = match outcome {
                Ok(Ok(replies)) => replies,
                Ok(Err(error @ StoreError::Io(_))) => return Err(error),
                // Trying again would fail again, and hold up the chat for good.
                failed => {
                    failed
                        .ok()
                        .and_then(Result::err)
                        .inspect(|error| tracing::error!("{error}"));
                    vec![self.language_of(&incoming).internal_error().into()]
                }
            };
            self.finish(numbers.clone(), &address, replies).await
        };
        while let Err(error) = attempt().await {
            tracing::error!("a message waits: {error}");
            sleep(STORE_RETRY).await;
        }
    }

    pub(super) async fn finish(
        self: &Arc<Self>,
        inputs: Vec<u64>,
        address: &Address,
        replies: Vec<Reply>,
    ) -> Result<()> {
        let notice = |Reply { text, file, about }| Notice {
            address: address.clone(),
            text: text.into(),
            file,
            about,
        };
        let notices: Vec<_> = replies.into_iter().map(notice).collect();
        let has_news = !notices.is_empty();
        self.engine.store.finish_inputs(inputs, notices).await?;
        if has_news {
            self.deliver(address);
        }
        Ok(())
    }

    pub(super) async fn address_of(&self, bot: &Bot, incoming: &Incoming) -> Result<Address> {
        let place = incoming.place.clone();
        let first_id = self.engine.store.former_id(&bot.name, &place.chat).await?;
        let room = format!("{}:{}", bot.name, first_id.as_ref().unwrap_or(&place.chat));
        Ok(Address {
            channel: bot.name.clone(),
            room,
            place,
            request: incoming.message.clone(),
        })
    }

    pub(super) fn language_of(&self, incoming: &Incoming) -> Language {
        let text = match &incoming.body {
            Body::Written(written) => &written.text,
            _ => "",
        };
        texts::language(
            &self.engine.config,
            text,
            incoming.sender.language.as_deref(),
        )
    }
}
