//! Everything that outlives the process.
//!
//! Each subject's file holds its stored types and the trait that a backend implements for them.
//! `sled/` and `postgres/` are the backends, and `contract/` holds the tests that any backend must pass.
//!
//! Every method is atomic, and one that writes returns once the write would survive a kill.
//! A list leaves out a damaged record and names it in the log, so that it hides no other.

mod access;
mod alerts;
mod backend;
mod backup;
mod blobs;
mod channels;
mod cluster;
#[cfg(test)]
mod contract;
mod error;
mod evals;
mod handle;
mod history;
mod inbox;
mod keys;
mod known_chats;
mod memories;
mod outage;
mod outbox;
mod postgres;
mod receipts;
mod runs;
mod schedules;
mod sessions;
mod settings;
mod sled;
mod starters;
mod talk;
mod teams;
mod transcript;
mod usage;

pub use access::{Admissions, Stranger};
pub use blobs::blob_of;
pub use cluster::{CapPeriod, Cluster, Lock, Node, Passed, TextPiece, Topic, next_look};
pub use error::{Result, StoreError};
pub use handle::Store;
pub use inbox::NewInput;
pub use known_chats::KnownChat;
pub use memories::{MAX_MEMORIES, Memory, MemoryState, NewMemory, Telling};
pub use outage::past_outages;
pub use outbox::{
    Delivery, Due, Intent, Notice, Posted, Sent, Subject, Target, Thread, Undelivered,
};
pub use receipts::{Effect, Receipt};
pub use runs::Created;
pub use schedules::{Job, MAX_SCHEDULES_IN_A_CHAT, Saved, Schedule, Setter, Timing, Track};
pub use sessions::{Exchange, Session, SessionMessage, TeamAnswer};
pub use starters::{Starter, Starters};
pub use talk::{KEEP_TALK, Remark};
pub use teams::{StoredTeam, TeamError, TeamRevision};
pub use transcript::Line;
pub use usage::{Charge, Payer, Tally, UNITS_IN_A_DOLLAR, units};

pub use self::sled::RestoreMark;
