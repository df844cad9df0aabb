//! One sled tree of text keys and JSON values. A key's first segment says what the value is.

use std::ops::Deref;

use serde::{Serialize, de::DeserializeOwned};

use super::{Result, StoreError};

#[derive(Clone)]
pub struct Reader(sled::Db);

/// The writes of one change. They land together or not at all, and its own reads do not see them.
pub struct Tx {
    db: Reader,
    batch: sled::Batch,
}

/// A number in a key, padded so that keys sort by it.
pub fn padded(number: u64) -> String {
    format!("{number:012}")
}

fn decode<T: DeserializeOwned>(key: &[u8], value: &[u8]) -> Result<T> {
    serde_json::from_slice(value).map_err(|error| StoreError::Damaged {
        key: String::from_utf8_lossy(key).into(),
        // serde's own message may quote the record, and with it a key.
        cause: format!("unreadable at byte {}", error.column()),
    })
}

impl Reader {
    pub fn new(db: sled::Db) -> Self {
        Self(db)
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.0
            .get(key)?
            .map(|value| decode(key.as_bytes(), &value))
            .transpose()
    }

    /// A damaged value is logged and taken as absent, for one that can be done without.
    pub fn get_readable<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        unless_damaged(self.get(key)).unwrap_or(Ok(None))
    }

    pub fn has(&self, key: &str) -> Result<bool> {
        Ok(self.0.contains_key(key)?)
    }

    /// The entries whose keys start with `prefix`, in order, each with the rest of its key.
    pub fn under<T: DeserializeOwned>(
        &self,
        prefix: &str,
    ) -> impl DoubleEndedIterator<Item = Result<(String, T)>> + use<T> {
        self.between(prefix, "", "\u{10ffff}")
    }

    /// The same, for those whose rest lies in `from..to`.
    pub fn between<T: DeserializeOwned>(
        &self,
        prefix: &str,
        from: &str,
        to: &str,
    ) -> impl DoubleEndedIterator<Item = Result<(String, T)>> + use<T> {
        let skip = prefix.len();
        self.0
            .range(format!("{prefix}{from}")..format!("{prefix}{to}"))
            .map(move |entry| {
                let (key, value) = entry?;
                Ok((
                    String::from_utf8_lossy(&key[skip..]).into(),
                    decode(&key, &value)?,
                ))
            })
    }

    /// The values under `prefix`. A damaged one is logged and left out, so that it hides no other.
    pub fn readable<T: DeserializeOwned>(
        &self,
        prefix: &str,
    ) -> impl DoubleEndedIterator<Item = Result<T>> + use<T> {
        self.under(prefix)
            .filter_map(unless_damaged)
            .map(|entry| entry.map(|(_, value)| value))
    }

    pub fn raw(&self, prefix: &str) -> sled::Iter {
        self.0.scan_prefix(prefix)
    }

    pub fn into_sled(self) -> sled::Db {
        self.0
    }

    pub fn begin(&self) -> Tx {
        Tx {
            db: self.clone(),
            batch: sled::Batch::default(),
        }
    }

    pub fn flush(&self) -> Result<()> {
        Ok(self.0.flush().map(drop)?)
    }
}

pub fn unless_damaged<T>(entry: Result<T>) -> Option<Result<T>> {
    match entry {
        Err(error @ StoreError::Damaged { .. }) => {
            tracing::error!("{error}");
            None
        }
        entry => Some(entry),
    }
}

impl Tx {
    pub fn put(&mut self, key: &str, value: &impl Serialize) {
        self.batch.insert(
            key,
            serde_json::to_vec(value).expect("stored types have only text keys"),
        );
    }

    pub fn remove(&mut self, key: &str) {
        self.batch.remove(key);
    }

    pub fn remove_under(&mut self, prefix: &str) -> Result<()> {
        for key in self.db.raw(prefix).keys() {
            self.batch.remove(key?);
        }
        Ok(())
    }

    /// Changes a value that starts out as its default.
    pub fn update<T, R>(&mut self, key: &str, change: impl FnOnce(&mut T) -> R) -> Result<R>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        let mut value = self.get(key)?.unwrap_or_default();
        let result = change(&mut value);
        self.put(key, &value);
        Ok(result)
    }

    /// The next number of a counter.
    pub fn count(&mut self, key: &str) -> Result<u64> {
        self.update(key, |counter: &mut u64| {
            *counter += 1;
            *counter
        })
    }

    pub fn commit(self) -> Result<()> {
        Ok(self.db.0.apply_batch(self.batch)?)
    }
}

impl Deref for Tx {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.db
    }
}
