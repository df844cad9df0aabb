//! `teamgate team model`: the model that a team uses in place of the configured one.

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Match, TEAMS, fields::given, find};
use crate::cli::{
    client::Client,
    output::{Output, one_line, table, word},
    run::text_or_input,
};

#[derive(Args)]
pub struct Command {
    team: String,
    /// Go back to the configured model
    #[arg(long, conflicts_with = "Settings")]
    reset: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Settings, which together replace all of the team's earlier ones")]
struct Settings {
    #[arg(long, value_name = "ID")]
    provider: Option<String>,
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    #[arg(long, value_name = "N")]
    temperature: Option<f64>,
    #[arg(long, value_name = "N")]
    max_tokens: Option<u32>,
    #[arg(long, value_name = "URL")]
    api_base: Option<String>,
    /// `-` reads it from standard input, which keeps it out of the shell's history
    #[arg(long, value_name = "KEY")]
    api_key: Option<String>,
}

impl Command {
    pub fn settings(&self) -> Result<Value> {
        let mut settings = given(json!(self.settings));
        if let Some(key) = self.settings.api_key.clone().filter(|key| key == "-") {
            settings["api_key"] = text_or_input(&[key])?.into();
        }
        Ok(settings.into())
    }

    pub async fn execute(self, settings: Value, client: &Client, output: Output) -> Result<()> {
        let stored = find(client, &self.team, Match::Part).await?;
        let route = [TEAMS, &stored.id, "config"];
        if self.reset {
            client.delete(&route).await?;
        } else if settings != json!({}) {
            client.put::<Value>(&route, &settings).await?;
        }
        let config: Value = client.get(&route).await?;
        let row = |key: &str| {
            // CountBot's shapes say "not set" with 0 and "".
            let [own, global] =
                ["model_settings", "global_defaults"].map(|layer| match &config[layer][key] {
                    value if value.is_null() || *value == "" || value.as_f64() == Some(0.0) => {
                        "-".into()
                    }
                    value => word(value),
                });
            [key.into(), own, global]
        };
        let keys = [
            "provider",
            "model",
            "temperature",
            "max_tokens",
            "api_base",
            "api_key",
        ];
        output.show(&config, || {
            let whose = if config["use_custom_model"] == true {
                "has its own"
            } else {
                "uses the configured"
            };
            let name = one_line(&stored.team.name);
            format!(
                "{name} {whose} model.\n\n{}",
                table(["SETTING", "IN EFFECT", "CONFIGURED"], keys.map(row))
            )
        })
    }
}
