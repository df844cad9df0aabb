//! The PostgreSQL backend, and the only code that names it. Any number of processes can share it.
//!
//! A table has columns for what is searched or added up. The rest of a value is JSON in a `text`
//! column, since `jsonb` refuses U+0000.

mod access;
mod address;
mod alerts;
mod backend;
mod backup;
mod blobs;
mod channels;
mod cluster;
mod column;
mod connection;
mod database;
mod evals;
mod expiry;
mod holding;
mod inbox;
mod known_chats;
mod memories;
mod outbox;
mod presence;
mod receipts;
mod runs;
mod schedules;
mod schema;
mod sessions;
mod settings;
mod talk;
mod teams;
#[cfg(test)]
mod tests;
mod transcript;
mod usage;

pub use database::PostgresStore;
