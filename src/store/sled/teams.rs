//! Teams, and the index that keeps their names unique.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::{
    database::{CachedNames, SledStore},
    keys,
    table::{Reader, Tx},
};
use crate::{
    store::{
        error::{Result, StoreError, unless_damaged},
        starters::Starters,
        teams::{Reviser, StoredTeam, TeamChange, TeamError, TeamStore},
    },
    team::{Names, Team},
};

/// A team's name or alias.
#[derive(Serialize, Deserialize)]
struct NameEntry {
    name: String,
    /// The team's id.
    team: String,
    active: bool,
    #[serde(default)]
    restricted: bool,
}

#[async_trait]
impl TeamStore for SledStore {
    async fn team(&self, id: &str) -> Result<Option<StoredTeam>> {
        self.table.get(&keys::team(id))
    }

    async fn team_named(&self, name: &str) -> Result<Option<StoredTeam>> {
        match self.table.get::<NameEntry>(&keys::name(name))? {
            Some(entry) => self.team(&entry.team).await,
            None => Ok(None),
        }
    }

    async fn teams(&self) -> Result<Vec<StoredTeam>> {
        let mut teams: Vec<StoredTeam> = self.scan(|db| db.readable(keys::TEAMS).collect()).await?;
        teams.sort_by_key(|stored| Reverse(stored.created_at));
        Ok(teams)
    }

    async fn active_teams(&self, limit: usize) -> Result<Vec<Team>> {
        self.scan(move |db| {
            let mut teams = Vec::new();
            for entry in db.readable::<NameEntry>(keys::NAMES) {
                if teams.len() == limit {
                    break;
                }
                let entry = entry?;
                if entry.active
                    && let Some(stored) = db.get_readable::<StoredTeam>(&keys::team(&entry.team))?
                    && stored.team.name == entry.name
                {
                    teams.push(stored.team);
                }
            }
            Ok(teams)
        })
        .await
    }

    async fn names(&self) -> Result<Arc<Names>> {
        // The version is read first, so a change during the scan only makes the next call scan too.
        let version = self.table.get_readable(keys::TEAMS_VERSION)?;
        if let Some(cached) = &*self.names.lock()
            && cached.version == version
        {
            return Ok(cached.names.clone());
        }
        let names = Arc::new(self.scan(active_names).await?);
        *self.names.lock() = Some(CachedNames {
            version,
            names: names.clone(),
        });
        Ok(names)
    }

    async fn revise_teams(
        &self,
        names: Vec<String>,
        revise: Reviser,
    ) -> Result<Vec<StoredTeam>, TeamError> {
        self.write(move |tx| {
            let revision = revise(holders(tx, &names)?, tx.get_readable(keys::STARTERS)?)?;
            if let Some(starters) = &revision.starters
                && !tx.holds(keys::STARTERS, starters)?
            {
                tx.put(keys::STARTERS, starters);
            }
            if !revision.save.is_empty() || !revision.delete.is_empty() {
                replace(tx, &revision.delete, &revision.save)?;
            }
            Ok(revision.save)
        })
        .await
    }

    async fn starters(&self) -> Result<Option<Starters>> {
        self.table.get_readable(keys::STARTERS)
    }

    async fn change_team(&self, id: &str, change: TeamChange) -> Result<StoredTeam, TeamError> {
        let id = id.to_owned();
        self.write(move |tx| {
            let Some(mut stored) = tx.get::<StoredTeam>(&keys::team(&id))? else {
                return Err(TeamError::NotFound(id));
            };
            change(&mut stored);
            stored.updated_at = Utc::now();
            save(tx, std::slice::from_ref(&stored))?;
            Ok(stored)
        })
        .await
    }

    async fn delete_team(&self, id: &str) -> Result<(), TeamError> {
        let id = id.to_owned();
        self.write(move |tx| {
            if !tx.has(&keys::team(&id))? {
                return Err(TeamError::NotFound(id));
            }
            replace(tx, &[id], &[])
        })
        .await
    }
}

fn active_names(db: &Reader) -> Result<Names> {
    let mut names = Names::default();
    for entry in db.readable::<NameEntry>(keys::NAMES) {
        let entry = entry?;
        if entry.active {
            names.insert(&entry.name, &entry.team);
            if entry.restricted {
                names.restrict(&entry.team);
            }
        }
    }
    Ok(names)
}

/// Each team that holds one of the names, once. A damaged one is left out.
fn holders(db: &Reader, names: &[String]) -> Result<Vec<StoredTeam>> {
    let mut ids = BTreeSet::new();
    for name in names {
        let entry = db.get_readable::<NameEntry>(&keys::name(name))?;
        ids.extend(entry.map(|entry| entry.team));
    }
    let read = ids.iter().map(|id| db.get_readable(&keys::team(id)));
    read.filter_map(Result::transpose).collect()
}

fn release_names(tx: &mut Tx, id: &str) -> Result<()> {
    match tx.get::<StoredTeam>(&keys::team(id)) {
        Ok(None) => {}
        Ok(Some(old)) => {
            for name in old.team.names() {
                tx.remove(&keys::name(name));
            }
        }
        // Only the index still knows the names of a damaged team.
        Err(StoreError::Damaged { .. }) => {
            for entry in tx
                .under::<NameEntry>(keys::NAMES)
                .filter_map(unless_damaged)
            {
                let (key, entry) = entry?;
                if entry.team == id {
                    tx.remove(&key);
                }
            }
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

/// The teams may take each other's old names.
pub fn save(tx: &mut Tx, teams: &[StoredTeam]) -> Result<(), TeamError> {
    replace(tx, &[], teams)
}

fn replace(tx: &mut Tx, deleted: &[String], teams: &[StoredTeam]) -> Result<(), TeamError> {
    for id in deleted {
        tx.remove(&keys::team(id));
    }
    let released: HashSet<_> = teams
        .iter()
        .map(|stored| &stored.id)
        .chain(deleted)
        .collect();
    for id in &released {
        release_names(tx, id)?;
    }
    let mut claimed = HashMap::new();
    for stored in teams {
        for name in stored.team.names() {
            let key = keys::name(name);
            let is_held_by_unsaved_team = tx
                .get_readable::<NameEntry>(&key)?
                .is_some_and(|held| !released.contains(&held.team));
            let is_claimed_by_other = claimed
                .insert(key.clone(), &stored.id)
                .is_some_and(|other| *other != stored.id);
            if is_held_by_unsaved_team || is_claimed_by_other {
                return Err(TeamError::NameTaken(name.into()));
            }
            let entry = NameEntry {
                name: name.into(),
                team: stored.id.clone(),
                active: stored.team.is_active,
                restricted: stored.team.restricted,
            };
            tx.put(&key, &entry);
        }
        tx.put(&keys::team(&stored.id), stored);
    }
    tx.put(keys::TEAMS_VERSION, &uuid::Uuid::new_v4().to_string());
    Ok(())
}
