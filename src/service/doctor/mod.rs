//! The checks behind `teamgate doctor`. They take no message, and add nothing to the store.

mod check;
mod models;
mod names;

pub use self::check::{Check, Status};
pub(super) use self::names::{idle_approvals, unknown_in_team};
use crate::{config::Config, finding::Finding, model::Models, store::StoredTeam, tools::Toolbox};

/// Tries every model in use and every tool server, as these settings and teams would reach them.
pub async fn check_parts(
    config: &Config,
    models: &Models,
    toolbox: &Toolbox,
    teams: &[StoredTeam],
) -> Vec<Check> {
    let (mut checks, tools) = tokio::join!(models::check(config, models, teams), toolbox.check());
    for key in config.withheld_secrets() {
        let problem = "it was given for another address than the file names, so it is not used";
        let fix = format!("set it again with `teamgate config set '{key}' -`");
        checks.push(Check::failed(&key.to_string(), Finding::new(problem, fix)));
    }
    for (name, result) in tools {
        checks.push(match result {
            Ok(detail) => Check::ok(&name, detail),
            Err(finding) => Check::failed(&name, finding),
        });
    }
    checks.push(check_search(config));
    for finding in idle_approvals(config, toolbox).await {
        checks.push(Check::failed("tools.approve", finding));
    }
    for stored in teams.iter().filter(|stored| stored.team.is_active) {
        for finding in unknown_in_team(&stored.team, config, toolbox).await {
            checks.push(Check::warning(
                &format!("team {}", stored.team.name),
                finding,
            ));
        }
    }
    checks
}

/// It makes no search, as each may be paid for.
fn check_search(config: &Config) -> Check {
    let detail = match &config.search {
        Some(search) => format!("web_search asks {}", search.provider.name()),
        None => "web_search is not offered; to get it, set BRAVE_API_KEY, TAVILY_API_KEY or BOCHA_API_KEY, \
                 or `provider` under [search]"
            .into(),
    };
    Check::ok("search", detail)
}

/// Whether the file on disk is still the one that a running gateway has read, and is valid.
pub(super) fn check_file(config: &Config) -> Check {
    match config.read_again() {
        Err(error) => Check::of_mistake(&error),
        Ok(on_disk) if on_disk.file().is_same_as(config.file()) => {
            Check::ok("config", "it is valid")
        }
        Ok(_) => {
            let problem = format!(
                "{} has changed since the gateway read it, and the other checks are of what the gateway uses",
                config.file().name()
            );
            Check::warning("config", Finding::new(problem, "run `teamgate reload`"))
        }
    }
}
