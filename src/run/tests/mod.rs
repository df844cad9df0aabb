//! Runs played without a model, a store or a clock.

mod script;
mod sim;

pub use script::check;
pub use sim::{Sim, World, spec, team};
