//! Tests against loopback stand-ins for the services that the gateway talks to.

mod cli;
mod conformance;
mod discord;
mod host;
mod rig;
mod serve;
mod telegram;
