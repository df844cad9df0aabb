//! Runs played without a model, a store or a clock.

mod attachments;
mod budgets;
mod conversation;
mod delegation;
mod mesh;
mod models;
mod people;
mod prompts;
mod properties;
mod script;
mod sim;
mod workflows;

use serde_json::json;

pub use self::{
    script::check,
    sim::{Sim, World, spec, team},
};
use crate::{run::*, team::Mode::*};
