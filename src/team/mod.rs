//! What a team is: its definition, the checks on it, its names and its files.

mod condition;
mod definition;
mod export;
mod front_matter;
mod import;
mod invalid;
mod json;
mod limits;
mod model;
mod names;
mod pattern;
mod roles;
mod starters;
#[cfg(test)]
mod tests;
mod validate;
mod verdict;

pub use definition::{Condition, Member, Mode, Show, Team};
pub use export::{Format, export};
pub use front_matter::front_matter;
pub use import::{import, import_text};
pub use invalid::{Invalid, PathPart};
pub use json::from_json;
pub use limits::{RunLimits, TeamLimits};
pub use model::{Destination, MemberModel, ModelChoice, ProviderAddresses};
pub use names::{Names, closest, comparable, wildcard_matches};
pub use roles::role_in_chinese;
pub use starters::{first_starters, starters};
pub use verdict::{is_same_verdict, last_verdict};

/// The name by which any agent reaches the lead.
pub const MAIN: &str = "main";
