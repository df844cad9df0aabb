//! Which teams are listed and run in a chat, and who gets what is said to no team.

use std::{collections::BTreeMap, sync::Arc};

use super::Rules;
use crate::{
    config::ChatRules,
    run::{Kind, Origin},
    store::{Result, StoredTeam},
    team::{Names, Team, comparable},
};

/// What the chat's rules keep from running.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotAllowed {
    #[error("this chat's rules do not allow the team '{0}'")]
    Team(String),
    #[error("only the stored teams that this chat's rules name can run here; give team_name")]
    MadeUpTeam,
    #[error("this chat's rules switch the assistant off")]
    Assistant,
}

/// Who gets a message that names no team.
pub enum Recipient {
    Team(Box<StoredTeam>),
    Assistant,
    Nobody,
}

impl Rules {
    /// Whether this person may see and run the team where they ask.
    pub fn allows_team(&self, by: &Origin, team: &Team) -> bool {
        allows_team(by, &self.of(by), team)
    }

    /// Refuses a run of this kind. `team` is the stored team as it is today, or `None` for one that was made up.
    pub(in crate::service) fn check_run(
        &self,
        by: &Origin,
        kind: Kind,
        team: Option<&Team>,
    ) -> Result<(), NotAllowed> {
        let rules = self.of(by);
        match (kind, team) {
            (Kind::Assistant, _) if rules.assistant => Ok(()),
            (Kind::Assistant, _) => Err(NotAllowed::Assistant),
            (_, Some(team)) if allows_team(by, &rules, team) => Ok(()),
            (_, Some(team)) => Err(NotAllowed::Team(team.name.clone())),
            (_, None) if self.allows_made_up_teams(by) => Ok(()),
            (_, None) => Err(NotAllowed::MadeUpTeam),
        }
    }

    /// Whether the assistant may make up a team where this person asks.
    pub fn allows_made_up_teams(&self, by: &Origin) -> bool {
        self.of(by).teams.is_none()
    }

    /// The names and aliases of the active teams that this person may run where they ask.
    /// To them, no other team exists.
    pub async fn team_names(&self, by: &Origin) -> Result<Arc<Names>> {
        let Some(listed) = self.of(by).teams else {
            let all = self.store.names().await?;
            return Ok(if by.owner { all } else { all.unrestricted() });
        };
        let mut names = Names::default();
        for stored in self.active_teams_named(&listed).await? {
            for name in stored.team.names() {
                names.insert(name, &stored.id);
            }
        }
        Ok(Arc::new(names))
    }

    /// The first `limit` of those teams, by name.
    pub async fn teams(&self, by: &Origin, limit: usize) -> Result<Vec<Team>> {
        let rules = self.of(by);
        let mut teams = match &rules.teams {
            Some(listed) => {
                let stored = self.active_teams_named(listed).await?;
                stored.into_iter().map(|stored| stored.team).collect()
            }
            None => {
                let maybe_hidden = self.store.names().await?.restricted_teams();
                let enough = limit.saturating_add(maybe_hidden);
                self.store.active_teams(enough).await?
            }
        };
        teams.retain(|team| allows_team(by, &rules, team));
        teams.truncate(limit);
        Ok(teams)
    }

    /// The chat's `default_team`, else the assistant. A default team that cannot run here counts as none.
    pub async fn recipient(&self, by: &Origin) -> Result<Recipient> {
        let rules = self.of(by);
        if let Some(name) = &rules.default_team {
            match self.store.team_named(name).await? {
                Some(stored) if stored.team.is_active && allows_team(by, &rules, &stored.team) => {
                    return Ok(Recipient::Team(Box::new(stored)));
                }
                _ => tracing::warn!("`default_team` names no team that can run here: {name}"),
            }
        }
        if rules.assistant {
            Ok(Recipient::Assistant)
        } else {
            Ok(Recipient::Nobody)
        }
    }

    /// Each team once, by its name.
    async fn active_teams_named(&self, names: &[String]) -> Result<Vec<StoredTeam>> {
        let mut by_name = BTreeMap::new();
        for name in names {
            let stored = self.store.team_named(name).await?;
            if let Some(stored) = stored.filter(|stored| stored.team.is_active) {
                by_name.insert(comparable(&stored.team.name), stored);
            }
        }
        Ok(by_name.into_values().collect())
    }
}

/// A chat's list holds for its owners too.
fn allows_team(by: &Origin, rules: &ChatRules, team: &Team) -> bool {
    let Some(listed) = &rules.teams else {
        return by.owner || !team.restricted;
    };
    let own_names: Vec<String> = team.names().map(comparable).collect();
    listed
        .iter()
        .any(|name| own_names.contains(&comparable(name)))
}
