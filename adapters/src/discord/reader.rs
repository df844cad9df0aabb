//! Hands messages to the host one by one, those that were written while no session was up first.

use std::time::Duration;

use chrono::Utc;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serenity::all::{ChannelId, Message, MessageType};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, sleep_until},
};
use tracing::{info, warn};

use super::{
    directory,
    listener::{Job, Listener},
    message,
    rest::Failure,
    route::{Route, channel_of},
};
use crate::{Acceptance, Network, Place};

const KEY: &str = "chats";
const MOST_CHATS: usize = 100;
const PAGE: usize = 100;
const MOST_PAGES: usize = 10;
const READ_AGAIN_AFTER: Duration = Duration::from_secs(10);
const DISCORD_EPOCH_MS: i64 = 1_420_070_400_000;

/// A chat that the bot serves. Up to `read`, nothing in it was missed; a stranger's words from before they were
/// admitted must not come back as a request.
#[derive(Clone, Serialize, Deserialize)]
struct KnownChat {
    place: Place,
    read: u64,
}

pub struct Reader<'a> {
    listener: &'a Listener<'a>,
    /// The latest comes first.
    chats: Vec<KnownChat>,
    /// Those whose history could not be read yet. Their `read` stays where it is until it has been.
    behind: Vec<KnownChat>,
    read_again_at: Instant,
}

impl<'a> Reader<'a> {
    pub async fn run(listener: &'a Listener<'a>, mut jobs: mpsc::Receiver<Job>) {
        let chats = listener
            .host
            .note(KEY)
            .await
            .and_then(|chats| serde_json::from_str(&chats).ok());
        let mut reader = Self {
            listener,
            chats: chats.unwrap_or_default(),
            behind: Vec::new(),
            read_again_at: Instant::now(),
        };
        loop {
            tokio::select! {
                job = jobs.recv() => match job {
                    Some(Job::CatchUp) => reader.catch_up(reader.chats.clone()).await,
                    Some(Job::Message(message)) => reader.read(*message, None).await,
                    Some(Job::Taken(place, id)) => reader.mark_read(place, id).await,
                    None => return,
                },
                () = sleep_until(reader.read_again_at), if !reader.behind.is_empty() => {
                    reader.catch_up(reader.behind.clone()).await;
                }
            }
        }
    }

    async fn catch_up(&mut self, chats: Vec<KnownChat>) {
        let listener = self.listener;
        let histories =
            stream::iter(chats).map(|chat| async move { (history(listener, &chat).await, chat) });
        let mut histories = histories.buffered(4);
        self.behind.clear();
        while let Some((history, chat)) = histories.next().await {
            match history {
                Ok(messages) => {
                    for message in messages {
                        self.read(message, Some(chat.place.clone())).await;
                    }
                }
                Err(failure) => {
                    warn!(
                        "the history of Discord channel {} was not read: {}",
                        chat.place.chat, failure.description
                    );
                    let wait = failure
                        .wait
                        .unwrap_or_default()
                        .clamp(READ_AGAIN_AFTER, Duration::from_hours(1));
                    self.read_again_at = self.read_again_at.max(Instant::now() + wait);
                    self.behind.extend(failure.may_pass().then_some(chat));
                }
            }
        }
    }

    async fn read(&mut self, mut message: Message, place: Option<Place>) {
        let Listener {
            rest,
            network,
            directory,
            ..
        } = self.listener;
        let channel_id = message.channel_id;
        let server = message.guild_id;
        if message.author.id == directory.bot().0 {
            // People reply to results in a thread that the bot has opened, so it counts as known.
            let is_known = self
                .chats
                .iter()
                .any(|chat| channel_of(&chat.place) == Ok(channel_id));
            if !is_known
                && let Ok(place @ Place { topic: Some(_), .. }) =
                    directory.place(channel_id, server).await
            {
                self.mark_read(place, message.id.get()).await;
            }
            return;
        }
        if let Some(reason) = message::reason_to_ignore(&message) {
            return info!("ignored Discord message {}: {reason}", message.id);
        }
        let place = match place {
            Some(place) => place,
            None => persist(*network, || directory.place(channel_id, server))
                .await
                .unwrap_or_else(|_| directory::place(channel_id, None, server)),
        };
        if let Some(server) = place.server.as_ref().and_then(|server| server.parse().ok()) {
            directory.learn_roles(server, &message.mention_roles).await;
        }
        // Discord does not always send along the message that was replied to.
        if let Some(message_id) = message
            .message_reference
            .as_ref()
            .and_then(|reference| reference.message_id)
            && message.kind == MessageType::InlineReply
            && message.referenced_message.is_none()
        {
            message.referenced_message = rest
                .get(Route::ChannelMessage {
                    channel_id,
                    message_id,
                })
                .await
                .ok();
        }
        let incoming = message::translate(&message, place.clone(), directory);
        if self.listener.hand_over(incoming).await == Acceptance::Taken {
            self.mark_read(place, message.id.get()).await;
        }
    }

    /// Notes that nothing up to `id` was missed at `place`.
    async fn mark_read(&mut self, place: Place, id: u64) {
        if self.behind.iter().any(|chat| chat.place == place) {
            return;
        }
        let earlier = self
            .chats
            .iter()
            .position(|chat| chat.place == place)
            .map(|at| self.chats.remove(at));
        if self.chats.len() >= MOST_CHATS {
            // Each run may open a thread, and those must not push out a quiet channel.
            let oldest_thread = self
                .chats
                .iter()
                .rposition(|chat| chat.place.topic.is_some());
            self.chats.remove(oldest_thread.unwrap_or(MOST_CHATS - 1));
        }
        self.chats.insert(
            0,
            KnownChat {
                place,
                read: earlier.map_or(id, |chat| chat.read.max(id)),
            },
        );
        if let Err(error) = self
            .listener
            .host
            .save_note(KEY, serde_json::json!(self.chats).to_string())
            .await
        {
            warn!("a Discord chat is not noted for catching up: {error}");
        }
    }
}

/// The unread messages of the last hour, oldest first.
async fn history(listener: &Listener<'_>, chat: &KnownChat) -> Result<Vec<Message>, Failure> {
    let mut messages: Vec<Message> = Vec::new();
    let Ok(channel) = channel_of(&chat.place) else {
        return Ok(messages);
    };
    let hour_ago = (Utc::now().timestamp_millis() - 3_600_000 - DISCORD_EPOCH_MS)
        .max(0)
        .unsigned_abs()
        << 22;
    let mut after = chat.read.max(hour_ago);
    for _ in 0..MOST_PAGES {
        let page = persist(listener.network, || page(listener, channel, after)).await?;
        after = page
            .iter()
            .filter_map(|message| message["id"].as_str()?.parse().ok())
            .fold(after, u64::max);
        let is_last = page.len() < PAGE;
        messages.extend(page.into_iter().filter_map(|message| {
            let unknown =
                |_: &_| warn!("ignored a message of an unknown shape in Discord channel {channel}");
            serde_json::from_value(message).inspect_err(unknown).ok()
        }));
        if is_last {
            break;
        }
    }
    messages.sort_by_key(|message| message.id);
    Ok(messages)
}

async fn page(
    listener: &Listener<'_>,
    channel_id: ChannelId,
    after: u64,
) -> Result<Vec<Value>, Failure> {
    listener
        .rest
        .get(Route::MessagesAfter {
            channel_id,
            after,
            limit: PAGE,
        })
        .await
}

/// Tries a look-up a few times. Messages wait behind it, so it does not go on for long.
async fn persist<T, F: Future<Output = Result<T, Failure>>>(
    network: &dyn Network,
    look_up: impl Fn() -> F,
) -> Result<T, Failure> {
    for failures in 1..4 {
        match look_up().await {
            Err(failure) if failure.may_pass() && failure.wait < Some(Duration::from_secs(30)) => {
                sleep(
                    failure
                        .wait
                        .unwrap_or_else(|| network.pause_after(failures)),
                )
                .await;
            }
            result => return result,
        }
    }
    look_up().await
}
