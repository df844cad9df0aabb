//! `manage_team`: an owner's way to make and change teams by chat. Every change is confirmed first.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{action::Used, assistant};
use crate::{
    run::{ToolCall, ToolSpec, arguments, tool},
    service::Services,
    store::StoredTeam,
    team::{Format, MemberModel, ModelChoice, Team, export},
    tools::Attempt,
};

pub const NAME: &str = "manage_team";

pub fn spec() -> ToolSpec {
    let text = json!({"type": "string"});
    let parameters = json!({
        "action": {"type": "string", "enum": ["show", "create", "update"]},
        "name": {"type": "string", "description": "The team's name"},
        "description": text,
        "mode": assistant::mode_schema(),
        "agents": assistant::agents_schema(),
        "lead": {"type": "string", "description": "The id of the member who leads a supervisor, swarm or mesh team"},
        "cross_review": {"type": "boolean"},
        "is_active": {"type": "boolean"},
        "model": {
            "type": "object",
            "description": "The team's own model; {} goes back to the default",
            "properties": {"provider": text, "model": text, "temperature": {"type": "number"}, "max_tokens": {"type": "integer"}},
        },
    });
    let description = "Shows, creates or updates a stored team. An update keeps the fields that you leave out, but \
        `agents` replaces all members, so show the team first. Give each member a full system_prompt. The user is shown \
        the change and confirms it, so do not ask beforehand. It never takes an API key or an address.";
    tool(NAME, description, &["action", "name"], parameters)
}

#[derive(Deserialize)]
struct Arguments {
    action: Action,
    name: String,
    model: Option<MemberModel>,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Action {
    Show,
    Create,
    Update,
}

pub async fn carry_out(
    services: &Services,
    call: &ToolCall,
    attempt: Attempt,
) -> Result<Used, String> {
    if holds_key_or_address(&arguments(call)?) {
        return Err(
            "keys and addresses are never taken from a chat. The operator sets them in config.toml.".into()
        );
    }
    let Arguments {
        action,
        name,
        model,
        mut fields,
    } = arguments(call)?;
    let existing = services
        .teams
        .named(&name)
        .await
        .map_err(|error| error.to_string())?;
    let mut stored = match (action, existing) {
        (Action::Show, Some(stored)) => return Ok(Used::Returned(describe(&stored))),
        (Action::Create, Some(_)) if attempt.approved && attempt.interrupted => {
            return Ok(saved(&name));
        }
        (Action::Create, Some(_)) => {
            return Err(format!(
                "a team named {name} exists. Update it, or choose another name."
            ));
        }
        (Action::Create, None) => {
            fields.insert("name".into(), name.clone().into());
            StoredTeam::new(Team::from_json(fields.into()).map_err(|error| error.to_string())?)
        }
        (Action::Update, Some(stored)) => {
            let team = stored
                .team
                .updated(fields.into())
                .map_err(|error| error.to_string())?;
            StoredTeam { team, ..stored }
        }
        (_, None) => {
            let nearest = services
                .teams
                .names()
                .await
                .map(|names| names.nearest(&name))
                .unwrap_or_default();
            return Err(format!(
                "there is no team named {name}. Similar names: [{}].",
                nearest.join(", ")
            ));
        }
    };
    stored.team.validate().map_err(|error| error.to_string())?;
    if let Some(model) = model {
        stored.model = choose(services, stored.model.take(), model)?;
    }
    if !attempt.approved {
        return Ok(Used::Asks {
            name: NAME.into(),
            preview: describe(&stored),
        });
    }
    services
        .teams
        .save(stored)
        .await
        .map_err(|error| error.to_string())?;
    Ok(saved(&name))
}

fn saved(name: &str) -> Used {
    Used::Returned(format!("Saved. The user runs it with `/team {name} TASK`."))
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

/// A key and an address that the operator gave the team stay only while its provider does.
fn choose(
    services: &Services,
    old: Option<ModelChoice>,
    new: MemberModel,
) -> Result<Option<ModelChoice>, String> {
    if new == MemberModel::default() {
        return Ok(None);
    }
    let kept = old
        .filter(|old| new.provider.is_none() || old.provider == new.provider)
        .unwrap_or_default();
    let choice = ModelChoice {
        provider: new.provider.or(kept.provider.clone()),
        model: new.model.or(kept.model.clone()),
        temperature: new.temperature.or(kept.temperature),
        max_tokens: new.max_tokens.or(kept.max_tokens),
        ..kept
    };
    let usable = services.models.check_usable(Some(&choice));
    usable.map_err(|_| {
        format!(
            "that model is not set up. Providers: {}.",
            services.models.ready_providers().join(", ")
        )
    })?;
    Ok(Some(choice))
}

fn describe(stored: &StoredTeam) -> String {
    let definition = export(std::slice::from_ref(&stored.team), Format::Toml);
    let model = stored.model.as_ref().map(|choice| {
        let ModelChoice {
            provider,
            model,
            temperature,
            max_tokens,
            ..
        } = choice.clone();
        format!(
            "# model: {}\n",
            json!(MemberModel {
                provider,
                model,
                temperature,
                max_tokens
            })
        )
    });
    model.unwrap_or_default() + &definition
}
