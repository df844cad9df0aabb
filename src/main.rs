//! A chat gateway that puts teams of AI agents into group chats.

mod api;
mod assistant;
mod chat;
mod cli;
mod command;
mod config;
mod console;
mod engine;
mod eval;
mod finding;
mod gateway;
mod identity;
mod media;
mod model;
mod net;
mod places;
mod run;
mod secret;
mod service;
mod store;
mod team;
mod tools;
mod weak_map;

fn main() -> std::process::ExitCode {
    cli::main()
}
