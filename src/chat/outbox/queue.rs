//! Decides what one chat is sent next, from what is wanted, what was sent, the last outcome and
//! what the channel says it can take. It does no I/O and reads no clock.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use chrono::{DateTime, Utc};
use teamgate_adapters::{Limits, Rate};
use tokio::time::Instant;

use super::{
    merge,
    pace::{self, Pacer, Share},
    pending::{Owed, PendingDelivery},
    replies::ReplyBudget,
    request::{Action, Effect, Outcome, Request},
    wanted::Wanted,
};
use crate::{
    chat::view::{CLOCK_STEP, Urgency},
    run::Place,
    store::Subject,
};

/// Requests often come together. Under a slow rate, progress waits this long after a new card, so
/// that the first run does not use the room of the others.
const WAIT_FOR_OTHER_RUNS: Duration = Duration::from_secs(2);

/// All that a decision depends on, beside the queue itself.
pub struct Situation<'a> {
    /// For each subject in the queue.
    pub wanted: &'a BTreeMap<Subject, Wanted>,
    /// What the channel can take at a place.
    pub limits_at: &'a dyn Fn(&Place) -> Limits,
    /// The budget that all chats of the bot share.
    pub bot_pacer: &'a Pacer,
    pub bot_rates: &'a [Rate],
    /// Other chats wait for that budget, and it is their turn.
    pub are_others_ahead: bool,
    pub now: Instant,
    /// The same moment, in the form that is stored.
    pub clock: DateTime<Utc>,
}

impl Situation<'_> {
    fn bot_slot(&self, share: Share) -> Option<Instant> {
        self.bot_pacer.next_slot(self.bot_rates, share, self.now)
    }
}

pub enum Next {
    /// Store what [`ChatQueue::intend`] gives, make it, and hand its outcome to [`ChatQueue::record_outcome`].
    Request(Box<Request>),
    Store(Box<Effect>),
    /// Ask again then, or as soon as what is wanted changes.
    SleepUntil(Instant),
    /// Only the bot's budget is in the way. Ask again at the front of its line, and not before `until`.
    WaitInLine {
        is_first_message: bool,
        until: Instant,
    },
    /// Nothing is owed and the budget is whole, so the queue can be dropped.
    Done,
}

/// What one chat is owed, and its budget.
pub struct ChatQueue {
    limits: Limits,
    deliveries: BTreeMap<Subject, PendingDelivery>,
    pacer: Pacer,
    replies: ReplyBudget,
    next_progress: Option<Instant>,
    /// When each post last showed progress, so that they take turns.
    progress_shown: HashMap<(Subject, String), Instant>,
}

/// A post that could have the next request.
struct Candidate {
    subject: Subject,
    owed: Owed,
    limits: Limits,
}

/// The least goes first. The fields are compared in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_reply_that_yields: bool,
    is_progress: bool,
    is_step_that_yields: bool,
    urgency: Urgency,
    progress_shown: Option<Instant>,
    can_wait: bool,
    in_line_since: Option<DateTime<Utc>>,
}

impl ChatQueue {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            deliveries: BTreeMap::new(),
            pacer: Pacer::default(),
            replies: ReplyBudget::default(),
            next_progress: None,
            progress_shown: HashMap::new(),
        }
    }

    /// It stays in the queue until an [`Effect::Settle`] names it.
    pub fn add(&mut self, delivery: PendingDelivery) {
        self.deliveries.insert(delivery.subject, delivery);
    }

    /// Makes no request for this long.
    pub fn hold(&mut self, time: Duration, now: Instant) {
        self.pacer.hold(time, now);
    }

    /// The most urgent thing that the budgets allow.
    pub fn next(&mut self, situation: &Situation) -> Next {
        let now = situation.now;
        if self.deliveries.is_empty() {
            let rested_at = self.pacer.rested_at(self.limits.rates, now);
            let rested_at = rested_at.max(self.replies.rested_at(now));
            return rested_at.map_or(Next::Done, Next::SleepUntil);
        }

        let mut candidates = Vec::new();
        let mut reserved = 0;
        let mut wake_at = now + CLOCK_STEP;
        for (&subject, delivery) in &self.deliveries {
            let wanted = &situation.wanted[&subject];
            let limits = (situation.limits_at)(&delivery.home());
            let owed = delivery.owed(wanted, &limits);
            if let Some(events) = wanted.final_at.filter(|_| owed.is_empty()) {
                return self.settle(subject, events);
            }
            reserved += delivery.requests_at_end(wanted, &limits);
            match delivery.retry_at.filter(|&time| time > now) {
                Some(later) => wake_at = wake_at.min(later),
                None => candidates.extend(owed.into_iter().map(|owed| Candidate {
                    subject,
                    owed,
                    limits,
                })),
            }
        }

        let is_short = self.is_short(&candidates, reserved, situation);
        if is_short && let Some(effect) = self.merge_steps(situation) {
            return Next::Store(Box::new(effect));
        }
        candidates.sort_by_cached_key(|candidate| self.rank(candidate, situation, is_short));
        for candidate in candidates {
            match self.next_slot(&candidate, reserved, situation) {
                Some(later) => wake_at = wake_at.min(later),
                None => return self.serve_in_turn(&candidate, situation),
            }
        }
        Next::SleepUntil(wake_at)
    }

    /// What must be stored before the request is made, if anything.
    pub fn intend(&mut self, request: &Request) -> Option<Effect> {
        self.delivery_mut(request.subject).intend(request)
    }

    /// Takes in how a request ended. The effects must be stored before the next one is made.
    pub fn record_outcome(
        &mut self,
        request: &Request,
        outcome: Outcome,
        now: Instant,
    ) -> Vec<Effect> {
        // It counts from its end, as the platform may have seen it that late.
        self.pacer.count(self.limits.rates, now);
        self.space_out_progress(request, outcome.is_ok(), now);
        let delivery = self.delivery_mut(request.subject);
        let effects = delivery.record_outcome(request, outcome, now);
        for effect in &effects {
            if let Effect::Hold(time) = effect {
                self.hold(*time, now);
            }
        }
        effects
    }

    fn settle(&mut self, subject: Subject, events: usize) -> Next {
        self.deliveries.remove(&subject);
        self.progress_shown.retain(|(of, _), _| *of != subject);
        Next::Store(Box::new(Effect::Settle { subject, events }))
    }

    /// Whether the budget is too small for all that is owed, leaving aside progress and the replies that yield.
    fn is_short(&self, candidates: &[Candidate], reserved: usize, situation: &Situation) -> bool {
        let needed = candidates
            .iter()
            .filter(|candidate| candidate.owed.urgency != Urgency::Progress)
            .filter(|candidate| !self.is_reply_that_yields(candidate, situation))
            .map(|candidate| candidate.owed.estimate_requests(&candidate.limits))
            .sum();
        let is_short =
            |pacer: &Pacer, rates| pacer.is_short(rates, needed, reserved, situation.now);
        is_short(&self.pacer, self.limits.rates)
            || is_short(situation.bot_pacer, situation.bot_rates)
    }

    fn is_reply_that_yields(&self, candidate: &Candidate, situation: &Situation) -> bool {
        let reply = situation.wanted[&candidate.subject].group_reply;
        reply.is_some_and(|reply| self.replies.yields(reply, situation.now))
    }

    /// Merges the steps of the first run that has several waiting.
    fn merge_steps(&mut self, situation: &Situation) -> Option<Effect> {
        self.deliveries.values_mut().find_map(|delivery| {
            let posts = &situation.wanted[&delivery.subject].posts;
            merge::merge_unsent_steps(posts, &mut delivery.record).then(|| delivery.save())
        })
    }

    fn rank(&self, candidate: &Candidate, situation: &Situation, is_short: bool) -> Rank {
        let Candidate { subject, owed, .. } = candidate;
        let wanted = &situation.wanted[subject];
        let is_progress = owed.urgency == Urgency::Progress;
        let progress_shown = self.progress_shown.get(&(*subject, owed.post.key.clone()));
        Rank {
            is_reply_that_yields: self.is_reply_that_yields(candidate, situation),
            is_progress,
            is_step_that_yields: is_short && owed.post.is_step && !is_progress,
            urgency: owed.urgency,
            progress_shown: progress_shown.copied().filter(|_| is_progress),
            can_wait: !wanted.goes_first,
            in_line_since: wanted.in_line_since,
        }
    }

    /// When the post's next request may go, or join the bot's line. `None` means at once. Steps, progress and
    /// replies that yield leave what is `reserved` for the ends of the runs under way.
    fn next_slot(
        &self,
        candidate: &Candidate,
        reserved: usize,
        situation: &Situation,
    ) -> Option<Instant> {
        let owed = &candidate.owed;
        let now = situation.now;
        let is_progress = owed.urgency == Urgency::Progress;
        // A step needs room for its heading and its text, and progress must not take that first.
        let share = if is_progress {
            Share::Spare(reserved + 1)
        } else if owed.post.is_step {
            Share::Leaving(reserved + usize::from(!owed.is_begun))
        } else if self.is_reply_that_yields(candidate, situation) {
            // One more than a step leaves, so that it never takes a step's room.
            Share::Leaving(reserved + 2)
        } else {
            Share::Whole
        };
        let reply = situation.wanted[&candidate.subject].group_reply;
        let reply_slot = reply.and_then(|reply| self.replies.next_slot(reply, now));
        let pause = self.next_progress.filter(|&time| is_progress && time > now);
        let chat_slot = self.pacer.next_slot(self.limits.rates, share, now);
        let mut bot_slot = situation.bot_slot(share);
        if is_progress && situation.are_others_ahead {
            bot_slot = bot_slot.max(Some(now + self.limits.progress_every));
        } else if !is_progress && bot_slot == situation.bot_slot(Share::Whole) {
            bot_slot = None;
        }
        pause.max(reply_slot).max(chat_slot).max(bot_slot)
    }

    fn serve_in_turn(&mut self, candidate: &Candidate, situation: &Situation) -> Next {
        let bot_slot = situation.bot_slot(Share::Whole);
        if bot_slot.is_none() && !situation.are_others_ahead {
            return self.serve(candidate, situation);
        }
        let mut posts = self.deliveries[&candidate.subject].record.posts.values();
        Next::WaitInLine {
            is_first_message: posts.all(|posted| posted.first_message().is_none()),
            until: bot_slot.unwrap_or(situation.now),
        }
    }

    fn serve(&mut self, candidate: &Candidate, situation: &Situation) -> Next {
        let wanted = &situation.wanted[&candidate.subject];
        let delivery = self.delivery_mut(candidate.subject);
        match delivery.next_request(&candidate.owed, wanted, &candidate.limits, situation.clock) {
            Some(request) => {
                if let Some(reply) = wanted.group_reply {
                    self.replies.count(reply, situation.now);
                }
                Next::Request(Box::new(request))
            }
            None => {
                delivery.mark_complete(&candidate.owed.post);
                Next::Store(Box::new(delivery.save()))
            }
        }
    }

    fn space_out_progress(&mut self, request: &Request, has_succeeded: bool, now: Instant) {
        let is_edit = matches!(request.action, Action::Edit { .. });
        let is_new_card = request.post.is_card() && !is_edit;
        if request.urgency == Urgency::Progress && (is_edit || !has_succeeded) {
            self.next_progress = Some(now + self.limits.progress_every);
            let post = (request.subject, request.post.key.clone());
            self.progress_shown.insert(post, now);
        } else if is_new_card && self.limits.rates.iter().any(pace::is_slow) {
            self.next_progress = self.next_progress.max(Some(now + WAIT_FOR_OTHER_RUNS));
        }
    }

    fn delivery_mut(&mut self, subject: Subject) -> &mut PendingDelivery {
        let delivery = self.deliveries.get_mut(&subject);
        delivery.expect("a subject stays in the queue until it is settled")
    }
}
