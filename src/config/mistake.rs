//! What is wrong with one setting, and where that setting is written.

use std::fmt;

use serde_path_to_error::{Path, Segment};

use super::key::Key;

/// It never quotes a value, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    pub key: Key,
    /// Which item of the key's list, counted from 0.
    pub item: Option<usize>,
    /// Reads on from the key, as in "must be from 0 to 2".
    pub rule: String,
    /// In the file. `None` for a value that is stored, or is meant to be.
    pub line: Option<usize>,
}

impl Mistake {
    /// About a value that is not the file's.
    pub fn new(key: &Key, rule: impl Into<String>) -> Self {
        Self {
            key: key.clone(),
            item: None,
            rule: rule.into(),
            line: None,
        }
    }

    /// About the value at which serde has stopped.
    pub(super) fn at(path: &Path, rule: String) -> Self {
        let mut mistake = Self::new(&Key::default(), rule);
        for segment in path {
            match segment {
                Segment::Map { key } => mistake.key = mistake.key.child(key),
                Segment::Seq { index } => mistake.item = Some(*index),
                Segment::Enum { .. } | Segment::Unknown => {}
            }
        }
        mistake
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        let item = self
            .item
            .map(|item| format!("[{item}]"))
            .unwrap_or_default();
        write!(f, "`{}{item}` {}", self.key, self.rule)
    }
}

impl std::error::Error for Mistake {}
