//! Values that are shared by key, each for as long as someone holds it.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
};

/// The keys of dropped values are swept out only when the map would otherwise grow.
pub struct WeakMap<K, V>(HashMap<K, Weak<V>>);

impl<K, V> Default for WeakMap<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash, V> WeakMap<K, V> {
    /// The value that someone still holds under this key, or else a new one.
    pub fn find_or_add(&mut self, key: K, make: impl FnOnce() -> Arc<V>) -> Arc<V> {
        if let Some(value) = self.0.get(&key).and_then(Weak::upgrade) {
            return value;
        }
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, value| value.strong_count() > 0);
        }
        let value = make();
        self.0.insert(key, Arc::downgrade(&value));
        value
    }

    /// The values that someone still holds, with their keys.
    pub fn held(&self) -> impl Iterator<Item = (&K, Arc<V>)> {
        let entries = self.0.iter();
        entries.filter_map(|(key, value)| Some((key, value.upgrade()?)))
    }
}
