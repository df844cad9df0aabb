//! `teamgate schedule`: work and reminders that come due by the clock.

use std::process::ExitCode;

use anyhow::Result;
use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use clap::{ArgGroup, Args, Subcommand};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    client::{self, Client},
    output::{self, Output, cut, one_line, table},
    run::{attend, note_if_unserved, text_or_input},
};
use crate::gateway::Role;

#[derive(Args)]
pub struct Schedules {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List the schedules of all chats (the default)
    List,
    /// Add a schedule
    #[command(alias = "create", group(ArgGroup::new("when").required(true).args(["cron", "at"])))]
    Add {
        /// The chat that it posts in, as /id shows it
        #[arg(long, value_name = "CHANNEL:CHAT")]
        to: String,
        #[command(flatten)]
        fields: Fields,
        /// The task, or a reminder's words; `-` reads it from standard input
        #[arg(required = true)]
        goal: Vec<String>,
    },
    /// Change what is given, and keep the rest
    #[command(alias = "update")]
    Edit {
        id: String,
        /// The chat that it posts in, as /id shows it
        #[arg(long, value_name = "CHANNEL:CHAT")]
        to: Option<String>,
        #[command(flatten)]
        fields: Fields,
        /// Give the work to the assistant
        #[arg(long, conflicts_with_all = ["team", "remind"])]
        assistant: bool,
        /// The task, or a reminder's words; `-` reads it from standard input
        goal: Vec<String>,
    },
    /// Keep a schedule from coming due
    Pause { id: String },
    /// Let a paused schedule go on, from its next time
    Resume { id: String },
    /// Delete a schedule
    #[command(aliases = ["remove", "rm"])]
    Delete { id: String },
    /// Do a schedule's work at once, and follow its run
    Run { id: String },
}

#[derive(Args)]
struct Fields {
    /// Minute, hour, day of the month, month and day of the week, such as "0 9 * * 1-5"
    #[arg(long, value_name = "LINE", conflicts_with = "at")]
    cron: Option<String>,
    /// One moment, such as 2030-01-31T09:00:00+08:00
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Such as Asia/Shanghai [default: the configuration's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// The team that does the work [default: the assistant]
    #[arg(long)]
    team: Option<String>,
    /// Post the words themselves, with no model call
    #[arg(long, conflicts_with = "team")]
    remind: bool,
    /// A forum topic or thread of the chat
    #[arg(long, value_name = "ID")]
    topic: Option<String>,
}

/// What a command reads of a schedule in the API.
#[derive(Deserialize)]
struct Listed {
    id: String,
    cron: Option<String>,
    timezone: String,
    team_name: Option<String>,
    remind: bool,
    goal: String,
    deliver_to: String,
    paused: bool,
    next_at: Option<DateTime<Utc>>,
    error: Option<String>,
}

impl Schedules {
    /// Only a run takes long.
    pub fn role(&self) -> Role {
        match self.action {
            Some(Action::Run { .. }) => Role::Host,
            _ => Role::Brief,
        }
    }

    /// Reads standard input where it is asked for, which must not wait while the store is held.
    pub fn read_goal(&self) -> Result<Option<String>> {
        match &self.action {
            Some(Action::Add { goal, .. } | Action::Edit { goal, .. }) if !goal.is_empty() => {
                text_or_input(goal).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `goal` is from [`Self::read_goal`].
    pub async fn execute(
        self,
        goal: Option<String>,
        client: &Client,
        output: Output,
    ) -> Result<ExitCode> {
        match self.action.unwrap_or(Action::List) {
            Action::List => list(client, output).await?,
            Action::Add { to, fields, .. } => {
                let made = client
                    .post(&["schedules"], &fields.body(Some(to), goal))
                    .await?;
                confirm(&made, output)?;
                note_if_unserved(client);
            }
            Action::Edit {
                id,
                to,
                fields,
                assistant,
                ..
            } => {
                let mut body = fields.body(to, goal);
                if assistant {
                    body["team_name"] = Value::Null;
                    body["remind"] = false.into();
                }
                change(client, &id, &body, output).await?;
            }
            Action::Pause { id } => change(client, &id, &json!({"paused": true}), output).await?,
            Action::Resume { id } => change(client, &id, &json!({"paused": false}), output).await?,
            Action::Delete { id } => {
                client.delete(&["schedules", &id]).await?;
                output.confirm(&json!({"id": id}), &format!("Deleted {id}."))?;
            }
            Action::Run { id } => return run(client, &id, output).await,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Fields {
    /// It leaves out what is not given, which a change then keeps.
    fn body(self, chat: Option<String>, goal: Option<String>) -> Value {
        let mut body = json!({});
        for (name, value) in [
            ("cron", self.cron),
            ("at", self.at),
            ("timezone", self.timezone),
            ("team_name", self.team),
            ("topic", self.topic),
            ("deliver_to", chat),
            ("goal", goal),
        ] {
            if let Some(value) = value {
                body[name] = value.into();
            }
        }
        if self.remind {
            body["remind"] = true.into();
        }
        body
    }
}

impl Listed {
    /// On the clock of its own zone.
    fn next_time(&self) -> Option<String> {
        let zone = self.timezone.parse().unwrap_or(Tz::UTC);
        let there = self.next_at?.with_timezone(&zone);
        Some(format!("{} {zone}", there.format("%a %F %R")))
    }

    fn row(&self) -> [String; 6] {
        let idle = if self.paused { "paused" } else { "running" };
        let job = match &self.team_name {
            Some(name) => name,
            None if self.remind => "(reminder)",
            None => "(assistant)",
        };
        [
            self.id.clone(),
            self.cron.clone().unwrap_or("once".into()),
            self.next_time().unwrap_or(idle.into()),
            self.deliver_to.clone(),
            job.into(),
            cut(&one_line(&self.goal), 60),
        ]
    }
}

async fn list(client: &Client, output: Output) -> Result<()> {
    let whole: Value = client.get(&["schedules"]).await?;
    let schedules = Vec::<Listed>::deserialize(&whole)?;
    if schedules.is_empty() && !output.json {
        return output::print("No schedules.");
    }
    let header = ["ID", "WHEN", "NEXT", "CHAT", "TEAM", "GOAL"];
    output.show(&whole, || table(header, schedules.iter().map(Listed::row)))?;
    for schedule in &schedules {
        if let Some(error) = &schedule.error {
            output::note(&format!("{} last failed: {error}", schedule.id));
        }
    }
    Ok(())
}

async fn change(client: &Client, id: &str, body: &Value, output: Output) -> Result<()> {
    let request = client.request(Method::PATCH, &["schedules", id]).json(body);
    confirm(&client::read(request).await?, output)
}

fn confirm(whole: &Value, output: Output) -> Result<()> {
    let schedule = Listed::deserialize(whole)?;
    let state = match schedule.next_time() {
        Some(time) => format!("is next due on {time}"),
        None if schedule.paused => "is paused".into(),
        None => "has no time left".into(),
    };
    output.confirm(whole, &format!("{} {state}.", schedule.id))
}

async fn run(client: &Client, id: &str, output: Output) -> Result<ExitCode> {
    let schedule: Listed = client.get(&["schedules", id]).await?;
    let path = ["schedules", id, "run"];
    note_if_unserved(client);
    if !schedule.remind {
        return attend(client, output, &path, json!({})).await;
    }
    client::send(client.request(Method::POST, &path)).await?;
    let sentence = format!("The reminder is on its way to {}.", schedule.deliver_to);
    output.confirm(&json!({"id": schedule.id}), &sentence)?;
    Ok(ExitCode::SUCCESS)
}
