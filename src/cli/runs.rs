//! `teamgate runs`: the list, one trace, and what a person can tell a run.

use std::process::ExitCode;

use anyhow::Result;
use chrono::{DateTime, Utc};
use clap::{Args, Subcommand};
use console::style;
use futures_util::TryStreamExt;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    client::{self, Client},
    output::{self, Output, cut, harmless, one_line, table},
    progress::{Event, events},
    run::{Run, answer_to, attend},
};
use crate::{
    gateway::Role,
    run::{Entry, RunId, Usage},
};

#[derive(Args)]
pub struct Runs {
    /// Show this run's trace, such as r42
    #[arg(value_parser = run_id, conflicts_with_all = ["status", "team", "limit", "before"])]
    run: Option<String>,
    /// List only runs with this status
    #[arg(long, value_parser = ["queued", "running", "waiting", "paused", "done", "failed", "stopped"])]
    status: Option<String>,
    /// List only this team's runs
    #[arg(long)]
    team: Option<String>,
    /// List at most so many [default: 50]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// List the runs before this one
    #[arg(long, value_name = "RUN", value_parser = run_id)]
    before: Option<String>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Stop a run
    Stop(Which),
    /// Go on from what failed or was stopped, or redo one member and what follows it
    Retry {
        #[command(flatten)]
        which: Which,
        member: Option<String>,
        /// What that member and those after it are told
        note: Option<String>,
    },
    /// Let a run that has paused at a limit go on
    Continue(Which),
    /// Answer the question that a run waits on
    Answer {
        #[command(flatten)]
        which: Which,
        /// The answer, an option's number, or the reason for --deny
        #[arg(required_unless_present_any = ["approve", "deny"])]
        text: Vec<String>,
        #[arg(long, conflicts_with_all = ["deny", "text"])]
        approve: bool,
        #[arg(long)]
        deny: bool,
    },
    /// Print a file that a run wrote
    File {
        #[command(flatten)]
        which: Which,
        path: String,
    },
}

#[derive(Args)]
struct Which {
    #[arg(value_parser = run_id)]
    run: String,
}

fn run_id(text: &str) -> Result<String, &'static str> {
    text.parse()
        .map(RunId)
        .or_else(|_| text.parse())
        .map(|id: RunId| id.to_string())
}

impl Runs {
    pub fn role(&self) -> Role {
        match self.action {
            None | Some(Action::Stop(_) | Action::File { .. }) => Role::Brief,
            Some(_) => Role::Host,
        }
    }

    pub async fn execute(self, client: &Client, output: Output) -> Result<ExitCode> {
        let order = async |run: &str, order: &str, body| {
            attend(client, output, &["runs", run, order], body).await
        };
        match &self.action {
            Some(Action::Retry {
                which,
                member,
                note,
            }) => {
                return order(&which.run, "retry", json!({"member": member, "note": note})).await;
            }
            Some(Action::Continue(which)) => return order(&which.run, "continue", json!({})).await,
            Some(Action::Answer {
                which,
                text,
                approve,
                deny,
            }) => {
                let body = if approve | deny {
                    json!({"approve": approve, "comment": text.join(" ")})
                } else {
                    answer_to(&client.get(&["runs", &which.run]).await?, &text.join(" "))
                };
                return order(&which.run, "answer", body).await;
            }
            Some(Action::Stop(Which { run })) => {
                let stopped: Value = client.post(&["runs", run, "stop"], &json!({})).await?;
                output.confirm(&stopped, &format!("Stopped {run}."))?;
            }
            Some(Action::File { which, path }) => {
                let route: Vec<_> = ["runs", &which.run, "files"]
                    .into_iter()
                    .chain(path.split('/'))
                    .collect();
                let content = client::send(client.request(Method::GET, &route))
                    .await?
                    .text()
                    .await?;
                output.confirm(&json!({"path": path, "content": content}), &content)?;
            }
            None => match &self.run {
                Some(run) => trace(client, output, run).await?,
                None => self.list(client, output).await?,
            },
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn list(&self, client: &Client, output: Output) -> Result<()> {
        #[derive(Deserialize)]
        struct Listed {
            id: String,
            status: String,
            team_name: String,
            created_at: DateTime<Utc>,
            usage: Usage,
            goal: String,
        }
        let query = [
            ("status", &self.status),
            ("team", &self.team),
            ("before", &self.before),
        ];
        let request = client
            .request(Method::GET, &["runs"])
            .query(&[("limit", self.limit.unwrap_or(50))]);
        let query: Vec<_> = query
            .iter()
            .filter_map(|(key, value)| Some((key, value.as_ref()?)))
            .collect();
        let whole: Value = client::read(request.query(&query)).await?;
        let runs = Vec::<Listed>::deserialize(&whole)?;
        if runs.is_empty() && !output.json {
            return output::print("No runs.");
        }
        let rows = runs.into_iter().map(|run| {
            let started = run.created_at.format("%F %R").to_string();
            [
                run.id,
                run.status,
                run.team_name,
                started,
                run.usage.tokens().to_string(),
                cut(&one_line(&run.goal), 60),
            ]
        });
        output.show(&whole, || {
            table(
                ["RUN", "STATUS", "TEAM", "STARTED (UTC)", "TOKENS", "GOAL"],
                rows,
            )
        })
    }
}

async fn trace(client: &Client, output: Output, id: &str) -> Result<()> {
    let mut events = events(client, id).await?;
    let mut entries = Vec::new();
    while let Some(Event::Trace(entry)) = events.try_next().await? {
        entries.push(entry);
    }
    let mut whole: Value = client.get(&["runs", id]).await?;
    let run = Run::deserialize(&whole)?;
    whole["trace"] = json!(entries);
    output.show(&whole, || {
        let steps = table(
            ["STEP", "STATUS"],
            run.steps
                .iter()
                .map(|step| [step.id.clone(), step.status.to_string()]),
        );
        format!(
            "{}\n{steps}\n\n{}",
            entries.iter().map(describe).collect::<String>(),
            harmless(&run.summary())
        )
    })
}

fn describe(entry: &Entry) -> String {
    let tokens = entry
        .input_tokens
        .zip(entry.output_tokens)
        .map(|(input, output)| format!("({input} in, {output} out)"));
    let kind = Some(entry.kind.to_string().replace('_', " "));
    let to = entry.to.as_ref().map(|to| format!("→ {to}"));
    let parts: Vec<_> = [&entry.from, &kind, &to, &entry.about, &tokens]
        .into_iter()
        .flatten()
        .cloned()
        .collect();
    let heading = format!(
        "{} {}\n",
        style(entry.at.format("%T")).dim(),
        style(one_line(&parts.join(" "))).bold()
    );
    harmless(&entry.text)
        .lines()
        .fold(heading, |text, line| text + "    " + line + "\n")
}
