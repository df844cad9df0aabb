//! A team's or a session's key belongs to its provider and address. This is the rule's one home.
//!
//! A key is bound to the destination in effect when it is saved, and is sent to no other.

use std::collections::BTreeMap;

use super::choice::{ANY_SERVER, given};
use crate::{
    config::{self, DRY_RUN, Provider},
    secret::Secret,
    team::{Destination, ModelChoice, ProviderAddresses},
};

/// A masked key was sent back, and no key that it stands for is stored for that destination.
#[derive(Debug, PartialEq)]
pub struct KeyNotKept;

/// Decides where a layer's own key may go, and which edits keep it.
pub struct KeyRule {
    present: ProviderAddresses,
    /// Stands in for the binding of each key that was stored without one.
    at_first_start: ProviderAddresses,
}

impl KeyRule {
    /// Until it is told otherwise, it takes this start for the first.
    pub(super) fn new(default: &config::Model, providers: &BTreeMap<String, Provider>) -> Self {
        let mut present = ProviderAddresses {
            default_provider: default.provider.clone(),
            by_provider: BTreeMap::new(),
        };
        for (id, provider) in providers {
            if let Some(address) = given(&provider.api_base) {
                present.by_provider.insert(id.clone(), address.into());
            }
        }
        Self {
            at_first_start: present.clone(),
            present,
        }
    }

    /// Where the settings send calls.
    pub fn present_addresses(&self) -> &ProviderAddresses {
        &self.present
    }

    /// By which every key that has no binding of its own is bound.
    pub fn first_addresses(&self) -> &ProviderAddresses {
        &self.at_first_start
    }

    /// Binds every key that has no binding of its own by these addresses.
    pub fn set_first_addresses(&mut self, addresses: ProviderAddresses) {
        self.at_first_start = addresses;
    }

    /// Whether the layer's calls go where its key is bound.
    pub fn may_send_key(&self, layer: &ModelChoice) -> bool {
        let bound = self.binding(layer);
        let present = destination(layer, &self.present);
        if given(&layer.api_base).is_some() {
            return bound.address == present.address;
        }
        // A provider that had no address yet may since have been given one.
        bound.provider == present.provider
            && (bound.address.is_none() || bound.address == present.address)
    }

    /// `new`, ready to be stored in place of `old`. A key in clear is bound to where `new` leads.
    /// The mask of the old key keeps that key, unless the edit would take it elsewhere.
    pub fn replace(
        &self,
        old: Option<&ModelChoice>,
        mut new: ModelChoice,
    ) -> Result<ModelChoice, KeyNotKept> {
        let leads_to = destination(&new, &self.present);
        let Some(key) = &new.api_key else {
            new.key_bound_to = None;
            return Ok(new);
        };
        if !key.is_mask() {
            new.key_bound_to = Some(leads_to);
            return Ok(new);
        }
        let old = old.ok_or(KeyNotKept)?;
        let bound = self.binding(old);
        let is_its_mask = old.api_key.as_ref().map(Secret::masked).as_deref() == Some(key.expose());
        let stays_or_returns = leads_to == destination(old, &self.present) || leads_to == bound;
        let has_same_api_base = given(&new.api_base) == given(&old.api_base);
        if !(is_its_mask && has_same_api_base && stays_or_returns) {
            return Err(KeyNotKept);
        }
        new.api_key = old.api_key.clone();
        new.key_bound_to = Some(bound);
        Ok(new)
    }

    /// The layer with this provider. A model, an address and a key that were another's are dropped.
    pub fn with_provider(&self, mut layer: ModelChoice, provider: String) -> ModelChoice {
        let is_another = destination(&layer, &self.present).provider != provider;
        if layer.api_key.is_some() {
            layer.key_bound_to = Some(self.binding(&layer));
        }
        layer.provider = Some(provider);
        if is_another {
            layer.model = None;
            layer.api_base = None;
            if layer.key_bound_to != Some(destination(&layer, &self.present)) {
                layer.api_key = None;
                layer.key_bound_to = None;
            }
        }
        layer
    }

    fn binding(&self, layer: &ModelChoice) -> Destination {
        match &layer.key_bound_to {
            Some(bound) => bound.clone(),
            None => destination(layer, &self.at_first_start),
        }
    }
}

fn destination(layer: &ModelChoice, addresses: &ProviderAddresses) -> Destination {
    let own_address = given(&layer.api_base);
    let provider = match given(&layer.provider) {
        Some(provider) => provider,
        None if own_address.is_some() && addresses.default_provider == DRY_RUN => ANY_SERVER,
        None => &addresses.default_provider,
    };
    let address = own_address.or(addresses.by_provider.get(provider).map(String::as_str));
    Destination {
        provider: provider.into(),
        address: address.map(|address| address.trim_end_matches('/').into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn addresses(default: &str, address_of_a: &str) -> ProviderAddresses {
        ProviderAddresses {
            default_provider: default.into(),
            by_provider: [
                ("a".into(), address_of_a.into()),
                ("b".into(), "http://b".into()),
            ]
            .into(),
        }
    }

    /// At the first start the default was `a`, at `http://a`.
    fn rule(default: &str, address_of_a: &str) -> KeyRule {
        KeyRule {
            present: addresses(default, address_of_a),
            at_first_start: addresses("a", "http://a"),
        }
    }

    fn layer(fields: Value) -> ModelChoice {
        from_value(fields).unwrap()
    }

    #[test]
    fn a_key_is_sent_only_where_it_was_saved_for() {
        for (fields, default, address_of_a, is_sent) in [
            (json!({"api_key": "k"}), "a", "http://a/", true),
            (json!({"api_key": "k"}), "b", "http://a", false),
            (json!({"api_key": "k"}), "a", "http://moved", false),
            (
                json!({"api_key": "k", "provider": "a"}),
                "b",
                "http://a",
                true,
            ),
            (
                json!({"api_key": "k", "provider": "a"}),
                "b",
                "http://moved",
                false,
            ),
            (
                json!({"api_key": "k", "api_base": "http://own"}),
                "b",
                "http://moved",
                true,
            ),
        ] {
            let from_0_1 = layer(fields.clone());
            let saved = rule("a", "http://a")
                .replace(None, from_0_1.clone())
                .unwrap();
            let later = rule(default, address_of_a);
            assert_eq!(
                later.may_send_key(&saved),
                is_sent,
                "{fields} {default} {address_of_a}"
            );
            assert_eq!(
                later.may_send_key(&from_0_1),
                is_sent,
                "unbound {fields} {default}"
            );
        }
    }

    #[test]
    fn a_mask_keeps_a_key_and_never_moves_it() {
        let old = layer(json!({"api_key": "k"}));
        for (default, fields, is_sent) in [
            ("a", json!({"api_key": "****", "model": "other"}), Ok(true)),
            ("a", json!({"api_key": "****", "provider": "a"}), Ok(true)),
            (
                "a",
                json!({"api_key": "****", "provider": "b"}),
                Err(KeyNotKept),
            ),
            (
                "a",
                json!({"api_key": "****", "api_base": "http://own"}),
                Err(KeyNotKept),
            ),
            (
                "a",
                json!({"api_key": "****", "api_base": "http://a"}),
                Err(KeyNotKept),
            ),
            ("a", json!({"api_key": "****abcd"}), Err(KeyNotKept)),
            ("b", json!({"api_key": "****", "model": "other"}), Ok(false)),
            ("b", json!({"api_key": "****", "provider": "b"}), Ok(false)),
            ("b", json!({"api_key": "****", "provider": "a"}), Ok(true)),
        ] {
            let rule = rule(default, "http://a");
            let new = rule.replace(Some(&old), layer(fields.clone()));
            assert!(new.iter().all(|new| new.api_key == old.api_key));
            assert_eq!(
                new.map(|new| rule.may_send_key(&new)),
                is_sent,
                "{default} {fields}"
            );
        }
    }

    #[test]
    fn naming_a_provider_keeps_only_its_own_key() {
        for (default, fields, provider, is_kept) in [
            ("a", json!({"api_key": "k"}), "a", true),
            (
                "a",
                json!({"api_key": "k", "api_base": "http://own"}),
                "a",
                true,
            ),
            ("a", json!({"api_key": "k"}), "b", false),
            (
                "a",
                json!({"api_key": "k", "api_base": "http://own"}),
                "b",
                false,
            ),
            ("b", json!({"api_key": "k"}), "a", true),
            ("b", json!({"api_key": "k"}), "b", false),
        ] {
            let rule = rule(default, "http://a");
            let new = rule.with_provider(layer(fields.clone()), provider.into());
            let is_sent = new.api_key.is_some() && rule.may_send_key(&new);
            assert_eq!(is_sent, is_kept, "{default} {fields} {provider}");
        }
    }
}
