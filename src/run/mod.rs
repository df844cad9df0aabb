//! A run is its events. Nothing here does I/O, reads a clock or is async.

mod message;

pub use message::*;
