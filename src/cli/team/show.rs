//! Teams as people read them.

use console::style;
use serde_json::{Value, json};

use super::Stored;
use crate::{
    cli::output::{cut, harmless, one_line, table, word},
    team::Team,
};

pub fn teams<'a>(teams: impl IntoIterator<Item = &'a Team>) -> String {
    let rows = teams.into_iter().map(|team| {
        [
            team.name.clone(),
            team.aliases.join(", "),
            team.mode.name().into(),
            team.agents.len().to_string(),
            if team.is_active { "active" } else { "inactive" }.into(),
            team.description.clone().unwrap_or_default(),
        ]
    });
    table(
        ["NAME", "ALIASES", "MODE", "MEMBERS", "STATE", "DESCRIPTION"],
        rows,
    )
}

pub fn members(team: &Team) -> String {
    let rows = team.agents.iter().map(|member| {
        let after: Vec<_> = member.dependencies().collect();
        [
            member.id.clone(),
            member.role.clone(),
            after.join(", "),
            cut(&one_line(&member.task), 100),
        ]
    });
    table(["ID", "ROLE", "AFTER", "TASK"], rows)
}

/// Every field that says something, under the name that a file gives it.
pub fn team(stored: &Stored) -> String {
    let members = stored
        .team
        .agents
        .iter()
        .map(|member| block(&member.id, &json!(member), &["id"]));
    let blocks: Vec<_> =
        std::iter::once(block(&stored.team.name, &stored.whole, &["name", "agents"]))
            .chain(members)
            .collect();
    blocks.join("\n")
}

fn block(title: &str, fields: &Value, left_out: &[&str]) -> String {
    let mut block = format!("{}\n", style(one_line(title)).bold());
    for (key, value) in fields.as_object().into_iter().flatten() {
        let text = harmless(&plain(value));
        if !text.is_empty() && !left_out.contains(&key.as_str()) {
            block += &format!(
                "  {} {}\n",
                style(format!("{key}:")).dim(),
                text.trim().replace('\n', "\n    ")
            );
        }
    }
    block
}

fn plain(value: &Value) -> String {
    let items: Vec<_> = match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!("{key} = {}", word(value)))
            .collect(),
        scalar => vec![word(scalar)],
    };
    items.join(", ")
}
