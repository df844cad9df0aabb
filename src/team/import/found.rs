//! What each format's reader hands back.

use crate::team::Team;

/// A team that is not validated yet, with what was left out of it or will work differently here.
pub struct Found {
    pub team: Team,
    pub notes: Vec<String>,
}
