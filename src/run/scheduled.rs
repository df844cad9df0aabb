//! What is particular to a scheduled run: it may have nothing to say.

use super::{
    Run,
    trigger::{ScheduleId, Trigger},
};

/// The whole answer of a scheduled run that has no news.
pub const NOTHING_TO_REPORT: &str = "NOTHING_TO_REPORT";

/// Whether a member's answer says only that there is no news.
pub fn is_nothing_to_report(answer: &str) -> bool {
    answer.trim() == NOTHING_TO_REPORT
}

impl Run {
    /// The schedule that has started it, or has started the turn that started it.
    pub fn schedule(&self) -> Option<ScheduleId> {
        match self.spec.origin.trigger {
            Some(Trigger::Schedule { id, .. }) => Some(id),
            _ => None,
        }
    }

    /// It has an answer, and every part of that is [`NOTHING_TO_REPORT`].
    pub fn has_nothing_to_report(&self) -> bool {
        let mut parts = self.answer.iter().map(|&source| &self.reply(source).text);
        !self.answer.is_empty() && parts.all(|text| is_nothing_to_report(text))
    }
}
