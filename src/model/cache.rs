//! Maps of what is remembered about addresses and models, of which teams and sessions can name any number.

use std::collections::HashMap;

use parking_lot::{Mutex, MutexGuard};

const MOST_ENTRIES: usize = 256;

/// Locks a cache, and empties it if it has outgrown its bound.
pub fn cache<K, V>(map: &Mutex<HashMap<K, V>>) -> MutexGuard<'_, HashMap<K, V>> {
    let mut map = map.lock();
    if map.len() > MOST_ENTRIES {
        map.clear();
    }
    map
}
