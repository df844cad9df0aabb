//! How a team from CountBot will work differently here.

use std::collections::HashSet;

use crate::team::{
    Member, Mode, Team,
    export::changed,
    json::{OWN_MEMBER_FIELDS, OWN_TEAM_FIELDS},
};

pub const FOR_EVERY_TEAM: &str = "unlike in CountBot, a member has no shell, and files or `web_fetch` only if its \
    `tools` name them; and a run's result is its answer, with the steps beside it, not a report of all outputs";

/// Whether the team uses nothing that CountBot lacks.
pub fn could_have_written(team: &Team) -> bool {
    let team_fields = changed(team, &Team::new("", team.mode, Vec::new()));
    let plain = |member| {
        let member_fields = changed(member, &Member::default());
        !OWN_MEMBER_FIELDS
            .iter()
            .any(|key| member_fields.contains_key(*key))
    };
    matches!(team.mode, Mode::Pipeline | Mode::Graph | Mode::Council)
        && !OWN_TEAM_FIELDS
            .iter()
            .any(|key| team_fields.contains_key(*key))
        && team.agents.iter().all(plain)
}

pub fn differences(team: &Team) -> Vec<String> {
    let mut notes = if team.mode == Mode::Graph {
        graph_differences(&team.agents)
    } else {
        Vec::new()
    };
    let others = [
        (
            team.mode == Mode::Council,
            "one more call now writes a synthesis, which is the answer, and a failed member no longer ends the run",
        ),
        (
            !team.is_active,
            "it is inactive, so nothing runs it here, not even `workflow_run`",
        ),
        (
            team.enable_skills,
            "its skills come from `skills_dir` as text; their scripts are not run",
        ),
    ];
    notes.extend(
        others
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, note)| note.into()),
    );
    notes
}

fn graph_differences(members: &[Member]) -> Vec<String> {
    let skippable = skippable(members);
    let mut notes = Vec::new();
    for member @ Member { id, depends_on, .. } in members {
        if let Some(node) = member
            .condition
            .as_ref()
            .map(|c| &c.node)
            .filter(|node| !depends_on.contains(node))
        {
            notes.push(format!(
                "member `{id}` now waits for `{node}`, which its condition tests"
            ));
        }
        if let Some(cause) = skipped_with(member, &skippable) {
            notes.push(format!(
                "member `{id}` can now be skipped: that happens when {cause} skipped"
            ));
        }
    }
    if members.iter().any(|member| !member.depends_on.is_empty()) {
        notes.push("a member now starts as soon as its own dependencies end, not in waves".into());
    }
    notes
}

/// The members with a condition, and those that a skip can spread to.
fn skippable(members: &[Member]) -> HashSet<&str> {
    let mut found = HashSet::new();
    while let Some(next) = members.iter().find(|member| {
        !found.contains(member.id.as_str())
            && (member.condition.is_some() || skipped_with(member, &found).is_some())
    }) {
        found.insert(next.id.as_str());
    }
    found
}

/// The members whose skip would spread to this one, as the subject of a sentence.
fn skipped_with(member: &Member, skippable: &HashSet<&str>) -> Option<String> {
    let can_skip = |id: &String| skippable.contains(id.as_str());
    match (&member.condition, &member.depends_on[..]) {
        // The tested node is one of the dependencies, so it alone decides.
        (Some(condition), _) => {
            can_skip(&condition.node).then(|| format!("`{}` is", condition.node))
        }
        (None, []) => None,
        (None, [only]) => can_skip(only).then(|| format!("`{only}` is")),
        (None, all) => all
            .iter()
            .all(can_skip)
            .then(|| format!("`{}` are all", all.join("`, `"))),
    }
}
