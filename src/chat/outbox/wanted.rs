//! What a chat should show of one subject at this moment.

use std::{collections::BTreeMap, sync::Arc};

use chrono::{DateTime, Utc};

use super::replies::GroupReply;
use crate::{
    chat::view::{self, Post},
    config::Language,
    run::{AgentId, Kind, Run, excerpt},
    store::{Notice, Subject},
};

#[derive(Debug, Clone, Default)]
pub struct Wanted {
    /// In the order in which they should first appear.
    pub posts: Vec<Post>,
    /// Set once nothing more will come by itself: the number of events that the posts follow from.
    pub final_at: Option<usize>,
    /// What was sent and is not among the posts stays in the chat. Otherwise it is deleted.
    pub keeps_others: bool,
    /// It goes before the posts of other runs: someone waits for it, or it waits for someone.
    pub goes_first: bool,
    /// Set for a notice in a group.
    pub group_reply: Option<GroupReply>,
    /// Its place in the chat's line.
    pub in_line_since: Option<DateTime<Utc>>,
    pub thread_title: String,
}

impl Wanted {
    /// `is_driven` says that a driver is at work on the run.
    pub fn of_run(
        run: &Run,
        drafts: &BTreeMap<AgentId, Arc<str>>,
        is_driven: bool,
        now: DateTime<Utc>,
    ) -> Self {
        // An assistant's words go after the posts of a team that it has run.
        let in_line_since = match run.spec.kind {
            Kind::Assistant => run.updated_at,
            Kind::Team | Kind::FollowUp => run.created_at,
        };
        // A new run is stored before its driver starts. The driver tells the chat only once, perhaps
        // before its first event, so a run that was settled in between would not be looked at again.
        let is_at_rest = !is_driven && !run.status().is_moving();
        Self {
            posts: view::view(run, drafts, now),
            final_at: is_at_rest.then_some(run.events),
            keeps_others: false,
            goes_first: run.open_questions().next().is_some(),
            group_reply: None,
            in_line_since: Some(in_line_since),
            thread_title: format!("{} · {}", excerpt(&run.team().name, 60), run.id),
        }
    }

    /// The run's requests for approval, in an owner's private chat.
    pub fn of_approvals(run: &Run, is_driven: bool) -> Self {
        let is_at_rest = !is_driven && !run.status().is_moving();
        Self {
            posts: view::view_approvals(run),
            final_at: is_at_rest.then_some(run.events),
            goes_first: true,
            ..Self::default()
        }
    }

    /// `version` counts the refusals that have been merged into it.
    pub fn of_notice(notice: &Notice, version: usize) -> Self {
        let reply = if notice.is_refusal {
            GroupReply::Refusal
        } else {
            GroupReply::Answer
        };
        Self {
            posts: vec![view::view_notice(notice)],
            final_at: Some(version),
            goes_first: true,
            group_reply: (!notice.address.place.private).then_some(reply),
            ..Self::default()
        }
    }

    /// For a subject whose record is damaged or gone.
    pub fn of_unreadable(subject: Subject, language: Language) -> Self {
        let posts = match subject {
            Subject::Run(id) => vec![Post::unreadable(id, language)],
            Subject::Notice(_) | Subject::Approvals(..) => Vec::new(),
        };
        Self {
            posts,
            final_at: Some(usize::MAX),
            keeps_others: true,
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        run::tests::{Sim, team},
        team::Mode,
    };

    #[test]
    fn a_run_whose_driver_has_yet_to_start_is_not_final() {
        let final_at =
            |sim: &Sim| Wanted::of_run(&sim.run, &BTreeMap::new(), false, sim.now).final_at;
        let mut sim = Sim::new(team(Mode::Pipeline, json!(["a"]), json!({})));
        assert_eq!(final_at(&sim), None);
        sim.play("finish");
        assert_eq!(final_at(&sim), Some(sim.run.events));
    }
}
