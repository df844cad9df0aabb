//! The teams whose models are to be checked, read from the store or from the gateway that holds it.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    cli::client::Client,
    store::StoredTeam,
    team::{ModelChoice, Team},
};

const TEAMS: &str = "agent-teams";

pub struct TeamInUse {
    pub team: Team,
    pub model: Option<ModelChoice>,
    /// The team has a key of its own, which `model` lacks, as a gateway gives no key out.
    pub key_is_withheld: bool,
}

impl From<StoredTeam> for TeamInUse {
    fn from(stored: StoredTeam) -> Self {
        Self {
            team: stored.team,
            model: stored.model,
            key_is_withheld: false,
        }
    }
}

#[derive(Deserialize)]
struct TeamConfig {
    use_custom_model: bool,
    model_settings: Settings,
}

/// A value that is not set is empty.
#[derive(Deserialize)]
struct Settings {
    provider: String,
    model: String,
    api_base: String,
    api_key: String,
}

pub async fn from_gateway(client: &Client) -> Result<Vec<TeamInUse>> {
    let mut teams = Vec::new();
    for listed in client.get::<Vec<Value>>(&[TEAMS]).await? {
        let id = listed["id"].as_str().unwrap_or_default();
        let config: TeamConfig = client.get(&[TEAMS, id, "config"]).await?;
        let settings = config.model_settings;
        teams.push(TeamInUse {
            team: Team::deserialize(&listed)?,
            key_is_withheld: config.use_custom_model && !settings.api_key.is_empty(),
            model: config.use_custom_model.then(|| ModelChoice {
                provider: Some(settings.provider),
                model: Some(settings.model),
                api_base: Some(settings.api_base),
                ..ModelChoice::default()
            }),
        });
    }
    Ok(teams)
}
