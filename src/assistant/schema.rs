//! The arguments of the assistant's tools, as a model is shown them.
//!
//! They name only what a model should write. The calls are read into the team's own types, which
//! also take every other spelling that a team file may use.
#![expect(dead_code, reason = "only their schemas are used")]

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::team;

#[derive(JsonSchema)]
pub struct WorkflowRun {
    /// The whole task: the team does not see this conversation
    goal: String,
    team_name: Option<String>,
    mode: Option<Mode>,
    agents: Option<Vec<Member>>,
    /// In a council, members read each other and answer again
    cross_review: Option<bool>,
}

/// `workflow_run` where no team may be made up.
#[derive(JsonSchema)]
pub struct StoredTeamRun {
    /// The whole task: the team does not see this conversation
    goal: String,
    team_name: String,
}

#[derive(JsonSchema)]
pub struct ManageTeam {
    action: Action,
    /// The team's name
    name: String,
    description: Option<String>,
    /// Other names for it
    aliases: Option<Vec<String>>,
    mode: Option<Mode>,
    agents: Option<Vec<StoredMember>>,
    /// The ids of the members whose outputs make the answer; [] for the mode's own
    answer: Option<Vec<String>>,
    /// On each run. It replaces all of the team's limits
    limits: Option<Limits>,
    /// The id of the member who leads a supervisor, swarm or mesh team
    lead: Option<String>,
    cross_review: Option<bool>,
    is_active: Option<bool>,
    /// The team's own model; {} goes back to the default
    model: Option<Model>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Show,
    Create,
    Update,
    Delete,
}

#[derive(JsonSchema)]
struct Limits {
    calls: Option<u64>,
    tokens: Option<u64>,
    minutes: Option<f64>,
    /// In US dollars
    cost: Option<f64>,
}

#[derive(JsonSchema)]
struct StoredMember {
    #[schemars(flatten)]
    member: Member,
    /// Such as web_search, web_fetch, read_file, write_file, ask_user or SERVER.*
    tools: Option<Vec<String>>,
}

#[derive(JsonSchema)]
struct Model {
    provider: Option<String>,
    model: Option<String>,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
}

#[derive(JsonSchema)]
struct Member {
    id: String,
    role: Option<String>,
    system_prompt: Option<String>,
    task: Option<String>,
    perspective: Option<String>,
    depends_on: Option<Vec<String>>,
    condition: Option<Condition>,
}

#[derive(JsonSchema)]
struct Condition {
    r#type: Option<ConditionType>,
    node: Option<String>,
    text: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "snake_case")]
enum ConditionType {
    Verdict,
    OutputContains,
    OutputNotContains,
    OutputMatches,
}

struct Mode;

impl JsonSchema for Mode {
    fn schema_name() -> Cow<'static, str> {
        "Mode".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "enum": team::Mode::ALL,
            "description": "pipeline: in order. graph: by depends_on. council: in parallel, then a synthesis. \
                supervisor: a lead starts workers. swarm: members hand the task on. mesh: members write to each other.",
        })
    }
}
