//! Stored teams: finding, saving, copying and deleting them.

mod arrival;
mod starters;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use chrono::Utc;
use serde_json::Value;

use self::{arrival::Holders, starters::Releases};
use crate::{
    store::{Result, Store, StoredTeam, TeamError, TeamRevision},
    team::{ModelChoice, Names, Team, first_starters, starters},
};

/// The service for teams. Whatever it saves is valid, and no two teams share a name or an alias.
///
/// Validating may be slow, so it is done before the write, which would hold up all others.
#[derive(Clone)]
pub struct Teams {
    store: Store,
}

impl Teams {
    pub(super) fn new(store: Store) -> Self {
        Self { store }
    }

    /// By its id, active or not.
    pub async fn get(&self, id: &str) -> Result<Option<StoredTeam>> {
        self.store.team(id).await
    }

    /// By its name or an alias, active or not.
    pub async fn named(&self, name: &str) -> Result<Option<StoredTeam>> {
        self.store.team_named(name).await
    }

    /// Every team, the newest first.
    pub async fn all(&self) -> Result<Vec<StoredTeam>> {
        self.store.teams().await
    }

    /// The first `limit` active teams, by name.
    pub async fn active(&self, limit: usize) -> Result<Vec<Team>> {
        self.store.active_teams(limit).await
    }

    /// The names and aliases of the active teams.
    pub async fn names(&self) -> Result<Arc<Names>> {
        self.store.names().await
    }

    /// The first of a team's names that another team has and would not give up.
    pub async fn first_taken_name(&self, edited: &StoredTeam) -> Result<Option<String>> {
        let starters = self.store.starters().await?.unwrap_or_default();
        for name in edited.team.names() {
            if let Some(other) = self.named(name).await?
                && other.id != edited.id
                && !starters::gives_way(&starters, &other)
            {
                return Ok(Some(name.into()));
            }
        }
        Ok(None)
    }

    /// Adds a team, or replaces the one with its id. An unchanged starter that came after 0.1 gives up its names.
    pub async fn save(&self, stored: StoredTeam) -> Result<StoredTeam, TeamError> {
        let stored = StoredTeam {
            updated_at: Utc::now(),
            ..stored
        };
        self.put(stored).await
    }

    /// Replaces the stored team only if that still has the `updated_at` of `edited`. Whether it did.
    pub async fn save_unless_changed(&self, mut edited: StoredTeam) -> Result<bool, TeamError> {
        edited.team.validate()?;
        let Some(before) = self.get(&edited.id).await? else {
            return Ok(false);
        };
        let names = edited.team.names().chain(before.team.names());
        let names = names.map(String::from).collect();
        let decide = move |holders: Holders| {
            let is_unchanged = |stored: &StoredTeam| {
                stored.id == edited.id && stored.updated_at == edited.updated_at
            };
            if !holders.teams.iter().any(is_unchanged) {
                return Err(TeamError::NotFound(edited.id));
            }
            edited.updated_at = Utc::now();
            holders.save(vec![edited])
        };
        match self.revise(names, decide).await {
            Err(TeamError::NotFound(_)) => Ok(false),
            saved => saved.map(|_| true),
        }
    }

    /// Adds a team with no model settings of its own.
    pub async fn create(&self, team: Team) -> Result<StoredTeam, TeamError> {
        self.put(StoredTeam::new(team)).await
    }

    /// Saves all or none. A team replaces an unchanged starter of its name, and with `replace` any team of its name,
    /// keeping that one's id and model settings. None may leave a stored team without members.
    pub async fn import(
        &self,
        teams: Vec<Team>,
        replace: bool,
    ) -> Result<Vec<StoredTeam>, TeamError> {
        teams.iter().try_for_each(Team::validate)?;
        let count = teams.len();
        let names = teams
            .iter()
            .flat_map(Team::names)
            .map(String::from)
            .collect();
        let mut saved = self
            .revise(names, move |holders| holders.import(teams, replace))
            .await?;
        saved.truncate(count);
        Ok(saved)
    }

    /// Brings each unchanged starter team up to date, and adds those that the store has never been offered.
    pub async fn update_starters(&self) -> Result<(), TeamError> {
        let releases = Releases {
            present: starters(),
            first: first_starters(),
        };
        self.update_to(releases).await
    }

    /// Saves a copy with the same model settings and no aliases, as `NAME-2` or the next number that is free.
    pub async fn copy(&self, original: &StoredTeam, name: &str) -> Result<StoredTeam, TeamError> {
        let mut number = 2;
        loop {
            let mut copy = StoredTeam::new(original.team.clone());
            copy.team.name = format!("{name:.90}-{number}");
            copy.team.aliases.clear();
            copy.model = original.model.clone();
            match self.save(copy).await {
                Err(TeamError::NameTaken(_)) => number += 1,
                saved => return saved,
            }
        }
    }

    /// Changes the fields that `patch` gives, as [`Team::updated`] does.
    pub async fn update(&self, id: &str, patch: Value) -> Result<StoredTeam, TeamError> {
        loop {
            let read = self.get(id).await?;
            let before = read.ok_or_else(|| TeamError::NotFound(id.into()))?.team;
            let wanted = before.updated(patch.clone())?;
            let after = wanted.clone();
            let unless_changed = move |stored: &mut StoredTeam| {
                if stored.team == before {
                    stored.team = after;
                }
            };
            let saved = self.store.change_team(id, Box::new(unless_changed)).await?;
            if saved.team == wanted {
                return Ok(saved);
            }
        }
    }

    /// Replaces or drops a team's own model settings.
    pub async fn set_model(&self, id: &str, model: Option<ModelChoice>) -> Result<(), TeamError> {
        let change = |stored: &mut StoredTeam| stored.model = model;
        self.store.change_team(id, Box::new(change)).await?;
        Ok(())
    }

    /// Its runs go on, and can still be retried.
    pub async fn delete(&self, id: &str) -> Result<(), TeamError> {
        self.store.delete_team(id).await
    }

    async fn update_to(&self, releases: Releases) -> Result<(), TeamError> {
        let names = releases.names();
        let update = move |holders: Holders| Ok(releases.update(&holders.teams, holders.starters));
        for stored in self.revise(names, update).await? {
            tracing::info!(
                team = stored.team.name,
                "a starter team is added or brought up to date"
            );
        }
        Ok(())
    }

    async fn put(&self, stored: StoredTeam) -> Result<StoredTeam, TeamError> {
        stored.team.validate()?;
        let names = stored.team.names().map(String::from).collect();
        let arriving = vec![stored.clone()];
        self.revise(names, move |holders| holders.save(arriving))
            .await?;
        Ok(stored)
    }

    async fn revise(
        &self,
        names: Vec<String>,
        decide: impl FnOnce(Holders) -> Result<TeamRevision, TeamError> + Send + 'static,
    ) -> Result<Vec<StoredTeam>, TeamError> {
        let decide = move |teams, starters| decide(Holders { teams, starters });
        self.store.revise_teams(names, Box::new(decide)).await
    }
}
