//! Keeps the starter teams up to date, for as long as their user has not changed them. All of it is pure.

use chrono::Utc;

use crate::{
    store::{Starter, Starters, StoredTeam, TeamRevision},
    team::{Team, comparable},
};

/// The starters of this version, and those of 0.1.
pub struct Releases {
    pub present: Vec<Team>,
    pub first: Vec<Team>,
}

impl Releases {
    /// Every name that a starter may hold.
    pub fn names(&self) -> Vec<String> {
        let teams = self.present.iter().chain(&self.first);
        teams.flat_map(Team::names).map(String::from).collect()
    }

    /// What brings a store up to the present starters. `holders` are the teams that hold any of [`Self::names`].
    pub fn update(&self, holders: &[StoredTeam], record: Option<Starters>) -> TeamRevision {
        let mut record = record.unwrap_or_else(|| self.recognise(holders));
        let mut save = Vec::new();
        for present in &self.present {
            let key = key_of(present);
            match record.get_mut(key) {
                Some(Some(starter)) => save.extend(renew(starter, present, holders)),
                Some(None) => {}
                None => {
                    let is_free =
                        |name: &str| !holders.iter().any(|held| has_name(&held.team, name));
                    let added = with_names(present, is_free).map(StoredTeam::new);
                    let starter = added.as_ref().map(|stored| self.starter(key, stored));
                    record.insert(key.into(), starter);
                    save.extend(added);
                }
            }
        }
        TeamRevision {
            save,
            delete: Vec::new(),
            starters: Some(record),
        }
    }

    /// The record of a store that has none: 0.1 has made it, or it has just been given the present starters.
    fn recognise(&self, holders: &[StoredTeam]) -> Starters {
        let mut record = Starters::new();
        for first in &self.first {
            record.insert(key_of(first).into(), None);
        }
        for released in self.first.iter().chain(&self.present) {
            if let Some(stored) = holders.iter().find(|stored| stored.team == *released) {
                let key = key_of(released);
                record.insert(key.into(), Some(self.starter(key, stored)));
            }
        }
        record
    }

    fn starter(&self, key: &str, stored: &StoredTeam) -> Starter {
        Starter {
            id: stored.id.clone(),
            team: stored.team.clone(),
            // A script that made a team under 0.1 must still work when a later starter has that name.
            gives_way: self.first.iter().all(|first| key_of(first) != key),
        }
    }
}

/// The stored team with the present definition, if it is unchanged and behind.
fn renew(starter: &mut Starter, present: &Team, holders: &[StoredTeam]) -> Option<StoredTeam> {
    let stored = holders
        .iter()
        .find(|stored| is_unchanged(starter, stored))?;
    let renewed = Team {
        name: stored.team.name.clone(),
        aliases: stored.team.aliases.clone(),
        ..present.clone()
    };
    if renewed == stored.team {
        return None;
    }
    starter.team = renewed.clone();
    Some(StoredTeam {
        team: renewed,
        updated_at: Utc::now(),
        ..stored.clone()
    })
}

fn key_of(starter: &Team) -> &str {
    starter.aliases.first().unwrap_or(&starter.name)
}

/// Whether `stored` is this starter, with nothing of its user's in it. A model of its own counts as a change.
pub fn is_unchanged(starter: &Starter, stored: &StoredTeam) -> bool {
    starter.id == stored.id && starter.team == stored.team && stored.model.is_none()
}

/// Whether another team may take this one's names.
pub fn gives_way(record: &Starters, stored: &StoredTeam) -> bool {
    record
        .values()
        .flatten()
        .any(|starter| starter.gives_way && is_unchanged(starter, stored))
}

/// Whether it is the team's name or one of its aliases.
pub fn has_name(team: &Team, name: &str) -> bool {
    let name = comparable(name);
    team.names().any(|own| comparable(own) == name)
}

/// The team with only the names that `keep` passes, the first of them as its name. `None` if none is left.
pub fn with_names(team: &Team, keep: impl Fn(&str) -> bool) -> Option<Team> {
    let mut names = team.names().filter(|name| keep(name)).map(String::from);
    Some(Team {
        name: names.next()?,
        aliases: names.collect(),
        ..team.clone()
    })
}
