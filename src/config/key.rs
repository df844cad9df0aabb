//! The name of one setting, or of a table of them, such as `model.temperature`.

use std::fmt;

use serde_json::{Map, Value};

/// A path through the tables of `config.toml`. The default is the empty one, which holds every setting.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(Vec<String>);

impl Key {
    /// The key with these parts, each of which may hold any text.
    pub fn of(parts: &[&str]) -> Self {
        Self(parts.iter().map(|&part| part.into()).collect())
    }

    /// Reads a dotted key. A part that holds a dot stands in quotes. `None` if it is not written so.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = Vec::new();
        let mut rest = text.trim();
        loop {
            let (part, after) = match rest.chars().next()? {
                quote @ ('"' | '\'') => rest[1..].split_once(quote)?,
                _ => rest.split_at(rest.find('.').unwrap_or(rest.len())),
            };
            if part.is_empty() {
                return None;
            }
            parts.push(part.to_owned());
            if after.is_empty() {
                return Some(Self(parts));
            }
            rest = after.strip_prefix('.')?;
        }
    }

    /// The tables that lead to it, and then its own name.
    pub fn parts(&self) -> Vec<&str> {
        self.0.iter().map(String::as_str).collect()
    }

    /// The key of `name` in this table.
    pub fn child(&self, name: &str) -> Self {
        let mut child = self.clone();
        child.0.push(name.into());
        child
    }

    /// Whether `other` is this key, or lies within its table.
    pub fn holds(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// Its value in a document of the file's shape.
    pub fn find<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        self.0
            .iter()
            .try_fold(document, |table, part| table.get(part))
    }

    /// The merge patch that sets this key alone. `null` removes it.
    pub fn patch(&self, value: Value) -> Value {
        self.0.iter().rev().fold(value, |inner, part| {
            Value::Object(Map::from_iter([(part.clone(), inner)]))
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = self.0.iter().map(|part| {
            if part.is_empty() || part.contains('.') {
                format!("\"{part}\"")
            } else {
                part.clone()
            }
        });
        f.write_str(&written.collect::<Vec<_>>().join("."))
    }
}

#[cfg(test)]
#[test]
fn a_key_is_read_as_it_is_shown_or_as_the_file_has_it() {
    for (text, parts) in [
        (" model.model ", &["model", "model"][..]),
        (
            "chats.telegram:-1.teams",
            &["chats", "telegram:-1", "teams"],
        ),
        (r#"chats."telegram:*""#, &["chats", "telegram:*"]),
        ("prices.'gpt-4.1'.input", &["prices", "gpt-4.1", "input"]),
    ] {
        let key = Key::of(parts);
        assert_eq!(Key::parse(text).as_ref(), Some(&key), "{text}");
        assert_eq!(Key::parse(&key.to_string()), Some(key));
    }
    for text in ["", "model.", ".model", "a..b", "a.\"b", "\"a\"b"] {
        assert_eq!(Key::parse(text), None, "{text}");
    }
}
