//! What a team is: its definition, the checks on it and its names.

mod definition;
mod limits;
mod model;

pub use definition::{Condition, Member, Mode, Show, Team};
pub use limits::{RunLimits, TeamLimits};
pub use model::{MemberModel, ModelChoice};
