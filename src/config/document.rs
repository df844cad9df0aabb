//! Settings as a JSON document of the file's shape.

use serde_json::{Map, Value};

use super::key::Key;

/// A document with nothing in it.
pub fn empty() -> Value {
    Value::Object(Map::new())
}

/// Applies a JSON merge patch (RFC 7386). A table that loses its last key goes too.
pub fn merge(document: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else {
        *document = patch.clone();
        return;
    };
    let mut table = match document.take() {
        Value::Object(table) => table,
        _ => Map::new(),
    };
    for (name, change) in changes {
        let value = table.entry(name).or_insert(Value::Null);
        merge(value, change);
        let is_emptied = *value == empty() && *change != empty();
        if value.is_null() || is_emptied {
            table.shift_remove(name);
        }
    }
    *document = Value::Object(table);
}

/// Takes out a value or a table, if it is there.
pub fn remove(document: &mut Value, key: &Key) {
    if key.find(document).is_some() {
        merge(document, &key.patch(Value::Null));
    }
}

/// Every value that holds no further key. A list is one value, and so is an empty table.
pub fn leaves(document: &Value) -> Vec<(Key, &Value)> {
    let mut found = Vec::new();
    add_leaves(&Key::default(), document, &mut found);
    found
}

fn add_leaves<'a>(table: &Key, document: &'a Value, found: &mut Vec<(Key, &'a Value)>) {
    for (name, value) in document.as_object().into_iter().flatten() {
        let key = table.child(name);
        if value.as_object().is_some_and(|inner| !inner.is_empty()) {
            add_leaves(&key, value, found);
        } else {
            found.push((key, value));
        }
    }
}
