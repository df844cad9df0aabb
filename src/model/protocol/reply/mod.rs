//! A response's bytes in, a reply out, whichever protocol's events they hold.

mod decoder;
mod draft;
mod json;
mod think;
mod tokens;
mod written_call;

pub use self::{
    decoder::{DONE, Decoder, EventReader},
    draft::{Draft, PendingCall, Stop},
    json::{Str, parse, text},
};
