//! What follows from a request's outcome: how the record changes, and so what is tried next.

use std::time::Duration;

use teamgate_adapters::{Outgoing, SendError};
use tokio::time::Instant;

use super::{
    fingerprint,
    pending::PendingDelivery,
    request::{Action, Effect, Outcome, Request, Success},
};
use crate::store::{Sent, Thread};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);

impl PendingDelivery {
    /// Takes in how `request` ended, and returns what must be stored.
    pub fn record_outcome(
        &mut self,
        request: &Request,
        outcome: Outcome,
        now: Instant,
    ) -> Vec<Effect> {
        match outcome {
            Ok(success) => vec![self.succeed(request, success)],
            Err(SendError::Wait { time, .. }) => vec![Effect::Hold(time)],
            Err(error @ SendError::TryAgain(_)) => {
                self.doubt(request);
                self.back_off(&error, now).into_iter().collect()
            }
            Err(refusal) => {
                let effect = self.work_around(request, refusal);
                effect.into_iter().chain([self.save()]).collect()
            }
        }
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
            (Action::Send { page, message }, Success::Sent(id)) => {
                let mut sent = standing(&id, message);
                if self.is_in_doubt {
                    sent.shows = fingerprint::UNKNOWN;
                    is_complete = false;
                }
                new = post.target.map(|target| (sent.clone(), target));
                let posted = self.posted_mut(post);
                posted.sends += 1;
                posted.set_part(*page, Some(sent));
            }
            (Action::Edit { page, id, message }, _) => {
                let sent = standing(id, message);
                self.posted_mut(post).set_part(*page, Some(sent));
            }
            (Action::Delete { page, .. }, _) => self.posted_mut(post).set_part(*page, None),
            (_, Success::ThreadOpened(thread)) => self.record.thread = Thread::Open(thread),
            (Action::Send { .. } | Action::OpenThread { .. }, _) => {}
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
            Action::OpenThread { .. } => {}
        }
    }

    fn back_off(&mut self, error: &SendError, now: Instant) -> Option<Effect> {
        let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(self.failures));
        self.failures += 1;
        self.retry_at = Some(now + backoff.min(LONGEST_BACKOFF));
        // What is old at a start still gets a few attempts.
        let is_hopeless = backoff > LONGEST_BACKOFF && now > self.give_up_at;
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
        // A draft is skipped, so that its refusal cannot count against the result.
        if post.is_draft() {
            self.mark_complete(post);
            return None;
        }
        posted.refused.push(page);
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
