//! `teamgate team member`: changes one member, and saves the team's whole list.

use anyhow::{Result, anyhow, bail};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Match,
    fields::{given, list, switch},
    find, show,
};
use crate::{
    cli::{client::Client, output::Output},
    team::{Member, Mode, Team, comparable},
};

#[derive(Subcommand)]
pub enum Command {
    /// List a team's members
    List { team: String },
    /// Add a member at the end
    Add {
        team: String,
        /// The same as --id
        #[arg(value_name = "ID", required_unless_present = "id")]
        member: Option<String>,
        #[arg(long, conflicts_with = "member")]
        id: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change a member
    Update {
        team: String,
        member: String,
        /// Rename it, along with every reference to it
        #[arg(long, value_name = "ID")]
        new_id: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Delete a member, along with every reference to it
    Delete { team: String, member: String },
}

/// It serialises as the fields that take a flag's value as it is.
#[derive(Args, Serialize)]
pub struct Fields {
    #[arg(long, value_name = "TEXT")]
    role: Option<String>,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system_prompt: Option<String>,
    /// Its point of view in a council
    #[arg(long, value_name = "TEXT")]
    perspective: Option<String>,
    /// The tools that it may use, such as web_fetch,github.*
    #[arg(long, value_name = "A,B", value_parser = list)]
    tools: Option<Value>,
    /// The members that it waits for in a graph
    #[arg(long, value_name = "A,B", value_parser = list, conflicts_with = "clear_depends_on")]
    depends_on: Option<Value>,
    #[command(flatten)]
    #[serde(skip)]
    other: OtherFields,
}

#[derive(Args)]
struct OtherFields {
    #[arg(long)]
    clear_depends_on: bool,
    /// In a graph, it works only if the condition holds
    #[arg(long, value_name = "TYPE", value_parser = ["output_contains", "output_not_contains", "output_matches", "verdict"])]
    condition_type: Option<String>,
    /// The member whose result is tested
    #[arg(long, value_name = "MEMBER")]
    condition_node: Option<String>,
    #[arg(long, value_name = "TEXT")]
    condition_text: Option<String>,
    #[arg(long, conflicts_with_all = ["condition_type", "condition_node", "condition_text"])]
    clear_condition: bool,
    /// A person approves its result before work goes on
    #[arg(long, conflicts_with = "no_approval")]
    approval: bool,
    #[arg(long)]
    no_approval: bool,
}

impl Command {
    pub async fn execute(self, client: &Client, output: Output) -> Result<()> {
        let (Self::List { team }
        | Self::Add { team, .. }
        | Self::Update { team, .. }
        | Self::Delete { team, .. }) = &self;
        let stored = find(client, team, Match::Part).await?;
        let mut team = stored.team.clone();
        let done = match self {
            Self::List { .. } => return output.show(&team.agents, || show::members(&team)),
            Self::Add {
                member, id, fields, ..
            } => {
                let id = member.or(id).unwrap_or_default();
                team.agents.push(fields.apply(
                    &Member {
                        id: id.clone(),
                        ..Member::default()
                    },
                    team.mode,
                )?);
                format!("Added {id} to")
            }
            Self::Update {
                member,
                new_id,
                fields,
                ..
            } => {
                let at = position(&team, &member)?;
                team.agents[at] = fields.apply(&team.agents[at], team.mode)?;
                if let Some(new_id) = new_id {
                    team.replace_id(&team.agents[at].id.clone(), Some(&new_id));
                }
                format!("Updated {member} in")
            }
            Self::Delete { member, .. } => {
                let gone = team.agents.remove(position(&team, &member)?);
                team.replace_id(&gone.id, None);
                format!("Deleted {member} from")
            }
        };
        let patch = json!({"agents": team.agents, "lead": team.lead.unwrap_or_default()});
        output.confirm(
            &stored.update(client, &patch).await?.whole,
            &format!("{done} {}.", team.name),
        )
    }
}

impl Fields {
    fn apply(&self, member: &Member, mode: Mode) -> Result<Member> {
        let other = &self.other;
        let condition = given(
            json!({"type": other.condition_type, "node": other.condition_node, "text": other.condition_text}),
        );
        if mode != Mode::Graph && (self.depends_on.is_some() || !condition.is_empty()) {
            bail!(
                "dependencies and conditions work only in a graph, and this team's mode is {}",
                mode.name()
            );
        }
        let mut patch = json!(self);
        let mut member = json!(member);
        patch["approval"] = switch(other.approval, other.no_approval);
        given(patch)
            .into_iter()
            .for_each(|(key, value)| member[key] = value);
        if member["condition"].is_null() && !condition.is_empty() {
            member["condition"] = json!({"type": "output_contains"});
        }
        condition
            .into_iter()
            .for_each(|(key, value)| member["condition"][key] = value);
        let mut member: Member = serde_json::from_value(member)?;
        member.depends_on.retain(|_| !other.clear_depends_on);
        member.condition.take_if(|_| other.clear_condition);
        Ok(member)
    }
}

fn position(team: &Team, id: &str) -> Result<usize> {
    team.position(id)
        .or_else(|| {
            team.agents
                .iter()
                .position(|member| comparable(&member.id) == comparable(id))
        })
        .ok_or_else(|| {
            let ids: Vec<_> = team
                .agents
                .iter()
                .map(|member| member.id.as_str())
                .collect();
            anyhow!(
                "{} has no member '{id}'; it has: {}",
                team.name,
                ids.join(", ")
            )
        })
}
