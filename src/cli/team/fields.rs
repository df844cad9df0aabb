//! The flags that describe a team.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::team::{Mode, TeamLimits};

/// It serialises as the fields that take a flag's value as it is.
#[derive(Args, Serialize)]
pub struct TeamFields {
    #[arg(long)]
    name: Option<String>,
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[arg(long, value_parser = Mode::ALL.map(Mode::name))]
    mode: Option<String>,
    /// Other names for the team
    #[arg(long, value_name = "A,B", value_parser = list)]
    aliases: Option<Value>,
    /// Who starts a swarm, or leads a supervisor or mesh team; "" for the default
    #[arg(long, value_name = "MEMBER")]
    lead: Option<String>,
    /// The members whose outputs make the answer; "" for the mode's own
    #[arg(long, value_name = "A,B", value_parser = list)]
    answer: Option<Value>,
    /// Which results a chat is sent: steps or answer; "" for the default
    #[arg(long, value_name = "WHAT")]
    show: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    other: OtherFields,
}

#[derive(Args)]
struct OtherFields {
    /// A JSON file with the list of members, which replaces the present one
    #[arg(long, value_name = "FILE", conflicts_with = "agents_json")]
    agents_file: Option<PathBuf>,
    /// The same list, written out
    #[arg(long, value_name = "JSON")]
    agents_json: Option<String>,
    /// A limit on each run, such as calls=50; with no number, the configured one
    #[arg(long, value_name = "KEY=N", value_parser = limit)]
    limit: Vec<(String, Value)>,
    /// A council's members review one another (the default)
    #[arg(long, conflicts_with = "no_cross_review")]
    cross_review: bool,
    #[arg(long)]
    no_cross_review: bool,
    /// Members may load skills
    #[arg(long, conflicts_with = "disable_skills")]
    enable_skills: bool,
    #[arg(long)]
    disable_skills: bool,
    /// The team can be run (the default)
    #[arg(long, conflicts_with = "inactive")]
    active: bool,
    #[arg(long)]
    inactive: bool,
    /// Only owners can run it, and chats whose `teams` names it
    #[arg(long, conflicts_with = "unrestricted")]
    restricted: bool,
    #[arg(long)]
    unrestricted: bool,
}

impl TeamFields {
    /// The fields that were given, as the API takes them.
    pub fn patch(&self) -> Result<Value> {
        let mut patch = json!(self);
        let other = &self.other;
        patch["cross_review"] = switch(other.cross_review, other.no_cross_review);
        patch["enable_skills"] = switch(other.enable_skills, other.disable_skills);
        patch["is_active"] = switch(other.active, other.inactive);
        patch["restricted"] = switch(other.restricted, other.unrestricted);
        if !other.limit.is_empty() {
            patch["limits"] = Map::from_iter(other.limit.clone()).into();
        }
        if let Some(file) = &other.agents_file {
            let read = || members(&std::fs::read_to_string(file)?);
            patch["agents"] = read().with_context(|| file.display().to_string())?;
        } else if let Some(text) = &other.agents_json {
            patch["agents"] = members(text).context("--agents-json")?;
        }
        Ok(given(patch).into())
    }
}

/// A list of members, or a team that has one.
fn members(text: &str) -> Result<Value> {
    let value: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).context("not valid JSON")?;
    Some(value.get("agents").unwrap_or(&value))
        .filter(|list| list.is_array())
        .cloned()
        .context("expected a list of members")
}

fn limit(text: &str) -> Result<(String, Value), &'static str> {
    let read = || {
        let (key, number) = text
            .split_once('=')
            .map(|(key, number)| (key.trim(), number.trim()))?;
        // An unknown key is lost on the way through the type.
        let known: TeamLimits = serde_json::from_value(json!({key: 1})).ok()?;
        let number = if number.is_empty() {
            Value::Null
        } else {
            Value::Number(number.parse().ok()?)
        };
        (known != TeamLimits::default()).then(|| (key.into(), number))
    };
    read().ok_or(
        "expected calls, tokens, minutes, cost, handoffs, rounds or agents, then = and a number",
    )
}

/// Items between commas, which may be full-width.
pub fn list(text: &str) -> Result<Value, std::convert::Infallible> {
    Ok(text
        .split([',', '，', '、'])
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .collect())
}

/// Null if neither flag was given.
pub fn switch(on: bool, off: bool) -> Value {
    json!((on || off).then_some(on))
}

/// The fields that are not null.
pub fn given(fields: Value) -> Map<String, Value> {
    let Value::Object(mut fields) = fields else {
        return Map::new();
    };
    fields.retain(|_, value| !value.is_null());
    fields
}
