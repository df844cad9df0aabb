//! What becomes of the stored teams whose names a created or imported team has. All of it is pure.

use chrono::Utc;

use super::starters::{has_name, is_unchanged, with_names};
use crate::{
    store::{Starters, StoredTeam, TeamError, TeamRevision},
    team::{Team, comparable},
};

/// The stored teams that hold a name of the arriving ones, and the record of the starters.
pub struct Holders {
    pub teams: Vec<StoredTeam>,
    pub starters: Option<Starters>,
}

impl Holders {
    /// Saves `teams`, each in the place of a stored team of its name where that is allowed: always for an
    /// unchanged starter, and with `replace` for any team.
    pub fn import(self, teams: Vec<Team>, replace: bool) -> Result<TeamRevision, TeamError> {
        let mut arriving: Vec<StoredTeam> = Vec::new();
        let mut existing = Vec::new();
        for team in &teams {
            let namesake = self.teams.iter().find(|old| {
                comparable(&old.team.name) == comparable(&team.name)
                    && arriving.iter().all(|earlier| earlier.id != old.id)
            });
            let Some(old) = namesake else {
                arriving.push(StoredTeam::new(team.clone()));
                continue;
            };
            if !replace && !self.is_unchanged_starter(old) {
                existing.push(team.name.clone());
            } else if team.agents.is_empty() && !old.team.agents.is_empty() {
                return Err(TeamError::WouldBeEmptied(old.team.name.clone()));
            }
            let mut team = team.clone();
            team.aliases
                .extend(self.aliases_to_keep(old, &team, &teams));
            arriving.push(StoredTeam {
                team,
                updated_at: Utc::now(),
                ..old.clone()
            });
        }
        if !existing.is_empty() {
            return Err(TeamError::AlreadyStored(existing));
        }
        self.save(arriving)
    }

    /// Saves `arriving`, which come first in the revision. A starter that gives way loses the names that they
    /// have, and is deleted with its last one.
    pub fn save(mut self, arriving: Vec<StoredTeam>) -> Result<TeamRevision, TeamError> {
        let is_free = |name: &str| !arriving.iter().any(|new| has_name(&new.team, name));
        let mut renamed = Vec::new();
        let mut delete = Vec::new();
        for starter in self
            .starters
            .iter_mut()
            .flatten()
            .filter_map(|(_, starter)| starter.as_mut())
        {
            let held = self.teams.iter().find(|held| is_unchanged(starter, held));
            let Some(held) = held.filter(|_| starter.gives_way) else {
                continue;
            };
            if arriving.iter().any(|new| new.id == held.id) {
                continue;
            }
            match with_names(&held.team, is_free) {
                Some(team) => {
                    starter.team = team.clone();
                    renamed.push(StoredTeam {
                        team,
                        updated_at: Utc::now(),
                        ..held.clone()
                    });
                }
                None => delete.push(held.id.clone()),
            }
        }
        Ok(TeamRevision {
            save: arriving.into_iter().chain(renamed).collect(),
            delete,
            starters: self.starters,
        })
    }

    fn is_unchanged_starter(&self, stored: &StoredTeam) -> bool {
        let mut starters = self.starters.iter().flat_map(Starters::values).flatten();
        starters.any(|starter| is_unchanged(starter, stored))
    }

    /// A team in a starter's place still answers to the starter's aliases, also when its file is imported again.
    /// CountBot's files cannot name any.
    fn aliases_to_keep(&self, old: &StoredTeam, new: &Team, imported: &[Team]) -> Vec<String> {
        let mut starters = self.starters.iter().flat_map(Starters::values).flatten();
        let was_starter = starters.any(|starter| starter.id == old.id);
        let keeps_them = self.is_unchanged_starter(old) || was_starter && new.aliases.is_empty();
        if !keeps_them {
            return Vec::new();
        }
        let mut aliases = old.team.aliases.clone();
        aliases.retain(|alias| !imported.iter().any(|team| has_name(team, alias)));
        aliases
    }
}
