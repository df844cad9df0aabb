//! A provider's models, gathered from the catalogue, the settings and its server.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{NaiveDate, Utc};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    config::{Price, Provider, Standing},
    model::{
        Layers, Models, catalogue,
        choice::{Choice, Learnt},
    },
    team::{ModelChoice, closest},
};

/// One model, with the values that a run would use. `None` is unknown.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = ListedModel)]
pub struct Listed {
    pub provider: String,
    pub model: String,
    /// It is that of `[model]`, or one of its fallbacks.
    pub in_use: bool,
    /// It is used when its provider is named without a model.
    pub default: bool,
    pub context_tokens: Option<u64>,
    pub output_tokens: Option<u32>,
    #[schema(value_type = Option<Object>)]
    pub prices: Option<Price>,
    /// What it takes beside text.
    pub inputs: Option<Vec<String>>,
    pub tools: Option<bool>,
    pub needs_responses: bool,
    pub retires: Option<NaiveDate>,
}

/// Models by provider and name, and sentences on what a reader should know of their providers.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[schema(as = ModelListing)]
pub struct Listing {
    pub models: Vec<Listed>,
    pub notes: Vec<String>,
}

/// A provider was named that the settings do not have.
#[derive(Debug, thiserror::Error)]
#[error("there is no provider `{typed}`; the nearest is `{nearest}`")]
pub struct NoSuchProvider {
    typed: String,
    nearest: String,
}

impl Models {
    /// One provider's models, or every provider's. Of the servers, only those named or in use are asked.
    pub async fn list(&self, only: Option<&str>) -> Result<Listing, NoSuchProvider> {
        let providers: Vec<&str> = match only {
            Some(typed) => vec![self.find_provider(typed.trim())?],
            None => self.providers.keys().map(String::as_str).collect(),
        };
        let today = Utc::now().date_naive();
        let mut listings = Vec::new();
        for provider in providers {
            let may_ask = only.is_some() || self.is_in_use(provider);
            listings.push(self.list_one(provider, today, may_ask));
        }
        let mut all = Listing::default();
        for listing in join_all(listings).await {
            all.models.extend(listing.models);
            all.notes.extend(listing.notes);
        }
        Ok(all)
    }

    fn find_provider(&self, typed: &str) -> Result<&str, NoSuchProvider> {
        let ids = || self.providers.keys().map(String::as_str);
        let exact = ids().find(|&id| id == typed);
        let found = exact.or_else(|| ids().find(|id| id.eq_ignore_ascii_case(typed)));
        found.ok_or_else(|| NoSuchProvider {
            typed: typed.into(),
            nearest: closest(typed, ids()).unwrap_or_default().into(),
        })
    }

    /// Whether `[model]` or one of its fallbacks uses the provider.
    fn is_in_use(&self, provider: &str) -> bool {
        self.choices_in_use()
            .any(|choice| choice.provider == provider)
    }

    /// Models that are retired by `today` are left out, unless the settings name them.
    /// With `may_ask`, a server that knows more than the catalogue is asked for its own list.
    async fn list_one(&self, provider: &str, today: NaiveDate, may_ask: bool) -> Listing {
        let mut listing = Listing::default();
        let Some(settings) = self.providers.get(provider) else {
            return listing;
        };
        if let Standing::Closed(notice) | Standing::Succeeded(notice) = settings.standing {
            listing.notes.push(format!("`{provider}` {notice}"));
        }
        if matches!(settings.standing, Standing::Closed(_)) {
            return listing;
        }

        let mut served = BTreeMap::new();
        let server_knows_more =
            provider == "openrouter" || catalogue::models_of(provider).next().is_none();
        if may_ask && server_knows_more {
            match self.served_by(provider).await {
                Ok(models) => served = models,
                Err(problem) => listing.notes.push(problem),
            }
        }
        let mut names = self.names_at(provider, settings, today);
        names.extend(served.keys().cloned());
        for model in names {
            let layer = naming(provider, &model);
            let mut choice = self.choose(Layers {
                run: Some(&layer),
                member: None,
            });
            if let Some(&learnt) = served.get(&model) {
                choice.learnt = learnt;
            } else if !served.is_empty() && self.is_model_in_use(&choice) {
                // A server may take a name that it does not list.
                let layers = Layers {
                    run: Some(&layer),
                    member: None,
                };
                self.learn(layers).await;
                choice = self.choose(layers);
            }
            listing.models.push(self.describe(&choice, settings));
        }
        listing
    }

    fn names_at(&self, provider: &str, settings: &Provider, today: NaiveDate) -> BTreeSet<String> {
        let current =
            catalogue::models_of(provider).filter(|(_, entry)| !entry.is_retired_on(today));
        let in_use = self
            .choices_in_use()
            .filter(|choice| choice.provider == provider);
        let mut names = BTreeSet::new();
        names.extend(current.map(|(model, _)| model));
        names.extend(in_use.filter_map(|choice| choice.model));
        names.extend(settings.default_models.iter().map(String::as_str));
        names.extend(settings.prices.keys().map(String::as_str));
        names.extend(settings.context_tokens.models());
        names.into_iter().map(String::from).collect()
    }

    async fn served_by(&self, provider: &str) -> Result<BTreeMap<String, Learnt>, String> {
        // The address and the key are the same for every model.
        let layer = naming(provider, "any");
        let choice = self.choose(Layers {
            run: Some(&layer),
            member: None,
        });
        choice.target().map_err(|failure| failure.detail)?;
        let no_list = || {
            format!(
                "`{provider}` gave no list of models: check that it is up, and its `api_base` and key"
            )
        };
        let server = self.server(&choice).ok_or_else(no_list)?;
        let models = server.ask_about_all().await.ok_or_else(no_list)?;
        Ok(models
            .into_iter()
            .map(|(model, told)| (model, told.learnt()))
            .collect())
    }

    fn describe(&self, choice: &Choice, settings: &Provider) -> Listed {
        let entry = choice.entry();
        Listed {
            provider: choice.provider.into(),
            model: choice.model.unwrap_or_default().into(),
            in_use: self.is_model_in_use(choice),
            default: settings.default_models.first().map(String::as_str) == choice.model,
            context_tokens: choice.known_context(),
            output_tokens: entry.and_then(|entry| entry.output_limit),
            prices: choice.price(),
            inputs: entry.map(|entry| entry.inputs.iter().map(|&input| input.into()).collect()),
            tools: entry.and_then(|entry| entry.calls_tools),
            needs_responses: entry.is_some_and(|entry| entry.needs_responses),
            retires: entry.and_then(|entry| entry.retires),
        }
    }

    fn is_model_in_use(&self, choice: &Choice) -> bool {
        self.choices_in_use()
            .any(|used| used.provider == choice.provider && used.model == choice.model)
    }

    fn choices_in_use(&self) -> impl Iterator<Item = Choice<'_>> {
        let chosen = self.choose(Layers::default());
        std::iter::once(chosen).chain(chosen.fallbacks(&self.default, &self.providers))
    }
}

fn naming(provider: &str, model: &str) -> ModelChoice {
    ModelChoice {
        provider: Some(provider.into()),
        model: Some(model.into()),
        ..ModelChoice::default()
    }
}
