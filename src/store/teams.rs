//! Stored teams. No two share a name or an alias, whatever its case or width.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::error::{Result, StoreError};
use crate::team::{Invalid, ModelChoice, Names, Team};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredTeam {
    pub id: String,
    pub team: Team,
    /// Its presence is CountBot's `use_custom_model`.
    pub model: Option<ModelChoice>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

impl StoredTeam {
    /// A team that is not saved yet, under a new id.
    pub fn new(team: Team) -> Self {
        let now = Utc::now();
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            team,
            model: None,
            created_at: now,
            updated_at: now,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TeamError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("the name '{0}' is taken by another team")]
    NameTaken(String),
    #[error("Agent team '{0}' not found")]
    NotFound(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub type TeamChange = Box<dyn for<'a> FnOnce(&'a mut StoredTeam) -> Result<(), Invalid> + Send>;

/// A backend keeps names unique, and checks nothing else about a team.
#[async_trait]
pub trait TeamStore {
    /// By its id, active or not.
    async fn team(&self, id: &str) -> Result<Option<StoredTeam>>;

    /// By its name or an alias, active or not.
    async fn team_named(&self, name: &str) -> Result<Option<StoredTeam>>;

    /// Every team, the newest first.
    async fn teams(&self) -> Result<Vec<StoredTeam>>;

    /// The first `limit` active teams, by name.
    async fn active_teams(&self, limit: usize) -> Result<Vec<Team>>;

    /// The names and aliases of the active teams. It is cheap enough to ask for each message.
    async fn names(&self) -> Result<Arc<Names>>;

    /// Saves all of them or none, and hands them back. One whose id is stored replaces that team.
    async fn put_teams(&self, teams: Vec<StoredTeam>) -> Result<Vec<StoredTeam>, TeamError>;

    /// Makes the change and sets `updated_at` in one step. If `change` fails, nothing is saved.
    async fn change_team(&self, id: &str, change: TeamChange) -> Result<StoredTeam, TeamError>;

    /// Also frees its names. A damaged team can be deleted.
    async fn delete_team(&self, id: &str) -> Result<(), TeamError>;
}
