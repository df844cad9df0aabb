//! One subject on its way to a chat: which of its posts differ from what was sent, and the next
//! request for each. `outcome` takes in what came of a request. Neither does any I/O.

use std::time::Duration;

use chrono::{DateTime, Utc};
use teamgate_adapters::{Limits, Outgoing};
use tokio::time::Instant;

use super::{
    fingerprint,
    layout::{self, Page},
    makeshift, merge,
    repeat::{self, Safeguard, Step},
    request::{Action, Attempt, Effect, Request},
    wanted::Wanted,
};
use crate::{
    chat::view::{CARD, Post, Urgency},
    config::Language,
    run::{Address, Place},
    store::{Delivery, Posted, Sent, Subject, Thread},
};

/// Something that deletes a post this often will not stop.
const MAX_LOSSES: u32 = 10;
/// A platform that keeps failing is tried for this long after a subject became due.
pub const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// The stored record of what a chat has been sent of a subject, and how the attempts are going.
pub struct PendingDelivery {
    pub subject: Subject,
    pub address: Address,
    pub language: Language,
    pub record: Delivery,
    /// The chat's id, if it has changed since the request.
    pub moved_to: Option<String>,
    /// A send without an intent may have taken effect without being recorded. A platform that knows its nonce again
    /// keeps the older content.
    pub is_in_doubt: bool,
    /// Failures in a row that may pass.
    pub failures: u32,
    pub retry_at: Option<Instant>,
    pub give_up_at: Instant,
    pub is_given_up: bool,
}

/// A post that differs from what was sent.
pub struct Owed {
    pub post: Post,
    /// That of its next request.
    pub urgency: Urgency,
    /// A message of it stands in the chat.
    pub is_begun: bool,
}

impl PendingDelivery {
    pub fn new(
        subject: Subject,
        address: Address,
        language: Language,
        record: Delivery,
        give_up_at: Instant,
    ) -> Self {
        Self {
            subject,
            address,
            language,
            record,
            moved_to: None,
            is_in_doubt: false,
            failures: 0,
            retry_at: None,
            give_up_at,
            is_given_up: false,
        }
    }

    /// Where the request came from, or what has taken that place.
    pub fn home(&self) -> Place {
        let mut place = self.address.place.clone();
        if let Some(chat) = &self.moved_to {
            place.chat = chat.clone();
        }
        if self.record.topic_gone {
            place.topic = None;
        }
        place
    }

    /// The posts that need a request, in their order. Deletions come last.
    pub fn owed(&self, wanted: &Wanted, limits: &Limits) -> Vec<Owed> {
        if self.is_given_up {
            return Vec::new();
        }
        let merged = merge::with_steps_merged(&wanted.posts, &self.record).into_iter();
        let mut posts: Vec<_> = merged
            .filter_map(|post| makeshift::within(limits, post))
            .collect();
        for (key, posted) in &self.record.posts {
            let is_wanted = wanted.keeps_others || posts.iter().any(|post| post.key == *key);
            if posted.first_message().is_some() && !is_wanted && limits.deletes {
                posts.push(Post::withdrawn(key));
            }
        }
        let owed = posts.into_iter().filter_map(|post| {
            Some(Owed {
                urgency: self.urgency(&post)?,
                is_begun: self.first_message(&post.key).is_some(),
                post,
            })
        });
        owed.collect()
    }

    /// `None` for a post that needs no request.
    fn urgency(&self, post: &Post) -> Option<Urgency> {
        if let Some(posted) = self.record.posts.get(&post.key) {
            if posted.losses >= MAX_LOSSES || posted.complete == Some(fingerprint::of_post(post)) {
                return None;
            }
            if posted.first_message().is_some() {
                return Some(post.urgency);
            }
        }
        if post.is_idle {
            return None;
        }
        // Only a draft can wait for its first message: anything else would lose its place.
        if post.is_draft() && !post.is_card() {
            Some(Urgency::Progress)
        } else {
            Some(Urgency::Content)
        }
    }

    /// The requests that a run under way will need at its end, for its answer and its final card.
    pub fn requests_at_end(&self, wanted: &Wanted, limits: &Limits) -> usize {
        if wanted.final_at.is_some() || self.is_given_up {
            return 0;
        }
        let has_card = limits.edits && wanted.posts.iter().any(Post::is_card);
        let is_answer_begun = wanted.posts.iter().any(|post| {
            let is_answer = post.is_draft() && !post.is_step && !post.is_card();
            is_answer && self.first_message(&post.key).is_some()
        });
        let needs_heading =
            !is_answer_begun && Safeguard::of(limits, limits.edits) == Safeguard::Heading;
        1 + usize::from(needs_heading) + usize::from(has_card)
    }

    /// The request for the first page of the post that differs. `None` if all stand.
    pub fn next_request(
        &self,
        owed: &Owed,
        wanted: &Wanted,
        limits: &Limits,
        clock: DateTime<Utc>,
    ) -> Option<Request> {
        let post = &owed.post;
        let untried = Posted::default();
        let posted = self.record.posts.get(&post.key).unwrap_or(&untried);
        let pages = layout::pages(post, posted, limits, self.language);
        let mut differences = differences(&pages, posted, limits.deletes);
        let (page, difference) = differences.next()?;
        let request = |place, action, is_last| Request {
            subject: self.subject,
            post: post.clone(),
            urgency: owed.urgency,
            place,
            action,
            is_last,
            attempt: None,
        };
        let is_last = differences.next().is_none();

        Some(match difference {
            Difference::Outdated(sent, wanted) => {
                let id = sent.id.clone();
                let message = wanted.whole.clone();
                let action = Action::Edit { page, id, message };
                request(sent.place.clone(), action, is_last)
            }
            Difference::Surplus(sent) => {
                let id = sent.id.clone();
                request(sent.place.clone(), Action::Delete { page, id }, is_last)
            }
            Difference::Missing(missing) => {
                if let Some(card) = self.card_that_needs_thread(owed, limits) {
                    let action = Action::OpenThread {
                        under: card.id.clone(),
                        title: wanted.thread_title.clone(),
                    };
                    return Some(request(card.place.clone(), action, false));
                }
                let place = self.place_of_send(post, posted);
                let safeguard = Safeguard::of(limits, missing.is_editable);
                let is_heading = sends_heading_first(post, safeguard);
                let content = if is_heading {
                    &missing.heading
                } else {
                    &missing.whole
                };
                let is_reply = post.is_reply && page == 0 && place == self.address.place;
                let message = Outgoing {
                    reply_to: self.address.request.clone().filter(|_| is_reply),
                    nonce: self.nonce(post, page, posted),
                    ..content.clone()
                };
                let action = Action::Send { page, message };
                let send = request(place, action, is_last && !is_heading);
                if safeguard == Safeguard::Intent {
                    self.with_intent(send, posted, limits, clock)
                } else {
                    send
                }
            }
        })
    }

    /// The send with its intent, or the look-up that must come before it.
    fn with_intent(
        &self,
        mut send: Request,
        posted: &Posted,
        limits: &Limits,
        clock: DateTime<Utc>,
    ) -> Request {
        let Action::Send { page, message } = &mut send.action else {
            return send;
        };
        let earlier = posted.intent.clone().filter(|intent| intent.page == *page);
        match repeat::next_step(earlier.as_ref(), *page, limits.repeats, clock) {
            Step::LookUp { since } => {
                send.action = Action::LookUp {
                    page: *page,
                    message: message.clone(),
                    since,
                };
            }
            Step::Send(intent) => {
                // A platform that knows the nonce again keeps the older content.
                let shows = if earlier.as_ref() == Some(&intent) {
                    fingerprint::UNKNOWN
                } else {
                    fingerprint::of_message(message)
                };
                if intent.may_repeat {
                    repeat::mark(message, limits, self.language);
                }
                send.attempt = Some(Attempt {
                    intent,
                    earlier,
                    shows,
                });
            }
        }
        send
    }

    /// Takes the request's intent into the record, and gives the effect that stores it.
    pub fn intend(&mut self, request: &Request) -> Option<Effect> {
        let intent = request.attempt.as_ref()?.intent.clone();
        self.posted_mut(&request.post).intent = Some(intent);
        Some(self.save())
    }

    /// Records that this version of the post needs no more requests.
    pub fn mark_complete(&mut self, post: &Post) {
        let posted = self.posted_mut(post);
        posted.complete = Some(fingerprint::of_post(post));
        // What was refused of a draft says nothing about the next version.
        if post.is_draft() {
            posted.plain = false;
            posted.refused.clear();
        }
    }

    pub fn posted_mut(&mut self, post: &Post) -> &mut Posted {
        self.record.posts.entry(post.key.clone()).or_default()
    }

    /// The effect that stores the record as it stands.
    pub fn save(&self) -> Effect {
        Effect::Save {
            subject: self.subject,
            delivery: self.record.clone(),
            new: None,
        }
    }

    fn first_message(&self, key: &str) -> Option<&Sent> {
        self.record.posts.get(key)?.first_message()
    }

    /// A run's first step opens a thread under its card.
    fn card_that_needs_thread(&self, owed: &Owed, limits: &Limits) -> Option<&Sent> {
        let can_open =
            limits.threads && self.record.thread == Thread::Untried && self.home().topic.is_none();
        self.first_message(CARD)
            .filter(|_| can_open && owed.post.is_step && !owed.is_begun)
    }

    /// A step begins in the thread, and a post that has begun there stays there.
    fn place_of_send(&self, post: &Post, posted: &Posted) -> Place {
        let Thread::Open(thread) = &self.record.thread else {
            return self.home();
        };
        let belongs_in_thread = match posted.first_message() {
            Some(first) => first.place == *thread,
            None => post.is_step,
        };
        if belongs_in_thread {
            thread.clone()
        } else {
            self.home()
        }
    }

    /// The same for every attempt at one send. The request's id keeps it apart from the sends of
    /// another store that was used with this bot before.
    fn nonce(&self, post: &Post, page: usize, posted: &Posted) -> String {
        let send = format!(
            "{:?} {:?} {} {page} {}",
            self.subject, self.address.request, post.key, posted.sends
        );
        let hash = fingerprint::of_texts(&[self.address.room.key(), &send]);
        format!("{hash:016x}")
    }
}

impl Owed {
    /// About how many requests the post still needs.
    pub fn estimate_requests(&self, limits: &Limits) -> usize {
        let safeguard = Safeguard::of(limits, limits.edits);
        let for_each_page = 1 + usize::from(sends_heading_first(&self.post, safeguard));
        let all = layout::estimate_pages(&self.post, limits) * for_each_page;
        (all - usize::from(self.is_begun)).max(1)
    }
}

/// Such a send carries no content: an edit, which can be repeated safely, brings that.
fn sends_heading_first(post: &Post, safeguard: Safeguard) -> bool {
    post.must_arrive_once && safeguard == Safeguard::Heading
}

/// How one message differs from its page.
enum Difference<'a> {
    Missing(&'a Page),
    Outdated(&'a Sent, &'a Page),
    Surplus(&'a Sent),
}

/// Only those that the platform can mend.
fn differences<'a>(
    pages: &'a [Option<Page>],
    posted: &'a Posted,
    deletes: bool,
) -> impl Iterator<Item = (usize, Difference<'a>)> {
    (0..pages.len().max(posted.parts.len())).filter_map(move |number| {
        let sent = posted.parts.get(number).and_then(Option::as_ref);
        let difference = match (pages.get(number), sent) {
            (Some(Some(page)), None) => Difference::Missing(page),
            (Some(Some(page)), Some(sent))
                if page.is_editable && sent.shows != fingerprint::of_message(&page.whole) =>
            {
                Difference::Outdated(sent, page)
            }
            (None, Some(sent)) if deletes => Difference::Surplus(sent),
            _ => return None,
        };
        Some((number, difference))
    })
}
