//! A merge patch on the stored settings.

use serde_json::Value;

use super::{addresses, locks, mask};
use crate::config::{Config, Key, Lock, Mistake, StoredSettings, document};

/// All stored settings are read again at each change, so they are bounded.
const MOST_STORED_BYTES: usize = 1 << 20;

/// Why a patch changes nothing.
#[derive(Debug, thiserror::Error)]
pub enum PatchError {
    /// The file or the environment has the key.
    #[error("`{key}` is locked: it {lock}")]
    Locked { key: Key, lock: Lock },
    /// The settings would not be valid. `key` is the one at fault, where that is known.
    #[error("{problem}")]
    Invalid { key: Option<Key>, problem: String },
}

impl From<Mistake> for PatchError {
    fn from(mistake: Mistake) -> Self {
        Self::Invalid {
            problem: mistake.to_string(),
            key: Some(mistake.key),
        }
    }
}

impl Config {
    /// The settings with a JSON merge patch of the file's shape applied to the stored ones.
    /// A secret's mask stands for that secret.
    pub fn patched(&self, patch: &Value) -> Result<Config, PatchError> {
        let stored = self.stored_after(patch)?;
        self.file()
            .lay_over(stored)
            .map_err(|error| match error.downcast::<Mistake>() {
                Ok(mistake) if mistake.line.is_none() => mistake.into(),
                Ok(mistake) => PatchError::Invalid {
                    problem: format!("the file would no longer be valid: {mistake}"),
                    key: Some(mistake.key),
                },
                Err(error) => PatchError::Invalid {
                    key: None,
                    problem: error.to_string(),
                },
            })
    }

    fn stored_after(&self, patch: &Value) -> Result<StoredSettings, PatchError> {
        let before = self.stored();
        let mut patch = patch.clone();
        for unchanged in self.check_patch(&patch)? {
            document::remove(&mut patch, &unchanged);
        }
        let mut values = before.values.clone();
        document::merge(&mut values, &patch);
        if values.to_string().len() > MOST_STORED_BYTES {
            return Err(PatchError::Invalid {
                key: None,
                problem: "the stored settings would be over the limit of 1 MiB".into(),
            });
        }
        // The patch touches nothing of the file's, so it applies to both layers together as well.
        let mut written = self.layers.written.clone();
        document::merge(&mut written, &patch);
        let addresses = addresses::bind(before, &patch, &values, &written)?;
        Ok(StoredSettings { values, addresses })
    }

    /// Gives the keys at which the patch means no change, such as where it holds the stored secret's mask.
    fn check_patch(&self, patch: &Value) -> Result<Vec<Key>, PatchError> {
        let changes = document::leaves(patch);
        let mut kept = Vec::new();
        for (key, value) in &changes {
            match locks::against(&self.layers.locks, key) {
                // An empty table touches none of the keys within it.
                Some((locked, _)) if value.is_object() && !locked.holds(key) => {
                    kept.push(key.clone())
                }
                Some((key, lock)) => return Err(PatchError::Locked { key, lock }),
                None => {}
            }
        }
        for (key, value) in changes {
            key.check_name()?;
            if !value.is_null() && !fits_toml(value) {
                let rule = "must hold no `null` in a list, and no number over 2^63";
                return Err(Mistake::new(&key, rule).into());
            }
            let stored = key.find(&self.stored().values);
            if stored.is_some_and(|stored| stored != value && mask::masked(&key, stored) == *value)
            {
                kept.push(key);
            } else if mask::is_masked(&key, value) {
                let rule = "holds a mask that is not the stored secret's; give the whole value";
                return Err(Mistake::new(&key, rule).into());
            }
        }
        Ok(kept)
    }
}

fn fits_toml(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Number(number) => number.is_i64() || number.is_f64(),
        Value::Array(items) => items.iter().all(fits_toml),
        Value::Object(table) => table.values().all(fits_toml),
        Value::Bool(_) | Value::String(_) => true,
    }
}
