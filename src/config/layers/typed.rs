//! What the file's shape says of one key: whether it exists, and how a typed value is meant.

use serde::Deserialize;
use serde_json::Value;

use crate::config::{Key, Mistake, file::File, source::reword};

impl Key {
    /// Fails, with the nearest name, if the file can have no such key.
    pub fn check_name(&self) -> Result<(), Mistake> {
        match self.complaint_about(Value::Null) {
            Some(mistake) if mistake.rule.starts_with("is not a key") => Err(mistake),
            _ => Ok(()),
        }
    }

    /// The value that a person means by `text` for this key: JSON or TOML, plain text, or a list written `a, b`.
    /// What fits in no way is left for a patch to refuse.
    pub fn read_value(&self, text: &str) -> Value {
        let as_toml = || {
            let value = toml::de::ValueDeserializer::parse(text.trim()).ok()?;
            // A date is a table to serde, and a text to every setting.
            let is_date = text.trim().starts_with(|c: char| c.is_ascii_digit());
            Value::deserialize(value)
                .ok()
                .filter(|value| !(is_date && value.is_object()))
        };
        let literal = serde_json::from_str(text).ok().or_else(as_toml);
        let literal = literal.filter(|value: &Value| !value.is_null());
        let items = text.split([',', '，']).map(str::trim);
        let list = items.filter(|item| !item.is_empty()).collect();

        let readings = [literal.clone(), Some(text.into()), Some(list)];
        let mut readings = readings.into_iter().flatten();
        let fitting = readings.find(|value| self.takes(value));
        fitting.or(literal).unwrap_or_else(|| text.into())
    }

    fn takes(&self, value: &Value) -> bool {
        // A complaint about a table around it is that other keys are missing there.
        let complaint = self.complaint_about(value.clone());
        complaint.is_none_or(|mistake| !self.holds(&mistake.key))
    }

    fn complaint_about(&self, value: Value) -> Option<Mistake> {
        let error = serde_path_to_error::deserialize::<_, File>(self.patch(value)).err()?;
        let rule = reword(&error.inner().to_string());
        Some(Mistake::at(error.path(), rule))
    }
}
