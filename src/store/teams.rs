//! Stored teams. No two share a name or an alias, whatever its case or width.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{
    error::{Result, StoreError},
    starters::Starters,
};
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
    #[error("these teams already exist, and --replace (`replace` in the API) replaces them: {}", .0.join(", "))]
    AlreadyStored(Vec<String>),
    #[error(
        "the import would leave the team '{0}' with no members, so nothing is imported; members go under `agents`"
    )]
    WouldBeEmptied(String),
    #[error("Agent team '{0}' not found")]
    NotFound(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub type TeamChange = Box<dyn FnOnce(&mut StoredTeam) + Send>;

/// Changes to several teams, which are made together.
#[derive(Debug)]
pub struct TeamRevision {
    /// One whose id is stored replaces that team. They may take the names of each other and of the deleted ones.
    pub save: Vec<StoredTeam>,
    /// By their ids.
    pub delete: Vec<String>,
    /// `None` leaves the record as it is.
    pub starters: Option<Starters>,
}

/// Decides on a revision, given the teams that were asked for and the record of the starters.
pub type Reviser =
    Box<dyn FnOnce(Vec<StoredTeam>, Option<Starters>) -> Result<TeamRevision, TeamError> + Send>;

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

    /// Reads the teams that hold any of `names` and makes the revision, in one step. Hands back what it has saved.
    async fn revise_teams(
        &self,
        names: Vec<String>,
        revise: Reviser,
    ) -> Result<Vec<StoredTeam>, TeamError>;

    /// `None` until a revision has written the record.
    async fn starters(&self) -> Result<Option<Starters>>;

    /// Makes the change and sets `updated_at` in one step. If a new name is taken, nothing is saved.
    async fn change_team(&self, id: &str, change: TeamChange) -> Result<StoredTeam, TeamError>;

    /// Also frees its names. A damaged team can be deleted.
    async fn delete_team(&self, id: &str) -> Result<(), TeamError>;
}
