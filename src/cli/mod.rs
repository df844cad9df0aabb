//! Arguments and terminal output.

mod attach;
mod backup;
mod chat;
mod client;
mod doctor;
mod eval;
mod log;
mod models;
mod output;
mod progress;
mod run;
mod runs;
mod schedule;
mod serve;
mod settings;
mod signals;
mod team;
mod usage;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use self::{client::with_client, output::Output};
use crate::{config::ConfigFile, gateway::Role, media};

/// Each run in flight holds a connection, and many systems start a process with 1,024 files.
const OPEN_FILES: u64 = 1 << 16;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    /// The configuration [default: $TEAMGATE_CONFIG, then ./config.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway (the default)
    Serve,
    /// Chat in the terminal, with the assistant and the teams
    Chat,
    /// Run a team once: progress on standard error, the answer on standard output
    Run(run::NewRun),
    /// List runs or show one; stop, retry, continue or answer one
    Runs(runs::Runs),
    /// List, add, change or run schedules: work and reminders that come due by the clock
    #[command(alias = "schedules")]
    Schedule(Box<schedule::Schedules>),
    /// Find out whether a team beats one call, or another team, on the tasks of a file
    Eval(eval::Comparison),
    /// Add up calls, tokens and cost
    Usage(usage::UsageRange),
    /// Manage teams
    #[command(subcommand)]
    Team(Box<team::Command>),
    /// List models with their context and prices
    Models {
        /// Only this provider's. A local server is asked for its own list.
        provider: Option<String>,
    },
    /// Show or change settings, also while serving
    #[command(subcommand)]
    Config(settings::Command),
    /// Have the running gateway read its file again
    Reload,
    /// Check the configuration, store, models, channels and tools, and say how to fix each
    Doctor,
    /// Write the whole store to a file, also while serving
    Backup {
        /// `-` writes to standard output
        file: PathBuf,
    },
    /// Fill a new store from a backup
    Restore { file: PathBuf },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let first_argument = std::env::args_os().nth(1);
    if first_argument.is_some_and(|word| word == media::READER_COMMAND) {
        return media::serve_as_reader().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let arguments = Arguments::parse();
    let serving = matches!(arguments.command, None | Some(Command::Serve));
    log::start(if serving {
        LevelFilter::INFO
    } else {
        LevelFilter::ERROR
    });
    if let Err(error) = rlimit::increase_nofile_limit(OPEN_FILES) {
        tracing::warn!("the limit on open files cannot be raised: {error}");
    }
    let outcome = tokio::runtime::Runtime::new()
        .map_err(Into::into)
        .and_then(|runtime| {
            let outcome = runtime.block_on(execute(arguments));
            // A read of standard input or a name lookup cannot be cancelled.
            runtime.shutdown_timeout(Duration::from_millis(500));
            outcome
        });
    outcome.unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::FAILURE
    })
}

async fn execute(
    Arguments {
        config,
        json,
        command,
    }: Arguments,
) -> Result<ExitCode> {
    let config = || ConfigFile::load(config.as_deref());
    let output = Output { json };
    match command.unwrap_or(Command::Serve) {
        Command::Serve => serve::serve(config()?).await?,
        Command::Chat => {
            with_client(config()?, Role::Host, async |client| {
                chat::chat(client, output).await
            })
            .await?
        }
        Command::Run(new_run) => {
            let config = config()?;
            let body = new_run.read_request()?;
            return with_client(config, Role::Host, async |client| {
                new_run.execute(body, client, output).await
            })
            .await;
        }
        Command::Schedule(schedules) => {
            let config = config()?;
            let goal = schedules.read_goal()?;
            return with_client(config, schedules.role(), async |client| {
                schedules.execute(goal, client, output).await
            })
            .await;
        }
        Command::Runs(runs) => {
            return with_client(config()?, runs.role(), async |client| {
                runs.execute(client, output).await
            })
            .await;
        }
        Command::Eval(comparison) => {
            let config = config()?;
            let plan = comparison.read_plan()?;
            return with_client(config, Role::Host, async |client| {
                comparison.execute(plan, client, output).await
            })
            .await;
        }
        Command::Usage(range) => {
            with_client(config()?, Role::Brief, async |client| {
                range.execute(client, output).await
            })
            .await?;
        }
        Command::Team(command) => {
            let input = team::read_input(&command)?;
            with_client(config()?, Role::Brief, async |client| {
                team::execute(*command, input, client, output).await
            })
            .await?;
        }
        Command::Models { provider } => {
            models::list(&config()?, provider.as_deref(), output).await?
        }
        Command::Config(command) => settings::execute(command, config()?, output).await?,
        Command::Reload => settings::reload(config()?, output).await?,
        Command::Doctor => doctor::examine(config(), output).await?,
        Command::Backup { file } => {
            with_client(config()?, Role::Brief, async |client| {
                backup::backup(client, &file, output).await
            })
            .await?;
        }
        Command::Restore { file } => backup::restore(&config()?, &file, output).await?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "teamgate", &mut script);
            output::print(&String::from_utf8(script)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
#[test]
fn every_flag_is_well_defined() {
    Arguments::command().debug_assert();
}
