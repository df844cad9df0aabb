//! The `[search]` table, and the key variables that switch a search service on.

use anyhow::Result;
use serde::Deserialize;

use super::source::{PROXY, Source, WEB};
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchProvider {
    Searxng,
    Brave,
    Tavily,
    Bocha,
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
    let Some(api_base) = own_base.as_deref().or(hosted.map(|(_, base, _)| *base)) else {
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
