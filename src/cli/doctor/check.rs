//! One line of the doctor's report.

use serde::Serialize;

use crate::finding::Finding;

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub status: Status,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

impl Check {
    pub fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            status: Status::Ok,
            detail: detail.into(),
            fix: None,
        }
    }

    pub fn warning(name: &str, Finding { problem, fix }: Finding) -> Self {
        Self {
            name: name.into(),
            status: Status::Warning,
            detail: problem,
            fix: Some(fix),
        }
    }

    pub fn failed(name: &str, finding: Finding) -> Self {
        Self {
            status: Status::Failed,
            ..Self::warning(name, finding)
        }
    }
}
