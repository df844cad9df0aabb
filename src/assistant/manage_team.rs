//! `manage_team`: an owner's way to make and change teams by chat. Every change is confirmed first.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use similar::TextDiff;

use super::schema::{self, Action};
use crate::{
    finding::Finding,
    run::{Arguments, ToolSpec, typed_arguments},
    service::Services,
    store::StoredTeam,
    team::{Format, MemberModel, ModelChoice, Team, export},
    tools::{Context, Tool, ToolResult, schema_of},
};

const NAME: &str = "manage_team";

const DESCRIPTION: &str = "Shows, creates, updates or deletes a stored team. An update keeps the fields that you leave out, \
    but `agents` replaces all members, so show the team first. Give each member a full system_prompt. The user is \
    shown the change and confirms it, so do not ask beforehand. It never takes an API key or an address.";

const DELETED: &str = "Deleted.";

pub struct ManageTeam {
    services: Services,
}

/// What one call asks for.
#[derive(Deserialize)]
struct Change {
    action: Action,
    name: String,
    model: Option<MemberModel>,
    /// Of the team's definition.
    #[serde(flatten)]
    fields: Map<String, Value>,
}

#[async_trait]
impl Tool for ManageTeam {
    fn name(&self) -> &str {
        NAME
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: NAME.into(),
            description: DESCRIPTION.into(),
            parameters: schema_of::<schema::ManageTeam>(),
        }
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn confirmation(
        &self,
        context: Context<'_>,
        arguments: &Arguments,
    ) -> Result<Option<String>, String> {
        let change = Change::read(arguments.clone())?;
        Ok(Some(match change.action {
            Action::Show => return Ok(None),
            Action::Create => describe(&self.team_after(change).await?),
            Action::Update => {
                let before = describe(&self.existing(&change.name).await?);
                let name = change.name.clone();
                let after = describe(&self.team_after(change).await?);
                if before == after {
                    return Err("that changes nothing.".into());
                }
                format!("# {name}\n{}", difference(&before, &after))
            }
            Action::Delete => {
                let name = self.existing(&change.name).await?.team.name;
                let language = context.origin().language;
                language.pick(
                    format!("Delete the team {name}."),
                    format!("删除团队 {name}。"),
                )
            }
        }))
    }

    async fn call(&self, context: Context<'_>, arguments: Arguments) -> ToolResult {
        let change = Change::read(arguments)?;
        let exists = self.find(&change.name).await?.is_some();
        match change.action {
            Action::Show => Ok(describe(&self.existing(&change.name).await?)),
            // The call took effect before a restart cut it off.
            Action::Create if exists && context.was_interrupted() => Ok(saved(&change.name)),
            Action::Delete if !exists && context.was_interrupted() => Ok(DELETED.into()),
            Action::Create | Action::Update => self.save(change).await,
            Action::Delete => {
                let stored = self.existing(&change.name).await?;
                let deleted = self.services.teams.delete(&stored.id).await;
                deleted.map_err(|error| error.to_string())?;
                Ok(DELETED.into())
            }
        }
    }
}

impl ManageTeam {
    pub fn new(services: Services) -> Self {
        Self { services }
    }

    async fn save(&self, change: Change) -> ToolResult {
        let mut report = saved(&change.name);
        let stored = self
            .services
            .teams
            .save(self.team_after(change).await?)
            .await;
        let stored = stored.map_err(|error| error.to_string())?;
        for Finding { problem, fix } in self.services.operations.unknown_in_team(&stored.team).await
        {
            report += &format!("\nWarning, for the user: {problem}; {fix}.");
        }
        Ok(report)
    }

    /// The valid team that a creation or an update would save.
    async fn team_after(&self, change: Change) -> Result<StoredTeam, String> {
        let Change {
            action,
            name,
            model,
            mut fields,
        } = change;
        let mut stored = if action == Action::Create {
            if self.find(&name).await?.is_some() {
                return Err(format!(
                    "a team named {name} exists. Update it, or choose another name."
                ));
            }
            fields.insert("name".into(), name.into());
            StoredTeam::new(Team::from_json(fields.into()).map_err(|error| error.to_string())?)
        } else {
            let mut stored = self.existing(&name).await?;
            stored.team = stored
                .team
                .updated(fields.into())
                .map_err(|error| error.to_string())?;
            stored
        };
        stored.team.validate().map_err(|error| error.to_string())?;
        if let Some(model) = model {
            stored.model = self.choose(stored.model.take(), model)?;
        }
        Ok(stored)
    }

    async fn find(&self, name: &str) -> Result<Option<StoredTeam>, String> {
        self.services
            .teams
            .named(name)
            .await
            .map_err(|error| error.to_string())
    }

    async fn existing(&self, name: &str) -> Result<StoredTeam, String> {
        if let Some(stored) = self.find(name).await? {
            return Ok(stored);
        }
        let names = self
            .services
            .teams
            .names()
            .await
            .map_err(|error| error.to_string())?;
        let nearest = names.nearest(name).join(", ");
        Err(format!(
            "there is no team named {name}. Similar names: [{nearest}]."
        ))
    }

    /// A key and an address that the operator gave the team stay only while its provider does.
    fn choose(
        &self,
        old: Option<ModelChoice>,
        new: MemberModel,
    ) -> Result<Option<ModelChoice>, String> {
        if new == MemberModel::default() {
            return Ok(None);
        }
        let models = &self.services.models;
        let mut choice = old.unwrap_or_default();
        if let Some(provider) = new.provider {
            choice = models.with_provider(choice, provider);
        }
        choice.model = new.model.or(choice.model);
        choice.temperature = new.temperature.or(choice.temperature);
        choice.max_tokens = new.max_tokens.or(choice.max_tokens);
        if models.check_usable(Some(&choice)).is_err() {
            let ready = models.ready_providers().join(", ");
            return Err(format!("that model is not set up. Providers: {ready}."));
        }
        Ok(Some(choice))
    }
}

impl Change {
    fn read(arguments: Arguments) -> Result<Self, String> {
        if holds_key_or_address(&Value::Object(arguments.clone())) {
            return Err("keys and addresses are never taken from a chat. The operator sets them in config.toml.".into());
        }
        typed_arguments(arguments)
    }
}

fn holds_key_or_address(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.iter().any(|(name, value)| {
            matches!(name.as_str(), "api_key" | "api_base" | "base_url")
                || holds_key_or_address(value)
        }),
        Value::Array(items) => items.iter().any(holds_key_or_address),
        _ => false,
    }
}

fn saved(name: &str) -> String {
    format!("Saved. The user runs it with `/team {name} TASK`.")
}

/// The lines that change, each with `-` or `+`, among a few that stay.
fn difference(before: &str, after: &str) -> String {
    let lines = TextDiff::from_lines(before, after);
    lines.unified_diff().context_radius(2).to_string()
}

/// The team's file, under a comment with its model. It holds no key or address.
fn describe(stored: &StoredTeam) -> String {
    let definition = export(std::slice::from_ref(&stored.team), Format::Toml);
    let Some(choice) = &stored.model else {
        return definition;
    };
    let model = MemberModel {
        provider: choice.provider.clone(),
        model: choice.model.clone(),
        temperature: choice.temperature,
        max_tokens: choice.max_tokens,
    };
    format!("# model: {}\n{definition}", json!(model))
}
