//! A team, or a run, as boxes and arrows.

mod drawing;
mod shape;
#[cfg(test)]
mod tests;

pub use shape::Graph;
