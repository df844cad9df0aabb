//! What an operator asks about models: which there are, and whether one works.

mod listing;
mod trial;

pub use self::{
    listing::{Listed, Listing, NoSuchProvider},
    trial::Verdict,
};
