//! One line of the doctor's report.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::finding::Finding;

/// What was found of the setting or part that `name` stands for.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub name: String,
    pub status: Status,
    pub detail: String,
    pub fix: Option<String>,
}

/// Only a failure makes `doctor` fail.
#[derive(PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = CheckStatus)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

impl Check {
    /// For settings that cannot be read.
    pub fn of_mistake(error: &anyhow::Error) -> Self {
        Self::failed(
            "config",
            Finding::new(format!("{error:#}"), "mend it, and check again"),
        )
    }

    /// From each bot's name, and the warnings or the fault that its platform's answer has shown.
    pub fn of_channels(outcomes: Vec<(String, Result<Vec<Finding>, Finding>)>) -> Vec<Self> {
        if outcomes.is_empty() {
            return vec![Self::ok(
                "channels",
                "none; a [channels.NAME] table or a platform's variables switch one on",
            )];
        }
        let mut checks = Vec::new();
        for (name, outcome) in outcomes {
            let name = format!("channels.{name}");
            match outcome {
                Ok(warnings) => {
                    checks.push(Self::ok(&name, "the platform answers"));
                    checks.extend(
                        warnings
                            .into_iter()
                            .map(|warning| Self::warning(&name, warning)),
                    );
                }
                Err(finding) => checks.push(Self::failed(&name, finding)),
            }
        }
        checks
    }
    /// All is well.
    pub fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            status: Status::Ok,
            detail: detail.into(),
            fix: None,
        }
    }

    /// The gateway works, but not as well as it could.
    pub fn warning(name: &str, Finding { problem, fix }: Finding) -> Self {
        Self {
            name: name.into(),
            status: Status::Warning,
            detail: problem,
            fix: Some(fix),
        }
    }

    /// Something does not work.
    pub fn failed(name: &str, finding: Finding) -> Self {
        Self {
            status: Status::Failed,
            ..Self::warning(name, finding)
        }
    }
}
