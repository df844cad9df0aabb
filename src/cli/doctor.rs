//! `teamgate doctor`: checks each part, and says how to fix it. It takes no message and adds nothing to the store.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::json;
use teamgate_adapters::Finding;

use super::{
    client::Client,
    output::{Output, verdict, word},
};
use crate::{
    config::{self, Config, DRY_RUN},
    gateway::{self, Found, HOW_TO_ADD_A_MODEL},
    model::{Layers, Models},
    run::Cause,
    store::{Store, StoreError},
    team::ModelChoice,
    tools::Toolbox,
};

/// A local model may have to be loaded first, so silence for this long is only a warning.
const MODEL_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize)]
struct Check {
    name: String,
    status: Status,
    detail: String,
    fix: Option<String>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Warning,
    Failed,
}

impl Check {
    fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            status: Status::Ok,
            detail: detail.into(),
            fix: None,
        }
    }

    fn warning(name: &str, Finding { problem, fix }: Finding) -> Self {
        Self {
            name: name.into(),
            status: Status::Warning,
            detail: problem,
            fix: Some(fix),
        }
    }

    fn failed(name: &str, finding: Finding) -> Self {
        Self {
            status: Status::Failed,
            ..Self::warning(name, finding)
        }
    }
}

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
    let (store, model, channels, tools) = tokio::join!(
        store_and_port(config),
        model(config),
        channels,
        tools(config)
    );
    let mut checks = vec![Check::ok("config", "it is valid")];
    checks.extend(
        store
            .into_iter()
            .chain(model)
            .chain(channels.into_iter().flatten()),
    );
    if config.channels.is_empty() {
        checks.push(Check::ok(
            "channels",
            "none; TELEGRAM_BOT_TOKEN or DISCORD_BOT_TOKEN switches one on",
        ));
    }
    checks.extend(tools);
    checks
}

async fn store_and_port(config: &Config) -> Vec<Check> {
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
                return vec![held, server(config, note.address).await];
            }
            Ok(Found::Held(note, _)) => Ok(format!(
                "{folder}, held by a command (process {})",
                note.process
            )),
            Ok(Found::Store(store)) => contents(&store)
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

async fn contents(store: &Store) -> Result<String, StoreError> {
    // This fails after an interrupted restore.
    store.is_new().await?;
    Ok(format!(
        "teams: {}, runs under way: {}",
        store.teams().await?.len(),
        store.open_runs().await?.len()
    ))
}

async fn server(config: &Config, address: std::net::SocketAddr) -> Check {
    let health = async {
        let client = Client::new(address, gateway::token(config)?)?;
        // Unlike health, this needs the token.
        client.get::<serde::de::IgnoredAny>(&["runs"]).await?;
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

async fn model(config: &Config) -> Vec<Check> {
    let models = Models::new(config);
    let mut checks = vec![
        match tokio::time::timeout(MODEL_PATIENCE, models.probe()).await {
            Ok(Ok(name)) if name == DRY_RUN => Check::warning(
                "model",
                Finding::new(
                    "none is set up, so every run is a dry run",
                    HOW_TO_ADD_A_MODEL,
                ),
            ),
            Ok(Ok(name)) => Check::ok("model", format!("{name} answers")),
            // A small `max_tokens` can be spent on reasoning, which still proves the address and the key.
            Ok(Err(failure))
                if matches!(
                    failure.cause,
                    Cause::RateLimit | Cause::CutOff | Cause::Empty
                ) =>
            {
                Check::warning("model", Finding::new(failure.detail, remedy(failure.cause)))
            }
            Ok(Err(failure)) => {
                Check::failed("model", Finding::new(failure.detail, remedy(failure.cause)))
            }
            Err(_) => Check::warning(
                "model",
                Finding::new(
                    format!("no answer in {MODEL_PATIENCE:?}"),
                    remedy(Cause::Timeout),
                ),
            ),
        },
    ];
    for (provider, model) in config.model.fallback.iter().cloned() {
        let choice = ModelChoice {
            provider: Some(provider),
            model,
            ..ModelChoice::default()
        };
        if let Err(failure) = models.usable(Layers {
            run: Some(&choice),
            member: None,
        }) {
            checks.push(Check::warning(
                "model.fallback",
                Finding::new(failure.detail, "mend it, or take it out"),
            ));
        }
    }
    checks
}

fn remedy(cause: Cause) -> &'static str {
    match cause {
        Cause::Auth => "check the provider's key: its `api_key`, or else its variable",
        Cause::Quota => "add credit at the provider",
        Cause::RateLimit => "try again later, or lower the provider's `max_concurrent`",
        Cause::Unavailable | Cause::Timeout => {
            "check that it is up, and the provider's `api_base` and `proxy`"
        }
        Cause::CutOff | Cause::Empty => "raise `max_tokens`, or choose another model",
        _ => {
            "check `provider` and `model` under [model], and the provider's `protocol`, `api_base` and key"
        }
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
