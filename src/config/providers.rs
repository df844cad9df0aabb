//! The `[providers.ID]` tables laid over the known providers, and the choice of `[model]`.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, anyhow};
use reqwest::Url;

use super::{
    DRY_RUN, Key, Model, Provider,
    file::{ModelTable, ProviderTable, Time, at_once},
    known::{KNOWN, Known, Standing, UNKNOWN},
    source::{PROXY, Source, WEB, filled},
};
use crate::{secret::Secret, team::closest};

type Providers = BTreeMap<String, Provider>;

const MODEL_VARIABLE: &str = "TEAMGATE_MODEL";

pub fn read(
    source: &Source,
    mut tables: BTreeMap<String, ProviderTable>,
    model: ModelTable,
) -> Result<(Providers, Model)> {
    let keyed_in_table = |known: &&Known| {
        tables
            .get(known.id)
            .is_some_and(|t| filled(t.api_key.clone()).is_some())
    };
    let keyed_in_file = |known: &&Known| {
        keyed_in_table(known) && source.is_in_file(&["providers", known.id, "api_key"])
    };
    let keyed_by_variable =
        |known: &&Known| key_from_variables(source, known.key_variables).is_some();
    let with_model = || {
        KNOWN
            .iter()
            .filter(|known| !known.default_models.is_empty())
    };
    let keyed = with_model()
        .find(keyed_in_file)
        .or_else(|| with_model().find(keyed_by_variable))
        .or_else(|| with_model().find(keyed_in_table));

    let mut providers = Providers::new();
    for known in KNOWN {
        providers.insert(
            known.id.into(),
            provider(
                source,
                known.id,
                known,
                tables.remove(known.id).unwrap_or_default(),
            )?,
        );
    }
    for (id, table) in tables {
        if id == DRY_RUN || id.contains('/') {
            return Err(source.error(
                &["providers", &id],
                "needs another id: not `dry-run`, and without `/`",
            ));
        }
        let provider = provider(source, &id, &UNKNOWN, table)?;
        if provider.api_base.is_none() {
            let nearest = closest(&id, KNOWN.iter().map(|known| known.id)).unwrap_or_default();
            let rule = format!(
                "needs an `api_base`, as it is not a known provider; the nearest is `{nearest}`"
            );
            return Err(source.error(&["providers", &id], rule));
        }
        providers.insert(id, provider);
    }
    let model = choose(source, &providers, keyed.map(|known| known.id), model)?;
    Ok((providers, model))
}

/// The keys that variables give where the file, of which these are the tables, does not.
pub fn set_by_variables(
    source: &Source,
    tables: &BTreeMap<String, ProviderTable>,
    model: &ModelTable,
) -> Vec<(Key, &'static str)> {
    let mut keys = Vec::new();
    for known in KNOWN {
        let own_base = tables
            .get(known.id)
            .and_then(|table| filled(table.api_base.clone()));
        let mut variables = key_variables(known, own_base.as_deref()).iter();
        if let Some(&variable) = variables.find(|name| source.variable(name).is_some()) {
            keys.push((Key::of(&["providers", known.id, "api_key"]), variable));
        }
    }
    let names_no_model = filled(model.provider.clone())
        .or(filled(model.model.clone()))
        .is_none();
    if names_no_model && source.variable(MODEL_VARIABLE).is_some() {
        keys.push((Key::of(&["model", "provider"]), MODEL_VARIABLE));
        keys.push((Key::of(&["model", "model"]), MODEL_VARIABLE));
    }
    keys
}

/// A variable's key was given for the usual address, so it is not read for another.
fn key_variables(known: &Known, own_base: Option<&str>) -> &'static [&'static str] {
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    if own_base.is_none_or(|own| origin(own) == known.api_base.and_then(origin)) {
        known.key_variables
    } else {
        &[]
    }
}

fn key_from_variables(source: &Source, variables: &[&str]) -> Option<String> {
    variables
        .iter()
        .find_map(|variable| source.variable(variable))
}

fn provider(source: &Source, id: &str, known: &Known, table: ProviderTable) -> Result<Provider> {
    let key = |key| ["providers", id, key];
    let own_base = source.url(&key("api_base"), table.api_base, WEB)?;
    let key_variables = key_variables(known, own_base.as_deref());
    if table.prices.values().any(|price| {
        ![price.input, price.output]
            .iter()
            .chain(&price.cached_input)
            .chain(&price.cache_write)
            .all(|p| (0.0..1e15).contains(p))
    }) {
        return Err(source.error(&key("prices"), "must be numbers, not negative"));
    }
    let standing = match known.standing {
        Standing::Closed(_) if own_base.is_some() => Standing::Open,
        standing => standing,
    };
    Ok(Provider {
        protocol: table.protocol.unwrap_or(known.protocol),
        protocol_is_configured: table.protocol.is_some(),
        api_base: (own_base.as_deref().or(known.api_base)).map(|base| {
            base.trim_end_matches('/')
                .trim_end_matches("/chat/completions")
                .into()
        }),
        api_key: (source.token(&key("api_key"), table.api_key)?)
            .or_else(|| key_from_variables(source, key_variables))
            .map(Secret::new),
        key_variable: key_variables.first().copied(),
        default_models: known
            .default_models
            .iter()
            .map(|&model| model.into())
            .collect(),
        standing,
        max_concurrent: at_once(table.max_concurrent, 256),
        first_token_timeout: Time::or_seconds(table.first_token_timeout, 180),
        idle_timeout: Time::or_seconds(table.idle_timeout, 90),
        context_tokens: table.context_tokens,
        usual_context_tokens: known.context_tokens,
        extra_body: table.extra_body,
        prices: table.prices,
        proxy: source
            .url(&key("proxy"), table.proxy, PROXY)?
            .map(Secret::new),
    })
}

/// `keyed` is the provider that a key picks when nothing names one.
fn choose(
    source: &Source,
    providers: &Providers,
    keyed: Option<&str>,
    table: ModelTable,
) -> Result<Model> {
    let refuse = |key, rule: String| source.error(&["model", key], rule);
    let check = |choice: Choice| usable(providers, choice);
    let (provider, model) = match (filled(table.provider), filled(table.model)) {
        (Some(provider), model) => {
            check((provider, model)).map_err(|rule| refuse("provider", rule))?
        }
        (None, Some(model)) => {
            let named = Some(split(&model))
                .filter(|(id, model)| model.is_some() && providers.contains_key(id));
            // OpenRouter's own model names look like `provider/model`.
            let choice = named
                .filter(|_| keyed != Some("openrouter"))
                .or(keyed.map(|id| (id.into(), Some(model))));
            let choice =
                choice.ok_or_else(|| refuse("model", "needs a `provider` beside it".into()))?;
            check(choice).map_err(|rule| refuse("model", rule))?
        }
        (None, None) => match source.variable(MODEL_VARIABLE) {
            Some(named) => check(split(&named)).map_err(|rule| {
                anyhow!("TEAMGATE_MODEL, which is written provider/model, {rule}")
            })?,
            None => (keyed.unwrap_or(DRY_RUN).into(), None),
        },
    };
    if table
        .temperature
        .is_some_and(|temperature| !(0.0..=2.0).contains(&temperature))
    {
        return Err(refuse("temperature", "must be from 0 to 2".into()));
    }
    let fallback = table.fallback.iter().map(|named| match split(named) {
        (id, _) if id == DRY_RUN => {
            Err("cannot hold `dry-run`: a failure must not pass as a result".into())
        }
        choice => check(choice),
    });
    let helper = |key, named: Option<String>| {
        let name = filled(named).map(|named| model_name(providers, &named));
        name.transpose().map_err(|rule| refuse(key, rule))
    };
    Ok(Model {
        vision: helper("vision", table.vision)?,
        transcribe: helper("transcribe", table.transcribe)?,
        provider,
        model,
        temperature: table.temperature,
        max_tokens: table.max_tokens.filter(|&tokens| tokens > 0),
        fallback: fallback
            .collect::<Result<_, _>>()
            .map_err(|rule| refuse("fallback", rule))?,
        patience: table
            .patience
            .map_or(Duration::from_mins(15), |time| time.0),
    })
}

/// What `provider/model` names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelName {
    pub provider: String,
    /// `None`: the provider's default.
    pub model: Option<String>,
}

impl ModelName {
    pub(super) fn split(named: &str) -> Self {
        let (provider, model) = split(named);
        Self { provider, model }
    }
}

impl std::fmt::Display for ModelName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.model {
            Some(model) => write!(f, "{}/{model}", self.provider),
            None => f.write_str(&self.provider),
        }
    }
}

/// Reads `provider/model`. An error is the rule that it breaks.
pub(super) fn model_name(providers: &Providers, named: &str) -> Result<ModelName, String> {
    usable(providers, split(named))?;
    Ok(ModelName::split(named))
}

/// Provider and model.
type Choice = (String, Option<String>);

/// A model's own name may hold more slashes.
fn split(named: &str) -> Choice {
    let (provider, model) = named.split_once('/').unwrap_or((named, ""));
    (provider.trim().into(), filled(Some(model.into())))
}

/// A missing key is no error here: commands that call no model must still work.
fn usable(providers: &Providers, (id, model): Choice) -> Result<Choice, String> {
    match providers.get(&id) {
        None if id == DRY_RUN => Ok((id, model)),
        None => {
            let nearest = closest(&id, providers.keys().map(String::as_str).chain([DRY_RUN]))
                .unwrap_or_default();
            // Anything longer than an id may be a key on the wrong line.
            let shown = if id.len() <= 20 {
                format!(" `{id}`")
            } else {
                String::new()
            };
            Err(format!(
                "names an unknown provider{shown}; the nearest is `{nearest}`"
            ))
        }
        Some(Provider { api_base: None, .. }) => Err(format!(
            "names `{id}`, which needs `providers.{id}.api_base`"
        )),
        Some(provider) if provider.default_models.is_empty() && model.is_none() => Err(format!(
            "names `{id}`, which has no default model; name a model too"
        )),
        Some(_) => Ok((id, model)),
    }
}
