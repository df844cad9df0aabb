//! The record of the starter teams that a store has been given.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::team::Team;

/// Each starter that the store has been offered, by its first alias. `None` for one that is not there as a starter.
pub type Starters = BTreeMap<String, Option<Starter>>;

/// A starter team as the gateway last wrote it. The stored team differs from it once its user has changed that.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Starter {
    /// The stored team's id.
    pub id: String,
    pub team: Team,
    /// Whether a team that is created or imported may take its names.
    pub gives_way: bool,
}
