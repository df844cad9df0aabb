//! Why a team is refused, and where in it.

use serde::Serialize;

/// The first mistake in a team.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Invalid {
    /// Such as `agents`, 2, `depends_on`.
    pub path: Vec<PathPart>,
    /// The `type` of CountBot's 422 reply.
    pub kind: &'static str,
    /// Names the member and the cause.
    pub message: String,
}

/// It serialises as an item of a 422 reply's `loc`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum PathPart {
    Field(String),
    Index(usize),
}

impl From<&str> for PathPart {
    fn from(field: &str) -> Self {
        Self::Field(field.into())
    }
}

impl Invalid {
    pub(super) fn new(path: impl Into<Vec<PathPart>>, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            kind: "value_error",
            message: message.into(),
        }
    }

    pub(super) fn of_kind(self, kind: &'static str) -> Self {
        Self { kind, ..self }
    }
}

/// A member in a message: by its id, or by its place when it has none.
pub(super) fn member_label(index: usize, id: &str) -> String {
    if id.trim().is_empty() {
        format!("member {}", index + 1)
    } else {
        format!("member `{id:.80}`")
    }
}
