//! One channel, with its settings, its health and its budget of requests.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use teamgate_adapters::{Channel, Finding, Kind, Named, Place, Rate, SendError, Status};
use tokio::{sync::Notify, time::Instant};
use tokio_util::sync::CancellationToken;
use unicode_normalization::UnicodeNormalization;

use super::outbox::{Line, Pacer};
use crate::{
    config,
    store::{Admissions, Store},
};

/// A channel reports at least once a minute while all is well.
const SILENCE: Duration = Duration::from_secs(100);
const TIME_TO_CONNECT: Duration = Duration::from_secs(30);

/// One channel, as the chat serves it.
pub struct Bot {
    pub(super) name: String,
    pub(super) channel: Arc<dyn Channel>,
    /// Only the operator can reach it, so it needs no admissions.
    pub(super) is_local: bool,
    /// `None` for a local channel.
    pub(super) kind: Option<&'static Kind>,
    /// For all its chats together.
    pub(super) rates: Vec<Rate>,
    pub(super) pacer: Mutex<Pacer>,
    pub(super) line: Line,
    pub(super) flood_waits: AtomicU64,
    /// Cancelled once the settings have removed or replaced it. It then begins no further request.
    pub(super) retired: CancellationToken,
    /// Rung when this node has stored input that the holder of the lease is to take up.
    pub(super) has_input: Notify,
    lease: Mutex<Lease>,
    health: Mutex<Health>,
}

/// Whether this node may send for the bot.
#[derive(Clone, Copy, PartialEq)]
enum Lease {
    /// There is no other node.
    Needless,
    Awaited,
    HeldSince(DateTime<Utc>),
}

#[derive(Clone)]
struct Health {
    bot_name: Option<String>,
    warnings: Vec<Finding>,
    down: Option<Finding>,
    send_failure: Option<String>,
    next_report_by: Instant,
}

/// What the console, the health check and the metrics show of a bot.
pub struct ChannelState {
    pub name: String,
    pub bot_name: Option<String>,
    pub healthy: bool,
    pub down: Option<Finding>,
    /// Why the platform did not take the last post, if it did not.
    pub send_failure: Option<String>,
    pub warnings: Vec<Finding>,
    /// Whoever sends it becomes the owner, so only the log and the console show it.
    pub pairing_code: Option<String>,
    pub admitted: Admissions,
    pub flood_waits: u64,
}

impl Bot {
    /// A bot on a platform, which answers only those who are admitted.
    pub fn new(name: &str, channel: Arc<dyn Channel>, settings: &config::Channel) -> Self {
        let mut rates = channel.limits(&Place::default()).account_rates.to_vec();
        rates.push(Rate {
            requests: settings.requests_per_second,
            per: Duration::from_secs(1),
        });
        Self {
            is_local: false,
            kind: Some(settings.kind),
            rates,
            ..Self::local(name, channel)
        }
    }

    /// A channel on which everyone is an owner, and where a topic names the session.
    pub fn local(name: &str, channel: Arc<dyn Channel>) -> Self {
        let next_report_by = Instant::now() + TIME_TO_CONNECT;
        Self {
            name: name.into(),
            channel,
            is_local: true,
            kind: None,
            rates: Vec::new(),
            pacer: Mutex::default(),
            line: Line::default(),
            flood_waits: AtomicU64::default(),
            retired: CancellationToken::new(),
            has_input: Notify::new(),
            lease: Mutex::new(Lease::Needless),
            health: Mutex::new(Health {
                bot_name: None,
                warnings: Vec::new(),
                down: None,
                send_failure: None,
                next_report_by,
            }),
        }
    }

    /// On a store that other nodes share, it does nothing until [`Self::take_over`].
    pub(super) fn on(self, store: &Store) -> Arc<Self> {
        if store.cluster().is_some() {
            *self.lease.lock() = Lease::Awaited;
        }
        Arc::new(self)
    }

    /// For the node that has just taken its lease.
    pub(super) fn take_over(&self) {
        *self.lease.lock() = Lease::HeldSince(Utc::now());
        self.health.lock().next_report_by = Instant::now() + TIME_TO_CONNECT;
    }

    pub(super) fn is_served_here(&self) -> bool {
        *self.lease.lock() != Lease::Awaited
    }

    /// Before this, another node may have sent for it.
    pub(super) fn taken_over_at(&self) -> Option<DateTime<Utc>> {
        match *self.lease.lock() {
            Lease::HeldSince(time) => Some(time),
            Lease::Needless | Lease::Awaited => None,
        }
    }

    /// Whom an id names that someone has typed, perhaps in wide letters. `None` if it is no id here.
    pub(super) fn read_id(&self, typed: &str) -> Option<Named> {
        (self.kind?.read_id)(&typed.trim().nfkc().collect::<String>())
    }

    /// Logs only what is news, as a channel that is down says so at every attempt.
    pub(super) fn report(&self, status: Status) {
        let mut health = self.health.lock();
        if let Status::Down(finding) = status {
            if health.down.as_ref() != Some(&finding) {
                tracing::error!("{} is down: {} {}", self.name, finding.problem, finding.fix);
            }
            health.down = Some(finding);
            return;
        }
        if health.down.take().is_some() {
            tracing::info!("{} is up again", self.name);
        }
        health.next_report_by = Instant::now() + SILENCE;
        if let Status::Connected { bot_name, warnings } = status {
            if health.bot_name.as_ref() != Some(&bot_name) {
                tracing::info!("{} is connected as {bot_name}", self.name);
            }
            for warning in warnings
                .iter()
                .filter(|warning| !health.warnings.contains(warning))
            {
                tracing::warn!("{}: {} {}", self.name, warning.problem, warning.fix);
            }
            health.bot_name = Some(bot_name);
            health.warnings = warnings;
        }
    }

    /// Notes how a request to the platform has ended. What the outbox can work around changes nothing.
    pub(super) fn note_outcome(&self, error: Option<&SendError>) {
        use SendError::{BadFormatting, ChatMoved, MessageGone, TopicGone, Wait};
        let has_way_round = matches!(
            error,
            Some(Wait { .. } | BadFormatting | MessageGone | TopicGone | ChatMoved(_))
        );
        if !has_way_round {
            self.health.lock().send_failure = error.map(SendError::to_string);
        }
    }

    /// Its health, beside what others know of it.
    pub(super) fn state(&self, admitted: Admissions, pairing_code: Option<String>) -> ChannelState {
        let health = self.health.lock().clone();
        ChannelState {
            name: self.name.clone(),
            healthy: health.down.is_none() && Instant::now() < health.next_report_by,
            bot_name: health.bot_name,
            down: health.down,
            send_failure: health.send_failure,
            warnings: health.warnings,
            pairing_code,
            admitted,
            flood_waits: self.flood_waits.load(Ordering::Relaxed),
        }
    }
}
