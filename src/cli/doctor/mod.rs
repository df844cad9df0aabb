//! `teamgate doctor`: checks each part, and says how to fix it. It takes no message and adds nothing to the store.

mod check;
mod models;
mod teams;

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::join_all;
use serde_json::json;

use self::{
    check::{Check, Status},
    teams::TeamInUse,
};
use super::{
    client::Client,
    output::{Output, verdict, word},
};
use crate::{
    config::{self, Config},
    finding::Finding,
    gateway::{self, Found},
    store::{Store, StoreError},
    tools::Toolbox,
};

pub async fn examine(config: Result<Arc<Config>>, output: Output) -> Result<()> {
    let checks = match config {
        Ok(config) => check_all(&config).await,
        Err(error) => {
            vec![Check::failed(
                "config",
                Finding::new(format!("{error:#}"), "mend it, and check again"),
            )]
        }
    };
    let failed: Vec<_> = checks
        .iter()
        .filter(|check| check.status == Status::Failed)
        .map(|check| &*check.name)
        .collect();
    output.show(&json!({"ok": failed.is_empty(), "checks": checks}), || {
        let lines = checks.iter().map(
            |Check {
                 name,
                 status,
                 detail,
                 fix,
             }| {
                let fix = fix
                    .as_ref()
                    .map(|fix| format!("\n        fix: {fix}"))
                    .unwrap_or_default();
                verdict(&word(status), &format!("{name}: {detail}{fix}\n"))
            },
        );
        lines.collect()
    })?;
    anyhow::ensure!(
        failed.is_empty(),
        "these checks failed: {}",
        failed.join(", ")
    );
    Ok(())
}

async fn check_all(config: &Config) -> Vec<Check> {
    let channels = join_all(
        config
            .channels
            .iter()
            .map(|(name, settings)| channel(name, settings)),
    );
    let store_and_models = async {
        let mut teams = Vec::new();
        let mut checks = store_and_port(config, &mut teams).await;
        checks.extend(models::check(config, &teams).await);
        checks
    };
    let (store_and_models, channels, tools) =
        tokio::join!(store_and_models, channels, tools(config));
    let mut checks = vec![Check::ok("config", "it is valid")];
    checks.extend(store_and_models);
    checks.extend(channels.into_iter().flatten());
    if config.channels.is_empty() {
        checks.push(Check::ok(
            "channels",
            "none; TELEGRAM_BOT_TOKEN or DISCORD_BOT_TOKEN switches one on",
        ));
    }
    checks.extend(tools);
    checks
}

/// Fills `teams` where they can be read.
async fn store_and_port(config: &Config, teams: &mut Vec<TeamInUse>) -> Vec<Check> {
    let folder = config.data_dir.display();
    let unusable = |error: StoreError| {
        let fix = "check that this user can write to data_dir and that its disk has room, or restore a backup";
        Check::failed("store", Finding::new(error.to_string(), fix))
    };
    let store = if config.data_dir.exists() {
        match gateway::find(&config.data_dir).await {
            Ok(Found::Held(note, _lock)) if note.serving => {
                let held = Check::ok(
                    "store",
                    format!("{folder}, held by process {}", note.process),
                );
                return vec![held, server(config, note.address, teams).await];
            }
            Ok(Found::Held(note, _)) => Ok(format!(
                "{folder}, held by a command (process {})",
                note.process
            )),
            Ok(Found::Store(store)) => contents(&store, teams)
                .await
                .map(|contents| format!("{folder} ({contents})")),
            Err(error) => Err(error),
        }
    } else {
        let parent = config
            .data_dir
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(&config.data_dir);
        match tempfile::tempfile_in(parent) {
            Ok(_) => Ok(format!("{folder} will be made at the first start")),
            Err(error) => Err(StoreError::Io(format!("{folder}: {error}"))),
        }
    };
    let port = match gateway::bind(config.http.listen) {
        Ok(_) => Check::ok(
            "http",
            format!(
                "{} is free; no gateway is serving this store",
                config.http.listen
            ),
        ),
        Err(error) => Check::warning(
            "http",
            Finding::new("teamgate could not start now", error.to_string()),
        ),
    };
    vec![
        store.map_or_else(unusable, |detail| Check::ok("store", detail)),
        port,
    ]
}

async fn contents(store: &Store, teams: &mut Vec<TeamInUse>) -> Result<String, StoreError> {
    // This fails after an interrupted restore.
    store.is_new().await?;
    teams.extend(store.teams().await?.into_iter().map(TeamInUse::from));
    Ok(format!(
        "teams: {}, runs under way: {}",
        teams.len(),
        store.open_runs().await?.len()
    ))
}

async fn server(
    config: &Config,
    address: std::net::SocketAddr,
    teams: &mut Vec<TeamInUse>,
) -> Check {
    let health = async {
        let client = Client::new(address, gateway::token(config)?)?;
        // Unlike health, this needs the token.
        teams.extend(teams::from_gateway(&client).await?);
        client.get::<serde_json::Value>(&["health"]).await
    };
    match health.await {
        Ok(health) if health["status"] == "ok" => {
            Check::ok("http", format!("serving on http://{address}"))
        }
        Ok(_) => Check::warning(
            "http",
            Finding::new(format!("http://{address} is degraded"), "see its log"),
        ),
        Err(error) => Check::failed("http", Finding::new(format!("{error:#}"), "see its log")),
    }
}

async fn channel(name: &str, settings: &config::Channel) -> Vec<Check> {
    let name = &format!("channels.{name}");
    match async { gateway::connect(settings)?.check().await }.await {
        Ok(warnings) => std::iter::once(Check::ok(name, "the token works"))
            .chain(
                warnings
                    .into_iter()
                    .map(|warning| Check::warning(name, warning)),
            )
            .collect(),
        Err(finding) => vec![Check::failed(name, finding)],
    }
}

async fn tools(config: &Config) -> Vec<Check> {
    let toolbox = match Toolbox::new(config) {
        Ok(toolbox) => toolbox,
        Err(error) => {
            return vec![Check::failed(
                "tools",
                Finding::new(format!("{error:#}"), "mend [tools]"),
            )];
        }
    };
    let results = toolbox.check().await;
    toolbox.shutdown().await;
    let checks = results.into_iter().map(|(name, result)| match result {
        Ok(detail) => Check::ok(&name, detail),
        Err(finding) => Check::failed(&name, finding),
    });
    checks.collect()
}
