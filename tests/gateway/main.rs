//! Tests against loopback stand-ins for the services that the gateway talks to.

mod conformance;
mod discord;
mod host;
mod rig;
mod telegram;
