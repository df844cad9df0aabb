//! The limits that span runs: the caps on a day and a month, and the budget that a turn shares
//! with its teams. Every model call is admitted by its run's [`Purse`], and booked by it.

mod cap;
mod ledger;
mod lifting;
mod purse;
mod shared;

pub use cap::{CapAlert, CapReached, first_of_month};
pub use ledger::Ledger;
pub use lifting::CappedRuns;
pub use purse::Purse;
pub use shared::SharedBudgets;
