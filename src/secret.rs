//! A key or token, in a type that cannot be printed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Stands for what is hidden.
pub const MASK: &str = "****";

/// It serialises in clear, for the store. A type that leaves the process must not hold one.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    /// Wraps a key or token.
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// The secret itself, for the request that needs it and for nothing that is shown.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Enough to tell two keys apart: the end of a long one, nothing of a short one. Empty stays empty.
    pub fn masked(&self) -> String {
        match self.0.chars().count() {
            0 => String::new(),
            1..20 => MASK.into(),
            length => MASK
                .chars()
                .chain(self.0.chars().skip(length - 4))
                .collect(),
        }
    }

    /// Whether it is what [`Self::masked`] gave, sent back.
    pub fn is_mask(&self) -> bool {
        self.0.starts_with(MASK)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}
