//! What a backend is: the trait of each subject, and the care of the store as a whole.

use std::{fs::File, sync::Arc};

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};

use super::{
    access::AccessStore,
    alerts::AlertStore,
    blobs::BlobStore,
    channels::ChannelStore,
    cluster::Cluster,
    error::Result,
    evals::EvalStore,
    inbox::InboxStore,
    known_chats::KnownChatStore,
    memories::MemoryStore,
    outbox::OutboxStore,
    receipts::ReceiptStore,
    runs::RunStore,
    schedules::ScheduleStore,
    sessions::SessionStore,
    settings::SettingsStore,
    talk::TalkStore,
    teams::{StoredTeam, TeamError, TeamStore},
    transcript::TranscriptStore,
    usage::UsageStore,
};

/// How long an input's id is kept: longer than any platform serves a message again.
pub const KEEP_INPUT_IDS: TimeDelta = TimeDelta::days(3);
/// How long a request's effect is kept: longer than its input may wait for a gateway that is down.
pub const KEEP_RECEIPTS: TimeDelta = TimeDelta::days(30);
/// How long strangers and undelivered posts are kept for the console to list.
pub const KEEP_FOR_CONSOLE: TimeDelta = TimeDelta::days(30);

#[async_trait]
pub trait Backend:
    TeamStore
    + RunStore
    + BlobStore
    + TalkStore
    + UsageStore
    + AlertStore
    + SessionStore
    + TranscriptStore
    + InboxStore
    + ReceiptStore
    + OutboxStore
    + AccessStore
    + ChannelStore
    + KnownChatStore
    + MemoryStore
    + ScheduleStore
    + EvalStore
    + SettingsStore
    + Send
    + Sync
{
    /// Whether the store has been neither initialised nor restored.
    /// Fails with `RestoreInterrupted` if a restore has begun and none has finished.
    async fn is_new(&self) -> Result<bool>;

    /// Gives a new store its format and its first teams. Any other store keeps what it has.
    async fn initialise(&self, teams: Vec<StoredTeam>) -> Result<(), TeamError>;

    /// Writes the store as it is at one moment, and returns the number of records.
    async fn backup(&self, file: File) -> Result<u64>;

    /// Fills a new store from a backup of this format or an older one, and returns the number of
    /// records. A file that is refused changes nothing. After a kill at any moment, `is_new` fails
    /// until another restore has finished.
    async fn restore(&self, file: File) -> Result<u64>;

    /// Removes the runs that ended before `cutoff` and have been delivered. Returns how many.
    async fn expire_runs(&self, cutoff: DateTime<Utc>) -> Result<usize>;

    /// Forgets the input ids, receipts, alerts, strangers, undelivered posts and remarks that are
    /// past their time, and the blobs that no run holds.
    async fn expire_traces(&self, now: DateTime<Utc>) -> Result<()>;

    /// Gives the space of expired runs back to the disk, if that is worth it and nobody else holds
    /// the backend. Returns the backend to go on with.
    async fn shrink(self: Arc<Self>) -> Result<Arc<dyn Backend>>;

    /// Why writes fail, if they do.
    fn trouble(&self) -> Option<String>;

    /// Whether writes fail, and would work in a new process.
    async fn needs_restart(&self) -> bool;

    /// How to divide the work with other processes. `None` for a store that one process holds.
    fn cluster(self: Arc<Self>) -> Option<Arc<dyn Cluster>> {
        None
    }

    /// Makes the next reads of runs' events fail as in an outage.
    #[cfg(test)]
    fn fail_event_reads(&self, times: usize);
}
