//! Chat platforms behind one [`Channel`] trait. An adapter only translates: it knows no team, run or store.
//!
//! This crate serves the `teamgate` binary. Its items are not a public API.
#![doc(hidden)]

mod channel;

mod discord;
mod incoming;
pub mod markdown;
mod network;
mod outgoing;
mod telegram;
mod websocket;

pub use channel::{Channel, Finding, Host, Limits, MenuEntry, NotStored, Rate, Reception, Status};

pub use discord::Discord;
pub use incoming::{Attachment, Body, Incoming, Place, Quoted, Sender, Written};
pub use network::{Network, Settings};
pub use outgoing::{Button, File, Outgoing, SendError};
pub use telegram::Telegram;
