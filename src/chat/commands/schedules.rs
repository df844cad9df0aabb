//! `/schedules`: the chat's schedules, and pausing, resuming or deleting one.

use super::context::CommandContext;
use crate::{
    chat::texts,
    run::ScheduleId,
    service::{ScheduleChange, ScheduleError},
    store::Result,
    team::comparable,
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Action {
    Pause,
    Resume,
    Delete,
}

impl CommandContext<'_> {
    /// With no words, the list.
    pub(super) async fn schedules(&self, words: &str) -> Result<String> {
        if matches!(comparable(words).as_str(), "" | "list") {
            let schedules = self.services.schedules.list(&self.origin).await?;
            return Ok(texts::schedules::list(&schedules, self.language));
        }
        let Some((action, id)) = read_action(words) else {
            return Ok(self.language.how_to_change_a_schedule());
        };
        let changed = self.change_schedule(action, id).await;
        changed.or_else(|error| texts::schedules::refusal(error, self.language))
    }

    async fn change_schedule(
        &self,
        action: Action,
        id: ScheduleId,
    ) -> Result<String, ScheduleError> {
        let reply = match action {
            Action::Pause => self.language.schedule_paused(id),
            Action::Resume => self.language.schedule_resumed(id),
            Action::Delete => self.language.schedule_deleted(id),
        };
        let schedules = &self.services.schedules;
        let receipt = self.receipt(&reply);
        if action == Action::Delete {
            schedules.delete(&self.origin, id, receipt).await?;
        } else {
            let change = ScheduleChange {
                paused: Some(action == Action::Pause),
                ..ScheduleChange::default()
            };
            schedules.update(&self.origin, id, change, receipt).await?;
        }
        Ok(reply)
    }
}

/// An action and an id, in either order.
fn read_action(words: &str) -> Option<(Action, ScheduleId)> {
    const SPELLINGS: [(&str, Action); 7] = [
        ("pause", Action::Pause),
        ("暂停", Action::Pause),
        ("resume", Action::Resume),
        ("恢复", Action::Resume),
        ("delete", Action::Delete),
        ("remove", Action::Delete),
        ("删除", Action::Delete),
    ];
    let words = comparable(words);
    SPELLINGS.into_iter().find_map(|(word, action)| {
        let id = words.strip_prefix(word).or(words.strip_suffix(word))?;
        Some((
            action,
            id.trim_matches([' ', '#', '`', '.', '。']).parse().ok()?,
        ))
    })
}

#[cfg(test)]
#[test]
fn an_action_is_read_as_people_type_it() {
    for words in [
        "delete s7",
        "Delete  7",
        "删除ｓ７",
        "s7 remove",
        "delete #7.",
    ] {
        assert_eq!(
            read_action(words),
            Some((Action::Delete, ScheduleId(7))),
            "{words}"
        );
    }
    for words in ["delete", "s7", "delete s7 s8", "pause all"] {
        assert_eq!(read_action(words), None, "{words}");
    }
}
