//! One sled tree of text keys and JSON values.
//!
//! A `Table` reads single keys, a `Reader` also ranges, and a `Tx` also writes. Async code holds
//! only the first, so a range is never read on its thread.

use std::ops::Deref;

use serde::{Serialize, de::DeserializeOwned};

use crate::store::error::{Result, StoreError, unless_damaged};

/// Sorts after every number and date.
pub const END: &str = "~";

#[derive(Clone)]
pub struct Table(sled::Db);

#[derive(Clone)]
pub struct Reader(Table);

/// The writes of one change. They land together or not at all, and its own reads do not see them.
pub struct Tx {
    db: Reader,
    batch: sled::Batch,
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        let text = error.to_string();
        if let sled::Error::Corruption { .. } = error {
            return Self::Damaged {
                key: "in sled's file".into(),
                cause: text,
            };
        }
        // An error from one of sled's threads comes as the `Debug` form of the original.
        let message = text
            .split_once("message: \"")
            .and_then(|(_, rest)| rest.split('"').next());
        Self::Io(message.unwrap_or(&text).into())
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("stored types have only text keys")
}

fn decode<T: DeserializeOwned>(key: &[u8], value: &[u8]) -> Result<T> {
    serde_json::from_slice(value).map_err(|error| StoreError::Damaged {
        key: String::from_utf8_lossy(key).into(),
        // serde's own message may quote the record, and with it a key.
        cause: format!("unreadable at byte {}", error.column()),
    })
}

impl Table {
    pub fn new(db: sled::Db) -> Self {
        Self(db)
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.0.get(key)? {
            Some(value) => decode(key.as_bytes(), &value).map(Some),
            None => Ok(None),
        }
    }

    /// A damaged value is logged and taken as absent, for one that can be done without.
    pub fn get_readable<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        unless_damaged(self.get(key)).unwrap_or(Ok(None))
    }

    pub fn has(&self, key: &str) -> Result<bool> {
        Ok(self.0.contains_key(key)?)
    }

    /// Whether exactly this value is stored under `key`.
    pub fn holds(&self, key: &str, value: &impl Serialize) -> Result<bool> {
        let stored = self.0.get(key)?;
        Ok(stored.is_some_and(|stored| stored == encode(value)))
    }

    /// For a thread that may block.
    pub fn reader(&self) -> Reader {
        Reader(self.clone())
    }

    pub fn into_sled(self) -> sled::Db {
        self.0
    }
}

impl Reader {
    /// The entries whose keys start with `prefix`, in order, each with its key.
    pub fn under<T: DeserializeOwned>(
        &self,
        prefix: &str,
    ) -> impl DoubleEndedIterator<Item = Result<(String, T)>> + use<T> {
        self.raw(prefix).map(decode_entry)
    }

    /// The same, for those whose key goes on with something in `from..to`.
    pub fn between<T: DeserializeOwned>(
        &self,
        prefix: &str,
        from: &str,
        to: &str,
    ) -> impl DoubleEndedIterator<Item = Result<(String, T)>> + use<T> {
        let range = format!("{prefix}{from}")..format!("{prefix}{to}");
        self.sled().range(range).map(decode_entry)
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

    /// The last `limit` readable values under `prefix` after skipping `offset` from the end, in order.
    pub fn latest<T: DeserializeOwned>(
        &self,
        prefix: &str,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<T>> {
        let mut values = Vec::new();
        let newest_first = self.readable(prefix).rev();
        for (index, value) in newest_first.take(offset.saturating_add(limit)).enumerate() {
            let value = value?;
            if index >= offset {
                values.push(value);
            }
        }
        values.reverse();
        Ok(values)
    }

    /// Whether `key` is there, and is the last of those that start with `prefix`.
    pub fn is_last(&self, prefix: &str, key: &str) -> Result<bool> {
        let next = self.sled().get_gt(key)?;
        let is_followed = next.is_some_and(|(next, _)| next.starts_with(prefix.as_bytes()));
        Ok(self.has(key)? && !is_followed)
    }

    pub fn raw(&self, prefix: &str) -> sled::Iter {
        self.sled().scan_prefix(prefix)
    }

    pub fn begin(&self) -> Tx {
        Tx {
            db: self.clone(),
            batch: sled::Batch::default(),
        }
    }

    pub fn flush(&self) -> Result<()> {
        self.sled().flush()?;
        Ok(())
    }

    fn sled(&self) -> &sled::Db {
        let Self(Table(db)) = self;
        db
    }
}

fn decode_entry<T: DeserializeOwned>(
    entry: sled::Result<(sled::IVec, sled::IVec)>,
) -> Result<(String, T)> {
    let (key, value) = entry?;
    Ok((String::from_utf8_lossy(&key).into(), decode(&key, &value)?))
}

impl Deref for Reader {
    type Target = Table;

    fn deref(&self) -> &Table {
        &self.0
    }
}

impl Tx {
    pub fn put(&mut self, key: &str, value: &impl Serialize) {
        self.batch.insert(key, encode(value));
    }

    pub fn put_raw(&mut self, key: &str, value: sled::IVec) {
        self.batch.insert(key, value);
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
        Ok(self.db.sled().apply_batch(self.batch)?)
    }
}

impl Deref for Tx {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.db
    }
}
