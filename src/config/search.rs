//! The `[search]` table, and the key variables that switch a search service on.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Key,
    source::{PROXY, Source, WEB},
};
use crate::secret::Secret;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchTable {
    provider: Option<SearchProvider>,
    api_base: Option<String>,
    api_key: Option<String>,
    proxy: Option<String>,
}

/// The service behind `web_search`.
#[derive(Debug, Clone)]
pub struct Search {
    pub provider: SearchProvider,
    pub api_base: String,
    pub api_key: Option<Secret>,
    pub proxy: Option<Secret>,
}

/// The search services that can be named.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchProvider {
    Searxng,
    Brave,
    Tavily,
    Bocha,
}

impl SearchProvider {
    /// As its makers write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Searxng => "SearXNG",
            Self::Brave => "Brave",
            Self::Tavily => "Tavily",
            Self::Bocha => "Bocha",
        }
    }
}

/// The services that have a usual address and key variable, in the order in which a variable picks one.
const HOSTED: [(SearchProvider, &str, &str); 3] = [
    (
        SearchProvider::Brave,
        "https://api.search.brave.com",
        "BRAVE_API_KEY",
    ),
    (
        SearchProvider::Tavily,
        "https://api.tavily.com",
        "TAVILY_API_KEY",
    ),
    (
        SearchProvider::Bocha,
        "https://api.bochaai.com",
        "BOCHA_API_KEY",
    ),
];

/// `None` where neither the table nor a variable names a service.
pub fn read(source: &Source, table: SearchTable) -> Result<Option<Search>> {
    let own_base = source.url(&["search", "api_base"], table.api_base, WEB)?;
    let own_key = source.token(&["search", "api_key"], table.api_key)?;
    let proxy = source.url(&["search", "proxy"], table.proxy, PROXY)?;
    let keyed = HOSTED
        .iter()
        .find(|(_, _, variable)| source.variable(variable).is_some());
    let Some(provider) = table.provider.or(keyed.map(|(provider, ..)| *provider)) else {
        if own_base.is_some() || own_key.is_some() {
            return Err(source.error(
                &["search"],
                "needs a `provider`: searxng, brave, tavily or bocha",
            ));
        }
        return Ok(None);
    };

    let hosted = HOSTED.iter().find(|(hosted, ..)| *hosted == provider);
    let Some(api_base) = own_base.as_deref().or(usual_address(provider)) else {
        return Err(source.error(&["search", "api_base"], "is needed for SearXNG"));
    };
    let api_key = own_key.or_else(|| source.variable(hosted?.2));
    Ok(Some(Search {
        provider,
        api_base: api_base.trim_end_matches('/').into(),
        api_key: api_key.map(Secret::new),
        proxy: proxy.map(Secret::new),
    }))
}

/// The keys that a variable gives where the file, of which this is the table, does not.
pub fn set_by_variables(source: &Source, table: &SearchTable) -> Vec<(Key, &'static str)> {
    let keyed = HOSTED.iter().find(|(provider, _, variable)| {
        table.provider.is_none_or(|named| named == *provider) && source.variable(variable).is_some()
    });
    let Some(&(_, _, variable)) = keyed else {
        return Vec::new();
    };
    vec![
        (Key::of(&["search", "provider"]), variable),
        (Key::of(&["search", "api_key"]), variable),
    ]
}

/// Where a table without `api_base` sends its searches.
pub fn usual_address(provider: SearchProvider) -> Option<&'static str> {
    let hosted = HOSTED.iter().find(|(hosted, ..)| *hosted == provider);
    hosted.map(|(_, address, _)| *address)
}
