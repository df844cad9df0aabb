//! What a team is: its definition, the checks on it and its names.

mod definition;
mod front_matter;
mod limits;
mod model;

pub use definition::{Condition, Member, Mode, Show, Team, tool_matches};
pub use front_matter::front_matter;
pub use limits::{RunLimits, TeamLimits};
pub use model::{MemberModel, ModelChoice};
