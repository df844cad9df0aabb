//! One subject on its way to a chat: what it should show, what it has been sent, and one request at a time.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use teamgate_adapters::{Outgoing, Place, SendError};
use tokio::time::Instant;

use super::layout::{self, Change};
use crate::{
    chat::{
        Bot, texts,
        view::{CARD, Post, Urgency, view, view_notice},
    },
    config::Language,
    engine::Watch,
    run::{Kind, excerpt},
    store::{Delivery, Due, Posted, Result, Sent, Store, StoreError, Subject, Thread},
};

/// Something that deletes a post this often will not stop.
const MAX_LOSSES: u32 = 10;
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);
const GIVE_UP_AFTER: TimeDelta = TimeDelta::days(1);

pub struct Parcel {
    pub due: Due,
    /// `None` for a notice, and for a run that cannot be read.
    pub watch: Option<Watch>,
    pub not_before: Option<Instant>,
    language: Language,
    delivery: Delivery,
    failures: u32,
    given_up: bool,
}

/// How a parcel stands.
pub struct Look {
    /// The posts that differ from what was sent, each with the urgency of its next request.
    pub pending: Vec<(Urgency, Post)>,
    /// Set once nothing more will come by itself: the number of events that the posts follow from.
    pub final_at: Option<usize>,
}

/// What a request meant for the chat's budget.
pub enum Effort {
    None,
    Sent,
    Edited,
    Wait { time: Duration, whole_bot: bool },
}

impl Parcel {
    pub async fn open(outbox: &super::Outbox, due: Due) -> Result<Self> {
        let (store, config) = (&outbox.store, &outbox.services.config());
        let watch = match due.subject {
            Subject::Run(id) => unless_damaged(outbox.services.runs.watch(id).await)?,
            Subject::Notice(_) => None,
        };
        let language = match (&watch, &due.notice) {
            (Some(watch), _) => watch.run().spec.origin.language,
            (None, notice) => texts::language(
                config,
                notice.as_ref().map_or("", |notice| &notice.text),
                None,
            ),
        };
        let delivery = store.delivery(due.subject).await?;
        Ok(Self {
            due,
            watch,
            not_before: None,
            language,
            delivery,
            failures: 0,
            given_up: false,
        })
    }

    pub fn look(&mut self) -> Look {
        let (posts, final_at) = match (&mut self.watch, &self.due.notice, self.due.subject) {
            (Some(watch), ..) => {
                let (run, drafts, driven) = watch.read(|progress| {
                    let drafts = progress
                        .drafts
                        .iter()
                        .map(|(&agent, draft)| (agent, Arc::from(&*draft.text)));
                    (progress.run.clone(), drafts.collect(), progress.driven)
                });
                let mut posts = view(&run, &drafts, Utc::now());
                let withdrawn = self.delivery.posts.iter().filter(|(key, posted)| {
                    posted.parts.iter().any(Option::is_some)
                        && posts.iter().all(|post| post.key != **key)
                });
                let withdrawn: Vec<_> = withdrawn.map(|(key, _)| Post::withdrawn(key)).collect();
                posts.extend(withdrawn);
                (posts, (!driven).then_some(run.events))
            }
            (None, Some(notice), _) => (vec![view_notice(notice)], Some(0)),
            (None, None, subject) => (
                Vec::from_iter(Post::unreadable(subject, self.language)),
                Some(usize::MAX),
            ),
        };
        let pending = posts
            .into_iter()
            .filter(|_| !self.given_up)
            .filter_map(|post| Some((self.urgency(&post)?, post)));
        Look {
            pending: pending.collect(),
            final_at,
        }
    }

    pub fn asks(&self) -> bool {
        self.watch
            .as_ref()
            .is_some_and(|watch| watch.run().open_questions().next().is_some())
    }

    /// Its place in the chat's line. An assistant's words go after the posts of a team that it has run.
    pub fn in_line_since(&self) -> Option<DateTime<Utc>> {
        let run = self.watch.as_ref()?.run();
        Some(if run.spec.kind == Kind::Assistant {
            run.updated_at
        } else {
            run.created_at
        })
    }

    /// `None` for a post that needs no request.
    fn urgency(&self, post: &Post) -> Option<Urgency> {
        let posted = self.delivery.posts.get(&post.key);
        if posted.is_some_and(|posted| {
            posted.losses >= MAX_LOSSES || posted.complete == Some(layout::of_post(post))
        }) {
            return None;
        }
        match posted.is_some_and(|posted| posted.parts.iter().any(Option::is_some)) {
            true => Some(post.urgency),
            false if post.idle => None,
            // Only a draft can wait for its first message: anything else would lose its place.
            false if post.urgency == Urgency::Progress && post.key != CARD => {
                Some(Urgency::Progress)
            }
            false => Some(Urgency::Content),
        }
    }

    /// Makes at most one request for `post`, and stores what came of it.
    pub async fn advance(&mut self, store: &Store, bot: &Bot, post: &Post) -> Result<Effort> {
        let home = self.home(store).await?;
        let limits = bot.channel.limits(&home);
        let mut posted = self
            .delivery
            .posts
            .get(&post.key)
            .cloned()
            .unwrap_or_default();
        let pages = if post.is_withdrawn {
            Vec::new()
        } else {
            layout::pages(post, &posted, &limits, self.language)
        };
        let heading_first = post.once && !limits.idempotent;

        let (mut effort, mut new) = (Effort::None, None);
        if let Some((index, change)) = layout::next_change(&pages, &posted, heading_first) {
            let is_first = posted.parts.iter().all(Option::is_none);
            if post.aside
                && is_first
                && limits.threads
                && home.topic.is_none()
                && self.delivery.thread == Thread::Untried
            {
                return self.open_thread(store, bot).await;
            }
            let place = match (
                &change,
                posted.parts.iter().flatten().next(),
                &self.delivery.thread,
            ) {
                (Change::Edit(sent, _) | Change::Delete(sent), ..) => sent.place.clone(),
                (_, Some(first), Thread::Open(thread)) if first.place == *thread => thread.clone(),
                (_, None, Thread::Open(thread)) if post.aside => thread.clone(),
                _ => home,
            };
            posted.parts.resize(posted.parts.len().max(index + 1), None);
            posted.complete = None;
            effort = if matches!(change, Change::Edit(..)) {
                Effort::Edited
            } else {
                Effort::Sent
            };
            match self
                .request(bot, post, &posted, index, &change, &place)
                .await
            {
                Ok(sent) => {
                    new = sent
                        .clone()
                        .filter(|_| matches!(change, Change::Send(_)))
                        .zip(post.target);
                    posted.sends += u32::from(matches!(change, Change::Send(_)));
                    (posted.parts[index], self.failures) = (sent, 0);
                }
                Err(error) => {
                    if let Some(effort) = self
                        .recover(store, &mut posted, index, &change, &place, error)
                        .await?
                    {
                        return Ok(effort);
                    }
                }
            }
        }
        if layout::next_change(&pages, &posted, heading_first).is_none() {
            posted.complete = Some(layout::of_post(post));
            // What was refused of a draft says nothing about the next version.
            if post.urgency == Urgency::Progress {
                (posted.plain, posted.refused) = Default::default();
            }
        }
        self.delivery.posts.insert(post.key.clone(), posted);
        let new = new.map(|(sent, target)| (bot.name.clone(), sent, target));
        store
            .save_delivery(self.due.subject, self.delivery.clone(), new)
            .await
            .map(|()| effort)
    }

    /// Returns the message as it stands afterwards.
    async fn request(
        &self,
        bot: &Bot,
        post: &Post,
        posted: &Posted,
        index: usize,
        change: &Change,
        place: &Place,
    ) -> Result<Option<Sent>, SendError> {
        let (id, message) = match change {
            Change::Delete(sent) => {
                return bot.channel.delete(place, &sent.id).await.map(|()| None);
            }
            Change::Edit(sent, message) => (
                bot.channel
                    .edit(place, &sent.id, message)
                    .await
                    .map(|()| sent.id.clone())?,
                message,
            ),
            Change::Send(message) => {
                let address = &self.due.address;
                let reply_to = address
                    .request
                    .clone()
                    .filter(|_| post.is_reply && index == 0 && *place == address.place);
                // The request's id keeps it apart from the sends of a store that was used with this bot before.
                let once = format!(
                    "{:?} {:?} {} {index} {}",
                    self.due.subject, address.request, post.key, posted.sends
                );
                let nonce = format!(
                    "{:016x}",
                    layout::fingerprint([&address.room, &once], None, &[])
                );
                (
                    bot.channel
                        .send(
                            place,
                            &Outgoing {
                                reply_to,
                                nonce,
                                ..message.clone()
                            },
                        )
                        .await?,
                    message,
                )
            }
        };
        Ok(Some(Sent {
            place: place.clone(),
            id,
            shows: layout::of_message(message),
        }))
    }

    /// Changes what the next attempt will do. `Some` where the same request is simply made again later.
    async fn recover(
        &mut self,
        store: &Store,
        posted: &mut Posted,
        index: usize,
        change: &Change,
        place: &Place,
        error: SendError,
    ) -> Result<Option<Effort>> {
        let in_thread = self.delivery.thread == Thread::Open(place.clone());
        let has_file = matches!(change, Change::Send(message) | Change::Edit(_, message) if message.file.is_some());
        match error {
            SendError::Wait { .. } | SendError::TryAgain(_) => {
                return self.put_off(store, error).await.map(Some);
            }
            _ if matches!(change, Change::Delete(_)) => {}
            SendError::MessageGone if matches!(change, Change::Edit(..)) => {}
            SendError::TopicGone | SendError::ChatGone(_) if in_thread => {
                self.delivery.thread = Thread::Refused
            }
            SendError::TopicGone if place.topic.is_some() => self.delivery.topic_gone = true,
            SendError::ChatMoved(to) if to != place.chat => {
                store
                    .move_chat(&self.due.address.channel, place.chat.clone(), to)
                    .await?;
            }
            SendError::ChatGone(_) => {
                self.given_up = true;
                return self.note(store, &error).await.map(|()| None);
            }
            _ if !posted.plain && (!has_file || error == SendError::BadFormatting) => {
                posted.plain = true;
                return Ok(None);
            }
            _ => {
                posted.refused.push(index);
                return self.note(store, &error).await.map(|()| None);
            }
        }
        // The message is out of reach, so the part is posted anew, if it is still wanted.
        (posted.parts[index], posted.losses) = (None, posted.losses + 1);
        Ok(None)
    }

    async fn put_off(&mut self, store: &Store, error: SendError) -> Result<Effort> {
        if let SendError::Wait { time, whole_bot } = error {
            return Ok(Effort::Wait { time, whole_bot });
        }
        self.failures += 1;
        if self.failures == 1 {
            tracing::warn!("a post is tried again: {error}");
        }
        let backoff = Duration::from_millis(500) * 2u32.pow(self.failures.min(8) - 1);
        self.not_before = Some(Instant::now() + backoff.min(LONGEST_BACKOFF));
        if backoff > LONGEST_BACKOFF && Utc::now() - self.due.since > GIVE_UP_AFTER {
            self.given_up = true;
            self.note(store, &error).await?;
        }
        Ok(Effort::Sent)
    }

    async fn open_thread(&mut self, store: &Store, bot: &Bot) -> Result<Effort> {
        let card = self
            .delivery
            .posts
            .get(CARD)
            .and_then(|card| card.parts.first()?.as_ref());
        let opened = match card.zip(self.watch.as_ref().map(Watch::run)) {
            Some((card, run)) => {
                let title = format!("{} · {}", excerpt(&run.team().name, 60), run.id);
                bot.channel.open_thread(&card.place, &card.id, &title).await
            }
            None => Err(SendError::MessageGone),
        };
        self.delivery.thread = match opened {
            Ok(thread) => Thread::Open(thread),
            Err(error @ (SendError::Wait { .. } | SendError::TryAgain(_))) => {
                return self.put_off(store, error).await;
            }
            Err(_) => Thread::Refused,
        };
        store
            .save_delivery(self.due.subject, self.delivery.clone(), None)
            .await
            .map(|()| Effort::Sent)
    }

    /// Where the request came from, or what has taken that place.
    async fn home(&self, store: &Store) -> Result<Place> {
        let (channel, asked_at) = (&self.due.address.channel, self.due.address.place.clone());
        let chat = store
            .moved_to(channel, &asked_at.chat)
            .await?
            .unwrap_or(asked_at.chat);
        Ok(Place {
            chat,
            topic: asked_at.topic.filter(|_| !self.delivery.topic_gone),
            ..asked_at
        })
    }

    async fn note(&self, store: &Store, error: &SendError) -> Result<()> {
        tracing::warn!(subject = ?self.due.subject, "a post cannot be delivered: {error}");
        store
            .note_undelivered(
                self.due.address.clone(),
                self.due.subject,
                error.to_string(),
            )
            .await
    }
}

/// A damaged record must not hold up the chat's other posts.
fn unless_damaged<T: Default>(read: Result<T>) -> Result<T> {
    match read {
        Err(error @ StoreError::Damaged { .. }) => {
            tracing::error!("{error}");
            Ok(T::default())
        }
        read => read,
    }
}
