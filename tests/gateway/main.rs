//! Tests against loopback stand-ins for the services that the gateway talks to.

mod api;
mod chat;
mod cli;
mod cluster;
mod conformance;
mod discord;
mod eval;
#[cfg(target_os = "linux")]
mod faults;
mod formats;
mod host;
mod network;
mod platforms;
mod protocols;
mod real_model;
mod research;
mod rig;
mod samples;
mod serve;
#[cfg(target_os = "linux")]
mod soak;
mod telegram;
