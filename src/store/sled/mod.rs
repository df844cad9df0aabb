//! The sled backend, and the only code that names sled.
//!
//! One tree holds text keys and JSON values, so any write can be one atomic batch.

mod access;
mod alerts;
mod backend;
mod backup;
mod blobs;
mod channels;
mod database;
mod evals;
mod expiry;
mod folder;
mod inbox;
mod known_chats;
mod memories;
mod migration;
mod outbox;
mod receipts;
mod runs;
mod schedules;
mod sessions;
mod settings;
mod table;
mod talk;
mod teams;
#[cfg(test)]
mod tests;
mod transcript;
mod usage;
mod watermark;
mod writer;

use super::keys;

pub use backup::migrate_backup;
pub use database::SledStore;
pub use folder::RestoreMark;
