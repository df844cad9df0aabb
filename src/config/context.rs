//! A provider's `context_tokens`: one number for all of its models, or one for each.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

/// Stands for every model that has no number of its own.
const OTHERS: &str = "*";
const RULE: &str = r#"must be a whole number above 0, or a table of them such as { "MODEL" = 32000 }, with each name in quotes"#;

#[derive(Debug, Clone, Default)]
pub struct ContextTokens(BTreeMap<String, u64>);

impl ContextTokens {
    /// `None` where nothing is configured for this model.
    pub fn of(&self, model: &str) -> Option<u64> {
        self.0.get(model).or(self.0.get(OTHERS)).copied()
    }

    /// Those that have a number of their own.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        self.0
            .keys()
            .map(String::as_str)
            .filter(|&model| model != OTHERS)
    }
}

impl<'de> Deserialize<'de> for ContextTokens {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = match Value::deserialize(deserializer)? {
            Value::Object(by_model) => by_model,
            for_all => [(OTHERS.to_owned(), for_all)].into_iter().collect(),
        };
        let mut by_model = BTreeMap::new();
        for (model, tokens) in written {
            let tokens = tokens.as_u64().filter(|&tokens| tokens > 0);
            by_model.insert(
                model.trim().to_owned(),
                tokens.ok_or_else(|| D::Error::custom(RULE))?,
            );
        }
        Ok(Self(by_model))
    }
}
