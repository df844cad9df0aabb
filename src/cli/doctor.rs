//! `teamgate doctor`: checks each part, and says how to fix it. A running gateway makes the checks itself.

use anyhow::Result;
use futures_util::future::join_all;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    client::{self, Client},
    output::{Output, verdict, word},
};
use crate::{
    config::{Config, ConfigFile, StoredSettings},
    finding::Finding,
    gateway::{self, Found, Note},
    model::Models,
    service::doctor::{self, Check, Status},
    store::{Store, StoreError, StoredTeam},
    team::ProviderAddresses,
    tools::Toolbox,
};

/// What `/api/doctor` gives.
#[derive(Deserialize)]
struct Report {
    checks: Vec<Check>,
}

/// Fails if any check does.
pub async fn examine(file: Result<ConfigFile>, output: Output) -> Result<()> {
    let mut checks = match file {
        Ok(file) => check_all(&file).await,
        Err(error) => vec![Check::of_mistake(&error)],
    };
    checks.sort_by_key(position);
    let failed: Vec<_> = checks
        .iter()
        .filter(|check| check.status == Status::Failed)
        .map(|check| &*check.name)
        .collect();
    output.show(&json!({"ok": failed.is_empty(), "checks": checks}), || {
        checks.iter().map(line).collect()
    })?;
    anyhow::ensure!(
        failed.is_empty(),
        "these checks failed: {}",
        failed.join(", ")
    );
    Ok(())
}

/// The report goes from what all else needs to the tools.
fn position(check: &Check) -> usize {
    let order = ["config", "store", "http", "model", "channels"];
    let subject = match check.name.split('.').next() {
        Some("teams") => Some("model"),
        subject => subject,
    };
    let found = order.iter().position(|&name| subject == Some(name));
    found.unwrap_or(order.len())
}

fn line(check: &Check) -> String {
    let fix = check
        .fix
        .as_ref()
        .map(|fix| format!("\n        fix: {fix}"));
    let text = format!(
        "{}: {}{}\n",
        check.name,
        check.detail,
        fix.unwrap_or_default()
    );
    verdict(&word(&check.status), &text)
}

async fn check_all(file: &ConfigFile) -> Vec<Check> {
    let contents = match gateway::find_existing(file).await {
        Ok(Some(Found::Held(note, _lock))) => return check_running(file, &note).await,
        Ok(Some(Found::Store(store))) => Contents::of(file, &store).await,
        Ok(None) => Contents::of_new_store(file),
        Err(error) => Err(error),
    };
    let contents = contents.unwrap_or_else(|error| {
        let fix = match file.database {
            Some(_) => "check `url` under [store], and that the database runs and lets this user create tables",
            None => "check that this user can write to data_dir and that its disk has room, or restore a backup",
        };
        Contents::none(Check::failed("store", Finding::new(error.to_string(), fix)))
    });
    let config = match file.over(contents.settings.clone()) {
        Ok(config) => config,
        Err(error) => return vec![Check::of_mistake(&error), contents.check],
    };
    let (parts, channels) = tokio::join!(check_parts(&config, &contents), check_channels(&config));
    let mut checks = vec![
        Check::ok("config", "it is valid"),
        contents.check,
        check_port(&config),
    ];
    checks.extend(parts);
    checks.extend(channels);
    checks
}

/// What a store that nobody holds has for the other checks.
struct Contents {
    check: Check,
    settings: StoredSettings,
    first_addresses: Option<ProviderAddresses>,
    teams: Vec<StoredTeam>,
}

impl Contents {
    fn none(check: Check) -> Self {
        Self {
            check,
            settings: StoredSettings::default(),
            first_addresses: None,
            teams: Vec::new(),
        }
    }

    async fn of(file: &ConfigFile, store: &Store) -> Result<Self, StoreError> {
        // This fails after an interrupted restore.
        store.is_new().await?;
        let teams = store.teams().await?;
        let detail = format!(
            "{} (teams: {}, runs under way: {})",
            file.store_name(),
            teams.len(),
            store.open_runs().await?.len()
        );
        Ok(Self {
            check: Check::ok("store", detail),
            settings: store.settings().await?,
            first_addresses: store.first_addresses().await?,
            teams,
        })
    }

    fn of_new_store(file: &ConfigFile) -> Result<Self, StoreError> {
        let folder = file.data_dir.display();
        let parent = file.data_dir.ancestors().find(|folder| folder.exists());
        match tempfile::tempfile_in(parent.unwrap_or(&file.data_dir)) {
            Ok(_) => Ok(Self::none(Check::ok(
                "store",
                format!("{folder} will be made at the first start"),
            ))),
            Err(error) => Err(StoreError::Io(format!("{folder}: {error}"))),
        }
    }
}

fn check_port(config: &Config) -> Check {
    let address = config.http.listen;
    match gateway::bind(address) {
        Ok(_) => Check::ok(
            "http",
            format!("{address} is free; no gateway on this machine is serving this store"),
        ),
        Err(error) => Check::warning(
            "http",
            Finding::new("teamgate could not start now", error.to_string()),
        ),
    }
}

async fn check_parts(config: &Config, contents: &Contents) -> Vec<Check> {
    let toolbox = match Toolbox::new(config) {
        Ok(toolbox) => toolbox,
        Err(error) => {
            let finding = Finding::new(format!("{error:#}"), "mend [tools]");
            return vec![Check::failed("tools", finding)];
        }
    };
    let mut models = Models::new(config);
    if let Some(first) = contents.first_addresses.clone() {
        models.key_rule.set_first_addresses(first);
    }
    let checks = doctor::check_parts(config, &models, &toolbox, &contents.teams).await;
    toolbox.shutdown().await;
    checks
}

async fn check_channels(config: &Config) -> Vec<Check> {
    let trials = config.channels.iter().map(async |(name, settings)| {
        let outcome = async { gateway::connect(settings)?.check().await }.await;
        (name.clone(), outcome)
    });
    Check::of_channels(join_all(trials).await)
}

/// Its environment, its stored settings and the file as it has read it may all differ from what this command sees.
async fn check_running(file: &ConfigFile, note: &Note) -> Vec<Check> {
    let holder = if note.serving {
        "process"
    } else {
        "a command, process"
    };
    let store = format!("{}, held by {holder} {}", file.store_name(), note.process);
    let mut checks = vec![Check::ok("store", store)];
    match ask_gateway(file, note).await {
        Ok(more) => checks.extend(more),
        Err(error) => checks.push(Check::failed(
            "http",
            Finding::new(format!("{error:#}"), "see its log"),
        )),
    }
    checks
}

async fn ask_gateway(file: &ConfigFile, note: &Note) -> Result<Vec<Check>> {
    let address = note.address;
    let client = Client::new(address, gateway::token(file)?)?;
    // Each check has its own time limit, and a tool server's may be long.
    let report = client::send(client.request(Method::POST, &["doctor"])).await?;
    let report: Report = report.json().await?;
    let health: Value = client.get(&["health"]).await?;

    let http = if !note.serving {
        let problem =
            "no gateway is serving this store, and a command that holds it connects no bot";
        Check::warning(
            "http",
            Finding::new(problem, "check again once it has ended"),
        )
    } else if health["status"] == "ok" {
        Check::ok("http", format!("serving on http://{address}"))
    } else {
        Check::warning(
            "http",
            Finding::new(format!("http://{address} is degraded"), "see its log"),
        )
    };
    Ok(std::iter::once(http).chain(report.checks).collect())
}
