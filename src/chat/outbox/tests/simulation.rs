//! A chat, a store and a clock in memory, with the real decisions between them.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use chrono::DateTime;
use teamgate_adapters::{Limits, Outgoing, Rate, Repeats, SendError, markdown::Markup};
use tokio::time::Instant;

use crate::{
    chat::{
        outbox::{
            Pacer,
            pending::{GIVE_UP_AFTER, PendingDelivery},
            queue::{ChatQueue, Next, Situation},
            request::{Action, Effect, Outcome, Request, Success},
            wanted::Wanted,
        },
        view::{CARD, Post, Urgency},
    },
    config::Language,
    run::{Address, Place, RunId},
    store::{Delivery, Subject},
};

pub const TELEGRAM_GROUP: Limits = Limits {
    markup: Markup::TelegramHtml,
    max_length: 4096,
    rates: &[
        Rate {
            requests: 4,
            per: Duration::from_secs(4),
        },
        Rate {
            requests: 20,
            per: Duration::from_secs(62),
        },
    ],
    progress_every: Duration::from_secs(5),
    ..Limits::EDITABLE
};
const LATENCY: Duration = Duration::from_millis(200);
const LOOK_EVERY: Duration = Duration::from_millis(500);
const MAX_DECISIONS: usize = 20_000;

/// What happens to one request.
#[derive(Debug, Clone)]
pub enum Fault {
    None,
    /// It takes effect, and the gateway is killed before it stores that.
    Crash,
    /// It takes effect, and the answer is lost.
    LostAnswer,
    /// It has no effect.
    Fails(SendError),
    /// Someone has just deleted the message that it edits.
    Deleted,
}

/// A pipeline whose stages stream their text and take equally long.
#[derive(Debug, Clone)]
pub struct Pipeline {
    pub starts: Duration,
    pub stage_time: Duration,
    /// The number of paragraphs that each stage writes. The last stage gives the answer.
    pub stages: Vec<usize>,
}

/// Stands once in a stage's result, and in no draft.
pub fn mark(run: usize, stage: usize, paragraph: usize) -> String {
    format!("R{run}S{stage}P{paragraph}")
}

impl Pipeline {
    pub fn ends(&self) -> Duration {
        self.starts + self.stage_time * self.stages.len() as u32
    }

    fn wanted(&self, run: usize, time: Duration) -> Wanted {
        let finished = (time - self.starts).div_duration_f64(self.stage_time) as usize;
        let finished = finished.min(self.stages.len());
        let is_done = finished == self.stages.len();
        let mut card = Post {
            key: CARD.into(),
            body: format!("Card {run} done").into(),
            opening: format!("Card {run} started"),
            urgency: Urgency::Receipt,
            ..Post::default()
        };
        if !is_done {
            card.body = format!("Card {run} at {finished}").into();
            card.urgency = Urgency::Progress;
        }
        let mut posts = vec![card];
        posts.extend((0..finished).map(|stage| self.result(run, stage)));
        if !is_done {
            posts.push(Post {
                body: format!("Draft at {}", time.as_secs()).into(),
                urgency: Urgency::Progress,
                ..self.result(run, finished)
            });
        }
        Wanted {
            posts,
            final_at: is_done.then_some(finished),
            ..Wanted::default()
        }
    }

    fn result(&self, run: usize, stage: usize) -> Post {
        let paragraphs: Vec<_> = (0..self.stages[stage])
            .map(|paragraph| format!("{} {}", mark(run, stage, paragraph), "x".repeat(60)))
            .collect();
        Post {
            key: format!("said/{stage}/0"),
            heading: format!("**Stage {stage}**"),
            body: paragraphs.join("\n\n").into(),
            must_arrive_once: true,
            is_step: stage + 1 < self.stages.len(),
            ..Post::default()
        }
    }
}

pub struct Message {
    pub content: Outgoing,
    pub place: Place,
    pub changed_at: Duration,
    sent_at: Duration,
    nonce: String,
}

pub struct Simulation {
    /// By their ids, which count up.
    pub messages: BTreeMap<usize, Message>,
    pub requests: Vec<Duration>,
    /// The store, with each delivery as JSON.
    pub stored: BTreeMap<Subject, String>,
    pub undelivered: usize,
    pub faults: VecDeque<Fault>,
    /// Every message that holds this text is refused.
    pub forbidden: Option<&'static str>,
    /// How long the gateway stays down after a crash.
    pub downtime: Duration,
    limits: Limits,
    runs: Vec<Pipeline>,
    settled: Vec<usize>,
    in_queue: Vec<usize>,
    queue: ChatQueue,
    start: Instant,
    time: Duration,
    restarted_at: Option<Duration>,
    held_until: Duration,
}

pub fn subject(run: usize) -> Subject {
    Subject::Run(RunId(run as u64))
}

impl Simulation {
    pub fn new(limits: Limits, runs: Vec<Pipeline>) -> Self {
        Self {
            messages: BTreeMap::new(),
            requests: Vec::new(),
            stored: BTreeMap::new(),
            undelivered: 0,
            faults: VecDeque::new(),
            forbidden: None,
            downtime: Duration::ZERO,
            limits,
            runs,
            settled: Vec::new(),
            in_queue: Vec::new(),
            queue: ChatQueue::new(limits),
            start: Instant::now(),
            time: Duration::ZERO,
            restarted_at: None,
            held_until: Duration::ZERO,
        }
    }

    /// Plays until every run is settled, and panics if that never comes.
    pub fn settle(&mut self) {
        for _ in 0..MAX_DECISIONS {
            if self.settled.len() == self.runs.len() {
                return;
            }
            self.collect();
            match self.decide() {
                Next::Request(request) => self.make(&request),
                Next::Store(effect) => self.store(*effect),
                Next::SleepUntil(time) | Next::WaitInLine { until: time, .. } => {
                    self.time = (time - self.start).min(self.time + LOOK_EVERY)
                }
                Next::Done => self.time += LOOK_EVERY,
            }
        }
        panic!("the chat never settles");
    }

    /// Lets time pass while the gateway is down.
    pub fn skip(&mut self, time: Duration) {
        self.time += time;
    }

    /// The messages that hold `text`, or whose file does.
    pub fn showing(&self, text: &str) -> Vec<&Message> {
        let holds_text = |message: &&Message| {
            let file = message.content.file.as_ref();
            message.content.text.contains(text)
                || file.is_some_and(|file| file.content.contains(text))
        };
        self.messages.values().filter(holds_text).collect()
    }

    fn now(&self) -> Instant {
        self.start + self.time
    }

    fn collect(&mut self) {
        for (run, pipeline) in self.runs.iter().enumerate() {
            let is_due = pipeline.starts <= self.time && !self.settled.contains(&run);
            if !is_due || self.in_queue.contains(&run) {
                continue;
            }
            let record = match self.stored.get(&subject(run)) {
                Some(json) => serde_json::from_str(json).unwrap(),
                None => Delivery::default(),
            };
            let address = Address {
                channel: "bot".into(),
                room: "room".into(),
                place: Place::default(),
                request: None,
            };
            let give_up_at = self.now() + GIVE_UP_AFTER;
            self.queue.add(PendingDelivery {
                is_in_doubt: self
                    .restarted_at
                    .is_some_and(|time| pipeline.starts <= time),
                ..PendingDelivery::new(subject(run), address, Language::En, record, give_up_at)
            });
            self.in_queue.push(run);
        }
    }

    fn decide(&mut self) -> Next {
        let wanted = self.in_queue.iter();
        let wanted = wanted.map(|&run| (subject(run), self.runs[run].wanted(run, self.time)));
        let wanted = wanted.collect();
        let limits = self.limits;
        let now = self.now();
        self.queue.next(&Situation {
            wanted: &wanted,
            limits_at: &|_| limits,
            bot_pacer: &Pacer::default(),
            bot_rates: &[],
            are_others_ahead: false,
            now,
            clock: DateTime::UNIX_EPOCH + self.time,
        })
    }

    fn make(&mut self, request: &Request) {
        assert!(self.time >= self.held_until, "a request during a wait");
        if let Some(effect) = self.queue.intend(request) {
            self.store(effect);
        }
        self.requests.push(self.time);
        self.time += LATENCY;
        let outcome = match self.faults.pop_front().unwrap_or(Fault::None) {
            Fault::None => self.apply(request),
            Fault::Crash => {
                let _ = self.apply(request);
                self.queue = ChatQueue::new(self.limits);
                self.in_queue.clear();
                self.restarted_at = Some(self.time);
                self.time += self.downtime;
                return;
            }
            Fault::LostAnswer => {
                let _ = self.apply(request);
                Err(SendError::TryAgain("timed out".into()))
            }
            Fault::Fails(error) => Err(error),
            Fault::Deleted => {
                if let Action::Edit { id, .. } = &request.action {
                    self.messages.remove(&id.parse().unwrap());
                }
                self.apply(request)
            }
        };
        let now = self.now();
        for effect in self.queue.record_outcome(request, outcome, now) {
            self.store(effect);
        }
    }

    fn apply(&mut self, request: &Request) -> Outcome {
        if let Action::Send { message, .. } | Action::Edit { message, .. } = &request.action
            && self
                .forbidden
                .is_some_and(|text| message.text.contains(text))
        {
            return Err(SendError::Refused("forbidden words".into()));
        }
        match &request.action {
            Action::Send { message, .. } => {
                let memory = match self.limits.repeats {
                    Repeats::Merged => Duration::MAX,
                    Repeats::MergedFor(time) => time,
                    Repeats::InHistory | Repeats::Doubled => Duration::ZERO,
                };
                if let Some(id) = self.sent_within(memory, &message.nonce) {
                    return Ok(Success::Sent(id.to_string()));
                }
                let id = self.requests.len();
                let new = Message {
                    content: message.clone(),
                    place: request.place.clone(),
                    changed_at: self.time,
                    sent_at: self.time,
                    nonce: message.nonce.clone(),
                };
                self.messages.insert(id, new);
                Ok(Success::Sent(id.to_string()))
            }
            Action::LookUp { message, .. } => {
                assert_eq!(self.limits.repeats, Repeats::InHistory);
                let found = self.sent_within(Duration::MAX, &message.nonce);
                Ok(Success::LookedUp(found.map(|id| id.to_string())))
            }
            Action::Edit { id, message, .. } => {
                assert!(self.limits.edits);
                assert!(self.limits.files_in_messages || message.file.is_none());
                let standing = self.messages.get_mut(&id.parse().unwrap());
                let standing = standing.ok_or(SendError::MessageGone)?;
                standing.content = message.clone();
                standing.changed_at = self.time;
                Ok(Success::Changed)
            }
            Action::Delete { id, .. } => {
                assert!(self.limits.deletes);
                self.messages.remove(&id.parse().unwrap());
                Ok(Success::Changed)
            }
            Action::OpenThread { under, .. } => Ok(Success::ThreadOpened(Place {
                topic: Some(under.clone()),
                ..request.place.clone()
            })),
        }
    }

    fn sent_within(&self, time: Duration, nonce: &str) -> Option<usize> {
        let mut standing = self.messages.iter();
        let found =
            standing.find(|(_, sent)| sent.nonce == nonce && self.time - sent.sent_at < time);
        found.map(|(&id, _)| id)
    }

    fn store(&mut self, effect: Effect) {
        match effect {
            Effect::Save {
                subject, delivery, ..
            } => {
                let json = serde_json::to_string(&delivery).unwrap();
                self.stored.insert(subject, json);
            }
            Effect::Settle { subject: of, .. } => {
                let position = self.in_queue.iter().position(|&run| subject(run) == of);
                self.settled.push(self.in_queue.remove(position.unwrap()));
            }
            Effect::NoteUndelivered { .. } => self.undelivered += 1,
            Effect::Hold(time) => self.held_until = self.time + time,
            Effect::MoveChat { .. } => {}
        }
    }
}
