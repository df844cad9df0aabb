//! Which model a call goes to, and with which key.

use std::{collections::BTreeMap, hash::Hasher};

use reqwest::Url;

use super::catalogue::{self, Entry};
use crate::{
    config::{self, DRY_RUN, Price, Provider, Standing},
    run::{Cause, Failure},
    secret::Secret,
    team::{MemberModel, ModelChoice},
};

/// What an address means when neither its layer nor `[model]` names a provider.
pub const ANY_SERVER: &str = "custom_openai";
/// For a dry run, and for a provider that is not known.
const DEFAULT_CONTEXT_TOKENS: u64 = 128_000;

#[derive(Debug, Clone, Copy, Default)]
pub struct Layers<'a> {
    /// The team's or the session's.
    pub run: Option<&'a ModelChoice>,
    pub member: Option<&'a MemberModel>,
}

/// What has been found out about a model since the start.
#[derive(Debug, Clone, Copy, Default)]
pub struct Learnt {
    /// As its server tells it.
    pub context_tokens: Option<u64>,
    /// As its server tells it.
    pub price: Option<Price>,
    /// The most context that its refusals leave possible.
    pub limit: Option<u64>,
}

/// The layers folded into one. It may still lack something that a call needs.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub provider: &'a str,
    pub settings: Option<&'a Provider>,
    pub model: Option<&'a str>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// Which of the provider's defaults `model` is. `None` if somebody named it.
    pub default_rank: Option<usize>,
    pub learnt: Learnt,
    own_base: Option<&'a str>,
    own_key: Option<&'a str>,
}

/// All that a call needs.
pub struct CallTarget<'a> {
    pub provider: &'a str,
    pub settings: &'a Provider,
    pub model: &'a str,
    /// `provider/model`.
    pub name: String,
    /// The name, told apart from the same name at a layer's own address.
    pub origin: String,
    /// The `api_base`, to which a protocol adds its endpoint.
    pub url: Url,
    pub key: Option<&'a str>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub price: Option<Price>,
    /// The most that one reply can hold, by the catalogue.
    pub output_limit: Option<u32>,
    /// By the catalogue, the model takes tools only over the Responses protocol.
    pub needs_responses: bool,
}

/// A value that is absent or blank is inherited.
pub fn given(value: &Option<String>) -> Option<&str> {
    value
        .as_deref()
        .map(str::trim)
        .filter(|value| !value.is_empty())
}

fn given_key(key: &Option<Secret>) -> Option<&str> {
    key.as_ref()
        .map(|key| key.expose().trim())
        .filter(|key| !key.is_empty())
}

impl<'a> Choice<'a> {
    pub fn new(
        default: &'a config::Model,
        providers: &'a BTreeMap<String, Provider>,
        Layers { run, member }: Layers<'a>,
    ) -> Self {
        let run_provider = run.and_then(|run| {
            let only_an_address = default.provider == DRY_RUN && given(&run.api_base).is_some();
            given(&run.provider).or(only_an_address.then_some(ANY_SERVER))
        });
        let run_provider = run_provider.unwrap_or(&default.provider);
        let provider = member
            .and_then(|member| given(&member.provider))
            .unwrap_or(run_provider);
        let settings = providers.get(provider);
        // A model's name, an address and a key mean something only to their own layer's provider.
        let same_run = run.filter(|_| run_provider == provider);
        let models = [
            member.map(|member| &member.model),
            same_run.map(|run| &run.model),
            (default.provider == provider).then_some(&default.model),
        ];
        let named = models.into_iter().flatten().find_map(given);
        let temperatures = [
            member.and_then(|it| it.temperature),
            run.and_then(|it| it.temperature),
            default.temperature,
        ];
        let limits = [
            member.and_then(|it| it.max_tokens),
            run.and_then(|it| it.max_tokens),
            default.max_tokens,
        ];
        Self {
            provider,
            settings,
            model: named.or_else(|| settings?.default_models.first().map(String::as_str)),
            default_rank: named.is_none().then_some(0),
            learnt: Learnt::default(),
            temperature: temperatures.into_iter().flatten().next(),
            max_tokens: limits.into_iter().flatten().find(|&limit| limit > 0),
            own_base: same_run.and_then(|run| given(&run.api_base)),
            own_key: same_run.and_then(|run| given_key(&run.api_key)),
        }
    }

    /// Leaves the call to the provider's own key.
    pub fn without_own_key(self) -> Self {
        Self {
            own_key: None,
            ..self
        }
    }

    /// Each has its provider's own address and key. One that would repeat this choice is left out.
    pub fn fallbacks(
        self,
        default: &'a config::Model,
        providers: &'a BTreeMap<String, Provider>,
    ) -> impl Iterator<Item = Self> {
        default
            .fallback
            .iter()
            .filter_map(move |(provider, model)| {
                let settings = providers.get(provider)?;
                let named = given(model);
                let model = named.or(settings.default_models.first().map(String::as_str));
                let is_same_account =
                    provider == self.provider && self.own_base.is_none() && self.own_key.is_none();
                let is_same_model =
                    model == self.model || named.is_none() && self.default_rank.is_some();
                if is_same_account && is_same_model {
                    return None;
                }
                Some(Self {
                    provider,
                    settings: Some(settings),
                    model,
                    default_rank: named.is_none().then_some(0),
                    learnt: Learnt::default(),
                    own_base: None,
                    own_key: None,
                    ..self
                })
            })
    }

    /// The same choice with another of the provider's default models, if it has that many.
    pub fn with_default(self, rank: usize) -> Option<Self> {
        Some(Self {
            model: Some(self.settings?.default_models.get(rank)?),
            default_rank: Some(rank),
            learnt: Learnt::default(),
            ..self
        })
    }

    /// `provider/model`, told apart from the same name at a layer's own address.
    pub fn origin(&self) -> String {
        self.at_own_address(format!(
            "{}/{}",
            self.provider,
            self.model.unwrap_or_default()
        ))
    }

    /// The provider, told apart from the same one at a layer's own address.
    pub fn server(&self) -> String {
        self.at_own_address(self.provider.into())
    }

    fn at_own_address(&self, name: String) -> String {
        let Some(base) = self.own_base else {
            return name;
        };
        // An origin is stored, and an address may hold credentials.
        let mut hash = fnv::FnvHasher::default();
        hash.write(base.as_bytes());
        format!("{name}@{:x}", hash.finish())
    }

    /// What the catalogue says of the model.
    pub fn entry(&self) -> Option<&'static Entry> {
        catalogue::find(self.provider, self.model?)
    }

    /// The configured price, else the server's, else the catalogue's.
    pub fn price(&self) -> Option<Price> {
        let configured = self.settings?.prices.get(self.model?).copied();
        configured
            .or(self.learnt.price)
            .or_else(|| self.entry()?.price)
    }

    /// The configured context, else the server's, else the catalogue's.
    pub fn known_context(&self) -> Option<u64> {
        let configured = self.settings?.context_tokens.of(self.model?);
        configured
            .or(self.learnt.context_tokens)
            .or_else(|| self.entry()?.context_tokens)
    }

    /// The context that prompts are fitted to. What a refusal has shown lowers even a configured one.
    pub fn context_tokens(&self) -> u64 {
        let usual = self.settings.map_or(DEFAULT_CONTEXT_TOKENS, |settings| {
            settings.usual_context_tokens
        });
        self.known_context()
            .unwrap_or(usual)
            .min(self.learnt.limit.unwrap_or(u64::MAX))
    }

    pub fn target(&self) -> Result<CallTarget<'a>, Failure> {
        let provider = self.provider;
        let unusable = |problem: &str| {
            Failure::new(
                Cause::Misconfigured,
                format!("the provider `{provider}` {problem}"),
            )
        };
        let settings = self.settings.ok_or_else(|| {
            unusable(&format!(
                "is not known: check the name, or add [providers.{provider}]"
            ))
        })?;
        if let (Standing::Closed(notice), None) = (settings.standing, self.own_base) {
            return Err(unusable(notice));
        }
        let model = self
            .model
            .ok_or_else(|| unusable("has no default model: set `model`"))?;
        let base = self.own_base.or(given(&settings.api_base));
        let base = base.ok_or_else(|| unusable("has no address: set `api_base`"))?;
        let url = web_address(base).ok_or_else(|| {
            unusable("has an `api_base` that is not an http:// or https:// address")
        })?;
        let key = self
            .own_key
            .or(given_key(&settings.api_key).filter(|_| self.own_base.is_none()));
        if let (None, None, Some(variable)) = (key, self.own_base, settings.key_variable) {
            let problem = match settings.standing {
                Standing::Succeeded(notice) => notice,
                _ => "has no key",
            };
            return Err(unusable(&format!("{problem}: set {variable} or `api_key`")));
        }
        if key.is_some_and(|key| !key.chars().all(|c| matches!(c, ' '..='~'))) {
            return Err(unusable(
                "has a key with a line break or a character that is not ASCII",
            ));
        }
        let entry = self.entry();
        Ok(CallTarget {
            provider,
            settings,
            model,
            name: format!("{provider}/{model}"),
            origin: self.origin(),
            url,
            key,
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            price: self.price(),
            output_limit: entry.and_then(|entry| entry.output_limit),
            needs_responses: entry.is_some_and(|entry| entry.needs_responses),
        })
    }
}

fn web_address(text: &str) -> Option<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::{
        config::Protocol,
        model::tests::{default_model, provider},
    };

    #[test]
    fn layers_fold_into_one_target() {
        let providers = BTreeMap::from([
            provider("a", Protocol::Openai, "http://a/v1/", Some("ka")),
            provider("b", Protocol::Anthropic, "http://b/v1", Some("kb")),
            provider(ANY_SERVER, Protocol::Openai, "", None),
        ]);
        let own =
            json!({"model": "r", "api_base": "http://own?v=1", "api_key": "ko", "max_tokens": 7});
        let blank =
            json!({"provider": "", "model": " ", "api_key": "", "api_base": "", "max_tokens": 0});
        for (default, run, member, expected) in [
            ("a", &blank, json!({}), "a/m http://a/v1/ ka 0"),
            (
                "a",
                &own,
                json!({"max_tokens": 0}),
                "a/r http://own/?v=1 ko 7",
            ),
            (
                "a",
                &own,
                json!({"provider": "a", "model": "x"}),
                "a/x http://own/?v=1 ko 7",
            ),
            (
                "a",
                &own,
                json!({"provider": "b"}),
                "b/b-default http://b/v1 kb 7",
            ),
            (
                "a",
                &json!({"api_base": "http://own"}),
                json!({}),
                "a/m http://own/ - 0",
            ),
            (
                "a",
                &json!({"provider": "b", "api_key": "ko"}),
                json!({"provider": "a"}),
                "a/m http://a/v1/ ka 0",
            ),
            (
                DRY_RUN,
                &blank,
                json!({"provider": "b"}),
                "b/b-default http://b/v1 kb 0",
            ),
            (
                DRY_RUN,
                &own,
                json!({}),
                "custom_openai/r http://own/?v=1 ko 7",
            ),
            ("a", &blank, json!({"provider": "c"}), "is not known"),
            (
                "a",
                &blank,
                json!({"provider": ANY_SERVER}),
                "has no address",
            ),
            (
                "a",
                &json!({"api_base": "own:80"}),
                json!({}),
                "not an http",
            ),
            ("a", &json!({"api_key": "密钥"}), json!({}), "not ASCII"),
        ] {
            let (run, member) = (
                from_value(run.clone()).unwrap(),
                from_value(member).unwrap(),
            );
            let default = default_model(default);
            let layers = Layers {
                run: Some(&run),
                member: Some(&member),
            };
            let found = match Choice::new(&default, &providers, layers).target() {
                Ok(it) => {
                    format!(
                        "{} {} {} {}",
                        it.name,
                        it.url,
                        it.key.unwrap_or("-"),
                        it.max_tokens.unwrap_or(0)
                    )
                }
                Err(failure) => failure.detail,
            };
            assert!(found.contains(expected), "{found} lacks {expected}");
        }
    }
}
