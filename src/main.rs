//! A chat gateway that puts teams of AI agents into Telegram and Discord.

mod chat;
mod cli;
mod command;
mod config;
mod engine;
mod gateway;
mod http;
mod model;
mod run;
mod secret;
mod store;
mod team;
mod tools;

fn main() -> std::process::ExitCode {
    cli::main()
}
