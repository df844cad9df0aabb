//! What follows from a request's outcome: how the record changes, and so what is tried next.

use teamgate_adapters::{Outgoing, SendError};
use tokio::time::Instant;

use super::{
    fingerprint,
    pending::PendingDelivery,
    repeat,
    request::{Action, Effect, Outcome, Request, Success},
};
use crate::{
    net::Backoff,
    store::{Sent, Thread},
};

impl PendingDelivery {
    /// Takes in how `request` ended, and returns what must be stored.
    pub fn record_outcome(
        &mut self,
        request: &Request,
        outcome: Outcome,
        now: Instant,
    ) -> Vec<Effect> {
        let mut effects = Vec::new();
        match outcome {
            Ok(Success::LookedUp(None)) => effects.extend(self.miss(request, false)),
            Ok(success) => return vec![self.succeed(request, success)],
            Err(error @ SendError::TryAgain(_)) => {
                self.doubt(request);
                effects.extend(self.back_off(&error, now));
                if request.attempt.is_none() {
                    return effects;
                }
                effects.extend(self.end_attempts_if_exhausted(request));
            }
            Err(error) if error.may_pass() => {
                match error {
                    SendError::Wait { time, .. } => effects.push(Effect::Hold(time)),
                    _ => effects.extend(self.back_off(&error, now)),
                }
                if request.attempt.is_none() {
                    return effects;
                }
                self.take_back_intent(request);
            }
            Err(refusal) => {
                self.take_back_intent(request);
                effects.extend(self.work_around(request, refusal));
            }
        }
        effects.push(self.save());
        effects
    }

    /// The attempt has had no effect.
    fn take_back_intent(&mut self, request: &Request) {
        if let Some(attempt) = &request.attempt {
            self.posted_mut(&request.post).intent = attempt.earlier.clone();
        }
    }

    /// The history lacks the message, or cannot be read.
    fn miss(&mut self, request: &Request, is_unreadable: bool) -> Option<Effect> {
        let intent = self.posted_mut(&request.post).intent.as_mut()?;
        intent.is_looked_up = true;
        intent.may_repeat |= is_unreadable;
        self.end_attempts_if_exhausted(request)
    }

    /// A message that is never confirmed counts as refused, so a notice takes its place.
    fn end_attempts_if_exhausted(&mut self, request: &Request) -> Option<Effect> {
        let posted = self.posted_mut(&request.post);
        let intent = posted
            .intent
            .take_if(|intent| repeat::is_exhausted(intent))?;
        let reason = SendError::Refused("the platform never confirmed it".into());
        self.drop_page(request, intent.page, &reason)
    }

    fn succeed(&mut self, request: &Request, success: Success) -> Effect {
        self.failures = 0;
        let post = &request.post;
        let standing = |id: &str, message: &Outgoing| Sent {
            place: request.place.clone(),
            id: id.into(),
            shows: fingerprint::of_message(message),
        };
        let mut is_complete = request.is_last;
        let mut new = None;
        match (&request.action, success) {
            (Action::Send { page, message }, Success::Sent(id))
            | (Action::LookUp { page, message, .. }, Success::LookedUp(Some(id))) => {
                let mut sent = standing(&id, message);
                if let Some(attempt) = &request.attempt {
                    sent.shows = attempt.shows;
                } else if self.is_in_doubt || matches!(request.action, Action::LookUp { .. }) {
                    sent.shows = fingerprint::UNKNOWN;
                }
                is_complete &= sent.shows != fingerprint::UNKNOWN;
                let target = post.target.filter(|_| !id.is_empty());
                new = target.map(|target| (sent.clone(), target));
                let posted = self.posted_mut(post);
                posted.intent = None;
                posted.sends += 1;
                posted.set_part(*page, Some(sent));
            }
            (Action::Edit { page, id, message }, _) => {
                let sent = standing(id, message);
                self.posted_mut(post).set_part(*page, Some(sent));
            }
            (Action::Delete { page, .. }, _) => self.posted_mut(post).set_part(*page, None),
            (_, Success::ThreadOpened(thread)) => self.record.thread = Thread::Open(thread),
            (Action::Send { .. } | Action::LookUp { .. } | Action::OpenThread { .. }, _) => {}
        }
        if is_complete {
            self.mark_complete(post);
        }
        Effect::Save {
            subject: self.subject,
            delivery: self.record.clone(),
            new,
        }
    }

    /// The request may or may not have taken effect.
    fn doubt(&mut self, request: &Request) {
        match request.action {
            // A notice never changes, so any attempt leaves the same content.
            Action::Send { .. } => self.is_in_doubt = self.subject.run().is_some(),
            Action::Edit { page, .. } | Action::Delete { page, .. } => {
                let posted = self.posted_mut(&request.post);
                posted.complete = None;
                if let Some(Some(sent)) = posted.parts.get_mut(page) {
                    sent.shows = fingerprint::UNKNOWN;
                }
            }
            Action::LookUp { .. } | Action::OpenThread { .. } => {}
        }
    }

    fn back_off(&mut self, error: &SendError, now: Instant) -> Option<Effect> {
        self.failures += 1;
        let pause = Backoff::CHAT.after(self.failures);
        self.retry_at = Some(now + pause);
        // What is old at a start still gets a few attempts.
        let is_hopeless = pause == Backoff::CHAT.longest && now > self.give_up_at;
        is_hopeless.then(|| self.give_up(error))
    }

    /// Changes the record so that the next attempt differs from the one that was refused.
    fn work_around(&mut self, request: &Request, refusal: SendError) -> Option<Effect> {
        let (page, message) = match &request.action {
            Action::Send { page, message } | Action::Edit { page, message, .. } => (*page, message),
            Action::Delete { page, .. } => {
                self.lose(request, *page);
                return None;
            }
            Action::LookUp { .. } => return self.miss(request, true),
            Action::OpenThread { .. } => {
                self.record.thread = Thread::Refused;
                return None;
            }
        };
        let place = &request.place;
        let is_in_thread = self.record.thread == Thread::Open(place.clone());
        let mut effect = None;
        match refusal {
            SendError::MessageGone if matches!(request.action, Action::Edit { .. }) => {}
            SendError::TopicGone | SendError::ChatGone(_) if is_in_thread => {
                self.record.thread = Thread::Refused;
            }
            SendError::TopicGone if place.topic.is_some() => self.record.topic_gone = true,
            SendError::ChatMoved(to) if to != place.chat => {
                self.moved_to = Some(to.clone());
                let from = place.chat.clone();
                effect = Some(Effect::MoveChat { from, to });
            }
            SendError::ChatGone(_) => return Some(self.give_up(&refusal)),
            _ => return self.simplify(request, page, message, &refusal),
        }
        self.lose(request, page);
        effect
    }

    /// The message is out of reach, so its page is posted anew if it is still wanted.
    fn lose(&mut self, request: &Request, page: usize) {
        let posted = self.posted_mut(&request.post);
        posted.set_part(page, None);
        posted.losses += 1;
    }

    /// The content was refused. It is tried without formatting, and then a notice takes its place.
    fn simplify(
        &mut self,
        request: &Request,
        page: usize,
        message: &Outgoing,
        refusal: &SendError,
    ) -> Option<Effect> {
        let post = &request.post;
        let posted = self.posted_mut(post);
        posted.complete = None;
        let may_be_formatting = message.file.is_none() || *refusal == SendError::BadFormatting;
        if !posted.plain && may_be_formatting {
            posted.plain = true;
            return None;
        }
        self.drop_page(request, page, refusal)
    }

    fn drop_page(&mut self, request: &Request, page: usize, refusal: &SendError) -> Option<Effect> {
        let post = &request.post;
        // A draft is skipped, so that its refusal cannot count against the result.
        if post.is_draft() {
            self.mark_complete(post);
            return None;
        }
        self.posted_mut(post).refused.push(page);
        Some(self.undelivered(refusal))
    }

    fn give_up(&mut self, error: &SendError) -> Effect {
        self.is_given_up = true;
        self.undelivered(error)
    }

    fn undelivered(&self, error: &SendError) -> Effect {
        Effect::NoteUndelivered {
            subject: self.subject,
            address: self.address.clone(),
            reason: error.to_string(),
        }
    }
}
