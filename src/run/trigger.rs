//! What starts a run when nobody in its chat has asked for it.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

/// Such a run belongs to its chat, so the chat's approvers may give it orders.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// A call of the API, or a webhook.
    Program,
    Schedule {
        id: ScheduleId,
        /// The last answer that the schedule has posted.
        previous_answer: Option<Arc<str>>,
    },
}

/// Counts up, and reads `s7`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScheduleId(pub u64);

impl fmt::Display for ScheduleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s{}", self.0)
    }
}

impl FromStr for ScheduleId {
    type Err = &'static str;

    /// The `s` may be left out.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.strip_prefix(['s', 'S']).unwrap_or(text);
        let number = digits
            .parse()
            .map_err(|_| "a schedule's id looks like s7")?;
        Ok(Self(number))
    }
}
