//! `teamgate team`: stored teams, their members and their models.

mod fields;
mod member;
mod model;
mod show;

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::Subcommand;
use serde::Deserialize;
use serde_json::{Value, json};

use self::fields::TeamFields;
use super::{
    client::Client,
    output::{self, Output},
    run::text_or_input,
};
use crate::team::{self, Format, Names, Team, comparable};

const TEAMS: &str = "agent-teams";
/// A shorter start of an id could be a mistyped name.
const SHORTEST_ID: usize = 4;

#[derive(Subcommand)]
pub enum Command {
    /// List the teams
    List,
    /// Show a team and its members
    #[command(alias = "info")]
    Show { team: String },
    /// Make a team
    Create {
        /// The same as --name
        #[arg(
            value_name = "NAME",
            required_unless_present = "name",
            conflicts_with = "name"
        )]
        new: Option<String>,
        /// Start from one of `team templates`
        #[arg(long, value_name = "NAME")]
        template: Option<String>,
        #[command(flatten)]
        fields: TeamFields,
    },
    /// Change a team
    Update {
        team: String,
        #[command(flatten)]
        fields: TeamFields,
    },
    /// Delete a team, given its whole name or its id
    Delete { team: String },
    /// List, add, change or delete a team's members
    #[command(subcommand)]
    Member(member::Command),
    /// Show, set or reset a team's own model
    Model(model::Command),
    /// List the built-in teams, which `create --template` copies
    Templates,
    /// Add teams from JSON, TOML, a skill, a Claude Code plugin or agent, or CrewAI's YAML; all or nothing
    Import {
        /// `-` reads standard input
        path: PathBuf,
        /// Replace the teams that have these names
        #[arg(long)]
        replace: bool,
    },
    /// Print one team, or all, as `import` reads them; never a key
    Export {
        team: Option<String>,
        #[arg(long, value_enum, default_value = "json")]
        format: Format,
    },
}

/// A team in the API.
struct Stored {
    id: String,
    team: Team,
    whole: Value,
}

impl Stored {
    fn read(whole: Value) -> Result<Self> {
        note_warnings(&whole);
        Ok(Self {
            id: String::deserialize(&whole["id"])?,
            team: Team::deserialize(&whole)?,
            whole,
        })
    }

    async fn update(&self, client: &Client, patch: &Value) -> Result<Self> {
        Self::read(client.put(&[TEAMS, &self.id], patch).await?)
    }
}

/// Only the reply to a save has any.
fn note_warnings(team: &Value) {
    let warnings = team["warnings"].as_array().into_iter().flatten();
    for warning in warnings.filter_map(Value::as_str) {
        output::note(&format!("warning: {warning}"));
    }
}

/// Reads a file or standard input, which is done before the store is held: the writer may be another command.
pub fn read_input(command: &Command) -> Result<Value> {
    Ok(match command {
        Command::Create { fields, .. } | Command::Update { fields, .. } => fields.patch()?,
        Command::Model(command) => command.settings()?,
        Command::Import { path, replace } => {
            let imported = match path.to_str() {
                Some("-") => team::import_text(&text_or_input(&["-".into()])?, "standard input")?,
                _ => team::import(path)?,
            };
            imported
                .notes
                .iter()
                .for_each(|note| output::note(&format!("note: {note}")));
            json!({"teams": imported.teams, "replace": replace})
        }
        _ => Value::Null,
    })
}

pub async fn execute(
    command: Command,
    mut input: Value,
    client: &Client,
    output: Output,
) -> Result<()> {
    match command {
        Command::List => {
            let teams = all(client).await?;
            let whole: Vec<_> = teams.iter().map(|stored| &stored.whole).collect();
            output.show(&whole, || {
                show::teams(teams.iter().map(|stored| &stored.team))
            })
        }
        Command::Show { team } => {
            let stored = find(client, &team, Match::Part).await?;
            output.show(&stored.whole, || show::team(&stored))
        }
        Command::Create { new, template, .. } => {
            if let Some(name) = new {
                input["name"] = name.into();
            }
            if let Some(name) = template {
                input = json!(
                    Team {
                        aliases: Vec::new(),
                        ..starter(&name)?
                    }
                    .updated(input)?
                );
            }
            let stored = Stored::read(client.post(&[TEAMS], &input).await?)?;
            output.confirm(
                &stored.whole,
                &format!("Created {} ({}).", stored.team.name, stored.id),
            )
        }
        Command::Update { .. } if input == json!({}) => {
            bail!("nothing to change; see `teamgate team update --help`")
        }
        Command::Update { team, .. } => {
            let stored = find(client, &team, Match::Part).await?;
            // The API replaces the limits whole, while a flag names only one.
            if let Some(Value::Object(limits)) = input.get_mut("limits") {
                for (key, kept) in stored.whole["limits"].as_object().into_iter().flatten() {
                    limits.entry(key).or_insert_with(|| kept.clone());
                }
            }
            let stored = stored.update(client, &input).await?;
            output.confirm(&stored.whole, &format!("Updated {}.", stored.team.name))
        }
        Command::Delete { team } => {
            let stored = find(client, &team, Match::Whole).await?;
            client.delete(&[TEAMS, &stored.id]).await?;
            output.confirm(&stored.whole, &format!("Deleted {}.", stored.team.name))
        }
        Command::Member(command) => command.execute(client, output).await,
        Command::Model(command) => command.execute(input, client, output).await,
        Command::Templates => output.show(&team::starters(), || show::teams(&team::starters())),
        Command::Import { .. } => {
            let saved: Vec<Value> = client.post(&[TEAMS, "import"], &input).await?;
            saved.iter().for_each(note_warnings);
            let names: Vec<_> = saved
                .iter()
                .filter_map(|team| team["name"].as_str())
                .collect();
            output.confirm(&saved, &format!("Imported {}.", names.join(", ")))
        }
        Command::Export { team, format } => {
            let stored = match team {
                Some(team) => vec![find(client, &team, Match::Part).await?],
                None => all(client).await?,
            };
            // The oldest first, so that an import keeps their order.
            let teams: Vec<_> = stored.into_iter().rev().map(|stored| stored.team).collect();
            match format {
                Format::Toml if !output.json => output::print(&team::export(&teams, format)),
                _ => output::print(&output::escaped(&team::export(&teams, Format::Json))),
            }
        }
    }
}

fn starter(name: &str) -> Result<Team> {
    let found = team::starters()
        .into_iter()
        .find(|team| team.names().any(|own| comparable(own) == comparable(name)));
    found.ok_or_else(|| {
        anyhow!("there is no template named '{name}'; see `teamgate team templates`")
    })
}

async fn all(client: &Client) -> Result<Vec<Stored>> {
    client
        .get::<Vec<Value>>(&[TEAMS])
        .await?
        .into_iter()
        .map(Stored::read)
        .collect()
}

#[derive(PartialEq)]
enum Match {
    Whole,
    Part,
}

/// By a name or an alias, else by the start of an id or a part of a name that only one team has.
async fn find(client: &Client, typed: &str, allowed: Match) -> Result<Stored> {
    let mut teams = all(client).await?;
    let wanted = comparable(typed);
    if let Some(at) = teams
        .iter()
        .position(|stored| stored.team.names().any(|name| comparable(name) == wanted))
    {
        return Ok(teams.swap_remove(at));
    }
    let mut names = Names::default();
    for stored in &teams {
        stored
            .team
            .names()
            .for_each(|name| names.insert(name, &stored.id));
    }
    let by_part = allowed == Match::Part && !wanted.is_empty();
    teams.retain(|stored| {
        wanted.len() >= SHORTEST_ID && stored.id.starts_with(&wanted)
            || by_part
                && stored
                    .team
                    .names()
                    .any(|name| comparable(name).contains(&wanted))
    });
    match (teams.len(), names.nearest(typed).join(", ")) {
        (1, _) => Ok(teams.remove(0)),
        (0, nearest) if nearest.is_empty() => {
            bail!("there is no team named '{typed}'; see `teamgate team list`")
        }
        (0, nearest) => bail!("there is no team named '{typed}'; did you mean {nearest}?"),
        _ => {
            let names: Vec<_> = teams
                .iter()
                .map(|stored| stored.team.name.as_str())
                .collect();
            bail!("'{typed}' fits several teams: {}", names.join(", "))
        }
    }
}
