//! Checks every model in use: that it answers, takes tools and is not about to be retired.

use std::{collections::HashSet, time::Duration};

use chrono::{NaiveDate, Utc};
use futures_util::future::join_all;

use super::check::Check;
use crate::{
    config::Config,
    finding::Finding,
    model::{HOW_TO_ADD_A_MODEL, Layers, Models, survey::Verdict},
    run::{Cause, Failure, ReadingStep},
    store::StoredTeam,
    team::ModelChoice,
};

/// A local model may have to be loaded first, so silence for this long is only a warning.
const MODEL_PATIENCE: Duration = Duration::from_secs(30);
const RETIREMENT_NOTICE_DAYS: i64 = 60;
/// The one model that is never offered a tool.
const VISION: &str = "model.vision";
const CHOOSE_ANOTHER: &str = "choose another model; `teamgate models` lists them";

/// A place in the settings that chooses a model.
struct Use<'a> {
    /// The name of its checks.
    setting: String,
    layers: Layers<'a>,
    /// Runs can do without it, so its failure is only a warning.
    is_spare: bool,
}

pub async fn check(config: &Config, models: &Models, teams: &[StoredTeam]) -> Vec<Check> {
    let fallbacks = fallbacks(config);
    let of_chats = models_of_chats(config);

    let mut uses = vec![Use {
        setting: "model".into(),
        layers: Layers::default(),
        is_spare: false,
    }];
    for team in teams.iter().filter(|it| it.team.is_active) {
        uses.extend(uses_of(team));
    }
    uses.extend(fallbacks.iter().map(|fallback| Use {
        setting: "model.fallback".into(),
        layers: Layers {
            run: Some(fallback),
            member: None,
        },
        is_spare: true,
    }));
    uses.extend(of_chats.iter().map(|(setting, choice)| Use {
        setting: setting.clone(),
        layers: Layers {
            run: Some(choice),
            member: None,
        },
        is_spare: setting.ends_with(".models"),
    }));
    uses.extend(models.reader(ReadingStep::Describe).map(|layers| Use {
        setting: VISION.into(),
        layers,
        is_spare: false,
    }));
    let mut seen = HashSet::new();
    uses.retain(|it| !models.is_dry_run(it.layers) && seen.insert(models.identity(it.layers)));

    let mut checks = Vec::new();
    if models.is_dry_run(Layers::default()) {
        let finding = Finding::new(
            "none is set up, so every run is a dry run",
            HOW_TO_ADD_A_MODEL,
        );
        checks.push(Check::warning("model", finding));
    }
    let by_use = join_all(uses.iter().map(|it| check_use(models, it))).await;
    checks.extend(by_use.into_iter().flatten());
    checks
}

fn fallbacks(config: &Config) -> Vec<ModelChoice> {
    let mut layers = Vec::new();
    for (provider, model) in &config.model.fallback {
        let mut model = model.clone();
        // A layer with no model would inherit that of `[model]`, which a fallback does not.
        if model.is_none() && *provider == config.model.provider {
            model = config.providers[provider].default_models.first().cloned();
        }
        layers.push(ModelChoice {
            provider: Some(provider.clone()),
            model,
            ..ModelChoice::default()
        });
    }
    layers
}

/// Each with the setting that names it.
fn models_of_chats(config: &Config) -> Vec<(String, ModelChoice)> {
    let mut choices = Vec::new();
    for address in config.ruled_chats() {
        let rules = config.rules(std::slice::from_ref(address));
        let usual = rules.model.map(|name| ("model", name));
        let offered = rules.models.into_iter().map(|name| ("models", name));
        for (key, name) in usual.into_iter().chain(offered) {
            let choice = ModelChoice {
                provider: Some(name.provider),
                model: name.model,
                ..ModelChoice::default()
            };
            choices.push((format!("chats.\"{address}\".{key}"), choice));
        }
    }
    choices
}

fn uses_of(used: &StoredTeam) -> Vec<Use<'_>> {
    let team = &used.team.name;
    let run = used.model.as_ref();
    let mut uses = vec![Use {
        setting: format!("teams.{team}.model"),
        layers: Layers { run, member: None },
        is_spare: false,
    }];
    for member in &used.team.agents {
        let Some(own) = &member.model else { continue };
        uses.push(Use {
            setting: format!("teams.{team}.{}.model", member.id),
            layers: Layers {
                run,
                member: Some(own),
            },
            is_spare: false,
        });
    }
    uses
}

async fn check_use(models: &Models, used: &Use<'_>) -> Vec<Check> {
    let mut checks = vec![try_out(models, used).await];
    // The trial may have moved on to another of the provider's defaults.
    let name = models.name(used.layers);
    let today = Utc::now().date_naive();
    if let Some(problem) = models
        .retirement(used.layers)
        .and_then(|day| retirement(&name, day, today))
    {
        checks.push(Check::warning(
            &used.setting,
            Finding::new(problem, CHOOSE_ANOTHER),
        ));
    }
    checks
}

async fn try_out(models: &Models, used: &Use<'_>) -> Check {
    let setting = &used.setting;
    let verdict = tokio::time::timeout(MODEL_PATIENCE, models.try_out(used.layers)).await;
    let name = models.name(used.layers);
    match verdict {
        Ok(Verdict::RefusesTools(refusal)) if setting != VISION => {
            let problem = format!(
                "{name} refuses tools, which teams that delegate and members with tools need ({})",
                refusal.detail
            );
            let fix = "choose a model that calls tools, or check the provider's `protocol` and its server's options";
            Check::warning(setting, Finding::new(problem, fix))
        }
        Ok(Verdict::Answers | Verdict::RefusesTools(_)) => {
            Check::ok(setting, format!("{name} answers"))
        }
        Ok(Verdict::Fails(failure)) => failure_check(used, failure),
        Err(_) => {
            let problem = format!("{name} gave no answer in {MODEL_PATIENCE:?}");
            Check::warning(setting, Finding::new(problem, remedy(Cause::Timeout)))
        }
    }
}

fn failure_check(used: &Use, failure: Failure) -> Check {
    // A small `max_tokens` can be spent on reasoning, which still proves the address and the key.
    let proves_the_setup = matches!(
        failure.cause,
        Cause::RateLimit | Cause::CutOff | Cause::Empty
    );
    let finding = Finding::new(failure.detail, remedy(failure.cause));
    if proves_the_setup || used.is_spare {
        Check::warning(&used.setting, finding)
    } else {
        Check::failed(&used.setting, finding)
    }
}

/// `None` while the day is far off.
fn retirement(name: &str, day: NaiveDate, today: NaiveDate) -> Option<String> {
    match (day - today).num_days() {
        ..=0 => Some(format!("{name} was retired on {day}")),
        1..=RETIREMENT_NOTICE_DAYS => Some(format!("{name} will be retired on {day}")),
        _ => None,
    }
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
        Cause::NoSuchModel => CHOOSE_ANOTHER,
        _ => "check `provider` and `model`, and the provider's `protocol`, `api_base` and key",
    }
}

#[cfg(test)]
#[test]
fn a_retirement_is_told_from_sixty_days_before() {
    let day = "2030-03-02".parse().unwrap();
    for (today, told) in [
        ("2029-12-31", None),
        ("2030-01-01", Some("m will be retired on 2030-03-02")),
        ("2030-03-01", Some("m will be retired on 2030-03-02")),
        ("2030-03-02", Some("m was retired on 2030-03-02")),
    ] {
        assert_eq!(
            retirement("m", day, today.parse().unwrap()).as_deref(),
            told,
            "{today}"
        );
    }
}
