//! Teams as a file that `import` reads back.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Member, Mode, Team, json::fields};

/// The kinds of file that a team is written as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Json,
    Toml,
}

/// One team stands alone; any other number makes a JSON list, or TOML's `[[teams]]`.
pub fn export(teams: &[Team], format: Format) -> String {
    let document = match (teams, format) {
        ([team], _) => compact(team),
        (_, Format::Json) => teams.iter().map(compact).collect(),
        (_, Format::Toml) => json!({"teams": teams.iter().map(compact).collect::<Value>()}),
    };
    match format {
        Format::Json => format!("{document:#}\n"),
        Format::Toml => {
            toml::to_string(&document).expect("a valid team without its nulls fits TOML")
        }
    }
}

fn compact(team: &Team) -> Value {
    // The mode is always worth saying, so it is compared with one that it is not.
    let other_mode = if team.mode == Mode::Pipeline {
        Mode::Graph
    } else {
        Mode::Pipeline
    };
    let mut compact = changed(team, &Team::new("", other_mode, Vec::new()));
    if compact.shift_remove("agents").is_some() {
        let members = team
            .agents
            .iter()
            .map(|member| changed(member, &Member::default()));
        compact.insert("agents".into(), members.collect());
    }
    compact.into()
}

/// The fields of `value` that differ from those of `default`.
pub(super) fn changed<T: serde::Serialize>(value: &T, default: &T) -> Map<String, Value> {
    let default = fields(default);
    fields(value)
        .into_iter()
        .filter(|(key, value)| default.get(key) != Some(value))
        .collect()
}
