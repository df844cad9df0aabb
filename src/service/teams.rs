//! Stored teams: finding, saving, copying and deleting them.

use std::sync::Arc;

use chrono::Utc;
use serde_json::Value;

use crate::{
    store::{Result, Store, StoredTeam, TeamError},
    team::{ModelChoice, Names, Team},
};

/// The service for teams. Whatever it saves is valid, and no two teams share a name or an alias.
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

    /// The first of a team's names that another team has.
    pub async fn first_taken_name(&self, edited: &StoredTeam) -> Result<Option<String>> {
        for name in edited.team.names() {
            if self
                .named(name)
                .await?
                .is_some_and(|other| other.id != edited.id)
            {
                return Ok(Some(name.into()));
            }
        }
        Ok(None)
    }

    /// Adds a team, or replaces the one with its id.
    pub async fn save(&self, stored: StoredTeam) -> Result<StoredTeam, TeamError> {
        let stored = StoredTeam {
            updated_at: Utc::now(),
            ..stored
        };
        self.store.save_teams(vec![stored.clone()]).await?;
        Ok(stored)
    }

    /// Adds a team with no model settings of its own.
    pub async fn create(&self, team: Team) -> Result<StoredTeam, TeamError> {
        let stored = StoredTeam::new(team);
        self.store.save_teams(vec![stored.clone()]).await?;
        Ok(stored)
    }

    /// Saves all or none. With `replace`, a stored team of the same name keeps its id and its model settings.
    pub async fn import(
        &self,
        teams: Vec<Team>,
        replace: bool,
    ) -> Result<Vec<StoredTeam>, TeamError> {
        self.store.import_teams(teams, replace).await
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
        let change = |stored: &mut StoredTeam| {
            stored.team = stored.team.updated(patch)?;
            Ok(())
        };
        self.store.update_team(id, change).await
    }

    /// Replaces or drops a team's own model settings.
    pub async fn set_model(&self, id: &str, model: Option<ModelChoice>) -> Result<(), TeamError> {
        let change = |stored: &mut StoredTeam| {
            stored.model = model;
            Ok(())
        };
        self.store.update_team(id, change).await?;
        Ok(())
    }

    /// Its runs go on, and can still be retried.
    pub async fn delete(&self, id: &str) -> Result<(), TeamError> {
        self.store.delete_team(id).await
    }
}
