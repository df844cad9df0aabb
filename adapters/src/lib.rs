//! Chat platforms behind one [`Channel`] trait. An adapter only translates: it knows no team, run or store.
//!
//! This crate serves the `teamgate` binary. Its items are not a public API.
#![doc(hidden)]

mod bookmarks;
mod channel;
mod dingtalk;
mod directory;
mod discord;
mod feishu;
mod http;
mod incoming;
mod json;
mod kind;
mod kinds;
mod limits;
mod line;
mod listening;
pub mod markdown;
mod matrix;
mod network;
mod onebot;
mod outgoing;
mod slack;
mod telegram;
mod websocket;
mod wecom;

pub use channel::{Acceptance, Channel, Finding, Host, MenuEntry, NotStored, Status};
pub use incoming::{Attachment, Body, Incoming, Place, Quoted, Sender, Written};
pub use kind::{ApiBase, Credential, Kind, Named, Words};
pub use kinds::{KINDS, kind_named};
pub use limits::{Buttons, Limits, Rate, Repeats};
pub use network::{Network, Settings};
pub use outgoing::{Button, File, Outgoing, SendError};
