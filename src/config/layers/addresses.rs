//! A secret is sent only to the address that it was given for. This is that rule for the gateway's own secrets.
//!
//! A secret of the file or the environment locks its address. A stored one is bound to the scheme, host and
//! port that were in effect when it was given.

use std::collections::BTreeMap;

use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use crate::config::{
    Key, Mistake, SearchProvider, StoredSettings, channels, document, known::KNOWN, search,
};

/// The keys that decide where this secret is sent. None for a key that is not such a secret.
pub fn deciding_keys(secret: &Key) -> Vec<Key> {
    let (table, names): (Key, &[&str]) = match secret.parts()[..] {
        ["providers", id, "api_key"] => (Key::of(&["providers", id]), &["api_base"]),
        ["channels", name, key] if channels::is_secret(key) => {
            (Key::of(&["channels", name]), &["api_base", "kind"])
        }
        ["search", "api_key"] => (Key::of(&["search"]), &["api_base", "provider"]),
        ["mcp", name, "headers", _] => (Key::of(&["mcp", name]), &["url"]),
        _ => return Vec::new(),
    };
    names.iter().map(|name| table.child(name)).collect()
}

/// The stored secrets in `beneath` that `written` would send elsewhere than they were given for.
pub fn misdirected(stored: &StoredSettings, beneath: &Value, written: &Value) -> Vec<Key> {
    let keys = document::leaves(beneath).into_iter().map(|(key, _)| key);
    keys.filter(|secret| {
        let bound = stored.addresses.get(&secret.to_string());
        bound.is_some_and(|bound| address(secret, written).is_some_and(|now| now != *bound))
    })
    .collect()
}

/// The address of each secret in `values`. Those in `patch` are bound to where `written` sends them.
///
/// It fails if the patch itself moves a secret that it does not give again.
pub fn bind(
    before: &StoredSettings,
    patch: &Value,
    values: &Value,
    written: &Value,
) -> Result<BTreeMap<String, String>, Mistake> {
    let mut addresses = BTreeMap::new();
    for (secret, _) in document::leaves(values) {
        let name = secret.to_string();
        let leads_to = address(&secret, written);
        let is_given = secret.find(patch).is_some();
        let Some(bound) = before.addresses.get(&name).filter(|_| !is_given) else {
            addresses.extend(leads_to.map(|address| (name, address)));
            continue;
        };
        let is_moved = leads_to.is_some_and(|address| address != *bound);
        if is_moved
            && deciding_keys(&secret)
                .iter()
                .any(|key| key.find(patch).is_some())
        {
            let rule =
                "was given for another address; give it again with the new one, or remove it first";
            return Err(Mistake::new(&secret, rule));
        }
        addresses.insert(name, bound.clone());
    }
    Ok(addresses)
}

/// Scheme, host and port. `None` for what is no such secret, or has no valid address yet.
fn address(secret: &Key, written: &Value) -> Option<String> {
    let url = match secret.parts()[..] {
        ["providers", id, "api_key"] => {
            let known = KNOWN.iter().find(|known| known.id == id);
            text(&written["providers"][id]["api_base"]).or_else(|| known?.api_base)
        }
        ["channels", name, key] if channels::is_secret(key) => {
            let table = &written["channels"][name];
            let kind = text(&table["kind"]);
            text(&table["api_base"]).or_else(|| channels::usual_address(name, kind))
        }
        ["search", "api_key"] => {
            let table = &written["search"];
            let provider = SearchProvider::deserialize(&table["provider"]).ok();
            text(&table["api_base"]).or_else(|| search::usual_address(provider?))
        }
        ["mcp", name, "headers", _] => text(&written["mcp"][name]["url"]),
        _ => None,
    };
    Some(Url::parse(url?).ok()?.origin().ascii_serialization())
}

fn text(value: &Value) -> Option<&str> {
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}
